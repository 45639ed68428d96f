//! The textbook design in its best case: a row for each reading, keyed by the MD5 of the vehicle and the
//! time, with a text column for each signal, and written in large batches with HBase's default durability.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use groundtrack_cluster::hbase::{METRIC_FAMILY, even_splits, regions_for};
use groundtrack_hbase::{Cell, Durability, Family, Mutation, Row, Scan, Scanner, Schema, Table};
use groundtrack_model::Number;
use groundtrack_plan::keys::md5_time;
use serde_json::{Map, Value};

use crate::scan::Digest;

const BATCH_ROWS: usize = 2000;
const THREADS: usize = 4;
const PACKING: [(&str, &str); 2] = [("DATA_BLOCK_ENCODING", "FAST_DIFF"), ("COMPRESSION", "GZ")];

pub(crate) struct Textbook(pub(crate) Table);

impl Textbook {
    /// Says whether the table was new.
    pub(crate) fn create(&self, servers: usize, is_packed: bool) -> Result<bool> {
        let packing = PACKING.into_iter().filter(|_| is_packed);
        let family: Family = packing.map(|(name, value)| (name.into(), value.into())).collect();
        let schema = Schema { families: [(METRIC_FAMILY.into(), family)].into(), ..Schema::default() };
        Ok(self.0.create(&schema, even_splits(regions_for(servers)))?)
    }

    /// Returns how long the writes took. All the input is read and made into puts before the clock starts.
    pub(crate) fn load(&self, signals: &[String], files: &[PathBuf]) -> Result<Duration> {
        let mut puts = Vec::new();
        for path in files {
            let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
            for line in text.lines() {
                puts.push(put(line, signals).with_context(|| format!("{} has {line:?}", path.display()))?);
            }
        }
        let write_share = |first| {
            let mut batches = puts.chunks(BATCH_ROWS).skip(first).step_by(THREADS);
            batches.try_for_each(|batch| self.0.write(batch, Durability::Replicas))
        };
        let start = Instant::now();
        thread::scope(|threads| {
            let writers: [_; THREADS] =
                std::array::from_fn(|first| threads.spawn(move || write_share(first)));
            writers.into_iter().try_for_each(|writer| writer.join().expect("it does not panic"))
        })?;
        Ok(start.elapsed())
    }

    /// A vehicle's readings, as objects.
    pub(crate) fn track(&self, vehicle: &str) -> Result<Vec<Map<String, Value>>> {
        let reading = |row: Row| {
            let mut reading = Map::from_iter([("timestamp".into(), millis(&row)?.into())]);
            for cell in &row {
                reading.insert(String::from_utf8_lossy(cell.qualifier()).into(), number(cell)?.into());
            }
            Ok(reading)
        };
        self.scan(vehicle).map(|row| reading(row?)).collect()
    }

    /// Reads all of a vehicle's readings, and parses every number.
    pub(crate) fn digest(&self, vehicle: &str) -> Result<Digest> {
        let mut digest = Digest::default();
        for row in self.scan(vehicle) {
            let row = row?;
            digest.start_row(millis(&row)?);
            row.iter().try_for_each(|cell| number(cell).map(|number| digest.add(number)))?;
        }
        Ok(digest)
    }

    fn scan(&self, vehicle: &str) -> Scanner {
        self.0.scan(Scan::rows(&md5_time(vehicle, 0), &md5_time(vehicle, i64::MAX)))
    }
}

fn put(line: &str, signals: &[String]) -> Result<Mutation> {
    let fields: Vec<&str> = line.split(',').collect();
    ensure!(fields.len() == 2 + signals.len(), "it needs a vehicle, a time and {} values", signals.len());
    let empty = Mutation::put(&md5_time(fields[0], fields[1].parse()?));
    Ok(signals.iter().zip(&fields[2..]).fold(empty, |put, (signal, value)| {
        put.value(METRIC_FAMILY.as_bytes(), signal.as_bytes(), value.as_bytes())
    }))
}

fn millis(row: &Row) -> Result<i64> {
    let time = row.first().and_then(|cell| cell.row().last_chunk());
    Ok(i64::from_be_bytes(*time.context("a row's key has no time")?))
}

fn number(cell: &Cell) -> Result<f64> {
    Ok(Number::parse(cell.value()).context("a cell holds no number")?.to_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_needs_a_time_and_a_value_for_each_signal() {
        let is_taken = |line| put(line, &["speed".into()]).is_ok();
        assert_eq!(["a,1,2.5", "a,1", "a,1,2,3", "a,noon,2"].map(is_taken), [true, false, false, false]);
    }
}
