//! Feeds the fleet from a topic that others fill with JSON readings.
//!
//! Offsets are committed once a batch of messages is in the log, and its bad ones are in the dead-letter
//! topic. After a crash some are read again, which adds no reading.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use groundtrack_fleet::{Fleet, Pending};
use groundtrack_formats::read::{Defaults, Messages};
use groundtrack_model::Decoded;
use groundtrack_storage::{Error, Result};
use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};

use super::producer::{Outgoing, Producer};
use super::topics::{DEAD_LETTERS, TAKES_LARGE_MESSAGES};
use super::{Context, Kafka, POLL, failure};
use crate::background::Running;
use crate::{Background, Metrics};

/// A batch is stored once it has this much, or its first message is this old.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_WAIT: Duration = Duration::from_millis(200);
/// What a message counts for at least, so that empty ones fill a batch too.
const MESSAGE_BYTES_MIN: usize = 64;
const RETRY: Duration = Duration::from_millis(500);
/// What is kept of a key or value that the dead-letter topic will not take whole.
const EXCERPT_BYTES: usize = 1024;

struct Source {
    consumer: BaseConsumer<Context>,
    topic: String,
    fleet: Arc<Fleet>,
    producer: Producer,
    dead_letters: String,
    metrics: Metrics,
}

/// A message, and why some or all of it was refused.
type DeadLetter = (OwnedMessage, String);

impl Kafka {
    pub(crate) fn consume(&self, topic: &str, store: u32, fleet: Arc<Fleet>) -> Result<Background> {
        let (namespace, metrics) = (&self.options.namespace, self.clients.metrics.clone());
        let (group, dead_letters) =
            (namespace.name(&format!("groundtrack_source_{store:08x}")), namespace.name(DEAD_LETTERS));
        if self.own_topics().iter().any(|own| own == topic) {
            return Err(Error::Refused(format!(
                "Groundtrack itself writes {topic}, so that cannot be the --source-topic"
            )));
        }
        self.ensure(topic, None, &[])?;
        self.ensure(&dead_letters, Some(1), &[TAKES_LARGE_MESSAGES])?;
        let mut context = self.clients.context();
        context.lag = metrics.source_lag.clone();
        let consumer = self.clients.consumer(&group, context, &[("auto.offset.reset", "earliest")])?;
        consumer.subscribe(&[topic]).map_err(failure)?;
        let producer = Producer::new(&self.clients, "5")?;
        let mut source = Source { consumer, topic: topic.into(), fleet, producer, dead_letters, metrics };
        Ok(Background::start(
            "source",
            move |running| while running.still() && source.take_batch(&running) {},
        ))
    }
}

impl Source {
    /// Says whether it got to the end before it was told to stop.
    fn take_batch(&mut self, running: &Running) -> bool {
        let (count, decoded, letters) = self.gather();
        if count == 0 {
            return true;
        }
        let store = || self.fleet.ingest(decoded.clone(), &self.topic).and_then(Pending::wait);
        let is_done = persist(running, "store readings from the source topic", store)
            && persist(running, "write to the dead-letter topic", || self.bury(&letters));
        if is_done {
            self.metrics.source_messages.inc_by(count);
            self.metrics.dead_letters.inc_by(letters.len() as u64);
            // It fails while partitions move, and their new owner then reads these messages again.
            drop(self.consumer.commit_consumer_state(CommitMode::Async));
        }
        is_done
    }

    fn gather(&self) -> (u64, Decoded, Vec<DeadLetter>) {
        let (defaults, mut letters) = (Defaults::default(), Vec::new());
        let (mut messages, mut count, mut bytes, mut deadline) = (Messages::new(&defaults), 0, 0, None);
        while bytes < BATCH_BYTES && !messages.is_full() {
            let wait = deadline
                .map_or(Some(POLL), |deadline: Instant| deadline.checked_duration_since(Instant::now()));
            // The context has reported any error, and librdkafka goes on by itself.
            let Some(Ok(message)) = wait.and_then(|wait| self.consumer.poll(wait)) else { break };
            deadline.get_or_insert_with(|| Instant::now() + BATCH_WAIT);
            if let Err(reason) = messages.read(message.payload().unwrap_or_default()) {
                letters.push((message.detach(), reason));
            }
            (count, bytes) =
                (count + 1, bytes + MESSAGE_BYTES_MIN.max(message.key_len() + message.payload_len()));
        }
        (count, messages.finish(), letters)
    }

    fn bury(&mut self, letters: &[DeadLetter]) -> KafkaResult<()> {
        match self.send_letters(letters, usize::MAX) {
            // One by one, to find those that a topic with a lower limit than ours will not take.
            Err(KafkaError::MessageProduction(Code::MessageSizeTooLarge)) => {
                letters.chunks(1).try_for_each(|letter| {
                    self.send_letters(letter, usize::MAX)
                        .or_else(|_| self.send_letters(letter, EXCERPT_BYTES))
                })
            }
            outcome => outcome,
        }
    }

    fn send_letters(&mut self, letters: &[DeadLetter], bytes_max: usize) -> KafkaResult<()> {
        for (message, reason) in letters {
            let origin = [
                ("reason", reason.clone()),
                ("topic", message.topic().into()),
                ("partition", message.partition().to_string()),
                ("offset", message.offset().to_string()),
            ];
            let headers = origin.iter().fold(OwnedHeaders::new(), |all, (key, value)| {
                all.insert(Header { key, value: Some(value) })
            });
            let [key, payload] = [message.key(), message.payload()]
                .map(|part| part.map(|part| &part[..part.len().min(bytes_max)]));
            self.producer.send(Outgoing {
                key,
                payload,
                ..Outgoing::with_opaque_to(&self.dead_letters, 0).headers(headers)
            });
        }
        self.producer.flush().map(drop)
    }
}

/// Tries until the work succeeds or the thread is told to stop, and says which.
fn persist<E: Display>(
    running: &Running,
    purpose: &str,
    mut work: impl FnMut() -> std::result::Result<(), E>,
) -> bool {
    let Err(error) = work() else { return true };
    tracing::warn!("cannot {purpose}, and will keep trying: {error}");
    while running.after(RETRY) {
        if work().is_ok() {
            return true;
        }
    }
    false
}
