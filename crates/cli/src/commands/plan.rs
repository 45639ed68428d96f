//! `groundtrack plan`.

use std::io::{self, IsTerminal, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::value_parser;
use groundtrack_formats::read::{self, Defaults, Piece, Syntax};
use groundtrack_model::{Batch, parse_duration};
use groundtrack_plan::{Report, Sample, Workload, render};
use indicatif::ProgressBar;
use jiff::tz::TimeZone;

use super::import::read_ahead;
use super::{Summary, status};
use crate::output::printable;

/// Readings a second from one vehicle: from one a day to one a millisecond.
const RATES: RangeInclusive<f64> = 1.0 / 86_400.0..=1000.0;
/// A sample is held in memory, so reading stops here.
const SAMPLE_BYTES_MAX: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Plan {
    /// How many vehicles
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=100_000_000))]
    vehicles: u32,
    /// Readings a second from each vehicle, such as 10 or 0.5, or one in an interval, such as 1/30s
    #[arg(long, default_value = "1", value_parser = parse_rate, allow_negative_numbers = true)]
    rate: f64,
    /// How many days of readings are kept
    #[arg(long, default_value_t = 365, value_parser = value_parser!(u32).range(1..=36_500))]
    days: u32,
    /// How many HBase region servers
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..=100_000))]
    servers: u32,
    /// How many Groundtrack nodes [default: as many as are needed]
    #[arg(long, value_parser = value_parser!(u32).range(1..=100_000))]
    nodes: Option<u32>,
    /// HBase splits a region at this many GiB
    #[arg(long, value_name = "GIB", default_value_t = 10, value_parser = value_parser!(u64).range(1..=1024))]
    region_gib: u64,
    /// How many copies HDFS keeps
    #[arg(long, value_name = "COPIES", default_value_t = 3, value_parser = value_parser!(u32).range(1..=10))]
    hdfs_replication: u32,
    /// CSV or NDJSON files to measure, gzipped or not, or - for standard input [default: simulated readings]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    sample: Vec<PathBuf>,
    /// The zone of times that have no offset, such as Europe/Berlin or UTC
    #[arg(long, value_name = "ZONE", value_parser = TimeZone::get)]
    timezone: Option<TimeZone>,
    /// The same seed gives the same simulated readings
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also draw the comparison of row keys in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Summary,
}

impl Plan {
    pub(super) fn run(self) -> Result<ExitCode> {
        let Self { vehicles, rate, days, servers, nodes, hdfs_replication, .. } = self;
        let region_bytes = self.region_gib << 30;
        let workload = Workload { vehicles, rate, days, servers, nodes, region_bytes, hdfs_replication };
        let (sample, refused) = if self.sample.is_empty() {
            (Sample::simulate(&workload, self.seed), 0)
        } else {
            read_sample(&self.sample, &Defaults { zone: self.timezone, ..Defaults::default() })?
        };

        let report = Report::new(workload, &sample);
        if let Some(path) = &self.chart {
            std::fs::write(path, render::svg(&report))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let mut out = io::stdout();
        let output = match self.format {
            Summary::Text => render::text(&report, if out.is_terminal() { '█' } else { '#' }),
            Summary::Json => serde_json::to_string(&report)? + "\n",
        };
        out.write_all(output.as_bytes())?;
        Ok(status(refused == 0))
    }
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let (count, interval) = text.split_once('/').unwrap_or((text, "s"));
    let one = if interval.starts_with(char::is_alphabetic) { "1" } else { "" };
    let interval = parse_duration(&format!("{one}{interval}"));
    let rate = count
        .parse()
        .ok()
        .zip(interval.ok())
        .map(|(count, interval): (f64, _)| count / interval.as_secs_f64());
    rate.filter(|rate| RATES.contains(rate))
        .ok_or("give readings a second, such as 10, or an interval, such as 1/30s, from 1/1d to 1000")
}

/// The sample, and how many readings were refused.
fn read_sample(paths: &[PathBuf], defaults: &Defaults) -> Result<(Sample, usize)> {
    let mut loaded = Loaded::default();
    for path in paths {
        if !loaded.add(path, defaults).with_context(|| path.display().to_string())? {
            eprintln!("the sample is large, so only its start is measured");
            break;
        }
    }
    if loaded.refused > 0 {
        eprintln!("readings left out of the sample: {}", loaded.refused);
    }
    let sample = Sample::measure(&loaded.batches).context("the sample has no readings")?;
    Ok((sample, loaded.refused))
}

#[derive(Default)]
struct Loaded {
    batches: Vec<Batch>,
    refused: usize,
}

impl Loaded {
    /// Returns whether there was room for the whole file.
    fn add(&mut self, path: &Path, defaults: &Defaults) -> Result<bool> {
        for piece in read_ahead(path, &ProgressBar::hidden())? {
            if self.batches.iter().map(Batch::bytes).sum::<usize>() >= SAMPLE_BYTES_MAX {
                return Ok(false);
            }
            let Piece { syntax, body, line_offset } = piece?;
            let decoded = match syntax {
                Syntax::Csv => read::csv(&body, defaults)?,
                Syntax::Json => read::json(&body, defaults),
            };
            if let Some(first) = decoded.refusals.first().filter(|_| self.refused == 0) {
                let line = first.line + line_offset;
                eprintln!("{}", printable(&format!("{}:{line}: {}", path.display(), first.reason)));
            }
            self.refused += decoded.refused;
            self.batches.push(decoded.batch);
        }
        Ok(true)
    }
}
