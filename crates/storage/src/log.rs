//! The seam where writes become durable.

use serde::{Deserialize, Serialize};

use crate::Result;

/// A place between two records of a log. Later places are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position(pub u64);

/// A durable sequence of records, with named cursors that hold back its truncation.
pub trait Log: Send + Sync {
    /// Returns once the record would survive a power cut, with the position after it.
    /// After an error, the record may or may not be there.
    fn append(&self, record: &[u8]) -> Result<Position>;

    /// Visits the records after `from` in order, each with the position after it.
    fn replay(&self, from: Position, visit: &mut dyn FnMut(&[u8], Position) -> Result<()>) -> Result<()>;

    /// Where a cursor stands. One that was never committed stands at the start.
    fn cursor(&self, name: &str) -> Position;

    /// Moves cursors, durably. Records that every committed cursor has passed may then be dropped.
    /// It also notes how far the log has come, so that the loss of a record before there is found as damage.
    fn commit(&self, cursors: &[(&str, Position)]) -> Result<()>;

    /// Why appending fails, if it does.
    fn health(&self) -> Result<()>;

    /// Reads everything that is kept, and returns the damage found.
    fn verify(&self) -> Vec<crate::Error>;
}
