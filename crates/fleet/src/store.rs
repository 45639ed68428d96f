//! The state that the fleet's threads share, and how it comes back after a stop.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::sync_channel;
use std::thread::{self, Thread};
use std::time::Duration;

use groundtrack_storage::{self as storage, Partition, Storage};
use parking_lot::Mutex;

use crate::checkpoint::Checkpoint;
use crate::cluster::Lags;
use crate::history::History;
use crate::live::Live;
use crate::profiles::Profiles;
use crate::recent::Recent;
use crate::record::{Feed, Mark, Writes};
use crate::rejected::RejectedLog;
use crate::{Error, Result, Settings};

pub(crate) struct Store {
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) recent: Recent,
    pub(crate) history: History,
    pub(crate) live: Live,
    pub(crate) profiles: Profiles,
    pub(crate) rejected: RejectedLog,
    pub(crate) checkpoint: Checkpoint,
    pub(crate) applied: Mutex<Applied>,
    /// Held for the whole of a seal, and while the node changes its partitions.
    pub(crate) sealing: Mutex<()>,
    /// Why the node is unfit for requests, if it is: alone, it cannot seal, and in a cluster, it cannot read
    /// the log.
    pub(crate) failure: Mutex<Option<Error>>,
    pub(crate) stopping: AtomicBool,
    pub(crate) counters: Counters,
    pub(crate) lags: Mutex<Lags>,
}

/// How far live state has come.
#[derive(Clone)]
pub(crate) struct Applied {
    /// In each partition.
    pub(crate) marks: Vec<Mark>,
    /// The cost of replaying what came after the last checkpoint.
    pub(crate) backlog: usize,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) accepted: AtomicU64,
    pub(crate) refused: AtomicU64,
    pub(crate) implausible: AtomicU64,
    pub(crate) commits: AtomicU64,
    pub(crate) seals: AtomicU64,
    pub(crate) merges: AtomicU64,
}

pub(crate) fn cut_short(partition: Partition) -> Error {
    let cause = "it ends before what has been read from it, so it was cut short or replaced";
    storage::Error::damaged(format_args!("partition {partition} of the log"), cause).into()
}

impl Store {
    /// Loads the checkpoint and replays the log. Both may hold the same write, as applying one twice
    /// changes nothing.
    pub(crate) fn recover(storage: Storage, settings: Settings) -> Result<Self> {
        let partitions = storage.log.partitions();
        let store = Self {
            recent: Recent::default(),
            history: History::new(&storage, settings.versions_max),
            live: Live::default(),
            profiles: Profiles::load(&storage)?,
            rejected: RejectedLog::default(),
            checkpoint: Checkpoint::new(&storage),
            applied: Mutex::new(Applied { marks: vec![Mark::default(); partitions], backlog: 0 }),
            sealing: Mutex::default(),
            failure: Mutex::default(),
            stopping: AtomicBool::default(),
            counters: Counters::default(),
            lags: Mutex::default(),
            storage,
            settings,
        };
        store.load_checkpoint()?;
        store.skipping_released(Self::replay)?;
        store.counters.implausible.store(0, Relaxed);
        Ok(store)
    }

    /// Brings live state at least as far as the checkpoint.
    fn load_checkpoint(&self) -> Result<()> {
        let saved = self.checkpoint.load(&self.live, &self.rejected)?;
        self.applied.lock().marks.iter_mut().zip(saved).for_each(|(mark, saved)| *mark = saved.max(*mark));
        Ok(())
    }

    /// Runs a reader of the log. If it falls so far behind that another node has released what it needs, the
    /// checkpoint stands in for that.
    pub(crate) fn skipping_released(&self, read: impl Fn(&Self) -> Result<()>) -> Result<()> {
        loop {
            let (outcome, reached) = (read(self), self.live_marks());
            if matches!(outcome, Err(Error::Storage(storage::Error::Released))) {
                self.load_checkpoint()?;
            }
            if self.live_marks() == reached {
                return outcome;
            }
        }
    }

    fn replay(&self) -> Result<()> {
        // The ends are read last, so that only a log that has lost records can end before a mark.
        let (mut marks, sealed) = (self.live_marks(), self.history.sealed_marks()?);
        let ends = self.storage.log.ends()?;
        if let Some(partition) = (0..ends.len()).find(|&at| marks[at].max(sealed[at]).position > ends[at]) {
            return Err(cut_short(partition));
        }
        if self.is_alone() {
            self.recent.adopt(0, sealed[0]);
            marks[0] = marks[0].min(sealed[0]);
        }
        // One thread decodes while this one applies.
        let (decoded, records) = sync_channel(16);
        thread::scope(|threads| {
            let reader = threads.spawn(move || {
                let mut feed = Feed::open(&*self.storage.log, marks.iter().copied().enumerate())?;
                while marks.iter().zip(&ends).any(|(mark, &end)| mark.position < end) {
                    if let Some(writes) = feed.next()? {
                        marks[writes.partition] = writes.end;
                        drop(decoded.send(writes));
                    }
                }
                Ok(())
            });
            for mut writes in records {
                self.apply_live(&mut writes);
                self.recent.add(writes);
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Whether this node has the storage to itself. Its log then has one partition.
    pub(crate) fn is_alone(&self) -> bool {
        self.storage.group.is_none()
    }

    pub(crate) fn partitions(&self) -> usize {
        self.storage.log.partitions()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    pub(crate) fn live_marks(&self) -> Vec<Mark> {
        self.applied.lock().marks.clone()
    }

    /// Takes a record into live state. A partition's records come in order.
    pub(crate) fn apply_live(&self, writes: &mut Writes) {
        for batch in &writes.batches {
            self.counters.implausible.fetch_add(self.live.apply(batch), Relaxed);
        }
        self.rejected.extend(std::mem::take(&mut writes.rejected));
        let mut applied = self.applied.lock();
        applied.marks[writes.partition] = writes.end.max(applied.marks[writes.partition]);
        applied.backlog += writes.batches.iter().map(Recent::cost).sum::<usize>();
    }

    /// Whether there is room for more recent rows, now or within some time.
    pub(crate) fn wait_for_room(&self, patience: Duration) -> bool {
        self.recent.wait_until_below(2 * self.settings.recent_bytes, patience)
    }

    pub(crate) fn keep_for_seal(&self, writes: Writes, sealer: &Thread) {
        self.recent.add(writes);
        if self.recent.backlog() >= self.settings.recent_bytes {
            sealer.unpark();
        }
    }

    pub(crate) fn health(&self) -> Result<()> {
        self.storage.log.health()?;
        self.failure.lock().clone().map_or(Ok(()), Err)
    }
}
