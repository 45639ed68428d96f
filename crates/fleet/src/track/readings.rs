//! Turns a vehicle's writes into readings, and applies a query's choices.

use groundtrack_model::{Batch, Cell, Kind, Timestamp, Value, write_json_string};

use super::TrackQuery;

/// What must be remembered from one window to the next.
#[derive(Default)]
pub(super) struct Presenter {
    /// The moment that stands for the current period of `every`.
    sampled: Option<Timestamp>,
}

impl Presenter {
    /// `writes` are merged, and hold every write of each of their moments.
    pub(super) fn present(&mut self, query: &TrackQuery, mut writes: Batch) -> Batch {
        let continues = |writes: &Batch, row: usize| row < writes.len() && writes.same_reading(row - 1, row);
        let wanted: Vec<bool> = writes.signals.iter().map(|name| query.wants(name)).collect();
        if query.every.is_none() && !query.fixes_only && !(1..writes.len()).any(|row| continues(&writes, row))
        {
            // Each write is a reading of its own, which is usual.
            return if query.signals.is_some() {
                keep_signals(writes, &wanted, &query.vehicle)
            } else {
                writes
            };
        }
        let mut readings = Batch::default();
        (readings.signals, readings.texts) = (writes.signals.clone(), std::mem::take(&mut writes.texts));
        readings.rows.reserve(writes.len());
        readings.cells.reserve(writes.cells.len());

        let mut start = 0;
        for end in (1..=writes.len()).filter(|&row| !continues(&writes, row)) {
            let (rows, last) = (std::mem::replace(&mut start, end)..end, writes.rows[end - 1]);
            if self.skips(query, last.time) {
                continue;
            }
            let cells = writes.cells_in(rows.clone()).iter().filter(|cell| wanted[cell.signal as usize]);
            if rows.len() == 1 {
                readings.cells.extend(cells);
            } else {
                add_rewritten(cells.copied().collect(), query.versions, &mut readings);
            }
            let is_wanted = (query.signals.is_none() || !readings.open_cells().is_empty())
                && (!query.fixes_only || readings.fix_in(readings.open_cells()).is_some());
            if is_wanted {
                readings.end_row(last.time, last.stamp);
                self.sampled = Some(last.time);
            } else {
                readings.discard_row();
            }
        }
        readings.end_run(&query.vehicle);
        readings
    }

    /// Whether another moment already stands for this one's period.
    #[inline]
    fn skips(&self, query: &TrackQuery, time: Timestamp) -> bool {
        let (Some(every), Some(sampled)) = (query.every, self.sampled) else { return false };
        let period = |time: Timestamp| i128::from(time.0).div_euclid(every.as_nanos() as i128);
        sampled != time && period(sampled) == period(time)
    }
}

/// Keeps the wanted signals, and the rows that have one. It works in place.
fn keep_signals(writes: Batch, wanted: &[bool], vehicle: &str) -> Batch {
    let mut batch = writes.without_runs();
    let (cells, mut read, mut kept) = (&mut batch.cells[..], 0, 0);
    batch.rows.retain_mut(|row| {
        let start = kept;
        for index in std::mem::replace(&mut read, row.cells_end as usize)..read {
            if wanted[cells[index].signal as usize] {
                cells[kept] = cells[index];
                kept += 1;
            }
        }
        row.cells_end = kept as u32;
        kept > start
    });
    batch.cells.truncate(kept);
    batch.end_run(vehicle);
    batch
}

/// Adds the current values of a reading that was written several times, and then the field `versions` if
/// `count` asks for it. `cells` are oldest first.
fn add_rewritten(mut cells: Vec<Cell>, count: usize, readings: &mut Batch) {
    cells.sort_by_key(|cell| cell.signal);
    let mut signals: Vec<&[Cell]> = cells.chunk_by(|left, right| left.signal == right.signal).collect();
    readings.cells.extend(signals.iter().filter_map(|values| values.last()));

    signals.retain(|values| count > 1 && values.len() > 1 && values[0].kind != Kind::Tag);
    signals.sort_by_key(|values| readings.signals.get(values[0].signal));
    let mut json = Vec::new();
    for values in signals {
        json.push(if json.is_empty() { b'{' } else { b',' });
        write_json_string(readings.signals.get(values[0].signal), &mut json);
        for (index, &cell) in values[values.len().saturating_sub(count)..].iter().enumerate() {
            json.extend_from_slice(if index == 0 { b":[" } else { b"," });
            readings.value(cell).write_json(&mut json);
        }
        json.push(b']');
    }
    if !json.is_empty() {
        json.push(b'}');
        let name = readings.signals.intern("versions");
        readings.push_derived(name, Value::Json(&String::from_utf8_lossy(&json)));
    }
}
