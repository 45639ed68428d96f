//! The threads that no request waits for.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use crate::store::Store;
use crate::{Error, Result, cluster, merging, sealing};

/// How often a worker looks for work, and tries again after a failure.
pub(crate) const TICK: Duration = Duration::from_secs(1);

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    thread::Builder::new().name(name.into()).spawn(work).expect("the system allows a few threads")
}

/// Dropping them stops them.
pub(crate) struct Workers {
    store: Arc<Store>,
    threads: Vec<JoinHandle<()>>,
    pub(crate) sealer: Thread,
}

impl Workers {
    pub(crate) fn start(store: &Arc<Store>) -> Self {
        let mut threads = Vec::new();
        let mut start = |name, work: Box<dyn FnOnce(&Store) + Send>| {
            let store = Arc::clone(store);
            threads.push(spawn(name, move || work(&store)));
            threads[threads.len() - 1].thread().clone()
        };
        let merger = start("merge", Box::new(merging::keep_merging));
        let sealer = start("seal", Box::new(move |store| sealing::keep_sealing(store, &merger)));
        if let Some(group) = store.storage.group.clone() {
            let sealer = sealer.clone();
            start("own", Box::new(move |store| cluster::keep_own_partitions(store, &*group, &sealer)));
            start("follow", Box::new(cluster::keep_following));
            start(
                "lag",
                Box::new(|store| repeat(store, "find the ends of the log", || cluster::measure_lag(store))),
            );
            start("profiles", Box::new(|store| repeat(store, "read profiles", || store.profiles.refresh())));
        }
        Self { store: Arc::clone(store), threads, sealer }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.store.stopping.store(true, Relaxed);
        self.threads.iter().for_each(|thread| thread.thread().unpark());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Runs work, and again a tick after it ends, until the store stops.
pub(crate) fn repeat(store: &Store, purpose: &'static str, mut work: impl FnMut() -> Result<()>) {
    let mut trouble = Trouble::new(purpose);
    while !store.is_stopping() {
        trouble.note(&work());
        thread::park_timeout(TICK);
    }
}

/// Logs when work that is tried again and again starts to fail, and when it recovers.
pub(crate) struct Trouble {
    purpose: &'static str,
    pub(crate) is_failing: bool,
}

impl Trouble {
    pub(crate) fn new(purpose: &'static str) -> Self {
        Self { purpose, is_failing: false }
    }

    pub(crate) fn note<T>(&mut self, outcome: &Result<T>) {
        match outcome {
            Err(Error::Stopping | Error::Superseded) => return,
            Err(error) if !self.is_failing => {
                tracing::error!("cannot {}, and will keep trying: {error}", self.purpose);
            }
            Ok(_) if self.is_failing => tracing::info!("able to {} again", self.purpose),
            _ => {}
        }
        self.is_failing = outcome.is_err();
    }
}
