//! Where the source topic's bad messages go, each with why it was refused and where it was.

use groundtrack_storage::Result;
use rdkafka::Message;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};

use super::producer::{Load, Outgoing, Producer};
use super::topics::{DEAD_LETTERS, TAKES_LARGE_MESSAGES};
use super::{Kafka, failure};

/// What is kept of a key or value that the topic will not take whole.
const EXCERPT_BYTES: usize = 1024;

/// A message, and why some or all of it was refused.
pub(super) type Letter = (OwnedMessage, String);

pub(super) struct DeadLetters {
    topic: String,
    producer: Producer,
}

impl DeadLetters {
    pub(super) fn open(kafka: &Kafka) -> Result<Self> {
        let topic = kafka.options.namespace.name(DEAD_LETTERS);
        kafka.ensure(&topic, Some(1), &[TAKES_LARGE_MESSAGES])?;
        Ok(Self { topic, producer: Producer::new(&kafka.clients, Load::Text)? })
    }

    /// Returns once the topic has them all.
    pub(super) fn send(&mut self, letters: &[Letter]) -> Result<()> {
        let mut outcome = self.send_cut(letters, usize::MAX);
        if matches!(outcome, Err(KafkaError::MessageProduction(Code::MessageSizeTooLarge))) {
            // One by one, to find those that a topic with a lower limit than ours will not take.
            outcome = letters.chunks(1).try_for_each(|one| {
                self.send_cut(one, usize::MAX).or_else(|_| self.send_cut(one, EXCERPT_BYTES))
            });
        }
        outcome.map_err(failure)
    }

    fn send_cut(&mut self, letters: &[Letter], bytes_max: usize) -> KafkaResult<()> {
        for (message, reason) in letters {
            let (partition, offset) = (message.partition().to_string(), message.offset().to_string());
            let headers = [
                ("reason", &**reason),
                ("topic", message.topic()),
                ("partition", &partition),
                ("offset", &offset),
            ];
            let headers = headers.into_iter().fold(OwnedHeaders::new(), |all, (key, value)| {
                all.insert(Header { key, value: Some(value) })
            });
            let [key, payload] = [message.key(), message.payload()]
                .map(|part| part.map(|part| &part[..part.len().min(bytes_max)]));
            self.producer.send(Outgoing {
                key,
                payload,
                ..Outgoing::with_opaque_to(&self.topic, 0).headers(headers)
            });
        }
        self.producer.flush().map(drop)
    }
}
