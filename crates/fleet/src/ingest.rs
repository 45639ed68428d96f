//! The way in: requests are sorted and compressed on their own threads, and one thread commits them.
//!
//! The committer takes every request that is waiting, and appends one record for each partition, with one
//! sync. A node that has the log to itself then applies them before it acknowledges, so that every read sees
//! every acknowledged write. In a cluster, they come back through the log like any other node's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use groundtrack_codec::Effort;
use groundtrack_model::{Batch, Decoded, Timestamp, sort};
use groundtrack_storage::Partition;
use tokio::sync::oneshot;

use crate::record::{Entry, Record};
use crate::store::{Store, cut_short};
use crate::workers::spawn;
use crate::{Error, Result, spread};

/// Requests that may wait for the committer.
const QUEUE_REQUESTS_MAX: usize = 16_384;
/// The memory that they may hold. One request is always let in, whatever its size.
const QUEUE_BYTES_MAX: usize = 128 << 20;
/// A commit takes no further request once it has this much to append.
const COMMIT_BYTES: usize = 8 << 20;
/// How long a write waits for sealing to make room before it is turned away. Clients give up after 5 s.
const ROOM_WAIT: Duration = Duration::from_secs(2);
/// Refusals belong to no vehicle. In one partition, their stamps put them in one order.
const REFUSALS_PARTITION: Partition = 0;

/// A write that is on its way to the log.
#[must_use = "the write is not durable until this resolves"]
pub struct Pending(oneshot::Receiver<Result<()>>);

impl Pending {
    /// Waits until the write is durable.
    pub async fn durable(self) -> Result<()> {
        self.0.await.unwrap_or(Err(Error::Stopping))
    }

    /// As [`Pending::durable`], for callers with no async runtime.
    pub fn wait(self) -> Result<()> {
        self.0.blocking_recv().unwrap_or(Err(Error::Stopping))
    }
}

struct Request {
    entries: Vec<(Partition, Entry)>,
    /// What the only entry holds, if this node applies its own writes.
    batch: Option<Batch>,
    accepted: usize,
    refused: usize,
    reply: oneshot::Sender<Result<()>>,
}

impl Request {
    fn log_bytes(&self) -> usize {
        let bytes = |(_, Entry { segment, refusals, .. }): &(_, Entry)| {
            segment.len()
                + refusals.iter().map(|refusal| refusal.input.len() + refusal.reason.len()).sum::<usize>()
        };
        self.entries.iter().map(bytes).sum()
    }

    fn memory(&self) -> usize {
        self.log_bytes() + self.batch.as_ref().map_or(0, Batch::bytes)
    }
}

pub(crate) struct Committer {
    worker: Arc<Worker>,
    /// Taken when it is dropped.
    running: Option<(SyncSender<Request>, JoinHandle<()>)>,
}

impl Committer {
    pub(crate) fn start(store: &Arc<Store>, sealer: Thread) -> Self {
        let (queue, requests) = sync_channel(QUEUE_REQUESTS_MAX);
        let worker = Arc::new(Worker { store: Arc::clone(store), sealer, queued_bytes: AtomicUsize::new(0) });
        Self {
            worker: Arc::clone(&worker),
            running: Some((queue, spawn("commit", move || worker.run(&requests)))),
        }
    }

    pub(crate) fn submit(&self, decoded: Decoded, source: &str, is_stamped: bool) -> Result<Pending> {
        let (Decoded { batch: unsorted, mut refusals, refused }, store) = (decoded, &self.worker.store);
        let batch = sort((&unsorted).into());
        drop(unsorted);
        let mut entries = Vec::new();
        for (partition, rows) in spread::divide(&batch, store.partitions()).into_iter().enumerate() {
            let refusals =
                if partition == REFUSALS_PARTITION { std::mem::take(&mut refusals) } else { Vec::new() };
            if !rows.is_empty() || !refusals.is_empty() {
                let segment = groundtrack_codec::encode(&batch, &rows, Effort::Quick);
                entries.push((partition, Entry { segment, is_stamped, refusals, source: source.into() }));
            }
        }
        let (reply, pending) = oneshot::channel();
        let request = Request {
            entries,
            accepted: batch.len(),
            refused,
            batch: store.is_alone().then_some(batch),
            reply,
        };

        let ((queue, _), bytes) = (self.running.as_ref().ok_or(Error::Stopping)?, request.memory());
        let ahead = self.worker.queued_bytes.fetch_add(bytes, Relaxed);
        if (ahead == 0 || ahead + bytes <= QUEUE_BYTES_MAX) && queue.try_send(request).is_ok() {
            return Ok(Pending(pending));
        }
        self.worker.queued_bytes.fetch_sub(bytes, Relaxed);
        Err(Error::Overloaded)
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.running.take() {
            drop(queue);
            drop(thread.join());
        }
    }
}

struct Worker {
    store: Arc<Store>,
    sealer: Thread,
    queued_bytes: AtomicUsize,
}

impl Worker {
    fn run(&self, queue: &Receiver<Request>) {
        while let Ok(first) = queue.recv() {
            let (mut bytes, mut requests) = (first.log_bytes(), vec![first]);
            while bytes < COMMIT_BYTES
                && requests.len() < QUEUE_REQUESTS_MAX
                && let Ok(next) = queue.try_recv()
            {
                bytes += next.log_bytes();
                requests.push(next);
            }
            let mut memory = requests.iter().map(Request::memory).sum();
            let outcome = self.commit(&mut requests);
            // Each group would otherwise wait its own turn to fail, or land long after its clients have moved on.
            if outcome.as_ref().is_err_and(Error::is_unavailable) {
                requests.extend(
                    queue.try_iter().take(QUEUE_REQUESTS_MAX).inspect(|request| memory += request.memory()),
                );
            }
            self.queued_bytes.fetch_sub(memory, Relaxed);
            for Request { accepted, refused, reply, .. } in requests {
                if outcome.is_ok() {
                    self.store.counters.accepted.fetch_add(accepted as u64, Relaxed);
                    self.store.counters.refused.fetch_add(refused as u64, Relaxed);
                }
                // Sending fails only if the client has disconnected.
                drop(reply.send(outcome.clone()));
            }
        }
    }

    fn commit(&self, requests: &mut [Request]) -> Result<()> {
        let store = &*self.store;
        if store.is_alone() && !store.wait_for_room(ROOM_WAIT) {
            return store.health().and(Err(Error::Overloaded));
        }
        let (accepted, mut records) = (Timestamp::now(), BTreeMap::new());
        for (partition, entry) in requests.iter_mut().flat_map(|request| request.entries.drain(..)) {
            records.entry(partition).or_insert(Record { accepted, entries: Vec::new() }).entries.push(entry);
        }
        let encoded: Vec<_> =
            records.iter().map(|(&partition, record)| (partition, record.encode())).collect();
        let (marks, ends) = (store.live_marks(), store.storage.log.append(&encoded)?);
        // No reader would ever come to a record that lies before what it has read.
        if let Some((&partition, _)) =
            records.keys().zip(&ends).find(|&(&at, &end)| end <= marks[at].position)
        {
            return Err(cut_short(partition));
        }
        store.counters.commits.fetch_add(1, Relaxed);

        if store.is_alone()
            && let Some((partition, record)) = records.pop_first()
        {
            let batches = requests.iter_mut().filter_map(|request| request.batch.take()).collect();
            let mut writes = record.stamp(batches, partition, marks[partition], ends[0]);
            store.apply_live(&mut writes);
            store.keep_for_seal(writes, &self.sealer);
        }
        Ok(())
    }
}
