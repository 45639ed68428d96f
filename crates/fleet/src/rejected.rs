//! The most recent refused readings, as they arrived. They are logged and checkpointed with live state.

use std::collections::VecDeque;

use compact_str::CompactString;
use groundtrack_model::limits::{REFUSALS_BYTES_MAX, REFUSALS_MAX};
use groundtrack_model::{Refusal, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A refused reading that was kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    /// When it arrived. No two are the same.
    pub received_at: Timestamp,
    /// The file or route that it came from.
    pub source: CompactString,
    /// The reading, and why it was refused.
    pub refusal: Refusal,
}

impl Rejected {
    pub(crate) fn bytes(&self) -> usize {
        self.refusal.input.len() + self.refusal.reason.len() + self.source.len()
    }
}

#[derive(Default)]
pub(crate) struct RejectedLog(Mutex<Ring>);

#[derive(Default)]
struct Ring {
    oldest_first: VecDeque<Rejected>,
    bytes: usize,
}

impl RejectedLog {
    pub(crate) fn extend(&self, entries: impl IntoIterator<Item = Rejected>) {
        for entry in entries {
            let Ring { oldest_first, bytes } = &mut *self.0.lock();
            // The log repeats some of what a checkpoint holds.
            if oldest_first.back().is_some_and(|last| last.received_at >= entry.received_at) {
                continue;
            }
            *bytes += entry.bytes();
            oldest_first.push_back(entry);
            while oldest_first.len() > REFUSALS_MAX || *bytes > REFUSALS_BYTES_MAX {
                *bytes -= oldest_first.pop_front().as_ref().map_or(0, Rejected::bytes);
            }
        }
    }

    pub(crate) fn newest(&self, before: Timestamp, limit: usize) -> Vec<Rejected> {
        let ring = self.0.lock();
        ring.oldest_first
            .iter()
            .rev()
            .skip_while(|entry| entry.received_at >= before)
            .take(limit)
            .cloned()
            .collect()
    }
}
