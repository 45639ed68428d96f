//! Text formats. Readers turn bytes into a batch and refusals, and writers turn batches into bytes.
//! Neither knows anything of storage or HTTP.

pub mod read;
pub mod write;
