//! Sizes a cluster, and compares row keys on a sample. Nothing here does I/O.
//!
//! `docs/planning.md` gives the formulas and what they assume.

mod compare;
mod figures;
pub mod keys;
mod latency;
pub mod render;
mod sample;
mod simulate;
mod sizing;

use serde::Serialize;

use self::compare::Comparison;
use self::latency::Latencies;
pub use self::sample::Sample;
use self::sizing::Sizing;
pub use self::sizing::Workload;

/// Everything that a plan says.
#[derive(Debug, Serialize)]
pub struct Report {
    workload: Workload,
    sample: sample::Summary,
    sizing: Sizing,
    /// `None` when the load is past capacity.
    latency: Option<Latencies>,
    row_keys: Vec<Comparison>,
    warnings: Vec<String>,
}

impl Report {
    /// The plan for a workload whose readings are like those of `sample`.
    pub fn new(workload: Workload, sample: &Sample) -> Self {
        let sizing = Sizing::new(&workload, sample.summary.density);
        Self {
            latency: Latencies::at(sizing.node_load, sizing.groundtrack.server_load),
            row_keys: compare::designs(sample, sizing.regions as usize),
            warnings: sizing.warnings(&workload).into_iter().chain(sample.warning()).collect(),
            sample: sample.summary,
            workload,
            sizing,
        }
    }
}
