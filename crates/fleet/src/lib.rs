//! The fleet store: it takes readings durably, and says where every vehicle is and has been.
//!
//! ```text
//! ingest ─▶ log ─┬─▶ recent ── seal ──▶ history: blocks ── merge ──▶ chunks
//!                └─▶ live ── checkpoint
//! ```
//!
//! It runs on any [`Storage`], alone or as one node of many, and knows nothing of formats or HTTP. All calls
//! block, except the wait for a write to become durable.

mod check;
mod checkpoint;
mod cluster;
mod condition;
mod history;
mod ingest;
mod live;
mod merging;
mod profiles;
mod recent;
mod record;
mod rejected;
mod sealing;
mod spread;
mod statistics;
mod store;
mod track;
mod workers;

use std::sync::Arc;

use groundtrack_model::{Batch, Decoded, Profile, Scope, TimeRange, Timestamp};
use groundtrack_storage::{self as storage, Storage};

pub use self::check::CheckReport;
pub use self::cluster::Lag;
pub use self::condition::{Condition, ConditionError};
pub use self::history::{CHUNK_ROWS_MAX, CHUNK_ROWS_MIN, chunk_row};
pub use self::ingest::Pending;
pub use self::live::{Cursor, Selection, SignalInfo, StatePage, StateQuery};
pub use self::rejected::Rejected;
pub use self::statistics::Statistics;
use self::store::Store;
pub use self::track::{Track, TrackQuery};

/// Why the fleet store could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("readings are arriving faster than they can be stored; send these again shortly")]
    Overloaded,
    #[error("the store is stopping; try again shortly")]
    Stopping,
    #[error("another node has taken over the partition; try again shortly")]
    Superseded,
    #[error(transparent)]
    Storage(#[from] storage::Error),
}

impl Error {
    /// Whether a service is out of reach for now.
    fn is_unavailable(&self) -> bool {
        matches!(self, Self::Storage(storage::Error::Unavailable { .. }))
    }
}

/// The result of a call to the fleet store.
pub type Result<T> = std::result::Result<T, Error>;

/// What an operator can tune.
#[derive(Clone)]
pub struct Settings {
    /// Recent rows are sealed at this size. Twice as much may be held while a seal is under way.
    pub recent_bytes: usize,
    /// How many values each signal of a reading keeps, the current one included.
    pub versions_max: usize,
    /// Gets every reading about a second after it is acknowledged.
    pub outlet: Option<Arc<dyn Outlet>>,
}

/// Where readings go on to, at least once. While it fails, they wait in the log.
pub trait Outlet: Send + Sync {
    /// Whether readings are wanted now. Any node may have changed that.
    fn is_open(&self) -> storage::Result<bool>;

    /// Starts to deliver some readings.
    fn send(&self, readings: &Batch);

    /// Returns once all that were sent since the last call are delivered.
    fn flush(&self) -> storage::Result<()>;
}

impl Default for Settings {
    fn default() -> Self {
        Self { recent_bytes: 96 << 20, versions_max: usize::MAX, outlet: None }
    }
}

/// An open fleet store. Dropping it finishes the writes under way and stops its threads.
pub struct Fleet {
    // Dropped in this order: the committer needs sealing to go on until its queue is empty.
    committer: ingest::Committer,
    _workers: workers::Workers,
    store: Arc<Store>,
}

impl Fleet {
    /// Recovers what the storage holds. Every write that was ever acknowledged is readable on return,
    /// though in a cluster the history of the last seconds may still be on its way.
    pub fn open(storage: Storage, settings: Settings) -> Result<Self> {
        let store = Arc::new(Store::recover(storage, settings)?);
        let workers = workers::Workers::start(&store);
        let committer = ingest::Committer::start(&store, workers.sealer.clone());
        Ok(Self { committer, _workers: workers, store })
    }

