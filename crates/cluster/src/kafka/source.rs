//! Feeds the fleet from a topic that others fill with JSON readings.
//!
//! Offsets are committed once a batch of messages is in the log, and its bad ones are in the dead-letter
//! topic. After a crash some are read again, which adds no reading.

use std::sync::Arc;
use std::time::{Duration, Instant};

use groundtrack_fleet::{self as fleet, Fleet};
use groundtrack_formats::read::{Defaults, Messages};
use groundtrack_model::Decoded;
use groundtrack_storage::Result;
use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};

use super::dead_letters::{DeadLetters, Letter};
use super::{Clients, Context, Kafka, POLL, failure};
use crate::Background;
use crate::background::Running;

/// A batch is stored once it has this much, or its first message is this old.
const BATCH_BYTES: usize = 16 << 20;
const BATCH_WAIT: Duration = Duration::from_millis(200);
/// What a message counts for at least, so that empty ones fill a batch too.
const MESSAGE_BYTES_MIN: usize = 64;
/// A batch that took this long shows that the node was stalled. It is half of a session in the group.
const STALL: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(1);

struct Source {
    clients: Clients,
    group: String,
    topic: String,
    fleet: Arc<Fleet>,
    dead_letters: DeadLetters,
}

impl Kafka {
    pub(crate) fn consume(&self, topic: &str, store: u32, fleet: Arc<Fleet>) -> Result<Background> {
        self.ensure(topic, None, &[])?;
        let mut source = Source {
            clients: self.clients.clone(),
            group: self.options.namespace.name(&format!("groundtrack_source_{store:08x}")),
            topic: topic.into(),
            fleet,
            dead_letters: DeadLetters::open(self)?,
        };
        Ok(Background::start("source", move |running| {
            while let Err(error) = source.run(&running) {
                tracing::warn!("going back to the last committed offsets of {}: {error}", source.topic);
                if !running.after(RETRY) {
                    return;
                }
            }
        }))
    }
}

impl Source {
    fn subscribe(&self) -> Result<BaseConsumer<Context>> {
        let mut context = self.clients.context();
        context.lag = self.clients.metrics.source_lag.clone();
        let consumer = self.clients.consumer(&self.group, context, &[("auto.offset.reset", "earliest")])?;
        consumer.subscribe(&[&self.topic]).map_err(failure)?;
        Ok(consumer)
    }

    /// After a failure, a consumer's place is past messages that are not stored, so each run has a new one.
    fn run(&mut self, running: &Running) -> fleet::Result<()> {
        let consumer = &self.subscribe()?;
        while running.still() {
            let start = Instant::now();
            let (count, decoded, letters) = gather(consumer);
            if count == 0 {
                continue;
            }
            // The partitions' next owner may have stored these and their corrections, which they would undo.
            if start.elapsed() > STALL || consumer.assignment_lost() {
                return Err(fleet::Error::Superseded);
            }
            self.fleet.ingest(decoded, &self.topic)?.wait()?;
            self.dead_letters.send(&letters)?;
            self.clients.metrics.source_messages.inc_by(count);
            self.clients.metrics.dead_letters.inc_by(letters.len() as u64);
            // It fails while partitions move, and their new owner then reads these messages again.
            drop(consumer.commit_consumer_state(CommitMode::Async));
        }
        Ok(())
    }
}

/// Reads a batch, and says how many messages it has.
fn gather(consumer: &BaseConsumer<Context>) -> (u64, Decoded, Vec<Letter>) {
    let (defaults, mut letters) = (Defaults::default(), Vec::new());
    let (mut messages, mut count, mut bytes, mut deadline) = (Messages::new(&defaults), 0, 0, None);
    while bytes < BATCH_BYTES && !messages.is_full() {
        let wait =
            deadline.map_or(Some(POLL), |deadline: Instant| deadline.checked_duration_since(Instant::now()));
        // The context has reported any error, and librdkafka goes on by itself.
        let Some(Ok(message)) = wait.and_then(|wait| consumer.poll(wait)) else { break };
        deadline.get_or_insert_with(|| Instant::now() + BATCH_WAIT);
        if let Err(reason) = messages.read(message.payload().unwrap_or_default()) {
            letters.push((message.detach(), reason));
        }
        (count, bytes) =
            (count + 1, bytes + MESSAGE_BYTES_MIN.max(message.key_len() + message.payload_len()));
    }
    (count, messages.finish(), letters)
}
