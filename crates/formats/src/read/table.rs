//! The rows of delimited text as people save it, with empty rows, padding and stray quotes.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use csv::{ByteRecord, Position, Reader};
use groundtrack_model::Value;

use super::header::{self, Header, HeaderError};
use super::{Fault, Lines, cell, excerpt, utf8};

/// A cursor over the rows under a header.
pub(super) struct Table<'a> {
    pub(super) header: Header,
    pub(super) header_span: Range<usize>,
    pub(super) lines: Lines<'a>,
    /// The columns up to the last that has a heading.
    headed_columns: usize,
    reader: Reader<Cursor<&'a [u8]>>,
    record: ByteRecord,
    span: Range<usize>,
    /// How much may still be read a second time, which keeps the work linear.
    reread_bytes_left: usize,
}

/// The cells up to the last that holds anything.
fn filled(record: &ByteRecord) -> usize {
    record.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

impl<'a> Table<'a> {
    /// `None` if there is no row at all.
    pub(super) fn open(input: &'a [u8]) -> Result<Option<Self>, HeaderError> {
        let Some(header) = Header::find(input)? else { return Ok(None) };
        let mut table = Self {
            header_span: 0..0,
            lines: Lines::new(input),
            headed_columns: filled(&header.record),
            reader: header::reader(input, header.separator),
            record: ByteRecord::new(),
            span: 0..0,
            reread_bytes_left: 4 * input.len(),
            header,
        };
        table.seek(table.header.start());
        table.read_record();
        table.header_span = table.span();
        Ok(Some(table))
    }

    /// The start of the header, for a message.
    pub(super) fn header_excerpt(&self) -> String {
        excerpt(self.lines.text(self.header_span.start, self.header_span.end))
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
            if !header::is_blank(&self.record) && self.record != self.header.record {
                return Some(self.check_shape());
            }
        }
        None
    }

    /// Fails if the current row is another header, as the rows under it would go to the wrong columns.
    pub(super) fn check_header_holds(&self) -> Result<(), HeaderError> {
        if header::is_header(&self.record) { Err(HeaderError::Changed(excerpt(self.text()))) } else { Ok(()) }
    }

    fn check_shape(&mut self) -> Result<(), Fault> {
        if self.record.as_slice().contains(&self.lines.newline) && !self.quotes_are_closed() {
            if let Some(left) = self.reread_bytes_left.checked_sub(self.span.len()) {
                (self.reread_bytes_left, self.span.end) = (left, self.lines.end_from(self.span.start));
                self.seek(self.span.end);
            }
            return Err(Fault::Syntax("a double quote is not closed".into()));
        }
        let (found, expected) = (self.record.len(), self.header.names.len());
        if found == expected || (found >= self.headed_columns && filled(&self.record) <= expected) {
            return Ok(());
        }
        Err(Fault::Other(format!("the row has {found} cells, and the header {expected}").into()))
    }

    /// The parser lets a stray quote swallow the rows after it. A cell that truly spans lines stands
    /// between quotes, and a separator or the row's end follows.
    fn quotes_are_closed(&self) -> bool {
        let mut parts = self.text().split(|&byte| byte == b'"').enumerate().skip(1);
        let closes = |(index, after): (usize, &[u8])| {
            index % 2 == 1 || after.first().is_none_or(|&next| next == self.header.separator)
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

    /// How many cells the current row has.
    pub(super) fn width(&self) -> usize {
        self.record.len()
    }

    /// A cell of the current row, without the spaces that pad it.
    #[inline]
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        self.record.get(column).unwrap_or_default().trim_ascii()
    }

    /// A cell that is text whatever it spells.
    #[inline]
    pub(super) fn label(&self, column: usize) -> Result<&str, Fault> {
        utf8(self.cell(column)).map(cell::unguarded)
    }

    /// A cell as the type that it spells. `None` if it has no value.
    #[inline]
    pub(super) fn value(&self, column: usize) -> Result<Option<Value<'_>>, Fault> {
        let trimmed = self.cell(column);
        let value = cell::value(trimmed, &self.header.names[column], self.header.separator)?;
        if matches!(value, Some(Value::Text(_))) && self.record[column].len() > trimmed.len() {
            // Spaces inside quotes belong to the text.
            let whole = &self.record[column];
            if memchr::memmem::find(self.text(), &[b"\"", whole, b"\""].concat()).is_some() {
                return Ok(Some(Value::Text(cell::unguarded(utf8(whole)?))));
            }
        }
        Ok(value)
    }
}
