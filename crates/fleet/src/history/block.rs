//! Blocks: the rows of many vehicles, sorted, and cut into pages that are each one segment.
//!
//! ```text
//! index: 'i' ‖ random name (8)
//! page:  'p' ‖ random name (8) ‖ number (4)
//! ```
//!
//! A block exists from when its index is written, after its pages, until its index is deleted, before them.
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
    name: u64,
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
    pub(super) fn new() -> Self {
        Self { name: rand::random(), pages: Vec::new() }
    }

    /// Adds a page, and returns the key that its segment belongs under.
    pub(super) fn add(&mut self, page: Page) -> Vec<u8> {
        self.pages.push(page);
        self.page_key(self.pages.len() - 1)
    }

    pub(super) fn rows(&self) -> usize {
        self.pages.iter().map(|page| page.rows).sum()
    }

    fn index_key(&self) -> Vec<u8> {
        [&b"i"[..], &self.name.to_be_bytes()].concat()
    }

    fn page_key(&self, number: usize) -> Vec<u8> {
        [&b"p"[..], &self.name.to_be_bytes(), &(number as u32).to_be_bytes()].concat()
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

    /// Makes the block exist. Its pages are already durable.
    pub(super) fn publish(&self, store: &dyn OrderedStore) -> Result<()> {
        Ok(store.write(Table::Blocks, vec![(self.index_key(), Some(INDEX_FORMAT.wrap_record(self)))])?)
    }

    pub(super) fn load_all(store: &dyn OrderedStore) -> Result<Vec<Arc<Self>>> {
        let load = |key: Vec<u8>| {
            let index = store.get(Table::Blocks, &key)?.unwrap_or_default();
            Ok(Arc::new(INDEX_FORMAT.open_record(&index, super::stream::describe(Table::Blocks, &key))?))
        };
        store.keys(Table::Blocks, b"i"..b"j", usize::MAX)?.into_iter().map(load).collect()
    }

    pub(super) fn delete(store: &dyn OrderedStore, blocks: &[Arc<Self>]) -> Result<()> {
        remove(store, blocks.iter().map(|block| block.index_key()))?;
        remove(store, blocks.iter().flat_map(|block| block.page_keys()))
    }

    /// Deletes the pages that belong to none of `blocks`, which a crash leaves. No block may be under way.
    pub(super) fn sweep(store: &dyn OrderedStore, blocks: &[Arc<Self>]) -> Result<()> {
        let is_owned =
            |key: &[u8]| blocks.iter().any(|block| key[1..].starts_with(&block.name.to_be_bytes()));
        remove(
            store,
            store.keys(Table::Blocks, b"p"..b"q", usize::MAX)?.into_iter().filter(|key| !is_owned(key)),
        )
    }
}

fn remove(store: &dyn OrderedStore, keys: impl Iterator<Item = Vec<u8>>) -> Result<()> {
    Ok(store.write(Table::Blocks, keys.map(|key| (key, None)).collect())?)
}
