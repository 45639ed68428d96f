//! What a node does because it shares its storage.
//!
//! Every node reads the whole log into its own live state, and so answers for every vehicle. It reads its own
//! partitions a second time, to seal them. The two readers are apart so that positions stay fresh while
//! history cannot be written, and the log holds what memory could not.

mod lag;

use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use groundtrack_storage::{self as storage, Group, Position};

pub use self::lag::Lag;
pub(crate) use self::lag::{Lags, measure_lag};
use crate::record::{Feed, Mark};
use crate::store::Store;
use crate::workers::{TICK, repeat};
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(50);
/// Catching up fails once nothing has moved for this long.
const STALL: Duration = Duration::from_mins(1);

pub(crate) fn keep_following(store: &Store) {
    repeat(store, "read the log", || {
        let outcome = store.skipping_released(follow);
        *store.failure.lock() = outcome.clone().err();
        outcome
    });
}

fn follow(store: &Store) -> Result<()> {
    let mut feed = Feed::open(&*store.storage.log, store.live_marks().into_iter().enumerate())?;
    let opened = Instant::now();
    while !store.is_stopping() {
        if let Some(mut writes) = feed.next()? {
            store.apply_live(&mut writes);
        }
        // Whatever stopped the last reader would have stopped this one by now.
        if opened.elapsed() > TICK {
            *store.failure.lock() = None;
        }
    }
    Ok(())
}

pub(crate) fn keep_own_partitions(store: &Store, group: &dyn Group, sealer: &Thread) {
    repeat(store, "read this node's partitions", || {
        while !store.is_stopping() {
            read_own_partitions(store, group, sealer)?;
        }
        Ok(())
    });
}

/// Reads each from where its history ends, until the node's share changes.
fn read_own_partitions(store: &Store, group: &dyn Group, sealer: &Thread) -> Result<()> {
    let (sealing, owned) = (store.sealing.lock(), group.owned());
    store.recent.clear();
    let mut marks = Vec::new();
    for &partition in &owned {
        let mark = store.history.sealed(partition)?;
        store.recent.adopt(partition, mark);
        marks.push((partition, mark));
    }
    drop(sealing);
    let mut feed = Feed::open(&*store.storage.log, marks)?;
    while !store.is_stopping() && group.owned() == owned {
        if store.wait_for_room(POLL)
            && let Some(writes) = feed.next()?
        {
            store.keep_for_seal(writes, sealer);
        }
    }
    Ok(())
}

/// Waits until this node's answers hold every write that any node has acknowledged by now.
pub(crate) fn catch_up(store: &Store) -> Result<()> {
    if store.is_alone() {
        return Ok(());
    }
    let (ends, mut last, mut moved) = (store.storage.log.ends()?, Vec::new(), Instant::now());
    loop {
        let slower = |(live, sealed): (Mark, Mark)| live.position.min(sealed.position);
        let reached = store.live_marks().into_iter().zip(store.history.sealed_marks()?).map(slower);
        let reached: Vec<Position> = reached.zip(&ends).map(|(reached, &end)| reached.min(end)).collect();
        if reached == ends {
            return store.profiles.refresh();
        } else if reached != last {
            (last, moved) = (reached, Instant::now());
        } else if moved.elapsed() > STALL {
            let cause = "part of the log is not being applied; the nodes' logs say why".into();
            return Err(storage::Error::Unavailable { service: "the cluster", cause }.into());
        }
        pause(store)?;
    }
}

/// A moment's wait for other threads or nodes.
pub(crate) fn pause(store: &Store) -> Result<()> {
    thread::sleep(POLL);
    if store.is_stopping() { Err(Error::Stopping) } else { Ok(()) }
}
