//! The back ends that keep everything in one private folder. `docs/storage.md` lists its files.

mod folder;
mod log;
mod stores;
mod tree;

use std::path::Path;
use std::sync::Arc;

use self::folder::Folder;
use crate::{Result, Storage};

/// Opens the store in a folder, creating both if need be. No other process can until it is dropped.
pub fn open(path: &Path) -> Result<Storage> {
    let folder = Arc::new(Folder::open(path)?);
    let storage = Storage {
        log: Arc::new(log::FileLog::open(&folder)?),
        ordered: Arc::new(stores::Tables::open(&folder)?),
        control: Arc::new(stores::Records::open(&folder)?),
        group: None,
    };
    folder.finish_creating()?;
    Ok(storage)
}

/// Whether a folder holds a store.
pub fn exists(path: &Path) -> bool {
    path.join(folder::MARKER).exists()
}
