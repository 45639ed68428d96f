//! How a command finds the server that has a data folder open: the server leaves a note in it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const NAME: &str = "server.json";

/// Whoever can read this can read the data too, so it may hold a token.
#[derive(Deserialize, Serialize)]
pub(crate) struct Note {
    pub(crate) address: SocketAddr,
    pub(crate) token: String,
}

/// Takes the note down when it is dropped.
pub(crate) struct Posted(PathBuf);

impl Note {
    pub(crate) fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(NAME)).ok()?).ok()
    }

    /// For the holder of the folder: any note there is from a server that was killed.
    pub(crate) fn take_down(folder: &Path) {
        drop(Posted(folder.join(NAME)));
    }

    pub(crate) fn post(mut self, folder: &Path) -> io::Result<Posted> {
        if self.address.ip().is_unspecified() {
            self.address.set_ip(if self.address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let posted = Posted(folder.join(NAME));
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&posted.0)?
            .write_all(&serde_json::to_vec(&self)?)?;
        Ok(posted)
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        // There may be no note, and one that stays is taken down by the folder's next holder.
        drop(fs::remove_file(&self.0));
    }
}
