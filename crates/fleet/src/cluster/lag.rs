//! How far a node is behind the log. No other node's clock comes into it: the node notes where the log ends
//! from time to time, and sees which of those notes it has passed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use groundtrack_storage::{Partition, Position};

use crate::Result;
use crate::store::Store;

/// With no word of the log for this long, a reader counts as behind, since it may be.
const SILENCE: Duration = Duration::from_secs(3);
/// When there are this many notes, every other one is dropped.
const NOTES_MAX: usize = 1024;

/// How far a reader is behind the log. Zero outside a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lag {
    /// For how long it has been known to lack a record, or the log has been out of reach.
    pub time: Duration,
    /// How many records it lacks. A record holds the requests that one node committed together.
    pub records: u64,
}

/// Of live state, and of sealing.
#[derive(Default)]
pub(crate) struct Lags([Tracker; 2]);

impl Lags {
    pub(crate) fn now(&self) -> [Lag; 2] {
        self.0.each_ref().map(|tracker| tracker.lag(Instant::now()))
    }
}

#[derive(Default)]
struct Tracker {
    /// The ends that the reader has not reached, oldest first.
    notes: VecDeque<(Instant, Vec<Position>)>,
    records: u64,
    updated: Option<Instant>,
}

impl Tracker {
    fn update(&mut self, now: Instant, ends: &[Position], reached: &[(Partition, Position)]) {
        let lacking = |ends: &[Position]| {
            reached.iter().map(|&(partition, at)| ends[partition].0.saturating_sub(at.0)).sum::<u64>()
        };
        if self.notes.len() == NOTES_MAX {
            self.notes = self.notes.drain(..).step_by(2).collect();
        }
        self.notes.push_back((now, ends.into()));
        self.notes.retain(|(_, ends)| lacking(ends) > 0);
        (self.records, self.updated) = (lacking(ends), Some(now));
    }

    fn lag(&self, now: Instant) -> Lag {
        let silent_since = self.updated.filter(|&updated| now - updated > SILENCE);
        let since = self.notes.front().map(|&(noted, _)| noted).or(silent_since);
        Lag { time: since.map_or(Duration::ZERO, |since| now - since), records: self.records }
    }
}

pub(crate) fn measure_lag(store: &Store) -> Result<()> {
    let (ends, now) = (store.storage.log.ends()?, Instant::now());
    let live: Vec<_> = store.live_marks().iter().map(|mark| mark.position).enumerate().collect();
    let sealed = store.recent.starts();
    store
        .lags
        .lock()
        .0
        .iter_mut()
        .zip([live, sealed])
        .for_each(|(tracker, reached)| tracker.update(now, &ends, &reached));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lag_runs_from_the_oldest_end_that_is_not_reached() {
        let (start, mut tracker) = (Instant::now(), Tracker::default());
        let mut at = |second, end, reached| {
            let now = start + Duration::from_secs(second);
            tracker.update(now, &[Position(999), Position(end)], &[(1, Position(reached))]);
            let lag = tracker.lag(now);
            (lag.time.as_secs(), lag.records)
        };
        assert_eq!(
            [at(0, 10, 10), at(1, 20, 10), at(2, 30, 10), at(9, 40, 25)],
            [(0, 0), (0, 10), (1, 20), (7, 15)]
        );
        assert_eq!(at(10, 40, 40), (0, 0));
        assert_eq!(
            [11, 30].map(|second| tracker.lag(start + Duration::from_secs(second)).time.as_secs()),
            [0, 20]
        );
    }
}
