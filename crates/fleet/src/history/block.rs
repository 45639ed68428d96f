//! Blocks: the rows of many vehicles, sorted, and cut into pages that are each one segment.
//!
//! ```text
//! index: name (8)
//! page:  name (8) ‖ number (4)
//! ```
//!
//! A block exists while its partition's manifest lists it.
//! Indexes stay in memory, at about a hundredth of a byte for each row.

use std::sync::Arc;

use compact_str::CompactString;
use groundtrack_model::{TimeRange, Timestamp};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{OrderedStore, Table};
use serde::{Deserialize, Serialize};

use super::{Place, Source};
use crate::Result;

const INDEX_FORMAT: Format = Format(1);

#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    pub(super) name: u64,
    pages: Vec<Page>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Page {
    /// The vehicle and time of its first row.
    pub(super) first: (CompactString, Timestamp),
    /// And of its last.
    pub(super) last: (CompactString, Timestamp),
    pub(super) earliest: Timestamp,
    pub(super) latest: Timestamp,
    pub(super) rows: usize,
}

impl Block {
    pub(super) fn new(name: u64) -> Self {
        Self { name, pages: Vec::new() }
    }

    /// Adds a page, and returns the key that its segment belongs under.
    pub(super) fn add(&mut self, page: Page) -> Vec<u8> {
        self.pages.push(page);
        self.page_key(self.pages.len() - 1)
    }

    pub(super) fn rows(&self) -> usize {
        self.pages.iter().map(|page| page.rows).sum()
    }

    fn page_key(&self, number: usize) -> Vec<u8> {
        [&self.name.to_be_bytes()[..], &(number as u32).to_be_bytes()].concat()
    }

    pub(super) fn page_keys(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.pages.len()).map(|number| self.page_key(number))
    }

    fn source(&self, number: usize, first: (&str, Timestamp)) -> Source {
        Source::new(first, Place::Stored(Table::Blocks, self.page_key(number)))
    }

    /// Every page.
    pub(super) fn sources(&self) -> impl Iterator<Item = Source> {
        self.pages.iter().enumerate().map(|(number, page)| self.source(number, (&page.first.0, page.first.1)))
    }

    /// The pages that may hold a vehicle's rows in a range of time.
    pub(super) fn sources_of(&self, vehicle: &str, range: TimeRange) -> impl Iterator<Item = Source> {
        let start = self.pages.partition_point(|page| (&*page.last.0, page.last.1) < (vehicle, range.from));
        let end = self.pages.partition_point(|page| (&*page.first.0, page.first.1) < (vehicle, range.to));
        let pages = (start..end).map(|number| (number, &self.pages[number]));
        pages.filter(move |(_, page)| range.meets(page.earliest, page.latest)).map(move |(number, page)| {
            self.source(number, (vehicle, if page.first.0 == vehicle { page.first.1 } else { page.earliest }))
        })
    }

    /// The key of its index, and the index.
    pub(super) fn index(&self) -> (Vec<u8>, Vec<u8>) {
        (self.name.to_be_bytes().into(), INDEX_FORMAT.wrap_record(self))
    }

    /// Those of some blocks that have not been deleted.
    pub(super) fn load(store: &dyn OrderedStore, names: &[u64]) -> Result<Vec<Arc<Self>>> {
        let (keys, mut indexes) =
            (names.iter().map(|name| name.to_be_bytes()).collect::<Vec<_>>(), Vec::new());
        while indexes.len() < keys.len() {
            indexes.extend(
                store.get_ahead(Table::Blocks, &mut keys[indexes.len()..].iter().map(|key| &key[..]))?,
            );
        }
        let open = |(key, index): (&[u8; 8], Vec<u8>)| {
            Ok(Arc::new(INDEX_FORMAT.open_record(&index, super::stream::describe(Table::Blocks, key))?))
        };
        keys.iter().zip(indexes).filter_map(|(key, index)| Some((key, index?))).map(open).collect()
    }

    /// Deletes whatever was written of some blocks.
    pub(super) fn delete(store: &dyn OrderedStore, names: &[u64]) -> Result<()> {
        let mut keys = Vec::new();
        for name in names {
            keys.extend(store.keys(
                Table::Blocks,
                &name.to_be_bytes()..&(name + 1).to_be_bytes(),
                usize::MAX,
            )?);
        }
        Ok(store.write(Table::Blocks, keys.into_iter().map(|key| (key, None)).collect())?)
    }
}
