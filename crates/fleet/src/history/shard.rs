//! One partition's blocks: its manifest, and the indexes of the blocks that it lists.

use std::sync::Arc;

use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, OrderedStore, Partition, Register, Storage};
use parking_lot::{Mutex, RwLock};

use super::block::Block;
use super::manifest::Manifest;
use crate::Result;

pub(super) struct Shard {
    pub(super) manifest: Register<Manifest>,
    /// Held for the whole of a merge.
    pub(super) merging: Mutex<()>,
    /// The blocks that were listed last. A block never changes, so it is loaded once.
    pub(super) known: RwLock<Vec<Arc<Block>>>,
    store: Arc<dyn OrderedStore>,
}

impl Shard {
    pub(super) fn new(storage: &Storage, partition: Partition) -> Self {
        Self {
            manifest: Register::new(&storage.control, format!("fleet/partition/{partition}"), Format(1)),
            merging: Mutex::default(),
            known: RwLock::default(),
            store: Arc::clone(&storage.ordered),
        }
    }

    /// The manifest as it is now, and its blocks.
    pub(super) fn current(&self) -> Result<(Manifest, Vec<Arc<Block>>)> {
        let (mut known, mut missed) = (self.known.read().clone(), None);
        loop {
            let manifest = self.manifest.get()?;
            if known.iter().map(|block| block.name).eq(manifest.blocks.iter().copied()) {
                return Ok((manifest, known));
            }
            if let Some(name) = missed.filter(|name| manifest.blocks.contains(name)) {
                return Err(storage::Error::damaged(
                    format_args!("block {name:016x}"),
                    "its index is missing",
                )
                .into());
            }
            let find = |known: &[Arc<Block>], name| known.iter().find(|block| block.name == name).cloned();
            let new: Vec<u64> =
                manifest.blocks.iter().copied().filter(|&name| find(&known, name).is_none()).collect();
            known.extend(Block::load(&*self.store, &new)?);
            match manifest
                .blocks
                .iter()
                .map(|&name| find(&known, name).ok_or(name))
                .collect::<std::result::Result<Vec<_>, _>>()
            {
                Ok(blocks) => {
                    self.known.write().clone_from(&blocks);
                    return Ok((manifest, blocks));
                }
                // It has most likely been merged away since the manifest was read.
                Err(name) => missed = Some(name),
            }
        }
    }

    /// Deletes the pages of blocks that the manifest lists as garbage.
    pub(super) fn collect(&self, garbage: &[u64]) -> Result<()> {
        if !garbage.is_empty() {
            Block::delete(&*self.store, garbage)?;
            self.manifest.update(|manifest| manifest.garbage.retain(|name| !garbage.contains(name)))?;
        }
        Ok(())
    }
}
