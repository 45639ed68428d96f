//! Moves recent rows to history, checkpoints live state, and lets the log forget both.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::Instant;

use groundtrack_model::Batch;

use crate::history::{MergeStream, Step, Urgency};
use crate::recent::Frozen;
use crate::store::{Applied, Store};
use crate::workers::{TICK, Trouble};
use crate::{Error, Outlet, Result, merging};

/// Past this, a lone node's sealing waits for merging, and so in the end does ingest. Every block slows
/// every track. In a cluster, waiting would only leave the other nodes' answers stale.
const BLOCKS_MAX: usize = 64;

pub(crate) fn keep_sealing(store: &Store, merger: &Thread) {
    // Other nodes and the outlet see rows only once they are sealed.
    let is_awaited = !store.is_alone() || store.settings.outlet.is_some();
    let (mut trouble, mut next_tick) = (Trouble::new("seal recent readings"), Instant::now());
    while !store.is_stopping() {
        let is_full = store.recent.backlog() >= store.settings.recent_bytes;
        if Instant::now() < next_tick && (trouble.is_failing || !is_full) {
            thread::park_timeout(next_tick.saturating_duration_since(Instant::now()));
            continue;
        }
        next_tick = Instant::now() + TICK;
        if !(is_full || is_awaited || trouble.is_failing) {
            // Lets a restart notice a log that has lost its end. Any failure is the next write's to report.
            drop(store.storage.log.release(&[]));
            continue;
        }
        if store.is_alone() && store.history.block_count(0) > BLOCKS_MAX {
            // The merger reports any failure. Sealing goes on, as readings matter more than tidiness.
            drop(merging::merge(store, 0, Urgency::Needed));
        }
        let outcome = match seal(store) {
            Err(error) if error.is_unavailable() => Err(error),
            sealed => sealed.and(tidy_if_leader(store)),
        };
        trouble.note(&outcome);
        if store.is_alone() {
            *store.failure.lock() = outcome.err();
        }
        merger.unpark();
    }
}

/// Seals each of this node's partitions. It goes on after one that fails, unless storage is out of reach.
pub(crate) fn seal(store: &Store) -> Result<()> {
    let (_sealing, mut outcome) = (store.sealing.lock(), Ok(()));
    for partition in store.recent.partitions() {
        let Some(mut frozen) = store.recent.freeze(partition) else { continue };
        let published =
            store.settings.outlet.as_deref().map_or(Ok(()), |outlet| publish(store, &frozen, outlet));
        match published
            .and_then(|()| store.history.seal(partition, std::mem::take(&mut frozen.batches), frozen.end))
        {
            Ok(()) => {
                store.recent.release(partition, &frozen);
                store.counters.seals.fetch_add(1, Relaxed);
            }
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => outcome = Err(error),
        }
    }
    if let Some(group) = &store.storage.group {
        group.commit(&store.recent.starts());
    }
    outcome
}

/// This comes before history has the rows, so that a crash can repeat them but cannot skip them.
fn publish(store: &Store, frozen: &Frozen, outlet: &dyn Outlet) -> Result<()> {
    if !outlet.is_open()? {
        return Ok(());
    }
    let mut stream = MergeStream::of(frozen.batches.clone(), 1);
    while !store.is_stopping() {
        let mut readings = Batch::default();
        let step = store.history.step(&mut stream, &mut readings)?;
        outlet.send(&readings);
        if !matches!(step, Step::Merged) {
            return Ok(outlet.flush()?);
        }
    }
    Err(Error::Stopping)
}

/// One node is enough for this, so it falls to the owner of the first partition.
fn tidy_if_leader(store: &Store) -> Result<()> {
    // A checkpoint is due when replaying would take about twice as long as loading. Saving no sooner keeps
    // the cost for each reading constant, however large the fleet.
    let is_due = store.applied.lock().backlog >= 2 * (store.live.bytes() + store.settings.recent_bytes);
    if store.recent.partitions().contains(&0) { tidy(store, is_due) } else { Ok(()) }
}

/// Releases the part of the log that both history and the checkpoint hold.
pub(crate) fn tidy(store: &Store, saves_checkpoint: bool) -> Result<()> {
    if saves_checkpoint {
        let Applied { marks, backlog } = store.applied.lock().clone();
        store.checkpoint.save(&store.live, &store.rejected, marks)?;
        let mut applied = store.applied.lock();
        applied.backlog = applied.backlog.saturating_sub(backlog);
    }
    let both = store.checkpoint.marks()?.into_iter().zip(store.history.sealed_marks()?);
    Ok(store
        .storage
        .log
        .release(&both.map(|(live, sealed)| live.min(sealed).position).collect::<Vec<_>>())?)
}
