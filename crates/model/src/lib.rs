//! The vocabulary that every other crate shares. Nothing here does I/O.
//!
//! Readers build a [`Batch`] with a [`BatchBuilder`], which checks each reading once. [`merge`] is the
//! one definition of what happens when writes meet.

mod batch;
mod builder;
pub mod geo;
pub mod limits;
mod merge;
mod moment;
mod number;
mod order;
mod profile;
mod scope;
pub mod signal;
mod stamp;
mod strings;
mod time;
mod value;

pub use batch::{Batch, Row, Run};
pub use builder::{BatchBuilder, Decoded, Invalid, Refusal, check_vehicle_id};
pub use merge::{Slice, merge, sort};
pub use number::Number;
pub use profile::{Profile, ProfileError};
pub use scope::Scope;
pub use stamp::{Clock, Stamp};
pub use strings::{Dictionary, Strings};
pub use time::{Rfc3339, TimeError, TimeRange, Timestamp, parse_duration};
pub use value::{Cell, Kind, Value, write_json_string};
