//! The seam where history lives.

use std::ops::Range;

use crate::{Error, Result};

/// A key space. Each holds values of some kilobytes, which are written once and later deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// Many vehicles over a short time.
    Blocks,
    /// One vehicle over a long time.
    Chunks,
    /// Copies of live state, which shorten a restart.
    Checkpoints,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 3] = [Self::Blocks, Self::Chunks, Self::Checkpoints];

    /// The last bytes of a chunk's key, which tell apart the chunks of one row.
    pub const CHUNK_COLUMN_BYTES: usize = 24;

    /// Its name in paths and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Chunks => "chunks",
            Self::Checkpoints => "checkpoints",
        }
    }
}

/// A key, and its new value or `None` to delete it.
pub type Mutation = (Vec<u8>, Option<Vec<u8>>);

/// Values in the order of their keys.
///
/// Only a *row* is read at one moment, as in HBase. In [`Table::Chunks`], keys that differ only in their
/// last [`Table::CHUNK_COLUMN_BYTES`] are one row. Elsewhere each key is a row of its own.
///
/// A key is never empty, and is not used again once it is deleted. Keys spread over a cluster's servers as
/// evenly as their first bytes do.
pub trait OrderedStore: Send + Sync {
    /// Returns once all the mutations are durable. They name each key at most once.
    /// No deletion takes effect before all the new values have, even if there is an error.
    fn write(&self, table: Table, mutations: Vec<Mutation>) -> Result<()>;

    /// The value under a key.
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// The values under the first few of some keys, and at least the first. A back end that is far away
    /// takes many, to save trips.
    fn get_ahead(&self, table: Table, keys: &mut dyn Iterator<Item = &[u8]>) -> Result<Vec<Option<Vec<u8>>>> {
        keys.take(1).map(|key| self.get(table, key)).collect()
    }

    /// The first `limit` keys in a range, whose bounds could be keys themselves. Each row is seen as it was
    /// at one moment.
    fn keys(&self, table: Table, range: Range<&[u8]>, limit: usize) -> Result<Vec<Vec<u8>>>;

    /// Gives back the space of deleted values now.
    fn reclaim(&self) -> Result<()>;

    /// Reads everything that is kept, and returns the damage found.
    fn verify(&self) -> Vec<Error>;
}