    /// Queues readings, and the refusals that came with them from `source`. Once the result resolves they are
    /// durable, and outside a cluster readable. After an error any may be stored, and repeating them is safe.
    pub fn ingest(&self, decoded: Decoded, source: &str) -> Result<Pending> {
        self.committer.submit(decoded, source, false)
    }

    /// As [`Fleet::ingest`], for writes that keep the stamps which another store gave them. All the writes to
    /// one reading must be in one batch.
    pub fn restore(&self, batch: Batch) -> Result<Pending> {
        self.committer.submit(Decoded { batch, ..Decoded::default() }, "", true)
    }

    /// A vehicle's writes as [`Fleet::restore`] takes them, replaced values included.
    pub fn writes(&self, vehicle: &str, range: TimeRange) -> impl Iterator<Item = Result<Batch>> + use<> {
        Track::new(Arc::clone(&self.store), TrackQuery { range, ..TrackQuery::all(vehicle) }).into_writes()
    }

    /// Waits until this node's answers hold every write that any node has acknowledged by now.
    pub fn catch_up(&self) -> Result<()> {
        cluster::catch_up(&self.store)
    }

    /// The id of every vehicle that has sent a reading.
    pub fn vehicle_ids(&self) -> Vec<String> {
        self.store.live.ids()
    }

    /// One vehicle's state, as a batch of one row.
    pub fn state(&self, scope: &Scope, vehicle: &str) -> Option<Batch> {
        self.store.live.state(&self.store.profiles.read(), scope, vehicle)
    }

    /// A page of states.
    pub fn states(&self, scope: &Scope, query: &StateQuery) -> StatePage {
        self.store.live.states(&self.store.profiles, scope, query)
    }

    /// How many vehicles have sent a reading.
    pub fn vehicle_count(&self) -> usize {
        self.store.live.len()
    }

    /// The signals that the selected vehicles have sent, by name.
    pub fn signals(&self, scope: &Scope, selection: Selection) -> Vec<SignalInfo> {
        self.store.live.signals(&self.store.profiles, scope, selection)
    }

    /// A vehicle's readings. `None` if it has never sent one.
    pub fn track(&self, scope: &Scope, query: TrackQuery) -> Option<Track> {
        let visible = self.store.profiles.read().admits(scope, &query.vehicle);
        (visible && self.store.live.knows(&query.vehicle)).then(|| Track::new(Arc::clone(&self.store), query))
    }

    /// A vehicle's profile.
    pub fn profile(&self, scope: &Scope, vehicle: &str) -> Option<Profile> {
        let profiles = self.store.profiles.read();
        profiles.get(vehicle).filter(|_| profiles.admits(scope, vehicle)).cloned()
    }

    /// Every profile, with its vehicle.
    pub fn profiles(&self) -> Vec<(String, Profile)> {
        self.store.profiles.read().all().map(|(vehicle, profile)| (vehicle.into(), profile.clone())).collect()
    }

    /// Replaces profiles, or removes those given as `None`. Each vehicle appears at most once.
    pub fn set_profiles(&self, profiles: Vec<(String, Option<Profile>)>) -> Result<()> {
        self.store.profiles.set(profiles)
    }

    /// Up to `limit` refused readings that arrived before `before`, newest first.
    pub fn rejected(&self, scope: &Scope, before: Timestamp, limit: usize) -> Vec<Rejected> {
        // Refused input belongs to no vehicle.
        if *scope == Scope::Everything { self.store.rejected.newest(before, limit) } else { Vec::new() }
    }

    /// Seals and merges everything now, and gives back the space.
    pub fn compact(&self) -> Result<()> {
        merging::compact(&self.store)
    }

    /// Reads everything that is stored, and reports what is damaged.
    pub fn check(&self) -> CheckReport {
        CheckReport::of(&self.store)
    }

    /// Why writes are failing, if they are.
    pub fn health(&self) -> Result<()> {
        self.store.health()
    }

    /// Figures for monitoring.
    pub fn statistics(&self) -> Statistics {
        Statistics::of(&self.store)
    }
}
