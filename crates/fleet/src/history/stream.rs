//! Merges any number of sorted sources in bounded memory. Tracks, seals and merges all run on this.
//!
//! A source is loaded only when the merge reaches its first row. Each step passes on the rows that lie
//! before every source still to be loaded, so all the writes to a reading meet in one step.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, Weak};

use compact_str::CompactString;
use groundtrack_model::{Batch, Slice, Timestamp, merge};
use groundtrack_storage::{self as storage, Table};

use crate::Result;

/// A step passes on about this many rows at most.
const STEP_ROWS: usize = 16_384;

/// Where some sorted rows are.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Recent(Weak<Batch>),
    Stored(Table, Vec<u8>),
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Recent(left), Self::Recent(right)) => left.ptr_eq(right),
            (Self::Stored(_, left), Self::Stored(_, right)) => left == right,
            _ => false,
        }
    }
}

impl Place {
    /// The error for a place that is listed, and yet is not there.
    pub(crate) fn missing(&self) -> storage::Error {
        match self {
            Self::Recent(_) => storage::Error::damaged("a recent batch", "it is missing"),
            Self::Stored(table, key) => storage::Error::damaged(describe(*table, key), "it is missing"),
        }
    }
}

/// Names a stored value in a message.
pub(super) fn describe(table: Table, key: &[u8]) -> impl Display {
    fmt::from_fn(move |out| write!(out, "the entry \"{}\" in {}", key.escape_ascii(), table.name()))
}

pub(crate) struct Source {
    /// No row of it has a lower vehicle and time.
    first: (CompactString, Timestamp),
    place: Place,
}

impl Source {
    pub(crate) fn new((vehicle, time): (&str, Timestamp), place: Place) -> Self {
        Self { first: (vehicle.into(), time), place }
    }
}

/// The rows of a source that are still to be merged.
pub(crate) struct Loaded {
    batch: Arc<Batch>,
    rows: Range<usize>,
}

impl From<Arc<Batch>> for Loaded {
    fn from(batch: Arc<Batch>) -> Self {
        Self { rows: 0..batch.len(), batch }
    }
}

pub(crate) enum Step {
    /// Rows were added, and there are more.
    Merged,
    /// The last rows, if any, were added.
    Finished,
    /// A source has been moved since it was listed. The stream cannot go on.
    Gone(Place),
}

pub(crate) struct MergeStream {
    /// The next to load is last.
    waiting: Vec<Source>,
    loaded: Vec<Loaded>,
    versions_max: usize,
}

impl MergeStream {
    pub(crate) fn new(mut waiting: Vec<Source>, loaded: Vec<Loaded>, versions_max: usize) -> Self {
        waiting.sort_unstable_by(|left, right| right.first.cmp(&left.first));
        Self { waiting, loaded, versions_max }
    }

    /// Appends the next rows to `out`.
    pub(crate) fn step(
        &mut self,
        out: &mut Batch,
        load: impl Fn(&Place) -> Result<Option<Loaded>>,
    ) -> Result<Step> {
        let loaded = &mut self.loaded;
        let is_next = |next: &Source, loaded: &[Loaded]| {
            loaded.iter().all(|open| open.batch.key(open.rows.start) >= (&next.first.0, next.first.1))
        };
        while let Some(source) = self.waiting.pop_if(|next| is_next(next, loaded)) {
            let Some(rows) = load(&source.place)? else { return Ok(Step::Gone(source.place)) };
            loaded.extend(Some(rows).filter(|open| !open.rows.is_empty()));
        }

        let share = STEP_ROWS.div_ceil(loaded.len().max(1));
        let shares = loaded.iter().filter(|open| open.rows.len() > share).map(|open| {
            let (vehicle, time) = open.batch.key(open.rows.start + share);
            (vehicle, Timestamp(time.0 + 1))
        });
        let bound = shares.chain(self.waiting.last().map(|next| (next.first.0.as_str(), next.first.1))).min();
        let end_of = |open: &Loaded| {
            bound.map_or(open.rows.end, |key| {
                open.batch.rows_before(key).clamp(open.rows.start, open.rows.end)
            })
        };
        let ends: Vec<usize> = loaded.iter().map(end_of).collect();
        let slices = loaded
            .iter()
            .zip(&ends)
            .map(|(open, &end)| Slice { batch: &open.batch, rows: open.rows.start..end });
        merge(&slices.filter(|slice| !slice.rows.is_empty()).collect::<Vec<_>>(), self.versions_max, out);

        loaded.iter_mut().zip(ends).for_each(|(open, end)| open.rows.start = end);
        loaded.retain(|open| !open.rows.is_empty());
        Ok(if loaded.is_empty() && self.waiting.is_empty() { Step::Finished } else { Step::Merged })
    }
}
