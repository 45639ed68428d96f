//! A thread that lives as long as its handle.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// Dropping it asks its thread to stop, and waits until it has.
pub struct Background(Option<(SyncSender<()>, JoinHandle<()>)>);

/// How the thread learns that.
pub(crate) struct Running(Receiver<()>);

impl Running {
    /// Whether the thread is still wanted after a pause, which a stop cuts short.
    pub(crate) fn after(&self, pause: Duration) -> bool {
        self.0.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
    }

    pub(crate) fn still(&self) -> bool {
        self.after(Duration::ZERO)
    }
}

impl Background {
    pub(crate) fn start(name: &str, work: impl FnOnce(Running) + Send + 'static) -> Self {
        let (keep, running) = sync_channel(0);
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(Running(running)));
        Self(Some((keep, thread.expect("the system allows a few threads"))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((keep, thread)) = self.0.take() {
            drop(keep);
            drop(thread.join());
        }
    }
}
