//! What happens when writes meet. Sealing, merging and reading all call this.
//!
//! A reading is identified by its vehicle, time and series (its tags). Each of its signals holds the set
//! of distinct values written to it, each with the greatest stamp that it was written under. The result
//! depends on the writes alone: not on their order, their grouping, or how often each appears.
//!
//! The output is again a list of writes, less what later writes repeat. A reading with replaced values is
//! therefore several neighbouring rows, oldest first.

use std::ops::Range;

use crate::moment::Moment;
use crate::order::for_each_name;
use crate::{Batch, Dictionary, Row, Timestamp};

/// Some rows of a batch.
#[derive(Clone, Debug)]
pub struct Slice<'a> {
    /// The batch.
    pub batch: &'a Batch,
    /// Which of its rows.
    pub rows: Range<usize>,
}

/// A processor reads ahead in about this many places at once.
const STREAMS_MAX: usize = 4;

impl Slice<'_> {
    /// Pulls the rows into the cache in one sweep. Met one by one, each would wait for memory.
    fn warm(&self) {
        let cells = self.batch.cells_in(self.rows.clone());
        let times = self.batch.rows[self.rows.clone()].iter().step_by(2).map(|row| row.time.0);
        std::hint::black_box(
            cells.iter().step_by(4).map(|cell| cell.bits).chain(times).fold(0, |a, b| a ^ b),
        );
    }

    fn cell_count(&self) -> usize {
        self.batch.cells_in(self.rows.clone()).len()
    }
}

impl<'a> From<&'a Batch> for Slice<'a> {
    fn from(batch: &'a Batch) -> Self {
        Self { batch, rows: 0..batch.len() }
    }
}

