//! Readers. A bad reading is refused on its own, and the rest of its input is read.

mod cell;
mod csv;
mod fields;
mod header;
mod json;
mod line_protocol;
mod messages;
mod pattern;
mod pieces;
mod profiles;
mod table;

use groundtrack_model::{Invalid, TimeError};
use jiff::tz::TimeZone;

pub use self::csv::csv;
pub use fields::Fields;
pub use header::HeaderError;
pub use json::json;
pub use line_protocol::line_protocol;
pub use messages::Messages;
pub use pieces::{Piece, Pieces, Syntax};
pub use profiles::{ProfileTable, profiles};

/// What to assume where the input is silent.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// The vehicle of readings that name none.
    pub vehicle: Option<String>,
    /// The zone of times that have no offset.
    pub zone: Option<TimeZone>,
}

const ZONE_ADVICE: &str = ", or name the zone with `timezone` (--timezone)";

/// Why one reading is refused.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("timestamp is missing")]
    NoTime,
    #[error("timestamp {0:?} {1}{advice}", advice = if *.1 == TimeError::NoZone { ZONE_ADVICE } else { "" })]
    Time(Box<str>, TimeError),
    #[error("the text is not UTF-8; save it as UTF-8")]
    Encoding,
    /// The reading's end cannot be trusted, so reading resumes on the next line.
    #[error("{0}")]
    Syntax(Box<str>),
    #[error("{0}")]
    Other(Box<str>),
}

impl Fault {
    #[cold]
    fn time(text: &[u8], cause: TimeError) -> Self {
        Self::Time(excerpt(text).into(), cause)
    }

    #[cold]
    fn value(signal: &str, text: &[u8], problem: &str) -> Self {
        Self::Other(format!("{signal} is {:?}, which {problem}", excerpt(text)).into())
    }
}

/// The start of some input, for a message.
fn excerpt(text: &[u8]) -> String {
    let (start, rest) = text.split_at(text.len().min(100));
    String::from_utf8_lossy(start).into_owned() + if rest.is_empty() { "" } else { "…" }
}

#[inline]
fn utf8(bytes: &[u8]) -> Result<&str, Fault> {
    str::from_utf8(bytes).map_err(|_| Fault::Encoding)
}

fn without_byte_order_mark(input: &[u8]) -> &[u8] {
    input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input)
}

/// Finds line numbers on demand, so that good input pays nothing for them.
struct Lines<'a> {
    input: &'a [u8],
    newline: u8,
    counted_to: usize,
    line: u64,
}

impl<'a> Lines<'a> {
    fn new(input: &'a [u8]) -> Self {
        // Spreadsheets on a Mac still end lines with a bare carriage return.
        let newline = if memchr::memchr(b'\n', input).is_some() { b'\n' } else { b'\r' };
        Self { input, newline, counted_to: 0, line: 1 }
    }

    /// The number of the line that holds `offset`. Offsets must ascend.
    fn number_at(&mut self, offset: usize) -> u64 {
        self.line += memchr::memchr_iter(self.newline, &self.input[self.counted_to..offset]).count() as u64;
        self.counted_to = offset;
        self.line
    }

    /// The end of the line that holds `offset`.
    fn end_from(&self, offset: usize) -> usize {
        memchr::memchr(self.newline, &self.input[offset..]).map_or(self.input.len(), |length| offset + length)
    }

    /// The input from `start` to `end`, less its line ending.
    fn text(&self, start: usize, end: usize) -> &'a [u8] {
        let text = &self.input[start..end];
        &text[..text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)]
    }
}
