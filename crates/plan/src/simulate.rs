//! The default sample.
//!
//! Compression needs whole chunks, and row keys need many vehicles, but simulating both at once takes too
//! long. So a few vehicles are simulated in full and compressed, and many more give only their ids and the
//! times at which they report.

use std::time::Duration;

use groundtrack_fleet::CHUNK_ROWS_MAX;
use groundtrack_model::{Batch, Timestamp};
use groundtrack_simulator::{Profile, Simulation};

use crate::sample::Track;
use crate::{Sample, Workload};

const SECOND: i64 = 1_000_000_000;
/// 2026-01-15, the first moment of one of the store's weeks.
const START: Timestamp = Timestamp(1_768_435_200 * SECOND);
/// No chunk spans more.
const WEEK_SECS: usize = 7 * 86_400;
/// Over two hours at 1 Hz, so that a query for one hour leaves something out.
const TRACK_READINGS: usize = 2 * CHUNK_ROWS_MAX;
/// Simulated in full, summed over the vehicles.
const DRIVEN_SECS: usize = 32 * TRACK_READINGS;
const VEHICLES_MAX: u32 = 500;

impl Sample {
    /// Simulated vehicles that report at the workload's rate. The seed decides everything.
    pub fn simulate(workload: &Workload, seed: u64) -> Self {
        let interval = Duration::from_secs_f64(workload.rate.recip());
        let driven = Self::measure(&[drive(interval, seed)]).expect("the first second is kept");

        let first_second = run(workload.vehicles.min(VEHICLES_MAX) as usize, 1, seed);
        let tracks = first_second.runs().map(|run| {
            // Trackers keep their places in the second, stretched to the interval.
            let phase = (first_second.rows[run.rows.start].time.0 - START.0) as f64 / SECOND as f64;
            let first = START.plus(interval.mul_f64(phase));
            let times = (0..TRACK_READINGS as u32).map(|index| first.plus(interval * index));
            Track::new(run.vehicle, times.collect())
        });
        Self::new(tracks.collect(), driven.summary.density)
    }
}

/// Whole readings, about `interval` apart, since those further apart compress less well. The simulator
/// gives at most one a second.
fn drive(interval: Duration, seed: u64) -> Batch {
    let stride = (interval.as_secs_f64().round() as usize).max(1);
    let seconds = (TRACK_READINGS * stride).min(WEEK_SECS);
    let (all, mut kept) = (run(DRIVEN_SECS.div_ceil(seconds), seconds, seed), Batch::default());
    for run in all.runs() {
        for row in run.rows.filter(|&row| (all.rows[row].time.0 - START.0) / SECOND % stride as i64 == 0) {
            for (name, value) in all.fields(row) {
                let signal = kept.signals.intern(name);
                kept.push(signal, value);
            }
            kept.end_row(all.rows[row].time, all.rows[row].stamp);
        }
        kept.end_run(run.vehicle);
    }
    kept
}

fn run(vehicles: usize, seconds: usize, seed: u64) -> Batch {
    let (mut simulation, mut out) =
        (Simulation::new(Profile::Driving, vehicles, seed, START), Batch::default());
    (0..seconds).for_each(|_| simulation.step(&mut out));
    simulation.finish(&mut out);
    out
}
