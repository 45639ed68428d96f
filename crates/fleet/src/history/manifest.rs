//! What one partition's history consists of, as one record that changes in single steps.
//!
//! A block's name is reserved here before its pages are written, and the block exists once the name has
//! moved on to `blocks`. A writer that reserves a name takes the place of the one before it, whose block can
//! then never exist. So a node that has crashed, or has lost the partition and does not know it, loses no
//! rows, and the next writer deletes the pages that it had written.

use serde::{Deserialize, Serialize};

use crate::record::Mark;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Every write of the partition up to here is in blocks or chunks.
    pub(super) sealed: Mark,
    pub(super) blocks: Vec<u64>,
    /// The block under way in each [`Lane`].
    reserved: [Option<u64>; 2],
    /// Blocks whose pages are still to be deleted.
    pub(super) garbage: Vec<u64>,
    pub(super) compaction: Compaction,
}

/// A seal and a merge can run side by side.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    Seal,
    Merge,
}

/// How any node gets the partition's owner to merge everything.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Compaction {
    #[default]
    Done,
    /// The number tells one request from the next.
    Wanted(u64),
    Failed(String),
}

impl Manifest {
    pub(super) fn reserve(&mut self, lane: Lane, name: u64) {
        self.garbage.extend(self.reserved[lane as usize].replace(name));
    }

    /// Ends a reservation, and says whether it still held.
    fn redeem(&mut self, name: u64) -> bool {
        self.reserved.iter_mut().any(|reserved| reserved.take_if(|reserved| *reserved == name).is_some())
    }

    /// Puts a reserved block in the place of its inputs, unless another writer has come between.
    pub(super) fn publish(&mut self, name: u64, has_rows: bool, inputs: &[u64]) -> bool {
        let is_valid = inputs.iter().all(|input| self.blocks.contains(input)) && self.redeem(name);
        if is_valid {
            self.garbage.extend(self.blocks.extract_if(.., |block| inputs.contains(block)));
            self.blocks.extend(has_rows.then_some(name));
        }
        is_valid
    }

    /// Gives up a block, unless it turns out to have been published.
    pub(super) fn abandon(&mut self, name: u64) {
        self.redeem(name);
        if !self.blocks.contains(&name) && !self.garbage.contains(&name) {
            self.garbage.push(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_that_was_replaced_cannot_publish() {
        let mut manifest = Manifest { blocks: vec![1, 2], ..Manifest::default() };
        manifest.reserve(Lane::Merge, 10);
        manifest.reserve(Lane::Seal, 11);
        manifest.reserve(Lane::Merge, 12);
        assert!(!manifest.publish(10, true, &[1, 2]));
        assert!(manifest.publish(12, true, &[1, 2]) && manifest.publish(11, true, &[]));
        manifest.abandon(12);
        manifest.reserve(Lane::Merge, 13);
        assert!(!manifest.publish(13, true, &[1, 11]));
        assert_eq!((manifest.blocks, manifest.garbage), (vec![12, 11], vec![10, 1, 2]));
    }
}
