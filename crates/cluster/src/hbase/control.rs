//! The control store: a row for each record.
//!
//! A record is deleted by writing an empty cell, because a deletion in HBase would also hide a new value
//! from the same millisecond. Every other cell therefore starts with one byte more.

use groundtrack_hbase::{Cell, Durability, Get, Mutation, Scan, Table};
use groundtrack_storage::{ControlStore, Error, Result};

use super::failure;
use super::tables::FAMILY;

const PRESENT: u8 = 1;

pub(super) struct Records(pub(super) Table);

fn to_cell(value: Option<&[u8]>) -> Vec<u8> {
    value.map_or_else(Vec::new, |value| [&[PRESENT], value].concat())
}

fn from_cell(cell: &Cell) -> Option<&[u8]> {
    cell.value().get(1..)
}

fn put(key: &str, value: Option<&[u8]>) -> Mutation {
    Mutation::put(key.as_bytes()).value(FAMILY.as_bytes(), b"", &to_cell(value))
}

impl ControlStore for Records {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let cells = self.0.get(&[Get::new(key.as_bytes(), FAMILY.as_bytes(), b"")]).map_err(failure)?;
        Ok(cells.iter().flatten().find_map(from_cell).map(Vec::from))
    }

    fn scan(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        // No text holds the byte 0xff.
        for row in self.0.scan(Scan::rows(prefix.as_bytes(), &[prefix.as_bytes(), &[0xff]].concat())) {
            for cell in row.map_err(failure)? {
                from_cell(&cell)
                    .map_or(Ok(()), |value| visit(&String::from_utf8_lossy(cell.row()), value))?;
            }
        }
        Ok(())
    }

    fn write(&self, records: Vec<(String, Option<Vec<u8>>)>) -> Result<()> {
        let puts: Vec<_> = records.iter().map(|(key, value)| put(key, value.as_deref())).collect();
        self.0.write(&puts, Durability::Disk).map_err(failure)
    }

    fn compare_and_set(&self, key: &str, expected: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
        self.0.write_if(&put(key, new), FAMILY.as_bytes(), b"", &to_cell(expected)).map_err(failure)
    }

    fn verify(&self) -> Vec<Error> {
        self.scan("", &mut |_, _| Ok(())).err().into_iter().collect()
    }
}
