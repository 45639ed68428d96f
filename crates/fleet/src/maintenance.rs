//! The work that no request waits for: sealing, merging, and an operator's `compact` and `check`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use crate::checkpoint::Checkpoint;
use crate::history::Urgency;
use crate::live::Live;
use crate::rejected::RejectedLog;
use crate::store::{LIVE_CURSOR, SEALED_CURSOR, Store};
use crate::{Error, Result};

/// How often a worker looks for work, and tries again after a failure.
const TICK: Duration = Duration::from_secs(1);
/// With no seal for this long, there is time for merges that are merely nice to have.
const CALM: Duration = Duration::from_secs(2);
/// After a failed merge. Its cause, such as damage, rarely goes away by itself.
const MERGE_RETRY: Duration = Duration::from_mins(1);
/// Past this, sealing waits for merging, and so in the end does ingest. Every block slows every track.
const BLOCKS_MAX: usize = 64;

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    thread::Builder::new().name(name.into()).spawn(work).expect("the system allows a few threads")
}

/// The sealing thread and the merging thread.
pub(crate) struct Workers {
    store: Arc<Store>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub(crate) fn start(store: &Arc<Store>) -> Self {
        let (for_merger, for_sealer) = (Arc::clone(store), Arc::clone(store));
        let merger = spawn("merge", move || keep_merging(&for_merger));
        let to_wake = merger.thread().clone();
        let sealer = spawn("seal", move || keep_sealing(&for_sealer, &to_wake));
        Self { store: Arc::clone(store), threads: vec![sealer, merger] }
    }

    pub(crate) fn sealer(&self) -> Thread {
        self.threads[0].thread().clone()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.store.stopping.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            drop(thread.join());
        }
    }
}

fn keep_sealing(store: &Store, merger: &Thread) {
    while !store.stopping.load(Relaxed) {
        let has_failed = store.seal_failure.lock().is_some();
        if store.recent.backlog() < store.settings.recent_bytes && !has_failed {
            // Lets a restart notice a log that has lost its end. Any failure is the next write's to report.
            drop(store.storage.log.commit(&[]));
            thread::park_timeout(TICK);
            continue;
        }
        if store.history.block_count() > BLOCKS_MAX {
            // The merger reports any failure. Sealing goes on, as readings matter more than tidiness.
            drop(merge(store, Urgency::Needed));
        }
        let failure = seal(store, false).err();
        store.seal_failure.lock().clone_from(&failure);
        merger.unpark();
        if let Some(error) = failure {
            if !has_failed {
                tracing::error!("cannot seal recent readings, which stay in the log: {error}");
            }
            thread::sleep(TICK);
        }
    }
}

fn keep_merging(store: &Store) {
    // On Linux this lowers the thread alone. Requests then come first, until `BLOCKS_MAX` says otherwise.
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(19) {
        tracing::debug!("merging runs at full priority: {error}");
    }
    let (mut seals, mut last_seal, mut retry_at) = (0, Instant::now(), Instant::now());
    while !store.stopping.load(Relaxed) {
        if std::mem::replace(&mut seals, store.counters.seals.load(Relaxed)) != seals {
            last_seal = Instant::now();
        }
        let urgency = if last_seal.elapsed() < CALM { Urgency::Needed } else { Urgency::Useful };
        match if Instant::now() < retry_at { Ok(false) } else { merge(store, urgency) } {
            Ok(true) | Err(Error::Stopping) => {}
            Ok(false) => thread::park_timeout(TICK),
            Err(error) => {
                tracing::error!("cannot merge blocks: {error}");
                retry_at = Instant::now() + MERGE_RETRY;
            }
        }
    }
}

/// Moves recent rows to history, checkpoints live state if that is due, and lets the log forget both.
fn seal(store: &Store, always_checkpoint: bool) -> Result<()> {
    let mut checkpoint = store.checkpoint.lock();
    let mut frozen = store.recent.freeze();
    store.history.seal(std::mem::take(&mut frozen.batches), frozen.last_stamp)?;
    store.recent.release(&frozen);
    checkpoint.fall_behind(frozen.backlog);
    store.counters.seals.fetch_add(1, Relaxed);
    let commit = |live| store.storage.log.commit(&[(SEALED_CURSOR, frozen.end), (LIVE_CURSOR, live)]);
    if always_checkpoint || checkpoint.is_due(&store.live, store.settings.recent_bytes) {
        checkpoint.save(&store.storage, &store.live, &store.rejected, &frozen)?;
    }
    Ok(commit(checkpoint.position())?)
}

/// Runs one merge, and says whether there was one to run.
fn merge(store: &Store, urgency: Urgency) -> Result<bool> {
    let merged = store.history.merge(urgency, &store.stopping)?;
    store.counters.merges.fetch_add(merged.into(), Relaxed);
    Ok(merged)
}

pub(crate) fn compact(store: &Store) -> Result<()> {
    seal(store, true)?;
    merge(store, Urgency::Everything)?;
    Ok(store.storage.ordered.reclaim()?)
}

/// What a check found.
#[derive(Debug, Default)]
pub struct CheckReport {
    /// Blocks read.
    pub blocks: u64,
    /// Chunks read.
    pub chunks: u64,
    /// Rows in them. A reading with replaced values has several.
    pub rows: u64,
    /// What is damaged. Empty if all is well.
    pub problems: Vec<String>,
}

pub(crate) fn check(store: &Store) -> CheckReport {
    let storage = &store.storage;
    let files = [storage.log.verify(), storage.ordered.verify(), storage.control.verify()].concat();
    let mut report =
        CheckReport { problems: files.iter().map(ToString::to_string).collect(), ..CheckReport::default() };
    store.history.check(&mut report);
    let _no_seal = store.checkpoint.lock();
    let checkpoint = Checkpoint::load(storage, &Live::default(), &RejectedLog::default());
    report.problems.extend(checkpoint.err().map(|error| error.to_string()));
    report
}
