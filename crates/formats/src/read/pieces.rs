//! Cuts a file of any size into pieces that can each be read on their own.

use std::io::{self, Read};

use groundtrack_model::limits::{BODY_BYTES_MAX, READING_BYTES_MAX};

use super::Lines;
use super::table::Table;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A table.
    Csv,
    /// JSON. Only NDJSON can be cut, so any other must fit in one request.
    Json,
}

/// Whole readings from a file, after its header if it has one.
#[derive(Debug)]
pub struct Piece {
    /// How to read it.
    pub syntax: Syntax,
    /// The bytes.
    pub body: Vec<u8>,
    /// Add this to a line's number in the piece to get its number in the file.
    pub line_offset: u64,
}

/// The pieces of a file, in order.
pub struct Pieces<R> {
    file: R,
    piece_bytes: usize,
    /// The header, and then what has been read and not yet given out.
    buffer: Vec<u8>,
    /// Known once the first bytes are read: the syntax, and the length of the header.
    layout: Option<(Syntax, usize)>,
    line_offset: u64,
}

impl<R: Read> Pieces<R> {
    /// Pieces of about `piece_bytes`.
    pub fn new(file: R, piece_bytes: usize) -> Self {
        Self { file, piece_bytes, buffer: Vec::new(), layout: None, line_offset: 0 }
    }

    fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        let (syntax, header_bytes, cut) = loop {
            let read = self.file.by_ref().take(self.piece_bytes as u64).read_to_end(&mut self.buffer)?;
            let is_first = self.layout.is_none();
            let (syntax, header_bytes) = self.layout.map_or_else(|| layout(&self.buffer), Ok)?;
            self.layout = Some((syntax, header_bytes));
            if self.buffer.len() > BODY_BYTES_MAX {
                let advice = "a row or a JSON document is too long to read; write one reading to a line";
                return Err(io::Error::other(advice));
            }
            if read < self.piece_bytes {
                if self.buffer.len() == header_bytes && !is_first {
                    return Ok(None);
                }
                break (syntax, header_bytes, self.buffer.len());
            }
            if let Some(cut) = last_boundary(&self.buffer, syntax).filter(|&cut| cut > header_bytes) {
                break (syntax, header_bytes, cut);
            }
        };
        let rest = [&self.buffer[..header_bytes], &self.buffer[cut..]].concat();
        let mut body = std::mem::replace(&mut self.buffer, rest);
        body.truncate(cut);
        let mut lines = Lines::new(&body);
        let (line_offset, first) = (self.line_offset, lines.number_at(header_bytes));
        self.line_offset += lines.number_at(cut) - first;
        Ok(Some(Piece { syntax, body, line_offset }))
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = io::Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_piece().transpose()
    }
}

fn layout(start: &[u8]) -> io::Result<(Syntax, usize)> {
    const OTHER_FORMATS: [(&[u8], &str); 4] = [
        (b"PK\x03\x04", "a zip archive or a workbook"),
        (b"PAR1", "Parquet"),
        (b"<", "XML"),
        (b"$G", "NMEA"),
    ];
    let text = start.trim_ascii_start();
    if let Some((_, format)) = OTHER_FORMATS.iter().find(|(opening, _)| text.starts_with(opening)) {
        return Err(io::Error::other(format!("this looks like {format}, and only CSV and JSON can be read")));
    }
    // The first line of NDJSON may be a comment, or damaged.
    let second_line = text.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
    let in_array = text.strip_prefix(b"[").unwrap_or(text).trim_ascii();
    if in_array.starts_with(b"{") || in_array == b"]" || second_line.starts_with(b"{\"") {
        return Ok((Syntax::Json, 0));
    }
    // A header that cannot be read is reported by whoever reads the first piece.
    let header_end = |table: Table<'_>| table.lines.end_from(table.header_span.end - 1) + 1;
    Ok((Syntax::Csv, Table::open(start).ok().flatten().map_or(0, header_end).min(start.len())))
}

/// The start of a reading near the end of `buffer`, before which everything is complete.
fn last_boundary(buffer: &[u8], syntax: Syntax) -> Option<usize> {
    let last_line = memchr::memrchr(Lines::new(buffer).newline, buffer)? + 1;
    match syntax {
        Syntax::Json if buffer.trim_ascii_start().starts_with(b"[") => None,
        Syntax::Json => memchr::memmem::rfind(buffer, b"\n{").map(|newline| newline + 1),
        Syntax::Csv if memchr::memchr(b'"', buffer).is_none() => Some(last_line),
        // A quoted cell may span lines. One that the buffer cuts looks unclosed, so stop well short of the end.
        Syntax::Csv => {
            let Some(mut table) = Table::open(buffer).ok().flatten() else { return Some(last_line) };
            let starts = std::iter::from_fn(|| table.advance().map(|_| table.span().start));
            starts.take_while(|start| start + READING_BYTES_MAX <= buffer.len()).last()
        }
    }
}
