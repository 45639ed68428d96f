//! Writers. A reply is written a batch at a time, so that any length takes the same memory.

mod csv;
mod gpx;
mod json;

use groundtrack_model::Batch;

pub use self::csv::Columns;
pub(crate) use self::csv::is_formula;

/// A way to write readings and states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// An object that holds a list.
    Json,
    /// An object on each line.
    Ndjson,
    /// A header and rows.
    Csv,
    /// A collection of point features.
    GeoJson,
    /// A track for each vehicle. It holds only the readings that have a fix.
    Gpx,
}

impl Format {
    const NAMES: [(&str, Self); 5] = [
        ("json", Self::Json),
        ("ndjson", Self::Ndjson),
        ("csv", Self::Csv),
        ("geojson", Self::GeoJson),
        ("gpx", Self::Gpx),
    ];

    /// Its media type.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Ndjson => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
            Self::GeoJson => "application/geo+json",
            Self::Gpx => "application/gpx+xml",
        }
    }
}

/// A text is not the name of a [`Format`].
#[derive(Debug, thiserror::Error)]
#[error("is not one of json, ndjson, csv, geojson and gpx")]
pub struct UnknownFormat;

impl std::str::FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        let found = Self::NAMES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|(_, format)| format).ok_or(UnknownFormat)
    }
}

/// Writes one reply: [`Writer::start`], any number of batches, then [`Writer::finish`].
/// Each row of a batch is one reading or state.
pub struct Writer {
    format: Format,
    columns: Columns,
    is_empty: bool,
    /// In GPX, the vehicle whose track is open.
    open_track: Option<String>,
}

impl Writer {
    /// Writes the opening. `list` is the name of the list in JSON, and `columns` matter only to CSV.
    pub fn start(format: Format, list: &str, columns: Columns, out: &mut Vec<u8>) -> Self {
        match format {
            Format::Json => out.extend(["{\"", list, "\":["].into_iter().flat_map(str::bytes)),
            Format::Ndjson => {}
            Format::Csv => columns.write_header(out),
            Format::GeoJson => out.extend_from_slice(br#"{"type":"FeatureCollection","features":["#),
            Format::Gpx => out.extend_from_slice(gpx::OPENING.as_bytes()),
        }
        Self { format, columns, is_empty: true, open_track: None }
    }

    /// Writes the rows of a batch.
    pub fn write(&mut self, batch: &Batch, out: &mut Vec<u8>) {
        match self.format {
            Format::Json | Format::Ndjson | Format::GeoJson => {
                json::write(batch, self.format, self.is_empty, out);
            }
            Format::Csv => self.columns.write(batch, out),
            Format::Gpx => gpx::write(batch, &mut self.open_track, out),
        }
        self.is_empty &= batch.is_empty();
    }

    /// Writes the closing, with the link to the next page if there is one and the format can hold it.
    pub fn finish(self, next: Option<&str>, out: &mut Vec<u8>) {
        match self.format {
            Format::Json | Format::GeoJson => {
                out.push(b']');
                if let Some(next) = next {
                    out.extend_from_slice(br#","next":"#);
                    groundtrack_model::write_json_string(next, out);
                }
                out.extend_from_slice(b"}\n");
            }
            Format::Ndjson | Format::Csv => {}
            Format::Gpx => gpx::finish(self.open_track.is_some(), out),
        }
    }
}
