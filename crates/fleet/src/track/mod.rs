//! One vehicle's readings in time order, read a window at a time.
//!
//! A reader holds no lock and pins nothing on disk. It lists where the rows are, and fetches each place
//! when it gets there. If sealing or merging has moved the rows meanwhile, it lists again from where it is.

mod readings;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use groundtrack_model::{Batch, Slice, TimeRange, Timestamp, sort};

use self::readings::Presenter;
use crate::history::{self, Content, MergeStream, Place, Source, Step};
use crate::store::Store;
use crate::{Result, spread};

/// A window ends once it takes this much memory: a little over an hour of five signals at 1 Hz.
const WINDOW_BYTES: usize = 400 << 10;

/// Which readings, and which parts of them.
#[derive(Clone, Debug)]
pub struct TrackQuery {
    /// Whose.
    pub vehicle: String,
    /// When.
    pub range: TimeRange,
    /// Only these signals, and only readings that have one of them.
    pub signals: Option<BTreeSet<String>>,
    /// Only the readings of the first moment of each such period, counted from 1970.
    pub every: Option<Duration>,
    /// Only the readings that have a valid position among their chosen signals.
    pub fixes_only: bool,
    /// Above 1, adds the field `versions`: each changed signal's last this many values, oldest first.
    pub versions: usize,
}

impl TrackQuery {
    /// All of a vehicle's readings.
    pub fn all(vehicle: impl Into<String>) -> Self {
        Self {
            vehicle: vehicle.into(),
            range: TimeRange::ALL,
            signals: None,
            every: None,
            fixes_only: false,
            versions: 1,
        }
    }

    fn wants(&self, signal: &str) -> bool {
        self.signals.as_ref().is_none_or(|signals| signals.contains(signal))
    }
}

/// A track as batches, in which each row is one reading with its current values.
pub struct Track {
    store: Arc<Store>,
    query: TrackQuery,
    /// What has not been read yet.
    rest: TimeRange,
    /// The merge under way, and the time at which its plan ends.
    plan: Option<(MergeStream, Timestamp)>,
    /// The last place that was listed and then not found.
    missed: Option<Place>,
    presenter: Presenter,
}

impl Track {
    pub(crate) fn new(store: Arc<Store>, query: TrackQuery) -> Self {
        Self { store, rest: query.range, query, plan: None, missed: None, presenter: Presenter::default() }
    }

    /// Whether there is certainly nothing more to read.
    pub fn is_finished(&self) -> bool {
        self.rest.from >= self.rest.to
    }

    /// The writes themselves, with their stamps and with the values that later ones replaced.
    pub(crate) fn into_writes(mut self) -> impl Iterator<Item = Result<Batch>> {
        std::iter::from_fn(move || (!self.is_finished()).then(|| self.next_window()))
    }

    /// Rows move from recent to blocks to chunks, and appear in the next before they leave the last.
    /// Listing in that order can see a row twice, which merging undoes, but cannot miss one.
    fn make_plan(&self) -> Result<(MergeStream, Timestamp)> {
        let vehicle = self.query.vehicle.as_str();
        let partition = spread::partition_of(vehicle, self.store.partitions());
        let recent = self.store.recent.batches(partition);
        let (mut sources, end) = self.store.history.sources(partition, vehicle, self.rest)?;
        for batch in &recent {
            if let Some(first) = batch.rows_of(vehicle, TimeRange { to: end, ..self.rest }).next() {
                sources.push(Source::new(batch.key(first), Place::Recent(Arc::downgrade(batch))));
            }
        }
        Ok((MergeStream::new(sources, self.store.settings.versions_max), end))
    }

    /// The next stretch of writes, sorted. It ends between two moments.
    fn next_window(&mut self) -> Result<Batch> {
        let mut window = Batch::default();
        while !self.is_finished() && window.bytes() < WINDOW_BYTES {
            let (mut stream, end) = self.plan.take().map_or_else(|| self.make_plan(), Ok)?;
            let range = TimeRange { to: end, ..self.rest };
            match stream
                .step(&*self.store.storage.ordered, &mut window, |content| self.rows_in(&content, range))?
            {
                Step::Merged => self.plan = Some((stream, end)),
                Step::Finished => self.rest.from = end,
                Step::Gone(place) if self.missed.as_ref() == Some(&place) => {
                    return Err(place.missing().into());
                }
                Step::Gone(place) => self.missed = Some(place),
            }
            if let Some(last) = window.rows.last() {
                self.rest.from = self.rest.from.max(Timestamp(last.time.0 + 1));
            }
        }
        Ok(window)
    }

    fn rows_in(&self, content: &Content<'_>, range: TimeRange) -> Result<Batch> {
        let (query, vehicle) = (&self.query, self.query.vehicle.as_str());
        match *content {
            // A copy, so that a slow reader does not keep other vehicles' rows in memory.
            Content::Recent(batch) => Ok(sort(Slice { rows: batch.rows_of(vehicle, range), batch })),
            Content::Stored { table, key, frame } => history::decode(table, key, frame, |segment| {
                segment.decode_track(vehicle, range, |name| query.wants(name))
            }),
        }
    }
}

impl Iterator for Track {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        (!self.is_finished())
            .then(|| self.next_window().map(|window| self.presenter.present(&self.query, window)))
    }
}
