//! The seams between Groundtrack and whatever keeps its bytes, and the back ends that need only a folder.
//!
//! Each trait promises no more than a cluster's engines can keep. `tests/it/contract.rs` holds the suite
//! that every back end must pass.

mod control;
pub mod embedded;
mod error;
pub mod frame;
mod log;
mod ordered;
mod register;

use std::sync::Arc;

pub use control::ControlStore;
pub use error::{Error, Result};
pub use log::{Group, Log, Partition, Position, Reader, Record};
pub use ordered::{Mutation, OrderedStore, Table};
pub use register::Register;

/// One back end for each seam.
#[derive(Clone)]
pub struct Storage {
    /// Where writes become durable.
    pub log: Arc<dyn Log>,
    /// Where history lives.
    pub ordered: Arc<dyn OrderedStore>,
    /// Where settings and other small records live.
    pub control: Arc<dyn ControlStore>,
    /// The other nodes that use the same storage. `None` if this process has it to itself.
    pub group: Option<Arc<dyn Group>>,
}
