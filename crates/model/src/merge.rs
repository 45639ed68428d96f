//! What happens when writes meet. Ingest, sealing, merging and reading all call this.
//!
//! A reading is identified by its vehicle, time and series (its tags). Each of its signals holds the set
//! of distinct values written to it, each with the greatest stamp that it was written under. The result
//! depends on the writes alone: not on their order, their grouping, or how often each appears.
//!
//! The output is again a list of writes, less what later writes repeat. A reading with replaced values is
//! therefore several neighbouring rows, oldest first.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::{Batch, Cell, Kind, Row, Stamp, Timestamp};

/// Some rows of a batch.
#[derive(Clone, Debug)]
pub struct Slice<'a> {
    /// The batch.
    pub batch: &'a Batch,
    /// Which of its rows.
    pub rows: Range<usize>,
}

impl<'a> From<&'a Batch> for Slice<'a> {
    fn from(batch: &'a Batch) -> Self {
        Self { batch, rows: 0..batch.len() }
    }
}

/// Appends the rows of `slices` to `out`, sorted, with at most `versions_max` values for each signal of a
/// reading. Among equal stamps, the row that comes later in `slices` is the later write.
pub fn merge(slices: &[Slice<'_>], versions_max: usize, out: &mut Batch) {
    let (mut vehicles, mut parts) = (Vec::new(), Vec::new());
    for (input, slice) in slices.iter().enumerate() {
        let runs = slice.batch.runs_in(slice.rows.clone());
        vehicles.reserve(runs.len());
        parts.reserve(runs.len());
        for run in runs {
            vehicles.push(run.vehicle);
            parts.push(Part { input: input as u32, start: run.rows.start as u32, end: run.rows.end as u32 });
        }
    }
    let cells =
        |Slice { batch, rows }: &Slice<'_>| batch.cells_start(rows.end) - batch.cells_start(rows.start);
    out.rows.reserve(slices.iter().map(|slice| slice.rows.len()).sum());
    out.cells.reserve(slices.iter().map(cells).sum());

    let inputs = slices.iter().map(|slice| Input::new(slice.batch)).collect();
    let mut merger = Merger { inputs, out, versions_max, writes: Vec::new(), scratch: Scratch::default() };
    for_each_name(&vehicles, |vehicle, indices| {
        merger.add_vehicle(indices.iter().map(|&index| parts[index as u32 as usize]));
        merger.out.end_run(vehicle);
    });
}

/// Visits the distinct names in order, each with its places in `names`, which are the low 32 bits.
fn for_each_name(names: &[&str], mut visit: impl FnMut(&str, &[u128])) {
    // Ids share a prefix and then differ soon, so sorting a few bytes as an integer nearly always decides.
    const KEY_BYTES: usize = 12;
    let Some(first) = names.first() else { return };
    let shared = names.iter().fold(first.len(), |shared, name| {
        name.bytes().zip(first.bytes()).take(shared).take_while(|(left, right)| left == right).count()
    });
    let key = |(index, name): (usize, &&str)| {
        let bytes = name.as_bytes()[shared..].iter().take(KEY_BYTES).enumerate();
        bytes.fold(index as u128, |key, (place, &byte)| key | u128::from(byte) << (120 - 8 * place))
    };
    let name = |key: u128| names[key as u32 as usize];
    let mut keys: Vec<u128> = names.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    for tied in keys.chunk_by_mut(|left, right| left >> 32 == right >> 32) {
        // Ids hold no zero byte, so a key that ends in padding spells a whole id.
        if (tied[0] >> 32) as u8 == 0 {
            visit(name(tied[0]), tied);
        } else {
            tied.sort_by_key(|&key| name(key));
            for same in tied.chunk_by(|&left, &right| name(left) == name(right)) {
                visit(name(same[0]), same);
            }
        }
    }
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
}

impl<'a> Input<'a> {
    const UNSEEN: u32 = u32::MAX;

    fn new(batch: &'a Batch) -> Self {
        let unseen = |count| vec![Self::UNSEEN; count];
        Self { batch, signals: unseen(batch.signals.len()), texts: unseen(batch.texts.len()) }
    }

    /// Appends the cells of some rows to `out`, renumbered.
    #[inline]
    fn copy_cells(&mut self, rows: Range<usize>, out: &mut Batch) {
        let cells = &self.batch.cells[self.batch.cells_start(rows.start)..self.batch.cells_start(rows.end)];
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

    #[inline]
    fn copy_rows(&mut self, rows: Range<usize>, out: &mut Batch) {
        let shift = (out.cells.len() as u32).wrapping_sub(self.batch.cells_start(rows.start) as u32);
        let moved = |row: &Row| Row { cells_end: row.cells_end.wrapping_add(shift), ..*row };
        out.rows.extend(self.batch.rows[rows.clone()].iter().map(moved));
        self.copy_cells(rows, out);
    }
}

/// One of several writes at the same time, with its places in [`Scratch`].
struct Rival {
    stamp: Stamp,
    tags: Range<usize>,
    cells: Range<usize>,
}

/// Buffers for settling the writes of one moment, kept to spare their allocation.
#[derive(Default)]
struct Scratch<'a> {
    rivals: Vec<Rival>,
    tags: Vec<(&'a str, &'a str)>,
    cells: Vec<Cell>,
    kept: Vec<bool>,
    seen: HashSet<(u32, Kind, i128)>,
    versions: HashMap<u32, usize>,
}

struct Merger<'a, 'out> {
    inputs: Vec<Input<'a>>,
    out: &'out mut Batch,
    versions_max: usize,
    writes: Vec<Write>,
    scratch: Scratch<'a>,
}

impl Merger<'_, '_> {
    #[inline]
    fn rows(&self, part: Part) -> &[Row] {
        &self.inputs[part.input as usize].batch.rows[part.start as usize..part.end as usize]
    }

    #[inline]
    fn copy(&mut self, part: Part) {
        self.inputs[part.input as usize].copy_rows(part.start as usize..part.end as usize, self.out);
    }

    fn add_vehicle(&mut self, parts: impl Iterator<Item = Part> + Clone) {
        let mut last = None;
        let mut rises = |row: &Row| last.replace(row.time) < Some(row.time);
        if parts.clone().all(|part| self.rows(part).iter().all(&mut rises)) {
            parts.for_each(|part| self.copy(part));
            return;
        }
        let mut writes = std::mem::take(&mut self.writes);
        for part in parts {
            let rows = self.rows(part).iter().zip(part.start..);
            writes.extend(rows.map(|(&Row { time, .. }, row)| Write { time, input: part.input, row }));
        }
        writes.sort_by_key(|write| write.time);
        for moment in writes.chunk_by(|left, right| left.time == right.time) {
            match *moment {
                [Write { input, row, .. }] => self.copy(Part { input, start: row, end: row + 1 }),
                _ => self.add_moment(moment),
            }
        }
        writes.clear();
        self.writes = writes;
    }

    /// Settles several writes to one vehicle at one time.
    fn add_moment(&mut self, writes: &[Write]) {
        let Scratch { rivals, tags, cells, kept, seen, versions } = &mut self.scratch;
        let start = self.out.cells.len();
        for write in writes {
            let (input, row) = (&mut self.inputs[write.input as usize], write.row as usize);
            let (batch, tags_start, cells_start) = (input.batch, tags.len(), self.out.cells.len() - start);
            let own_tags = batch.cells_of(row).iter().filter(|cell| cell.kind == Kind::Tag);
            tags.extend(
                own_tags.map(|tag| (batch.signals.get(tag.signal), batch.texts.get(tag.bits as u32))),
            );
            tags[tags_start..].sort_unstable();
            input.copy_cells(row..row + 1, self.out);
            let cells = cells_start..self.out.cells.len() - start;
            rivals.push(Rival { stamp: batch.rows[row].stamp, tags: tags_start..tags.len(), cells });
        }
        cells.extend(self.out.cells.drain(start..));
        kept.resize(cells.len(), true);

        let series = |rival: &Rival| &tags[rival.tags.clone()];
        rivals.sort_by_key(|rival| (series(rival), rival.stamp));
        for reading in rivals.chunk_by(|left, right| series(left) == series(right)) {
            let newest = &reading[reading.len() - 1];
            let resent =
                reading.iter().all(|rival| cells[rival.cells.clone()] == cells[newest.cells.clone()]);
            let reading = if resent { std::slice::from_ref(newest) } else { reading };
            if !resent {
                for index in reading.iter().rev().flat_map(|rival| rival.cells.clone()) {
                    let count = versions.entry(cells[index].signal).or_default();
                    kept[index] = cells[index].kind == Kind::Tag
                        || (*count < self.versions_max && seen.insert(identity(cells[index])));
                    *count += usize::from(kept[index]);
                }
                seen.clear();
                versions.clear();
            }
            for rival in reading {
                let survivors = rival.cells.clone().filter(|&index| kept[index]).map(|index| cells[index]);
                if std::ptr::eq(rival, newest) || survivors.clone().any(|cell| cell.kind != Kind::Tag) {
                    self.out.cells.extend(survivors);
                    self.out.end_row(writes[0].time, rival.stamp);
                }
            }
        }
        rivals.clear();
        tags.clear();
        cells.clear();
        kept.clear();
    }
}

/// Equal for cells of one batch that give one signal the same value. `5`, `5.0` and `5.00` are one value.
fn identity(cell: Cell) -> (u32, Kind, i128) {
    match cell.number().map(|number| number.to_whole().ok_or(number.to_f64())) {
        Some(Ok(whole)) => (cell.signal, Kind::Integer, whole),
        Some(Err(fraction)) => (cell.signal, Kind::Float, fraction.to_bits().into()),
        None => (cell.signal, cell.kind, cell.bits.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Number, Value};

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
