//! The ordered store and the control store, each on its own trees.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::folder::Folder;
use super::tree::{Tree, Values};
use crate::{ControlStore, Error, Mutation, OrderedStore, Result, Table};

/// A tree for each of [`Table::ALL`].
pub(super) struct Tables(Vec<Tree>);

impl Tables {
    pub(super) fn open(folder: &Arc<Folder>) -> Result<Self> {
        let trees = Table::ALL.iter().map(|table| Tree::open(folder, table.name(), Values::Large));
        trees.collect::<Result<_>>().map(Self)
    }
}

impl OrderedStore for Tables {
    fn write(&self, table: Table, mutations: Vec<Mutation>) -> Result<()> {
        self.0[table as usize].write(mutations)
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.0[table as usize].get(key)
    }

    fn keys(&self, table: Table, range: Range<&[u8]>, limit: usize) -> Result<Vec<Vec<u8>>> {
        self.0[table as usize].keys(range, limit)
    }

    fn reclaim(&self) -> Result<()> {
        self.0.iter().try_for_each(Tree::reclaim)
    }

    fn verify(&self) -> Vec<Error> {
        self.0.iter().flat_map(Tree::verify).collect()
    }
}

pub(super) struct Records {
    tree: Tree,
    /// Keeps other writes from falling between a comparison and its write.
    writing: Mutex<()>,
}

impl Records {
    pub(super) fn open(folder: &Arc<Folder>) -> Result<Self> {
        Ok(Self { tree: Tree::open(folder, "control", Values::Small)?, writing: Mutex::new(()) })
    }
}

impl ControlStore for Records {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.tree.get(key.as_bytes())
    }

    fn scan(&self, prefix: &str, visit: &mut dyn FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        self.tree.scan(prefix.as_bytes(), |key, value| visit(&String::from_utf8_lossy(key), value))
    }

    fn write(&self, records: Vec<(String, Option<Vec<u8>>)>) -> Result<()> {
        let _writing = self.writing.lock();
        self.tree.write(records.into_iter().map(|(key, value)| (key.into_bytes(), value)).collect())
    }

    fn compare_and_set(&self, key: &str, expected: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
        let _writing = self.writing.lock();
        let matches = self.get(key)?.as_deref() == expected;
        if matches {
            self.tree.write(vec![(key.into(), new.map(Vec::from))])?;
        }
        Ok(matches)
    }

    fn verify(&self) -> Vec<Error> {
        self.tree.verify()
    }
}
