//! The way in: requests are sorted and compressed on their own threads, and one thread commits them.
//!
//! The committer takes every request that is waiting, stamps them, and appends them as one record with one
//! sync. It then applies them, and only then acknowledges. So stamps rise in the order of the log, and
//! every read sees every acknowledged write.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{JoinHandle, Thread};
use std::time::Duration;

use groundtrack_codec::{Effort, Segment};
use groundtrack_model::{Batch, Clock, Decoded, Refusal, Stamp, Timestamp, sort};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, Position};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::maintenance::spawn;
use crate::store::{Store, Write};
use crate::{Error, Result};

const RECORD_FORMAT: Format = Format(1);
/// Requests that may wait for the committer.
const QUEUE_REQUESTS_MAX: usize = 16_384;
/// The memory that they may hold. One request is always let in, whatever its size.
const QUEUE_BYTES_MAX: usize = 128 << 20;
/// How long a write waits for sealing to make room before it is turned away. Clients give up after 5 s.
const ROOM_WAIT: Duration = Duration::from_secs(2);

/// A write that is on its way to the disk.
#[must_use = "the write is not durable until this resolves"]
pub struct Pending(oneshot::Receiver<Result<()>>);

impl Pending {
    /// Waits until the write is durable and readable.
    pub async fn durable(self) -> Result<()> {
        self.0.await.unwrap_or(Err(Error::Stopping))
    }

    /// As [`Pending::durable`], for callers with no async runtime.
    pub fn wait(self) -> Result<()> {
        self.0.blocking_recv().unwrap_or(Err(Error::Stopping))
    }
}

/// One request as the log holds it.
#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: Stamp,
    #[serde(with = "serde_bytes")]
    segment: Vec<u8>,
    refusals: Vec<Refusal>,
    source: compact_str::CompactString,
}

#[derive(Serialize, Deserialize)]
struct Record {
    entries: Vec<Entry>,
    last_stamp: Stamp,
}

impl Entry {
    fn into_write(self, batch: Batch) -> Write {
        Write { stamp: self.stamp, batch, refusals: self.refusals, source: self.source }
    }
}

/// The writes of a log record, and the last of their stamps.
pub(crate) fn decode_record(record: &[u8], end: Position) -> storage::Result<(Vec<Write>, Stamp)> {
    let what = format_args!("the log record that ends at {}", end.0);
    let Record { entries, last_stamp } = RECORD_FORMAT.open_record(record, what)?;
    let write = |entry: Entry| {
        let batch = Segment::parse(&entry.segment).and_then(Segment::decode);
        Ok(entry.into_write(batch.map_err(|cause| storage::Error::damaged(what, cause))?))
    };
    Ok((entries.into_iter().map(write).collect::<storage::Result<_>>()?, last_stamp))
}

struct Request {
    entry: Entry,
    batch: Batch,
    bytes: usize,
    reply: oneshot::Sender<Result<()>>,
}

pub(crate) struct Committer {
    queued_bytes: Arc<AtomicUsize>,
    /// Taken when it is dropped.
    running: Option<(SyncSender<Request>, JoinHandle<()>)>,
}

impl Committer {
    pub(crate) fn start(store: &Arc<Store>, clock: Clock, sealer: Thread) -> Self {
        let (queue, requests) = sync_channel(QUEUE_REQUESTS_MAX);
        let (store, queued_bytes) = (Arc::clone(store), Arc::default());
        let worker = Worker { store, clock, sealer, queued_bytes: Arc::clone(&queued_bytes) };
        Self { queued_bytes, running: Some((queue, spawn("commit", move || worker.run(&requests)))) }
    }

    pub(crate) fn submit(
        &self,
        Decoded { batch: unsorted, refusals, .. }: Decoded,
        source: &str,
    ) -> Result<Pending> {
        let batch = sort((&unsorted).into());
        drop(unsorted);
        let segment =
            groundtrack_codec::encode(&batch, std::slice::from_ref(&(0..batch.len())), Effort::Quick);
        let refused_bytes: usize =
            refusals.iter().map(|refusal| refusal.input.len() + refusal.reason.len()).sum();
        let bytes = batch.bytes() + segment.len() + refused_bytes;
        let entry = Entry { stamp: Stamp::default(), segment, refusals, source: source.into() };

        let (reply, pending) = oneshot::channel();
        let (queue, _) = self.running.as_ref().ok_or(Error::Stopping)?;
        let ahead = self.queued_bytes.fetch_add(bytes, Relaxed);
        let has_room = ahead == 0 || ahead + bytes <= QUEUE_BYTES_MAX;
        if has_room && queue.try_send(Request { entry, batch, bytes, reply }).is_ok() {
            return Ok(Pending(pending));
        }
        self.queued_bytes.fetch_sub(bytes, Relaxed);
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
    clock: Clock,
    sealer: Thread,
    queued_bytes: Arc<AtomicUsize>,
}

impl Worker {
    fn run(mut self, requests: &Receiver<Request>) {
        while let Ok(first) = requests.recv() {
            let (mut entries, mut batches, mut replies, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
            for request in std::iter::once(first).chain(requests.try_iter()).take(QUEUE_REQUESTS_MAX) {
                entries.push(request.entry);
                batches.push(request.batch);
                replies.push(request.reply);
                bytes += request.bytes;
            }
            let outcome = self.commit(entries, batches);
            self.queued_bytes.fetch_sub(bytes, Relaxed);
            // Sending fails only if the client has disconnected.
            for reply in replies {
                drop(reply.send(outcome.clone()));
            }
        }
    }

    fn commit(&mut self, mut entries: Vec<Entry>, batches: Vec<Batch>) -> Result<()> {
        let Self { store, clock, sealer, .. } = self;
        if !store.recent.wait_until_below(2 * store.settings.recent_bytes, ROOM_WAIT) {
            return store.health().and(Err(Error::Overloaded));
        }
        let now = Timestamp::now();
        for (entry, batch) in entries.iter_mut().zip(&batches) {
            entry.stamp = clock.reserve(now, batch.len() + entry.refusals.len());
        }
        let record = Record { entries, last_stamp: clock.last() };
        let end = store.storage.log.append(&RECORD_FORMAT.wrap_record(&record))?;
        store.counters.commits.fetch_add(1, Relaxed);

        let writes = record.entries.into_iter().zip(batches).map(|(entry, batch)| entry.into_write(batch));
        store.apply(writes.collect(), end, record.last_stamp);
        if store.recent.backlog() >= store.settings.recent_bytes {
            sealer.unpark();
        }
        Ok(())
    }
}
