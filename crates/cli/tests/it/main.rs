//! The real binary, used as people use it.
//!
//! The ignored tests need root, `strace` or the real recordings beside the repository. `.ci/run` runs them.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod api;
mod cluster;
mod commands;
mod disk_faults;
mod field_faults;
mod guards;
mod harness;
mod kills;
mod ledger;
mod limits;
mod plan;
mod real_data;
