//! How a command finds the server that has a data folder: the server leaves a note in it, and holds a lock on
//! the note for as long as it lives.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Hidden, so that the folder of a cluster's node still counts as empty.
const NAME: &str = ".server.json";

/// Only its owner can read it, and so it may hold a token.
#[derive(Deserialize, Serialize)]
pub(crate) struct Note {
    pub(crate) address: SocketAddr,
    pub(crate) token: String,
    /// Which tables in HBase it serves, if any.
    pub(crate) tables: Option<String>,
}

/// Takes the note down when it is dropped.
pub(crate) struct Posted {
    path: PathBuf,
    file: File,
}

impl Note {
    /// The note of a server that is running.
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        let file = File::open(folder.join(NAME)).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
            .then(|| serde_json::from_reader(file).ok())?
    }

    /// Of several nodes that are given one folder, the last to start has the note.
    pub(crate) fn post(mut self, folder: &Path) -> io::Result<Posted> {
        if self.address.ip().is_unspecified() {
            self.address.set_ip(if self.address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let path = folder.join(format!("{NAME}.{}", self.address.port()));
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
        let mut posted = Posted { path, file };
        posted.file.try_lock()?;
        posted.file.write_all(&serde_json::to_vec(&self)?)?;
        fs::rename(&posted.path, folder.join(NAME))?;
        posted.path = folder.join(NAME);
        Ok(posted)
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        let [there, own] =
            [fs::metadata(&self.path), self.file.metadata()].map(|file| file.map(|file| file.ino()).ok());
        if there == own {
            // A note that stays is unlocked, and so counts for nothing.
            drop(fs::remove_file(&self.path));
        }
    }
}
