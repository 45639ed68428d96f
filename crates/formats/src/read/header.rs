//! Finds a table's header and separator, and gives known columns their usual names.

use std::io::Cursor;

use csv::{ByteRecord, Position, Reader, ReaderBuilder};
use groundtrack_model::limits::READING_SIGNALS_MAX;
use groundtrack_model::signal::{ALTITUDE, DTC, HEADING, LATITUDE, LONGITUDE, SPEED, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Invalid, Timestamp};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is sought among this many rows.
const TITLE_ROWS_MAX: usize = 50;
const COLUMNS_MAX: usize = READING_SIGNALS_MAX + 2;
/// A title may mention one known name. A row with this many is a header.
const KNOWN_MIN: usize = 2;

/// The headings that mean a known name, in any letter case and with any spaces or punctuation.
/// If a table has several for one name, the earliest here takes it, and the others stay as they are.
const HEADINGS: [(&str, &[&str]); 12] = [
    (VEHICLE_ID, &["vehicleid", "vehicle", "vin", "deviceid", "id"]),
    (TIMESTAMP, &["timestamp", "datetime", "time", "ts"]),
    (LONGITUDE, &["longitude", "lon", "lng", "long"]),
    (LATITUDE, &["latitude", "lat"]),
    (SPEED, &["speed"]),
    (HEADING, &["heading"]),
    (ALTITUDE, &["altitude"]),
    (DTC, &["dtc"]),
    ("name", &["name"]),
    ("plate", &["plate"]),
    ("model", &["model"]),
    ("groups", &["groups"]),
];

/// Why a whole table cannot be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum HeaderError {
    #[error("the header has no column called timestamp, datetime, time or ts; it reads {0:?}")]
    NoTime(String),
    #[error("the header has no column called vehicle_id, vehicle, vin, device_id or id; it reads {0:?}")]
    NoVehicle(String),
    #[error("{0}; if all rows are of one vehicle, name it with `vehicle` (--vehicle)")]
    NoVehicleOrDefault(Box<Self>),
    #[error("the header is not UTF-8; save the file as UTF-8")]
    Encoding,
    #[error("the header has more than {COLUMNS_MAX} columns")]
    TooWide,
    #[error(
        "the header runs into the rows, as line ends are missing; with curl, use --data-binary and not -d"
    )]
    NoLineEnds,
    #[error("the table goes on under a different header, {0:?}; split the file there")]
    Changed(String),
    #[error("this is a table of readings, with times and positions, and not of profiles")]
    NotProfiles,
    #[error("in the header, {0}")]
    Name(#[from] Invalid),
}

pub(super) struct Header {
    pub(super) separator: u8,
    /// As it was written.
    pub(super) record: ByteRecord,
    /// The columns' names. Known ones have their usual spelling.
    pub(super) names: Vec<String>,
}

pub(super) fn reader(input: &[u8], separator: u8) -> Reader<Cursor<&[u8]>> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Cursor::new(input))
}

pub(super) fn is_blank(record: &ByteRecord) -> bool {
    record.as_slice().trim_ascii().is_empty()
}

/// For each known name, the column that takes it.
pub(super) fn known_columns(record: &ByteRecord) -> impl Iterator<Item = (&'static str, usize)> {
    let plain = |cell: &[u8]| -> Vec<u8> {
        let letters = cell.iter().filter(|byte| !byte.is_ascii_punctuation() && !byte.is_ascii_whitespace());
        letters.take(16).map(u8::to_ascii_lowercase).collect()
    };
    let plain: Vec<_> = record.iter().take(COLUMNS_MAX).map(plain).collect();
    HEADINGS.into_iter().filter_map(move |(name, spellings)| {
        let exact = record.iter().take(COLUMNS_MAX).position(|cell| cell.trim_ascii() == name.as_bytes());
        let spelt = |spelling: &&str| plain.iter().position(|cell| cell == spelling.as_bytes());
        Some((name, exact.or_else(|| spellings.iter().find_map(spelt))?))
    })
}

pub(super) fn is_header(record: &ByteRecord) -> bool {
    known_columns(record).count() >= KNOWN_MIN
}

impl Header {
    /// The first row that is surely a header, or else the likeliest. `None` if there is no row at all.
    pub(super) fn find(input: &[u8]) -> Result<Option<Self>, HeaderError> {
        let rows = SEPARATORS.into_iter().flat_map(|separator| {
            let rows = reader(input, separator).into_byte_records().flatten().take(TITLE_ROWS_MAX);
            rows.filter(|row| !is_blank(row)).map(move |record| Self { separator, record, names: Vec::new() })
        });
        let rank = |row: &Self| (KNOWN_MIN.saturating_sub(known_columns(&row.record).count()), row.start());
        let Some(mut header) = rows.min_by_key(rank) else { return Ok(None) };
        if !input.trim_ascii().contains(&b'\n')
            && !input.trim_ascii().contains(&b'\r')
            && header.holds_a_time()
        {
            return Err(HeaderError::NoLineEnds);
        }
        header.names = names(&header.record)?;
        Ok(Some(header))
    }

    /// Its offset in the input, or that of the empty lines before it.
    pub(super) fn start(&self) -> usize {
        self.record.position().map_or(0, Position::byte) as usize
    }

    fn holds_a_time(&self) -> bool {
        self.record.iter().any(|cell| Timestamp::parse(cell, Some(&jiff::tz::TimeZone::UTC)).is_ok())
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }
}

fn names(record: &ByteRecord) -> Result<Vec<String>, HeaderError> {
    if record.len() > COLUMNS_MAX {
        return Err(HeaderError::TooWide);
    }
    let name = |(index, cell): (usize, &[u8])| match str::from_utf8(cell).map(str::trim) {
        Ok("") => Ok(format!("column_{}", index + 1)),
        name => name.map(|name| super::cell::unguarded(name).to_owned()).map_err(|_| HeaderError::Encoding),
    };
    let mut names = record.iter().enumerate().map(name).collect::<Result<Vec<_>, _>>()?;
    known_columns(record).for_each(|(name, column)| name.clone_into(&mut names[column]));
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort_unstable();
    match sorted.array_windows().find(|[left, right]| left == right) {
        Some([repeated, _]) => Err(Invalid::Repeated(repeated.as_str().into()).into()),
        None => Ok(names),
    }
}
