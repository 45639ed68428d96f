//! Expected latency, with each machine as an M/M/1 queue.
//!
//! At a load of ρ, work that takes S on an idle machine takes S / (1 − ρ) on average. That time is
//! exponentially distributed, so its 99th percentile is ln 100 times its mean.

use serde::Serialize;

use crate::figures::{ACKNOWLEDGE_MS, SEAL_PERIOD_MS, SEAL_WRITE_MS, TRACK_MS};

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Latency {
    pub(crate) mean_ms: f64,
    pub(crate) p99_ms: f64,
}

impl Latency {
    fn queued(idle_ms: f64, load: f64) -> Self {
        let mean_ms = idle_ms / (1.0 - load);
        Self { mean_ms, p99_ms: mean_ms * 100_f64.ln() }
    }

    /// The wait for something that happens at fixed intervals.
    fn until_next(period_ms: f64) -> Self {
        Self { mean_ms: period_ms / 2.0, p99_ms: period_ms * 0.99 }
    }

    /// Adding percentiles errs on the slow side.
    fn then(self, next: Self) -> Self {
        Self { mean_ms: self.mean_ms + next.mean_ms, p99_ms: self.p99_ms + next.p99_ms }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Latencies {
    pub(crate) acknowledged: Latency,
    pub(crate) readable: Latency,
    pub(crate) track: Latency,
}

impl Latencies {
    /// `None` at or past capacity, where queues grow without end.
    pub(crate) fn at(node_load: f64, server_load: f64) -> Option<Self> {
        let load_max = node_load.max(server_load);
        (load_max < 1.0).then(|| {
            let acknowledged = Latency::queued(ACKNOWLEDGE_MS, node_load);
            let sealed =
                Latency::until_next(SEAL_PERIOD_MS).then(Latency::queued(SEAL_WRITE_MS, server_load));
            Self {
                acknowledged,
                readable: acknowledged.then(sealed),
                track: Latency::queued(TRACK_MS, load_max),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_three_quarters_busy_takes_four_times_as_long() {
        let Latency { mean_ms, p99_ms } = Latency::until_next(1000.0).then(Latency::queued(10.0, 0.75));
        assert_eq!((mean_ms, p99_ms.round()), (500.0 + 40.0, 990.0 + 184.0));
    }

    #[test]
    fn there_is_no_latency_at_capacity() {
        assert!(Latencies::at(0.99, 0.99).is_some());
        assert!(Latencies::at(1.0, 0.1).is_none() && Latencies::at(0.1, 1.0).is_none());
    }
}
