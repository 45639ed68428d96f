//! The state that the fleet's threads share, and how it comes back after a stop.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;
use std::thread;

use compact_str::CompactString;
use groundtrack_model::{Batch, Clock, Refusal, Stamp};
use groundtrack_storage::{Position, Storage};
use parking_lot::Mutex;

use crate::checkpoint::Checkpoint;
use crate::history::History;
use crate::live::Live;
use crate::profiles::Profiles;
use crate::recent::Recent;
use crate::rejected::RejectedLog;
use crate::{Error, Result, Settings, ingest};

/// The log's cursor before which every reading is in history.
pub(crate) const SEALED_CURSOR: &str = "sealed";
/// The log's cursor before which every reading is in the checkpoint of live state.
pub(crate) const LIVE_CURSOR: &str = "live";

pub(crate) struct Store {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) recent: Recent,
    pub(crate) history: History,
    pub(crate) live: Live,
    pub(crate) profiles: Profiles,
    pub(crate) rejected: RejectedLog,
    /// Held for the whole of a seal.
    pub(crate) checkpoint: Mutex<Checkpoint>,
    /// Why the last seal failed, if it did.
    pub(crate) seal_failure: Mutex<Option<Error>>,
    pub(crate) stopping: AtomicBool,
    pub(crate) counters: Counters,
}

#[derive(Default)]
pub(crate) struct Counters {
    implausible: AtomicU64,
    pub(crate) commits: AtomicU64,
    pub(crate) seals: AtomicU64,
    pub(crate) merges: AtomicU64,
}

/// Figures for monitoring. Counts start at zero with the process.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    /// Vehicles that have sent a reading.
    pub vehicles: u64,
    /// Memory held by rows that are not yet sealed.
    pub recent_bytes: u64,
    /// Blocks that may still be merged.
    pub blocks: u64,
    /// Readings that were stored, but were dated too far ahead to change live state.
    pub implausible: u64,
    /// Syncs of the log. Each is shared by the requests that were waiting.
    pub commits: u64,
    /// Seals that finished.
    pub seals: u64,
    /// Merges that finished.
    pub merges: u64,
}

/// One request, once it has its place in the order of writes.
pub(crate) struct Write {
    /// The first of its stamps. Its rows take them in order, and then its refusals.
    pub(crate) stamp: Stamp,
    pub(crate) batch: Batch,
    pub(crate) refusals: Vec<Refusal>,
    pub(crate) source: CompactString,
}

impl Store {
    /// Loads the checkpoint and replays the log. Both may hold the same write, as applying one twice
    /// changes nothing. Returns the clock that continues the stamps.
    pub(crate) fn recover(storage: Storage, settings: Settings) -> Result<(Self, Clock)> {
        let (live, rejected) = (Live::default(), RejectedLog::default());
        let checkpoint = Checkpoint::load(&storage, &live, &rejected)?;
        let (sealed, mut last_stamp) = (storage.log.cursor(SEALED_CURSOR), checkpoint.last_stamp());
        let start = sealed.min(checkpoint.position());
        let store = Self {
            recent: Recent::new(sealed, last_stamp),
            history: History::open(&storage.ordered, settings.versions_max)?,
            profiles: Profiles::load(&storage.control)?,
            checkpoint: Mutex::new(checkpoint),
            seal_failure: Mutex::default(),
            stopping: AtomicBool::default(),
            counters: Counters::default(),
            storage,
            settings,
            live,
            rejected,
        };
        // One thread decodes while this one applies.
        let (decoded, records) = sync_channel(16);
        thread::scope(|threads| {
            let log = &store.storage.log;
            let reader = threads.spawn(move || {
                log.replay(start, &mut |record, end| {
                    ingest::decode_record(record, end).map(|record| drop(decoded.send((record, end))))
                })
            });
            for ((writes, stamp), end) in records {
                last_stamp = last_stamp.max(stamp);
                if end > sealed {
                    store.apply(writes, end, stamp);
                } else {
                    let backlog =
                        writes.into_iter().map(|write| Recent::cost(&store.apply_live(write))).sum();
                    store.checkpoint.lock().fall_behind(backlog);
                    store.recent.add(Vec::new(), end, stamp);
                }
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        store.counters.implausible.store(0, Relaxed);
        Ok((store, Clock::after(last_stamp)))
    }

    /// Makes the writes of one log record readable. Records come in the log's order, so whatever `recent`
    /// holds is exactly a stretch of the log, and live state is at least that far on.
    pub(crate) fn apply(&self, writes: Vec<Write>, end: Position, last_stamp: Stamp) {
        let batches = writes.into_iter().map(|write| self.apply_live(write)).collect();
        self.recent.add(batches, end, last_stamp);
    }

    fn apply_live(&self, Write { stamp, mut batch, refusals, source }: Write) -> Batch {
        batch.stamp(stamp);
        self.counters.implausible.fetch_add(self.live.apply(&batch), Relaxed);
        self.rejected.add(stamp.plus(batch.len()), &source, refusals);
        batch
    }

    pub(crate) fn health(&self) -> Result<()> {
        self.storage.log.health()?;
        self.seal_failure.lock().clone().map_or(Ok(()), Err)
    }

    pub(crate) fn statistics(&self) -> Statistics {
        Statistics {
            vehicles: self.live.len() as u64,
            recent_bytes: self.recent.backlog() as u64,
            blocks: self.history.block_count() as u64,
            implausible: self.counters.implausible.load(Relaxed),
            commits: self.counters.commits.load(Relaxed),
            seals: self.counters.seals.load(Relaxed),
            merges: self.counters.merges.load(Relaxed),
        }
    }
}
