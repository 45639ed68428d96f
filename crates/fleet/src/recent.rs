//! Rows of this node's partitions that are in the log and not yet in history.
//!
//! They stay as the sorted batches that they arrived in. Adding one copies nothing, a reader finds a
//! vehicle in each by binary search, and sealing is a merge of sorted lists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use groundtrack_model::{Batch, Slice, merge};
use groundtrack_storage::{Partition, Position};
use parking_lot::{Condvar, Mutex};

use crate::record::{Mark, Writes};

/// This many small batches are merged into one, so that a reading to a request leaves few batches.
const FANOUT: usize = 32;
/// Tier `n` holds batches of under `FANOUT^(n + 1)` rows, and the last tier all larger ones.
const TIERS: usize = 3;

#[derive(Default)]
pub(crate) struct Recent {
    stretches: Mutex<BTreeMap<Partition, Stretch>>,
    shrunk: Condvar,
}

/// Every write of one partition from `start` to `end`.
#[derive(Default)]
struct Stretch {
    tiers: [Vec<Arc<Batch>>; TIERS],
    /// Being written to history, and readable here until that is done.
    sealing: Vec<Arc<Batch>>,
    backlog: usize,
    start: Position,
    end: Mark,
}

/// A stretch that is being sealed.
pub(crate) struct Frozen {
    pub(crate) batches: Vec<Arc<Batch>>,
    pub(crate) end: Mark,
    backlog: usize,
}

fn backlog_of(stretches: &BTreeMap<Partition, Stretch>) -> usize {
    stretches.values().map(|stretch| stretch.backlog).sum()
}

impl Recent {
    /// What a batch adds to the backlog. That bounds both memory and the time to replay, where even the
    /// smallest request costs as much as a kilobyte of rows.
    pub(crate) fn cost(batch: &Batch) -> usize {
        batch.bytes() + 1024
    }

    /// Starts to keep a partition's writes, from where its history ends.
    pub(crate) fn adopt(&self, partition: Partition, sealed: Mark) {
        self.stretches
            .lock()
            .insert(partition, Stretch { start: sealed.position, end: sealed, ..Stretch::default() });
    }

    /// Forgets every partition. No seal may be under way.
    pub(crate) fn clear(&self) {
        self.stretches.lock().clear();
    }

    pub(crate) fn partitions(&self) -> BTreeSet<Partition> {
        self.stretches.lock().keys().copied().collect()
    }

    /// Where each partition's history is known to end.
    pub(crate) fn starts(&self) -> Vec<(Partition, Position)> {
        self.stretches.lock().iter().map(|(&partition, stretch)| (partition, stretch.start)).collect()
    }

    /// Adds a record, unless it is another node's or already sealed.
    pub(crate) fn add(&self, Writes { partition, end, batches, .. }: Writes) {
        let mut stretches = self.stretches.lock();
        let Some(stretch) =
            stretches.get_mut(&partition).filter(|stretch| stretch.end.position < end.position)
        else {
            return;
        };
        for batch in batches {
            stretch.backlog += Self::cost(&batch);
            stretch.insert(batch);
        }
        stretch.end = end;
    }

    pub(crate) fn backlog(&self) -> usize {
        backlog_of(&self.stretches.lock())
    }

    /// Whether the backlog is, or in time falls, below `limit`.
    pub(crate) fn wait_until_below(&self, limit: usize, patience: Duration) -> bool {
        !self
            .shrunk
            .wait_while_for(&mut self.stretches.lock(), |all| backlog_of(all) >= limit, patience)
            .timed_out()
    }

    pub(crate) fn batches(&self, partition: Partition) -> Vec<Arc<Batch>> {
        let all =
            |stretch: &Stretch| stretch.tiers.iter().flatten().chain(&stretch.sealing).cloned().collect();
        self.stretches.lock().get(&partition).map_or_else(Vec::new, all)
    }

    /// Starts a seal, if there is anything to seal. It includes the batches of any seal that failed.
    pub(crate) fn freeze(&self, partition: Partition) -> Option<Frozen> {
        let mut stretches = self.stretches.lock();
        let Stretch { tiers, sealing, backlog, start, end } = stretches.get_mut(&partition)?;
        for tier in tiers {
            sealing.append(tier);
        }
        (*start < end.position).then(|| Frozen { batches: sealing.clone(), backlog: *backlog, end: *end })
    }

    /// Ends a seal, once history has its rows.
    pub(crate) fn release(&self, partition: Partition, sealed: &Frozen) {
        if let Some(stretch) = self.stretches.lock().get_mut(&partition) {
            stretch.sealing.clear();
            stretch.backlog -= sealed.backlog;
            stretch.start = sealed.end.position;
        }
        self.shrunk.notify_all();
    }
}

impl Stretch {
    fn insert(&mut self, batch: Batch) {
        let Some(level) = batch.len().checked_ilog(FANOUT) else { return };
        let level = (level as usize).min(TIERS - 1);
        let tier = &mut self.tiers[level];
        tier.push(Arc::new(batch));
        if level < TIERS - 1 && tier.len() == FANOUT {
            let mut merged = Batch::default();
            merge(
                &tier.iter().map(|batch| Slice::from(&**batch)).collect::<Vec<_>>(),
                usize::MAX,
                &mut merged,
            );
            tier.clear();
            self.insert(merged);
        }
    }
}
