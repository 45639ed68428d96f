//! Remembers a fingerprint of each value that was copied, and looks for it in the target.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use groundtrack_fleet::{Fleet, Result};
use groundtrack_model::{Batch, Kind, TimeRange, Timestamp};

use super::Report;

const EXAMPLES_MAX: usize = 10;

#[derive(Default)]
pub(super) struct Witness {
    vehicles: BTreeMap<String, (TimeRange, Vec<u64>)>,
    values: usize,
}

impl Witness {
    pub(super) fn len(&self) -> usize {
        self.values
    }

    /// Notes a sorted batch.
    pub(super) fn note(&mut self, batch: &Batch) {
        for run in batch.runs() {
            let (from, to) =
                (batch.rows[run.rows.start].time, Timestamp(batch.rows[run.rows.end - 1].time.0 + 1));
            let (range, prints) =
                self.vehicles.entry(run.vehicle.into()).or_insert((TimeRange { from, to }, Vec::new()));
            *range = TimeRange { from: from.min(range.from), to: to.max(range.to) };
            self.values -= prints.len();
            prints.extend(run.rows.flat_map(|row| fingerprints(batch, row)));
            self.values += prints.len();
        }
    }

    pub(super) fn verify(self, target: &Fleet, report: &mut Report) -> Result<()> {
        for (vehicle, (range, prints)) in self.vehicles {
            let mut wanted: foldhash::HashSet<u64> = prints.into_iter().collect();
            let count = wanted.len();
            for batch in target.writes(&vehicle, range) {
                let batch = batch?;
                for print in (0..batch.len()).flat_map(|row| fingerprints(&batch, row)) {
                    wanted.remove(&print);
                }
            }
            report.verified += (count - wanted.len()) as u64;
            report.missing += wanted.len() as u64;
            if !wanted.is_empty() && report.incomplete.len() < EXAMPLES_MAX {
                report.incomplete.push(vehicle);
            }
        }
        Ok(())
    }
}

/// One for each value of a row, which also covers its time and its series.
fn fingerprints(batch: &Batch, row: usize) -> impl Iterator<Item = u64> {
    let cells = batch.cells_of(row).iter().map(move |&cell| {
        let text = cell.kind.is_text().then(|| batch.texts.get(cell.bits as u32));
        let value = if text.is_some() { (cell.kind, 0) } else { cell.identity() };
        (
            cell.kind == Kind::Tag,
            FixedState::default().hash_one((batch.signals.get(cell.signal), value, text)),
        )
    });
    let series = cells.clone().filter(|&(is_tag, _)| is_tag).fold(0, |series, (_, tag)| series ^ tag);
    let reading = move |value: u64| FixedState::default().hash_one((batch.rows[row].time.0, series, value));
    cells.map(move |(_, value)| reading(value))
}
