//! Rows that are in the log and not yet in history.
//!
//! They stay as the sorted batches that they arrived in. Adding one copies nothing, a reader finds a
//! vehicle in each by binary search, and sealing is a merge of sorted lists.

use std::sync::Arc;
use std::time::Duration;

use groundtrack_model::{Batch, Slice, Stamp, merge};
use groundtrack_storage::Position;
use parking_lot::{Condvar, Mutex};

/// This many small batches are merged into one, so that a reading to a request leaves few batches.
const FANOUT: usize = 32;
/// Tier `n` holds batches of under `FANOUT^(n + 1)` rows, and the last tier all larger ones.
const TIERS: usize = 3;

pub(crate) struct Recent {
    state: Mutex<State>,
    shrunk: Condvar,
}

struct State {
    tiers: [Vec<Arc<Batch>>; TIERS],
    /// Being written to history, and readable here until that is done.
    sealing: Vec<Arc<Batch>>,
    backlog: usize,
    end: Position,
    last_stamp: Stamp,
}

/// Every write of a stretch of the log.
pub(crate) struct Frozen {
    pub(crate) batches: Vec<Arc<Batch>>,
    pub(crate) backlog: usize,
    pub(crate) end: Position,
    pub(crate) last_stamp: Stamp,
}

impl Recent {
    pub(crate) fn new(end: Position, last_stamp: Stamp) -> Self {
        let state = State { tiers: Default::default(), sealing: Vec::new(), backlog: 0, end, last_stamp };
        Self { state: Mutex::new(state), shrunk: Condvar::new() }
    }

    /// What a batch adds to the backlog. That bounds both memory and the time to replay, where even the
    /// smallest request costs as much as a kilobyte of rows.
    pub(crate) fn cost(batch: &Batch) -> usize {
        batch.bytes() + 1024
    }

    /// Adds the batches of the log record that ends at `end`.
    pub(crate) fn add(&self, batches: Vec<Batch>, end: Position, last_stamp: Stamp) {
        let mut state = self.state.lock();
        for batch in batches {
            state.backlog += Self::cost(&batch);
            state.insert(batch);
        }
        (state.end, state.last_stamp) = (end, last_stamp);
    }

    pub(crate) fn backlog(&self) -> usize {
        self.state.lock().backlog
    }

    /// Whether the backlog is, or in time falls, below `limit`.
    pub(crate) fn wait_until_below(&self, limit: usize, patience: Duration) -> bool {
        !self
            .shrunk
            .wait_while_for(&mut self.state.lock(), |state| state.backlog >= limit, patience)
            .timed_out()
    }

    pub(crate) fn batches(&self) -> Vec<Arc<Batch>> {
        let state = self.state.lock();
        state.tiers.iter().flatten().chain(&state.sealing).cloned().collect()
    }

    /// Starts a seal. It includes the batches of any seal that failed.
    pub(crate) fn freeze(&self) -> Frozen {
        let State { tiers, sealing, backlog, end, last_stamp } = &mut *self.state.lock();
        for tier in tiers {
            sealing.append(tier);
        }
        Frozen { batches: sealing.clone(), backlog: *backlog, end: *end, last_stamp: *last_stamp }
    }

    /// Ends a seal, once history has its rows.
    pub(crate) fn release(&self, sealed: &Frozen) {
        let mut state = self.state.lock();
        state.sealing.clear();
        state.backlog -= sealed.backlog;
        self.shrunk.notify_all();
    }
}

impl State {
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
