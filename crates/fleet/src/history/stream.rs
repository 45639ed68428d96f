//! Merges any number of sorted sources in bounded memory. Tracks, seals and merges all run on this.
//!
//! A source is loaded only when the merge reaches its first row. Each step passes on the rows that lie
//! before every source still to be loaded, so all the writes to a reading meet in one step.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, Weak};

use compact_str::CompactString;
use groundtrack_model::{Batch, Slice, Timestamp, merge};
use groundtrack_storage::{self as storage, OrderedStore, Table};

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
    /// What the store had there, once that has been fetched.
    frame: Fetched,
}

enum Fetched {
    NotYet,
    Frame(Vec<u8>),
    Nothing,
}

/// What a source holds.
pub(crate) enum Content<'a> {
    Recent(&'a Batch),
    Stored { table: Table, key: &'a [u8], frame: &'a [u8] },
}

impl Source {
    pub(crate) fn new((vehicle, time): (&str, Timestamp), place: Place) -> Self {
        Self { first: (vehicle.into(), time), place, frame: Fetched::NotYet }
    }

    fn key_to_fetch(&self, wanted: Table) -> Option<&[u8]> {
        match (&self.place, &self.frame) {
            (Place::Stored(table, key), Fetched::NotYet) if *table == wanted => Some(key),
            _ => None,
        }
    }
}

/// The rows of a source that are still to be merged.
struct Loaded {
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
    pub(crate) fn new(mut waiting: Vec<Source>, versions_max: usize) -> Self {
        waiting.sort_unstable_by(|left, right| right.first.cmp(&left.first));
        Self { waiting, loaded: Vec::new(), versions_max }
    }

    /// A stream of sorted batches, none of them empty.
    pub(crate) fn of(batches: Vec<Arc<Batch>>, versions_max: usize) -> Self {
        Self { waiting: Vec::new(), loaded: batches.into_iter().map(Loaded::from).collect(), versions_max }
    }

    /// Fetches the next source, and as many of those after it as the store likes to.
    fn fetch(&mut self, store: &dyn OrderedStore) -> Result<()> {
        let Some(&Source { place: Place::Stored(table, _), frame: Fetched::NotYet, .. }) =
            self.waiting.last()
        else {
            return Ok(());
        };
        let frames = store.get_ahead(
            table,
            &mut self.waiting.iter().rev().filter_map(|source| source.key_to_fetch(table)),
        )?;
        let sources = self.waiting.iter_mut().rev().filter(|source| source.key_to_fetch(table).is_some());
        for (frame, source) in frames.into_iter().zip(sources) {
            source.frame = frame.map_or(Fetched::Nothing, Fetched::Frame);
        }
        Ok(())
    }

    /// Appends the next rows to `out`. `rows` gives those of a source that are wanted.
    pub(crate) fn step(
        &mut self,
        store: &dyn OrderedStore,
        out: &mut Batch,
        rows: impl Fn(Content<'_>) -> Result<Batch>,
    ) -> Result<Step> {
        let is_next = |next: &Source, loaded: &[Loaded]| {
            loaded.iter().all(|open| open.batch.key(open.rows.start) >= (&next.first.0, next.first.1))
        };
        while self.waiting.last().is_some_and(|next| is_next(next, &self.loaded)) {
            self.fetch(store)?;
            let Some(Source { place, frame, .. }) = self.waiting.pop() else { break };
            let batch = match (&place, &frame) {
                (Place::Recent(batch), _) => batch.upgrade().map(|batch| rows(Content::Recent(&batch))),
                (&Place::Stored(table, ref key), Fetched::Frame(frame)) => {
                    Some(rows(Content::Stored { table, key, frame }))
                }
                (Place::Stored(..), _) => None,
            };
            let Some(batch) = batch.transpose()? else { return Ok(Step::Gone(place)) };
            self.loaded.extend((!batch.is_empty()).then(|| Arc::new(batch).into()));
        }

        let loaded = &mut self.loaded;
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
