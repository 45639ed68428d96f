//! Delimited text as people save it: any usual separator, a title above the header, empty rows.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use csv::{ByteRecord, Position, Reader, ReaderBuilder};
use groundtrack_model::signal::{ALTITUDE, HEADING, LATITUDE, LONGITUDE, SPEED, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Invalid, Number, Value};

use super::{Fault, Lines, excerpt, utf8};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is sought among this many rows.
const TITLE_ROWS_MAX: usize = 50;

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
    ("dtc", &["dtc"]),
    ("name", &["name"]),
    ("plate", &["plate"]),
    ("model", &["model"]),
    ("groups", &["groups"]),
];

/// Why a whole table cannot be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum HeaderError {
    #[error("the header has no {missing} column; it reads {found:?}{hint}")]
    Missing { missing: &'static str, found: String, hint: &'static str },
    #[error("the header is not UTF-8; save the file as UTF-8")]
    Encoding,
    #[error("in the header, {0}")]
    Name(#[from] Invalid),
}

/// The header of a table, and a cursor over its rows.
pub(super) struct Table<'a> {
    pub(super) lines: Lines<'a>,
    pub(super) separator: u8,
    /// The columns' names. Known ones have their usual spelling.
    pub(super) names: Vec<String>,
    pub(super) header_span: Range<usize>,
    header: ByteRecord,
    reader: Reader<Cursor<&'a [u8]>>,
    record: ByteRecord,
    span: Range<usize>,
}

fn reader(input: &[u8], separator: u8) -> Reader<Cursor<&[u8]>> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Cursor::new(input))
}

/// For each known name, the column that takes it.
fn known_columns(header: &ByteRecord) -> impl Iterator<Item = (&'static str, usize)> {
    let plain = |cell: &[u8]| -> Vec<u8> {
        let letters = cell.iter().filter(|byte| !byte.is_ascii_punctuation() && !byte.is_ascii_whitespace());
        letters.take(16).map(u8::to_ascii_lowercase).collect()
    };
    let plain: Vec<_> = header.iter().map(plain).collect();
    HEADINGS.into_iter().filter_map(move |(name, spellings)| {
        let exact = header.iter().position(|cell| cell.trim_ascii() == name.as_bytes());
        let spelt = |spelling: &&str| plain.iter().position(|cell| cell == spelling.as_bytes());
        Some((name, exact.or_else(|| spellings.iter().find_map(spelt))?))
    })
}

fn is_blank(record: &ByteRecord) -> bool {
    record.as_slice().trim_ascii().is_empty()
}

impl<'a> Table<'a> {
    /// Finds the header: the early row that has the most known names, under the best separator.
    /// `None` if there is no row at all.
    pub(super) fn open(input: &'a [u8]) -> Result<Option<Self>, HeaderError> {
        let mut best: Option<(usize, u8, ByteRecord)> = None;
        for separator in SEPARATORS {
            let rows = reader(input, separator).into_byte_records().flatten().take(TITLE_ROWS_MAX);
            for row in rows.filter(|row| !is_blank(row)) {
                let known = known_columns(&row).count();
                if best.as_ref().is_none_or(|(most, ..)| known > *most) {
                    best = Some((known, separator, row));
                }
            }
        }
        let Some((_, separator, header)) = best else { return Ok(None) };

        let name = |(index, cell): (usize, &[u8])| match str::from_utf8(cell).map(str::trim) {
            Ok("") => Ok(format!("column_{}", index + 1)),
            name => name.map(str::to_owned).map_err(|_| HeaderError::Encoding),
        };
        let mut names = header.iter().enumerate().map(name).collect::<Result<Vec<_>, _>>()?;
        known_columns(&header).for_each(|(name, column)| name.clone_into(&mut names[column]));
        let mut sorted: Vec<&String> = names.iter().collect();
        sorted.sort_unstable();
        if let Some([repeated, _]) = sorted.array_windows().find(|[left, right]| left == right) {
            return Err(Invalid::Repeated(repeated.as_str().into()).into());
        }

        let start = header.position().map_or(0, Position::byte) as usize;
        let (lines, reader, record) = (Lines::new(input), reader(input, separator), ByteRecord::new());
        let mut table =
            Self { lines, separator, names, header_span: 0..0, header, reader, record, span: 0..0 };
        table.seek(start);
        table.read_record();
        table.header_span = table.span.clone();
        Ok(Some(table))
    }

    /// The column of this name, or an error that shows the header.
    pub(super) fn require(&self, name: &'static str, hint: &'static str) -> Result<usize, HeaderError> {
        let found = || excerpt(self.lines.text(self.header_span.start, self.header_span.end));
        let missing = || HeaderError::Missing { missing: name, found: found(), hint };
        self.names.iter().position(|own| own == name).ok_or_else(missing)
    }

    fn seek(&mut self, offset: usize) {
        let mut position = Position::new();
        position.set_byte(offset as u64);
        self.reader
            .seek_raw(SeekFrom::Start(offset as u64), position)
            .expect("seeking in memory cannot fail");
    }

