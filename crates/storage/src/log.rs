//! The seam where writes become durable.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One of a log's sequences, counted from 0.
pub type Partition = usize;

/// A place between two records of a partition. Later places are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub u64);

/// What a reader finds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Where it was appended.
    pub partition: Partition,
    /// The place after it.
    pub end: Position,
    /// What was appended. Empty for anything that another program has put in the log.
    pub bytes: Vec<u8>,
}

/// Durable sequences of records, which are kept until they are released.
pub trait Log: Send + Sync {
    /// How many partitions there are. It never changes.
    fn partitions(&self) -> usize;

    /// Returns once the records are durable, with the position after each.
    /// After an error, any of them may be there.
    fn append(&self, records: &[(Partition, Vec<u8>)]) -> Result<Vec<Position>>;

    /// For each partition, a position that every acknowledged record lies before, and that a reader reaches.
    fn ends(&self) -> Result<Vec<Position>>;

    /// Reads some partitions, each from a position.
    fn read(&self, from: &[(Partition, Position)]) -> Result<Box<dyn Reader + '_>>;

    /// Allows the records before each partition's position to be dropped, now or at a later call.
    fn release(&self, before: &[Position]) -> Result<()>;

    /// Why appending fails, if it does.
    fn health(&self) -> Result<()>;

    /// Returns the damage that can be found without knowing what the records hold.
    fn verify(&self) -> Vec<Error>;
}

/// Each partition's records in order, with none left out.
pub trait Reader: Send {
    /// `None` if there is nothing just now. Where other nodes append, it first waits for a moment.
    /// Fails with [`Error::Released`] if the next record has been dropped.
    fn next(&mut self) -> Result<Option<Record>>;

    /// Reads on until there is nothing, to find any damage.
    fn skip_all(&mut self) -> Result<()> {
        while self.next()?.is_some() {}
        Ok(())
    }
}

/// The nodes that share a log, and divide its partitions among them.
///
/// A node that is cut off learns late that it has lost a partition, so for a while two may own it.
pub trait Group: Send + Sync {
    /// This node's partitions.
    fn owned(&self) -> BTreeSet<Partition>;

    /// Says how far some of them are stored, for the log's own tools to show.
    fn commit(&self, positions: &[(Partition, Position)]);
}
