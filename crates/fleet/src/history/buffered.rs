//! Mutations gathered into few large writes.

use groundtrack_storage::{Mutation, OrderedStore, Table};

use crate::Result;

const WRITE_BYTES: usize = 16 << 20;

pub(crate) struct Buffered<'a> {
    store: &'a dyn OrderedStore,
    table: Table,
    mutations: Vec<Mutation>,
    bytes: usize,
}

impl<'a> Buffered<'a> {
    pub(crate) fn new(store: &'a dyn OrderedStore, table: Table) -> Self {
        Self { store, table, mutations: Vec::new(), bytes: 0 }
    }

    pub(crate) fn put(&mut self, key: Vec<u8>, value: Vec<u8>) {
        self.bytes += key.len() + value.len();
        self.mutations.push((key, Some(value)));
    }

    pub(crate) fn delete(&mut self, key: Vec<u8>) {
        self.mutations.push((key, None));
    }

    /// Call this only when every deletion so far has the values that replace it.
    pub(crate) fn flush_if_full(&mut self) -> Result<()> {
        if self.bytes >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        Ok(self.store.write(self.table, std::mem::take(&mut self.mutations))?)
    }
}
