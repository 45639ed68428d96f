//! Failures of storage, sorted by what the operator should do.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of a storage operation.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure of storage. It is cloned to every request that shared the failed write.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("the disk that holds {0} is full; free some space, and writes will resume")]
    DiskFull(PathBuf),
    #[error("cannot use {path}: {cause}")]
    Io { path: PathBuf, cause: Arc<io::Error> },
    #[error("writes are stopped because the disk failed ({0}); check the disk, then restart the server")]
    Halted(Arc<Error>),
    #[error("{what} is damaged: {cause}")]
    Damaged { what: String, cause: String },
    #[error("{what} has format {found}, and this release reads up to {known}; use a newer Groundtrack")]
    NewerFormat { what: String, found: u8, known: u8 },
    #[error("another process is using {0}")]
    InUse(PathBuf),
    #[error("{0} holds other files and is not a Groundtrack store; choose an empty or new folder")]
    NotAStore(PathBuf),
    #[error("the log does not have the records that come next")]
    Released,
    #[error("another node has taken over the lease on these tables, while this one was stalled or cut off")]
    Replaced,
    /// A service is down or slow, and may come back.
    #[error("{service} is not available: {cause}")]
    Unavailable { service: &'static str, cause: String },
    /// A service works, but will not do as it is set up.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// Stored bytes are not what was written.
    pub fn damaged(what: impl Display, cause: impl Display) -> Self {
        Self::Damaged { what: what.to_string(), cause: cause.to_string() }
    }
}

/// Names the file that an operation failed on.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull(path.into()),
            _ => Error::Io { path: path.into(), cause: Arc::new(cause) },
        })
    }
}
