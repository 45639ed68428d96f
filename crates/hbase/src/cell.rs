//! Cells, as they travel behind a message.
//!
//! ```text
//! length of the rest (4) ‖ length of the key (4) ‖ length of the value (4) ‖ key ‖ value
//! key: length of the row (2) ‖ row ‖ length of the family (1) ‖ family ‖ qualifier ‖ time (8) ‖ type (1)
//! ```

use bytes::{Buf, BufMut, Bytes};

use crate::{Error, Result};

const PUT: u8 = 4;
const DELETE_COLUMN: u8 = 12;
/// As a cell's time, this asks for the server's.
const NOW: i64 = i64::MAX;
/// A key's time and type.
const KEY_END_BYTES: usize = 9;

/// The newest value of one column.
#[derive(Clone, Debug)]
pub struct Cell {
    bytes: Bytes,
    family: usize,
    qualifier: usize,
    value: usize,
}

impl Cell {
    /// Takes the next cell from a block.
    pub(crate) fn take(block: &mut Bytes) -> Result<Self> {
        let length = block.try_get_u32()? as usize;
        let mut bytes = block.split_to(length.min(block.len()));
        let (value, value_length) = (bytes.try_get_u32()? as usize, bytes.try_get_u32()? as usize);
        let family = 3 + usize::from((&bytes[..]).try_get_u16()?);
        let qualifier = family + usize::from(*bytes.get(family - 1).ok_or(Error::Malformed)?);
        let fits = qualifier + KEY_END_BYTES <= value && value + value_length == bytes.len();
        fits.then_some(Self { bytes, family, qualifier, value }).ok_or(Error::Malformed)
    }

    /// The key of its row.
    pub fn row(&self) -> &[u8] {
        &self.bytes[2..self.family - 1]
    }

    /// Its column's family.
    pub fn family(&self) -> &[u8] {
        &self.bytes[self.family..self.qualifier]
    }

    /// Its column's name within the family.
    pub fn qualifier(&self) -> &[u8] {
        &self.bytes[self.qualifier..self.value - KEY_END_BYTES]
    }

    /// When it was written, in milliseconds since 1970, unless the writer chose otherwise.
    pub fn timestamp(&self) -> i64 {
        (&self.bytes[self.value - KEY_END_BYTES..]).get_i64()
    }

    /// Its value.
    pub fn value(&self) -> &[u8] {
        &self.bytes[self.value..]
    }
}

/// The cells of one row, in the order of their columns, as they were at one moment.
pub type Row = Vec<Cell>;

pub(crate) fn take_row(block: &mut Bytes, count: usize) -> Result<Row> {
    (0..count).map(|_| Cell::take(block)).collect()
}

/// A change to one row, which happens wholly or not at all.
#[derive(Clone, Debug)]
pub struct Mutation {
    pub(crate) row: Vec<u8>,
    pub(crate) is_deletion: bool,
    pub(crate) cell_count: i32,
    pub(crate) cells: Vec<u8>,
}

impl Mutation {
    /// Sets the values that [`Mutation::value`] then adds.
    pub fn put(row: &[u8]) -> Self {
        Self { row: row.into(), is_deletion: false, cell_count: 0, cells: Vec::new() }
    }

    /// Adds a value to a put.
    pub fn value(self, family: &[u8], qualifier: &[u8], value: &[u8]) -> Self {
        self.with_cell(family, qualifier, PUT, value)
    }

    /// Deletes every version of one column.
    pub fn delete(row: &[u8], family: &[u8], qualifier: &[u8]) -> Self {
        Self { is_deletion: true, ..Self::put(row) }.with_cell(family, qualifier, DELETE_COLUMN, &[])
    }

    fn with_cell(mut self, family: &[u8], qualifier: &[u8], kind: u8, value: &[u8]) -> Self {
        let key_length = 3 + self.row.len() + family.len() + qualifier.len() + KEY_END_BYTES;
        let out = &mut self.cells;
        out.reserve(12 + key_length + value.len());
        for length in [8 + key_length + value.len(), key_length, value.len()] {
            out.put_u32(length as u32);
        }
        out.put_u16(self.row.len() as u16);
        for part in
            [&self.row[..], &[family.len() as u8], family, qualifier, &NOW.to_be_bytes(), &[kind], value]
        {
            out.put_slice(part);
        }
        self.cell_count += 1;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_reads_back_and_a_cut_one_is_refused() {
        let block = Bytes::from(Mutation::put(b"row").value(b"cf", b"speed", b"63").cells);
        assert_eq!(block[..14], [0, 0, 0, 32, 0, 0, 0, 22, 0, 0, 0, 2, 0, 3]);
        let cell = Cell::take(&mut block.clone()).unwrap();
        assert_eq!(
            [cell.row(), cell.family(), cell.qualifier(), cell.value()],
            [&b"row"[..], b"cf", b"speed", b"63"]
        );
        assert!((0..block.len()).all(|length| Cell::take(&mut block.slice(..length)).is_err()));
    }
}
