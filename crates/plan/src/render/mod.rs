//! A report for people: as text, and as a picture.

mod chart;
mod svg;
mod text;
mod units;

pub use self::svg::svg;
pub use self::text::text;
