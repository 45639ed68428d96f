//! The seams' contract on each back end, and what is particular to the embedded one.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod contract;
mod embedded;
