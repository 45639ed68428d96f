//! Figures for monitoring.

use std::sync::atomic::Ordering::Relaxed;

use crate::Lag;
use crate::store::Store;

/// One node's figures. Counts start at zero with the process.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    /// Readings that it has acknowledged.
    pub accepted: u64,
    /// Readings that it has refused as invalid.
    pub refused: u64,
    /// Readings that were stored, but were dated too far ahead to change live state.
    pub implausible: u64,
    /// Syncs of the log. Each is shared by the requests that were waiting.
    pub commits: u64,
    /// Seals that finished.
    pub seals: u64,
    /// Merges that finished.
    pub merges: u64,
    /// Vehicles that have sent a reading.
    pub vehicles: u64,
    /// Memory held by rows that are not yet sealed.
    pub recent_bytes: u64,
    /// The most blocks that may still be merged in any of its partitions.
    pub blocks: u64,
    /// Partitions of the log.
    pub partitions: u64,
    /// Those that it seals and merges.
    pub partitions_owned: u64,
    /// How far live state is behind the log.
    pub live_lag: Lag,
    /// How far other nodes' view of the history of its partitions is behind.
    pub seal_lag: Lag,
}

impl Statistics {
    pub(crate) fn of(store: &Store) -> Self {
        let (counters, owned, [live_lag, seal_lag]) =
            (&store.counters, store.recent.partitions(), store.lags.lock().now());
        Self {
            accepted: counters.accepted.load(Relaxed),
            refused: counters.refused.load(Relaxed),
            implausible: counters.implausible.load(Relaxed),
            commits: counters.commits.load(Relaxed),
            seals: counters.seals.load(Relaxed),
            merges: counters.merges.load(Relaxed),
            vehicles: store.live.len() as u64,
            recent_bytes: store.recent.backlog() as u64,
            blocks: owned.iter().map(|&partition| store.history.block_count(partition)).max().unwrap_or(0)
                as u64,
            partitions: store.partitions() as u64,
            partitions_owned: owned.len() as u64,
            live_lag,
            seal_lag,
        }
    }
}
