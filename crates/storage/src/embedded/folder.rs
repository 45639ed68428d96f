//! The data folder: who may use it, and when writing to it must stop.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::error::At;
use crate::frame::Format;
use crate::{Error, Result};

/// Written last when a store is created. From then on, a missing file is damage.
pub(super) const MARKER: &str = "format";
const LOCK: &str = "lock";
/// The version of the folder's layout, and of the log's.
const FORMAT: Format = Format(1);
const OWNER_ONLY: u32 = 0o700;

pub(super) struct Folder {
    path: PathBuf,
    is_new: bool,
    failure: OnceLock<Arc<Error>>,
    /// The system releases the lock when the process ends, however it ends.
    _lock: File,
}

impl Folder {
    pub(super) fn open(path: &Path) -> Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(path).at(path)?;
        let (marker, lock_path) = (path.join(MARKER), path.join(LOCK));
        let is_foreign = |entry: fs::DirEntry| {
            let name = entry.file_name();
            name != "lost+found" && !name.as_encoded_bytes().starts_with(b".")
        };
        if !marker.exists() && !lock_path.exists() && fs::read_dir(path).at(path)?.flatten().any(is_foreign) {
            return Err(Error::NotAStore(path.into()));
        }
        let lock = File::options().create(true).append(true).open(&lock_path).at(&lock_path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(Error::InUse(path.into())),
            locked => locked.map_err(std::io::Error::from).at(&lock_path)?,
        }
        let is_new = match fs::read(&marker) {
            Err(error) if error.kind() == ErrorKind::NotFound => true,
            read => FORMAT.open(&read.at(&marker)?, marker.display()).map(|_| false)?,
        };
        if is_new {
            fs::set_permissions(path, fs::Permissions::from_mode(OWNER_ONLY)).at(path)?;
        }
        Ok(Self { path: path.into(), is_new, failure: OnceLock::new(), _lock: lock })
    }

    pub(super) fn finish_creating(&self) -> Result<()> {
        if self.is_new {
            replace_file(&self.path.join(MARKER), &FORMAT.wrap(b"groundtrack"))?;
            sync_folder(&self.path.join(".."))?;
        }
        Ok(())
    }

    /// The path of a part of the store, which must hold the file `essential` unless the store is new.
    pub(super) fn part(&self, name: &str, essential: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        if !self.is_new && !path.join(essential).exists() {
            return Err(Error::damaged(path.join(essential).display(), "the file is missing"));
        }
        fs::create_dir_all(&path).at(&path)?;
        Ok(path)
    }

    /// Runs a write, unless one has failed before.
    ///
    /// After a failed sync the kernel may have dropped the pages, and a second sync can succeed without them.
    /// So any failure of the disk stops all writes until a restart. Running out of space does not.
    pub(super) fn write<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        self.health()?;
        write().map_err(|error| if matches!(error, Error::Io { .. }) { self.halt(error) } else { error })
    }

    pub(super) fn halt(&self, cause: Error) -> Error {
        Error::Halted(Arc::clone(self.failure.get_or_init(|| {
            tracing::error!("stopping all writes: {cause}");
            Arc::new(cause)
        })))
    }

    pub(super) fn health(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::Halted(Arc::clone(cause))))
    }

    /// Fails unless the disk has room, which is cheaper than leaving half a file behind.
    pub(super) fn reserve(&self, bytes: u64) -> Result<()> {
        const MARGIN_BYTES: u64 = 256 << 10;
        let disk = rustix::fs::statvfs(&self.path).map_err(std::io::Error::from).at(&self.path)?;
        let has_room =
            disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) > bytes + MARGIN_BYTES;
        if has_room { Ok(()) } else { Err(Error::DiskFull(self.path.clone())) }
    }
}

/// After a crash, the file holds either its old content or all of the new.
pub(super) fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    let temporary = path.with_extension("new");
    let mut file = File::create(&temporary).at(&temporary)?;
    file.write_all(content).and_then(|()| file.sync_data()).at(&temporary)?;
    fs::rename(&temporary, path).at(path)?;
    path.parent().map_or(Ok(()), sync_folder)
}

/// Makes the creation and renaming of a folder's files durable.
pub(super) fn sync_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|folder| folder.sync_all()).at(path)
}
