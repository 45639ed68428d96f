//! When to merge, and an operator's `compact`. Only a partition's owner merges it.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use groundtrack_storage::Partition;

use crate::history::Urgency;
use crate::store::Store;
use crate::workers::{TICK, Trouble};
use crate::{Error, Result, cluster, sealing};

/// With no seal for this long, there is time for merges that are merely nice to have.
const CALM: Duration = Duration::from_secs(2);
/// After a merge has failed for a cause, such as damage, that rarely goes away by itself.
const RETRY: Duration = Duration::from_mins(1);

pub(crate) fn keep_merging(store: &Store) {
    // On Linux this lowers the thread alone. Requests then come first, until sealing has to wait. A node of
    // a cluster never waits, so there merging needs its fair share.
    #[cfg(target_os = "linux")]
    if store.is_alone()
        && let Err(error) = rustix::process::nice(19)
    {
        tracing::debug!("merging runs at full priority: {error}");
    }
    let (mut seals, mut last_seal) = (0, Instant::now());
    let (mut trouble, mut resting) = (Trouble::new("merge blocks"), vec![Instant::now(); store.partitions()]);
    while !store.is_stopping() {
        if std::mem::replace(&mut seals, store.counters.seals.load(Relaxed)) != seals {
            last_seal = Instant::now();
        }
        let urgency = if last_seal.elapsed() < CALM { Urgency::Needed } else { Urgency::Useful };
        let outcome = merge_smallest(store, urgency, &mut resting);
        if !matches!(outcome, Ok(false)) {
            trouble.note(&outcome);
        }
        if !matches!(outcome, Ok(true)) {
            thread::park_timeout(TICK);
        }
    }
}

/// Runs the smallest merge that is due, if any is. Small ones then keep up while each partition in turn has
/// a large one. A partition that fails rests for a while.
fn merge_smallest(store: &Store, urgency: Urgency, resting: &mut [Instant]) -> Result<bool> {
    let (mut partitions, mut due) = (store.recent.partitions(), Vec::new());
    partitions.retain(|&partition| resting[partition] <= Instant::now());
    let mut rest = |partition: Partition, error: &Error| {
        if !error.is_unavailable() && !matches!(error, Error::Superseded | Error::Stopping) {
            resting[partition] = Instant::now() + RETRY;
            // If this fails too, the next try tells them.
            drop(store.history.refuse_compaction(partition, error));
        }
    };
    for partition in partitions {
        let merge = store.history.due(partition, urgency).inspect_err(|error| rest(partition, error))?;
        due.extend(merge.map(|(rows, urgency)| (rows, partition, urgency)));
    }
    let Some(&(_, partition, urgency)) = due.iter().min_by_key(|(rows, ..)| rows) else { return Ok(false) };
    merge(store, partition, urgency).inspect_err(|error| rest(partition, error)).map(|()| true)
}

pub(crate) fn merge(store: &Store, partition: Partition, urgency: Urgency) -> Result<()> {
    let merged = store.history.merge(partition, urgency, &store.stopping)?;
    store.counters.merges.fetch_add(merged.into(), Relaxed);
    Ok(())
}

pub(crate) fn compact(store: &Store) -> Result<()> {
    cluster::catch_up(store)?;
    sealing::seal(store)?;
    sealing::tidy(store, true)?;
    if store.is_alone() {
        merge(store, 0, Urgency::Everything)?;
    } else {
        (0..store.partitions()).try_for_each(|partition| store.history.ask_for_compaction(partition))?;
        for partition in 0..store.partitions() {
            while !store.history.is_compacted(partition)? {
                cluster::pause(store)?;
            }
        }
    }
    Ok(store.storage.ordered.reclaim()?)
}