/// Appends the rows of `slices` to `out`, sorted, with at most `versions_max` values for each signal of a
/// reading. Among equal stamps, the row that comes later in `slices` is the later write.
pub fn merge(slices: &[Slice<'_>], versions_max: usize, out: &mut Batch) {
    arrange(slices, Some(versions_max), out);
}

/// Some rows by vehicle and time, with every write kept, and those of one moment in their order.
pub fn sort(slice: Slice<'_>) -> Batch {
    let mut out = Batch::default();
    arrange(&[slice], None, &mut out);
    out
}

fn arrange(slices: &[Slice<'_>], versions_max: Option<usize>, out: &mut Batch) {
    let (mut vehicles, mut parts) = (Vec::new(), Vec::new());
    for (input, slice) in slices.iter().enumerate() {
        if slices.len() > STREAMS_MAX {
            slice.warm();
        }
        let runs = slice.batch.runs_in(slice.rows.clone());
        vehicles.reserve(runs.len());
        parts.reserve(runs.len());
        for run in runs {
            vehicles.push(run.vehicle);
            parts.push(Part { input: input as u32, start: run.rows.start as u32, end: run.rows.end as u32 });
        }
    }

    out.rows.reserve(slices.iter().map(|slice| slice.rows.len()).sum());
    out.cells.reserve(slices.iter().map(Slice::cell_count).sum());

    let inputs = slices.iter().map(|slice| Input::new(slice, out)).collect();
    let mut merger = Merger {
        inputs,
        out,
        versions_max,
        spans: Vec::new(),
        writes: Vec::new(),
        moment: Moment::default(),
    };
    for_each_name(&vehicles, |vehicle, indices| {
        merger.add_vehicle(indices.iter().map(|&index| parts[index as usize]));
        merger.out.end_run(vehicle);
    });
}

/// Neighbouring rows of one vehicle in one input.
#[derive(Clone, Copy)]
struct Part {
    input: u32,
    start: u32,
    end: u32,
}

#[derive(Clone, Copy)]
struct Write {
    time: Timestamp,
    input: u32,
    row: u32,
}

/// A batch, and the numbers that its names and texts have in the output.
struct Input<'a> {
    batch: &'a Batch,
    signals: Vec<u32>,
    texts: Vec<u32>,
    /// Whether all the numbers are the same in both, so that cells can be copied as they are.
    is_aligned: bool,
}

impl<'a> Input<'a> {
    const UNSEEN: u32 = u32::MAX;

    /// Small dictionaries are taken over whole, and large ones only as far as the rows use them.
    fn new(slice: &Slice<'a>, out: &mut Batch) -> Self {
        let batch = slice.batch;
        let is_small = 8 * (batch.signals.len() + batch.texts.len()) <= slice.cell_count();
        let numbers = |own: &Dictionary, theirs: &mut Dictionary| {
            if is_small {
                own.iter().map(|string| theirs.intern(string)).collect()
            } else {
                vec![Self::UNSEEN; own.len()]
            }
        };
        let (signals, texts) =
            (numbers(&batch.signals, &mut out.signals), numbers(&batch.texts, &mut out.texts));
        let is_aligned =
            [&signals, &texts].iter().all(|numbers| numbers.iter().copied().eq(0..numbers.len() as u32));
        Self { batch, signals, texts, is_aligned }
    }

    /// Appends the cells of some rows to `out`, renumbered.
    #[inline]
    fn copy_cells(&mut self, rows: Range<usize>, out: &mut Batch) {
        let cells = self.batch.cells_in(rows);
        if self.is_aligned {
            return out.cells.extend_from_slice(cells);
        }
        out.cells.extend(cells.iter().map(|&(mut cell)| {
            let signal = &mut self.signals[cell.signal as usize];
            if *signal == Self::UNSEEN {
                *signal = out.signals.intern(self.batch.signals.get(cell.signal));
            }
            cell.signal = *signal;
            if cell.kind.is_text() {
                let text = &mut self.texts[cell.bits as usize];
                if *text == Self::UNSEEN {
                    *text = out.texts.intern(self.batch.texts.get(cell.bits as u32));
                }
                cell.bits = (*text).into();
            }
            cell
        }));
    }

    #[inline(always)]
    fn copy_rows(&mut self, rows: Range<usize>, out: &mut Batch) {
        let shift = (out.cells.len() as u32).wrapping_sub(self.batch.cells_start(rows.start) as u32);
        let moved = |row: &Row| Row { cells_end: row.cells_end.wrapping_add(shift), ..*row };
        out.rows.extend(self.batch.rows[rows.clone()].iter().map(moved));
        self.copy_cells(rows, out);
    }
}

struct Merger<'a, 'out> {
    inputs: Vec<Input<'a>>,
    out: &'out mut Batch,
    /// `None` to sort only.
    versions_max: Option<usize>,
    spans: Vec<(Timestamp, Timestamp, Part)>,
    writes: Vec<Write>,
    moment: Moment<'a>,
}

impl Merger<'_, '_> {
    #[inline]
    fn rows(&self, part: Part) -> &[Row] {
        &self.inputs[part.input as usize].batch.rows[part.start as usize..part.end as usize]
    }

    #[inline(always)]
    fn copy(&mut self, part: Part) {
        self.inputs[part.input as usize].copy_rows(part.start as usize..part.end as usize, self.out);
    }

    /// Adds one vehicle's parts, which are in the order of the input.
    fn add_vehicle(&mut self, parts: impl ExactSizeIterator<Item = Part> + Clone) {
        // Most often the parts follow one another in time, and can be copied whole.
        let rises = |part| self.rows(part).is_sorted_by(|before, after| before.time < after.time);
        if parts.clone().all(rises) {
            if parts.len() == 1 {
                return parts.for_each(|part| self.copy(part));
            }
            let mut spans = std::mem::take(&mut self.spans);
            spans.clear();
            spans.extend(parts.clone().map(|part| {
                let rows = self.rows(part);
                (rows[0].time, rows[rows.len() - 1].time, part)
            }));
            spans.sort_by_key(|&(first, ..)| first);
            let are_apart = spans.is_sorted_by(|(_, last, _), (first, ..)| last < first);
            spans.iter().filter(|_| are_apart).for_each(|&(.., part)| self.copy(part));
            self.spans = spans;
            if are_apart {
                return;
            }
        }
        self.interleave(parts);
    }

    fn interleave(&mut self, parts: impl Iterator<Item = Part>) {
        let mut writes = std::mem::take(&mut self.writes);
        for part in parts {
            let rows = self.rows(part).iter().zip(part.start..);
            writes.extend(rows.map(|(&Row { time, .. }, row)| Write { time, input: part.input, row }));
        }
        writes.sort_by_key(|write| write.time);
        // Lone writes that are also neighbours in their input are copied together.
        let mut stretch: Option<Part> = None;
        let settles = self.versions_max.is_some();
        for moment in writes.chunk_by(|left, right| settles && left.time == right.time) {
            let (Write { input, row, .. }, is_lone) = (moment[0], moment.len() == 1);
            if let Some(ended) = stretch.take_if(|part| !is_lone || (part.input, part.end) != (input, row)) {
                self.copy(ended);
            }
            if is_lone {
                stretch.get_or_insert(Part { input, start: row, end: row }).end += 1;
            } else {
                self.add_moment(moment);
            }
        }
        if let Some(part) = stretch {
            self.copy(part);
        }
        writes.clear();
        self.writes = writes;
    }

    /// Settles several writes to one vehicle at one time.
    fn add_moment(&mut self, writes: &[Write]) {
        for write in writes {
            let (input, row) = (&mut self.inputs[write.input as usize], write.row as usize);
            let start = self.out.cells.len();
            input.copy_cells(row..row + 1, self.out);
            self.moment.add(input.batch, row, self.out.cells.drain(start..));
        }
        self.moment.settle(writes[0].time, self.versions_max.unwrap_or(usize::MAX), self.out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Number, Stamp, Value};

    /// Rows such as `bus 7 speed=5 #route=a`: vehicle, time, then signals and `#`tags.
    fn batch(first_stamp: usize, rows: &[&str]) -> Batch {
        let mut batch = Batch::default();
        for row in rows {
            let words: Vec<&str> = row.split(' ').collect();
            for (name, value) in words[2..].iter().filter_map(|word| word.split_once('=')) {
                let signal = batch.signals.intern(name);
                batch.push(signal, Number::parse(value.as_bytes()).map_or(Value::Tag(value), Value::Number));
            }
            batch.end_row(Timestamp(words[1].parse().unwrap()), Stamp::default());
            batch.end_run(words[0]);
        }
        batch.stamp(Stamp::default().plus(first_stamp));
        batch
    }

    fn merged(batches: &[&Batch], versions_max: usize) -> Vec<String> {
        let mut out = Batch::default();
        merge(&batches.iter().map(|&batch| batch.into()).collect::<Vec<_>>(), versions_max, &mut out);
        let line = |row| {
            let mut line = format!("{} {}", out.key(row).0, out.key(row).1.0).into_bytes();
            for (name, value) in out.fields(row) {
                line.extend(format!(" {name}=").bytes());
                value.write_json(&mut line);
            }
            String::from_utf8(line).unwrap().replace('"', "")
        };
        (0..out.len()).map(line).collect()
    }

    #[test]
    fn rows_are_sorted_by_vehicle_and_time() {
        let rows = ["a 1", "a 2", "ab 1", "b-0123456789abcdef-1 5", "b-0123456789abcdef-2 4", "é 0"];
        let reversed: Vec<&str> = rows.into_iter().rev().collect();
        assert_eq!(merged(&[&batch(0, &reversed)], 9), rows);
    }

    #[test]
    fn a_repeated_value_moves_up_and_adds_no_version() {
        let (first, second) = (batch(0, &["v 1 x=1 y=7"]), batch(1, &["v 1 x=2"]));
        let third = batch(2, &["v 1 x=1.0"]);
        let expected = ["v 1 y=7", "v 1 x=2", "v 1 x=1.0"];
        assert_eq!(merged(&[&first, &second, &third], 9), expected);
        assert_eq!(merged(&[&third, &first, &third, &second, &first], 9), expected);
        assert_eq!(merged(&[&first, &second, &third], 1), ["v 1 y=7", "v 1 x=1.0"]);
    }

    #[test]
    fn series_stay_apart_whatever_the_order_of_their_tags() {
        let rows = batch(0, &["v 1 #m=b #n=c x=1", "v 1 #m=a x=2", "v 1 #n=c #m=b x=3"]);
        assert_eq!(merged(&[&rows], 1), ["v 1 #m=a x=2", "v 1 #n=c #m=b x=3"]);
    }
}
