//! The writes to one vehicle at one time, and what is left of them once they have met.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::{Batch, Cell, Kind, Stamp, Timestamp};

/// One write, with its places in the lists of its [`Moment`].
struct Write {
    stamp: Stamp,
    tags: Range<usize>,
    cells: Range<usize>,
}

/// Empty between moments, and kept to spare the allocations.
#[derive(Default)]
pub(crate) struct Moment<'a> {
    writes: Vec<Write>,
    /// Names and values, sorted within each write.
    tags: Vec<(&'a str, &'a str)>,
    /// A cell becomes `None` when a later write makes it needless.
    cells: Vec<Option<Cell>>,
    later: Later,
}

impl<'a> Moment<'a> {
    /// Adds a row of `batch`, whose `cells` are numbered for the output.
    pub(crate) fn add(&mut self, batch: &'a Batch, row: usize, cells: impl Iterator<Item = Cell>) {
        let (first_tag, first_cell) = (self.tags.len(), self.cells.len());
        let tags = batch.cells_of(row).iter().filter(|cell| cell.kind == Kind::Tag);
        self.tags.extend(tags.map(|tag| (batch.signals.get(tag.signal), batch.texts.get(tag.bits as u32))));
        self.tags[first_tag..].sort_unstable();
        self.cells.extend(cells.map(Some));
        let (tags, cells) = (first_tag..self.tags.len(), first_cell..self.cells.len());
        self.writes.push(Write { stamp: batch.rows[row].stamp, tags, cells });
    }

    /// Appends each reading's writes, oldest first, less the values that later ones repeat or push out.
    pub(crate) fn settle(&mut self, time: Timestamp, versions_max: usize, out: &mut Batch) {
        let Self { writes, tags, cells, later } = self;
        let series = |write: &Write| &tags[write.tags.clone()];
        writes.sort_by_key(|write| (series(write), write.stamp));
        for reading in writes.chunk_by(|left, right| series(left) == series(right)) {
            let Some((newest, mut older)) = reading.split_last() else { continue };
            if older.iter().all(|write| cells[write.cells.clone()] == cells[newest.cells.clone()]) {
                // The same write again, which is the usual way for two to meet.
                older = &[];
            } else {
                for index in reading.iter().rev().flat_map(|write| write.cells.clone()) {
                    cells[index].take_if(|cell| cell.kind != Kind::Tag && !later.admit(*cell, versions_max));
                }
                later.clear();
            }
            let survivors = |write: &Write| cells[write.cells.clone()].iter().flatten();
            let has_a_value = |write: &&Write| survivors(write).any(|cell| cell.kind != Kind::Tag);
            for write in older.iter().filter(has_a_value).chain([newest]) {
                out.cells.extend(survivors(write));
                out.end_row(time, write.stamp);
            }
        }
        writes.clear();
        tags.clear();
        cells.clear();
    }
}

/// The values that the later writes to a reading have given its signals.
#[derive(Default)]
struct Later {
    values: HashSet<(u32, Kind, i128)>,
    counts: HashMap<u32, usize>,
}

impl Later {
    /// Whether an earlier value is new, and its signal has room for it.
    fn admit(&mut self, cell: Cell, versions_max: usize) -> bool {
        let (kind, bits) = cell.identity();
        let count = self.counts.entry(cell.signal).or_default();
        let is_admitted = *count < versions_max && self.values.insert((cell.signal, kind, bits));
        *count += usize::from(is_admitted);
        is_admitted
    }

    fn clear(&mut self) {
        self.values.clear();
        self.counts.clear();
    }
}
