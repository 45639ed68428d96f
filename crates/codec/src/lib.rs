//! Lossless compression of readings. Log records, the pages of blocks, chunks and checkpoints are all
//! [`Segment`]s.
//!
//! Each layer reduces its input to the one below: a segment to columns, a column to lists of integers and
//! texts, and a list of integers to small residuals, which are entropy coded.

mod bits;
mod column;
mod entropy;
mod integers;
mod segment;
mod stamps;
mod texts;
mod wire;

pub use segment::{Segment, encode};

/// How hard to try. One decoder reads both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Bit packing alone, for bytes that are soon rewritten.
    Quick,
    /// Prediction, dictionaries and entropy coding.
    Thorough,
}

/// The bytes are not something that [`encode`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the compressed readings are malformed")]
pub struct Malformed;

type Result<T> = std::result::Result<T, Malformed>;

fn ensure(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(Malformed) }
}