    fn read_record(&mut self) -> bool {
        let start = self.reader.position().byte() as usize;
        let found = self.reader.read_byte_record(&mut self.record).expect("reading from memory cannot fail");
        let end = self.reader.position().byte() as usize;
        let blank = self.lines.input[start..end].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        self.span = start + blank..end;
        found
    }

    /// Moves to the next row that holds data, and says whether it has the header's shape.
    pub(super) fn advance(&mut self) -> Option<Result<(), Fault>> {
        while self.read_record() {
            // Files that were joined repeat their header.
            if !is_blank(&self.record) && self.record != self.header {
                return Some(self.check_shape());
            }
        }
        None
    }

    fn check_shape(&mut self) -> Result<(), Fault> {
        if self.record.as_slice().contains(&self.lines.newline) && !self.quotes_are_closed() {
            self.span.end = self.lines.end_from(self.span.start);
            self.seek(self.span.end);
            return Err(Fault::Syntax("a double quote is not closed".into()));
        }
        let filled = |record: &ByteRecord| {
            record.iter().enumerate().rfind(|(_, cell)| !cell.is_empty()).map_or(0, |(index, _)| index + 1)
        };
        let (found, expected) = (self.record.len(), self.names.len());
        if found == expected || (found >= filled(&self.header) && filled(&self.record) <= expected) {
            return Ok(());
        }
        Err(Fault::Other(format!("the row has {found} cells, and the header {expected}").into()))
    }

    /// The parser lets a stray quote swallow the rows after it. A cell that truly spans lines stands
    /// between quotes, and a separator or the row's end follows.
    fn quotes_are_closed(&self) -> bool {
        let mut parts = self.text().split(|&byte| byte == b'"').enumerate().skip(1);
        let closes = |(index, after): (usize, &[u8])| {
            index % 2 == 1 || after.first().is_none_or(|&next| next == self.separator)
        };
        parts.clone().count() % 2 == 0 && parts.all(closes)
    }

    /// Where the current row lies in the input.
    pub(super) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The current row as it was written.
    pub(super) fn text(&self) -> &'a [u8] {
        self.lines.text(self.span.start, self.span.end)
    }

    /// The line that the current row starts on.
    pub(super) fn line(&mut self) -> u64 {
        self.lines.number_at(self.span.start)
    }

    /// A cell of the current row, without the spaces that pad it.
    #[inline]
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        self.record.get(column).unwrap_or_default().trim_ascii()
    }

    /// A cell as a number or a boolean if it is spelt as one, and else as text. `None` if it is empty.
    #[inline]
    pub(super) fn value(&self, column: usize) -> Result<Option<Value<'_>>, Fault> {
        let cell = self.cell(column);
        if cell.is_empty() {
            return Ok(None);
        }
        if let Some(number) =
            number(cell).map_or_else(|| self.decimal_comma(column), |number| Ok(Some(number)))?
        {
            return Ok(Some(Value::Number(number)));
        }
        if let Some(value) = [&b"false"[..], b"true"].iter().position(|word| cell.eq_ignore_ascii_case(word))
        {
            return Ok(Some(Value::Boolean(value == 1)));
        }
        // Spaces inside quotes belong to the text.
        let whole = &self.record[column];
        let is_quoted =
            whole != cell && memchr::memmem::find(self.text(), &[b"\"", whole, b"\""].concat()).is_some();
        Ok(Some(Value::Text(utf8(if is_quoted { whole } else { cell })?)))
    }

    /// Where commas do not separate cells, or the column must hold a number, `12,5` is twelve and a half.
    fn decimal_comma(&self, column: usize) -> Result<Option<Number>, Fault> {
        let (cell, name) = (self.cell(column), &self.names[column]);
        let allowed = || self.separator != b',' || groundtrack_model::signal::unit(name).is_some();
        let Some(comma) = memchr::memchr(b',', cell).filter(|_| allowed()) else { return Ok(None) };
        let (whole, fraction) = (&cell[..comma], &cell[comma + 1..]);
        let Some(number) = number(&[whole, b".", fraction].concat()) else { return Ok(None) };
        let could_be_thousands = fraction.len() == 3 && (1.0..1000.0).contains(&number.to_f64().abs());
        if could_be_thousands && self.separator != b';' && ![LONGITUDE, LATITUDE].contains(&name.as_str()) {
            return Err(Fault::value(
                name,
                cell,
                "could have a decimal comma or thousands; write it with a point",
            ));
        }
        Ok(Some(number))
    }
}

/// A cell as a number, unless that would lose how an identifier is spelt: `007`, `+4930123`, `12E4`.
#[inline]
fn number(cell: &[u8]) -> Option<Number> {
    let number = Number::parse(cell)?;
    let is_identifier = match cell {
        [b'0' | b'+', b'0'..=b'9', ..] => !cell.contains(&b'.'),
        _ => {
            !matches!(number, Number::Integer(_))
                && cell.iter().all(u8::is_ascii_alphanumeric)
                && cell.iter().any(u8::is_ascii_alphabetic)
        }
    };
    (!is_identifier).then_some(number)
}
