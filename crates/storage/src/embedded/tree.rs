//! One LSM tree on disk, from the `lsm-tree` crate.
//!
//! Every write is large or rare, and our own log has already made it safe. So each goes straight into new
//! sorted files, which become part of the tree atomically. There is no second journal to fill or replay,
//! and no background thread: the writer does the little compaction that is due.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsm_tree::compaction::Leveled;
use lsm_tree::{
    AbstractTree, AnyTree, Cache, Checksum, Config, DescriptorTable, Guard, KvSeparationOptions, SeqNo,
    SequenceNumberCounter,
};
use parking_lot::Mutex;

use super::folder::{Folder, sync_folder};
use crate::error::At;
use crate::{Error, Mutation, Result};

/// Readers always want the latest state, and hold on to its files for as long as they read.
const LATEST: SeqNo = SeqNo::MAX;
const FILE_BYTES: u64 = 64 << 20;
/// For keys above all. The system's page cache holds the values.
const CACHE_BYTES: u64 = 16 << 20;
/// Four trees of this many stay well under the smallest usual limit, of 256.
const OPEN_FILES_MAX: usize = 40;

pub(super) struct Tree {
    lsm: AnyTree,
    path: PathBuf,
    folder: Arc<Folder>,
    writing: Mutex<()>,
}

/// Where a tree's values lie.
#[derive(Clone, Copy)]
pub(super) enum Values {
    /// Beside their keys.
    Small,
    /// In files of their own, so that listing and compacting keys does not move them.
    Large,
}

impl Tree {
    pub(super) fn open(folder: &Arc<Folder>, name: &str, values: Values) -> Result<Self> {
        let path = folder.part(name, "current")?;
        let separation = matches!(values, Values::Large)
            .then(|| KvSeparationOptions::default().file_target_size(FILE_BYTES).age_cutoff(1.0));
        let sequence = SequenceNumberCounter::default();
        let config = Config::new(&path, sequence.clone(), SequenceNumberCounter::default())
            .use_cache(Arc::new(Cache::with_capacity_bytes(CACHE_BYTES)))
            .use_descriptor_table(Some(Arc::new(DescriptorTable::new(OPEN_FILES_MAX))))
            .with_kv_separation(separation);
        verify_version(&path)?;
        let lsm = config.open().at(&path)?;
        sequence.set(lsm.get_highest_seqno().map_or(1, |highest| highest + 1));
        Ok(Self { lsm, path, folder: Arc::clone(folder), writing: Mutex::new(()) })
    }

    /// Applies all of the mutations or none.
    pub(super) fn write(&self, mut mutations: Vec<Mutation>) -> Result<()> {
        if mutations.is_empty() {
            return Ok(());
        }
        mutations.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let bytes: usize =
            mutations.iter().map(|(key, value)| key.len() + value.as_ref().map_or(0, Vec::len)).sum();
        let deletions = mutations.iter().filter(|(_, value)| value.is_none()).count();
        let _writing = self.writing.lock();
        self.folder.write(|| {
            self.folder.reserve(bytes as u64)?;
            self.lsm.compact(Arc::new(Leveled::default()), LATEST).at(&self.path)?;
            let mut ingestion = self.lsm.ingestion().at(&self.path)?;
            for (key, value) in mutations {
                match value {
                    Some(value) => ingestion.write(key, value),
                    None => ingestion.write_tombstone(key),
                }
                .at(&self.path)?;
            }
            self.sync_value_names()?;
            ingestion.finish().at(&self.path)?;
            // Space comes back when deletions meet their values. For a large share, that is worth forcing.
            if deletions * 8 > self.lsm.approximate_len() { self.compact_all() } else { Ok(()) }
        })
    }

    pub(super) fn reclaim(&self) -> Result<()> {
        let _writing = self.writing.lock();
        self.folder.write(|| self.compact_all())
    }

    /// The first pass finds which values are dead, and the second rewrites the files that held them.
    fn compact_all(&self) -> Result<()> {
        if self.lsm.table_count() > 0 {
            self.lsm.major_compact(FILE_BYTES, LATEST).at(&self.path)?;
        }
        if self.lsm.stale_blob_bytes() > 0 {
            self.lsm.major_compact(FILE_BYTES, LATEST).at(&self.path)?;
        }
        self.sync_value_names()
    }

    /// The library syncs each file of values, but not the folder that names it.
    fn sync_value_names(&self) -> Result<()> {
        if matches!(self.lsm, AnyTree::Blob(_)) { sync_folder(&self.path.join("blobs")) } else { Ok(()) }
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.lsm.get(key, LATEST).at(&self.path)?.map(|value| value.to_vec()))
    }

    pub(super) fn keys(&self, range: Range<&[u8]>, limit: usize) -> Result<Vec<Vec<u8>>> {
        let entries = self.lsm.range(range, LATEST, None).take(limit);
        entries.map(|entry| Ok(entry.key().at(&self.path)?.to_vec())).collect()
    }

    pub(super) fn scan(
        &self,
        prefix: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.lsm.prefix(prefix, LATEST, None).try_for_each(|entry| {
            let (key, value) = entry.into_inner().at(&self.path)?;
            visit(&key, &value)
        })
    }

    /// Checks each file against the checksum that it was written with.
    pub(super) fn verify(&self) -> Vec<Error> {
        let version = self.lsm.current_version();
        let tables = version.iter_tables().map(|table| verify_file(&table.path, table.checksum()));
        let values = version.blob_files.iter().map(|file| verify_file(file.path(), file.checksum()));
        tables.chain(values).filter_map(Result::err).collect()
    }
}

/// The file `current` names the list of the tree's files, and gives its checksum. The library does not
/// check that, and it deletes whatever the list leaves out.
fn verify_version(tree: &Path) -> Result<()> {
    let path = tree.join("current");
    let current = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.at(&path)?,
    };
    let fields = current.split_first_chunk().and_then(|(id, rest)| Some((*id, *rest.first_chunk()?)));
    let (id, checksum) = fields.ok_or_else(|| Error::damaged(path.display(), "it is cut short"))?;
    let list = tree.join(format!("v{}", u64::from_le_bytes(id)));
    verify_file(&list, Checksum::from_raw(u128::from_le_bytes(checksum)))
}

fn verify_file(path: &Path, expected: Checksum) -> Result<()> {
    let (mut file, mut buffer) = (File::open(path).at(path)?, vec![0; 1 << 16]);
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    while let count @ 1.. = file.read(&mut buffer).at(path)? {
        hasher.update(&buffer[..count]);
    }
    let matches = hasher.digest128() == expected.into_u128();
    if matches { Ok(()) } else { Err(Error::damaged(path.display(), "its checksum does not match")) }
}

impl<T> At<T> for lsm_tree::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.or_else(|error| match error {
            lsm_tree::Error::Io(cause) if cause.kind() != ErrorKind::UnexpectedEof => Err(cause).at(path),
            _ => Err(Error::damaged(format_args!("a file in {}", path.display()), error)),
        })
    }
}
