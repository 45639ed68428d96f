//! The seam where small shared records live.

use crate::{Error, Result};

/// Small records by name. Every write is durable when it returns, and seen by every later read.
pub trait ControlStore: Send + Sync {
    /// One record.
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;

    /// Visits the records whose keys start with `prefix`, in the order of their keys.
    fn scan(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()>;

    /// Sets records, or deletes those whose value is `None`. Each key appears at most once.
    /// After an error, any of them may have been changed.
    fn write(&self, records: Vec<(String, Option<Vec<u8>>)>) -> Result<()>;

    /// Sets or deletes a record only if it is now `expected`, and says whether it was.
    /// After an error, it may or may not have happened.
    fn compare_and_set(&self, key: &str, expected: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool>;

    /// Reads everything that is kept, and returns the damage found.
    fn verify(&self) -> Vec<Error>;
}
