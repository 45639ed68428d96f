//! The ordered store.
//!
//! A key's first byte stays the first byte of its row, and a letter for the key space comes second. Blocks and
//! chunks then both spread over all the regions of one table.

use std::ops::Range;

use groundtrack_hbase::{self as hbase, Durability, Get, Scan};
use groundtrack_storage::{Error, Mutation, OrderedStore, Result, Table};

use super::failure;
use super::tables::{FAMILY, METRIC_FAMILY};

pub(super) struct Ordered {
    pub(super) data: hbase::Table,
    pub(super) state: hbase::Table,
}

/// Where one key space is.
struct Space<'a> {
    table: &'a hbase::Table,
    family: &'static [u8],
    letter: u8,
    qualifier_bytes: usize,
    /// Values fetched at a time: a megabyte or two of the usual size.
    read_ahead: usize,
}

impl Space<'_> {
    /// A key's row and qualifier.
    fn place<'key>(&self, key: &'key [u8]) -> (Vec<u8>, &'key [u8]) {
        let (row, qualifier) = key.split_at(key.len() - self.qualifier_bytes);
        ([&row[..1], &[self.letter], &row[1..]].concat(), qualifier)
    }

    /// `None` for a cell of another space.
    fn key(&self, cell: &hbase::Cell) -> Option<Vec<u8>> {
        let [first, letter, rest @ ..] = cell.row() else { return None };
        (*letter == self.letter).then(|| [&[*first], rest, cell.qualifier()].concat())
    }
}

impl Ordered {
    fn space(&self, table: Table) -> Space<'_> {
        let (table, family, letter, qualifier_bytes, read_ahead) = match table {
            Table::Blocks => (&self.data, METRIC_FAMILY, b'b', 0, 24),
            Table::Chunks => (&self.data, METRIC_FAMILY, b'c', Table::CHUNK_COLUMN_BYTES, 64),
            Table::Checkpoints => (&self.state, FAMILY, b's', 0, 24),
        };
        Space { table, family: family.as_bytes(), letter, qualifier_bytes, read_ahead }
    }
}

impl OrderedStore for Ordered {
    fn write(&self, table: Table, mutations: Vec<Mutation>) -> Result<()> {
        let (space, mut puts, mut deletions) = (self.space(table), Vec::new(), Vec::new());
        for (key, value) in mutations {
            let (row, qualifier) = space.place(&key);
            match value {
                Some(value) => puts.push(hbase::Mutation::put(&row).value(space.family, qualifier, &value)),
                None => deletions.push(hbase::Mutation::delete(&row, space.family, qualifier)),
            }
        }
        [puts, deletions]
            .iter()
            .try_for_each(|batch| space.table.write(batch, Durability::Disk))
            .map_err(failure)
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.get_ahead(table, &mut std::iter::once(key))?.pop().flatten())
    }

    fn get_ahead(&self, table: Table, keys: &mut dyn Iterator<Item = &[u8]>) -> Result<Vec<Option<Vec<u8>>>> {
        let space = self.space(table);
        let places = keys.take(space.read_ahead).map(|key| space.place(key));
        let gets: Vec<_> = places.map(|(row, qualifier)| Get::new(&row, space.family, qualifier)).collect();
        let cells = space.table.get(&gets).map_err(failure)?;
        Ok(cells.into_iter().map(|cell| cell.map(|cell| cell.value().into())).collect())
    }

    fn keys(&self, table: Table, range: Range<&[u8]>, limit: usize) -> Result<Vec<Vec<u8>>> {
        let space = self.space(table);
        let ((first_row, from), (last_row, to)) = (space.place(range.start), space.place(range.end));
        let mut scan =
            Scan::rows(&first_row, &[&last_row[..], &[0]].concat()).family(space.family).rows_per_call(limit);
        if first_row == last_row {
            scan = scan.qualifiers(from..to);
        }
        let mut keys = Vec::new();
        for row in space.table.scan(scan.keys_only()) {
            let row = row.map_err(failure)?;
            keys.extend(
                row.iter().filter_map(|cell| space.key(cell)).filter(|key| range.contains(&&key[..])),
            );
            if keys.len() >= limit {
                break;
            }
        }
        keys.truncate(limit);
        Ok(keys)
    }

    fn reclaim(&self) -> Result<()> {
        [&self.data, &self.state].into_iter().try_for_each(hbase::Table::compact).map_err(failure)
    }

    /// HDFS checks its own files, and whoever reads a value checks its frame.
    fn verify(&self) -> Vec<Error> {
        [&self.data, &self.state].into_iter().filter_map(|table| table.regions().err()).map(failure).collect()
    }
}
