//! The log as a topic. A position is an offset.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use groundtrack_storage::{Error, Log, Partition, Position, Reader, Record, Result};
use parking_lot::Mutex;
use rdkafka::admin::AdminClient;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::producer::{Load, Outgoing, Producer};
use super::topics::{LOG, admin_options};
use super::{Clients, Context, Kafka, POLL, TIMEOUT, failure};

/// Tells our records from a message that was sent to the wrong topic.
const KEY: &[u8] = b"groundtrack";
/// Released records are kept this long, so that a node which is a little behind need not load a checkpoint.
const GRACE: Duration = Duration::from_secs(30);

struct KafkaLog {
    clients: Clients,
    topic: String,
    partitions: usize,
    producer: Mutex<Producer>,
    admin: AdminClient<Context>,
    /// It reads nothing, and only asks where the partitions end.
    surveyor: BaseConsumer<Context>,
    releases: Mutex<Releases>,
    /// Why the last append or question failed, if it did.
    failure: Mutex<Option<Error>>,
}

#[derive(Default)]
struct Releases {
    deleted: Vec<Position>,
    waiting: Option<(Instant, Vec<Position>)>,
}

impl Kafka {
    /// Whether anything was ever appended to the log's topic.
    pub(crate) fn is_log_used(&self, partitions: usize) -> Result<bool> {
        let topic = self.options.namespace.name(LOG);
        let ends = ends(&reading_consumer(&self.clients, &topic)?, &topic, partitions).map_err(failure)?;
        Ok(ends.iter().any(|end| end.0 > 0))
    }

    pub(crate) fn log(&self, partitions: usize) -> Result<Arc<dyn Log>> {
        let (clients, topic) = (self.clients.clone(), self.options.namespace.name(LOG));
        self.check_log(&topic, partitions)?;
        Ok(Arc::new(KafkaLog {
            producer: Mutex::new(Producer::new(&clients, Load::Records)?),
            admin: clients.admin()?,
            surveyor: reading_consumer(&clients, &topic)?,
            releases: Mutex::default(),
            failure: Mutex::default(),
            clients,
            topic,
            partitions,
        }))
    }
}

/// It names a group, as librdkafka demands, but neither joins it nor commits.
fn reading_consumer(clients: &Clients, topic: &str) -> Result<BaseConsumer<Context>> {
    let settings = [
        ("auto.offset.reset", "error"),
        ("isolation.level", "read_uncommitted"),
        ("statistics.interval.ms", "0"),
    ];
    clients.consumer(&format!("{topic}_reader"), clients.context(), &settings)
}

pub(super) fn offsets(
    topic: &str,
    positions: impl IntoIterator<Item = (Partition, Position)>,
) -> TopicPartitionList {
    list(
        topic,
        positions.into_iter().map(|(partition, position)| (partition, Offset::Offset(position.0 as i64))),
    )
}

fn list(topic: &str, offsets: impl Iterator<Item = (Partition, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        list.add_partition_offset(topic, partition as i32, offset).expect("no offset is negative");
    }
    list
}

/// It goes on trying for as long as a broker takes to be replaced.
fn ends(surveyor: &BaseConsumer<Context>, topic: &str, partitions: usize) -> KafkaResult<Vec<Position>> {
    let ask = || {
        let question = list(topic, (0..partitions).map(|partition| (partition, Offset::End)));
        let answer = surveyor.offsets_for_times(question, TIMEOUT / 5)?;
        let end = |partition: usize| {
            let found = answer.find_partition(topic, partition as i32).filter(|found| found.error().is_ok());
            match found.map(|found| found.offset()) {
                Some(Offset::Offset(offset)) => Ok(Position(offset as u64)),
                _ => Err(KafkaError::OffsetFetch(Code::LeaderNotAvailable)),
            }
        };
        (0..partitions).map(end).collect()
    };
    let deadline = Instant::now() + TIMEOUT;
    loop {
        // Reports of lost connections would otherwise pile up.
        while surveyor.poll(Duration::ZERO).is_some() {}
        match ask() {
            Err(_) if Instant::now() < deadline => std::thread::sleep(POLL),
            answer => return answer,
        }
        // Unless it is made to look again, librdkafka keeps asking a leader that has gone.
        drop(surveyor.fetch_metadata(Some(topic), TIMEOUT / 5));
    }
}

impl KafkaLog {
    fn noting<T>(&self, outcome: KafkaResult<T>) -> Result<T> {
        let outcome = outcome.map_err(failure);
        *self.failure.lock() =
            outcome.as_ref().err().filter(|error| matches!(error, Error::Unavailable { .. })).cloned();
        outcome
    }
}

impl Log for KafkaLog {
    fn partitions(&self) -> usize {
        self.partitions
    }

    fn append(&self, records: &[(Partition, Vec<u8>)]) -> Result<Vec<Position>> {
        let (mut producer, start) = (self.producer.lock(), Instant::now());
        for (place, (partition, record)) in (1..).zip(records) {
            producer.send(
                Outgoing::with_opaque_to(&self.topic, place)
                    .partition(*partition as i32)
                    .key(KEY)
                    .payload(record),
            );
        }
        let offsets = self.noting(producer.flush());
        self.clients.metrics.kafka_appends.observe(start.elapsed().as_secs_f64());
        Ok(offsets?.into_iter().map(|offset| Position((offset + 1) as u64)).collect())
    }

    fn ends(&self) -> Result<Vec<Position>> {
        self.noting(ends(&self.surveyor, &self.topic, self.partitions))
    }

    fn read(&self, from: &[(Partition, Position)]) -> Result<Box<dyn Reader + '_>> {
        let consumer = reading_consumer(&self.clients, &self.topic)?;
        consumer.assign(&offsets(&self.topic, from.iter().copied())).map_err(failure)?;
        Ok(Box::new(KafkaReader(consumer)))
    }

    fn release(&self, before: &[Position]) -> Result<()> {
        let Releases { deleted, waiting } = &mut *self.releases.lock();
        if let Some((_, due)) = waiting.take_if(|(since, _)| since.elapsed() >= GRACE) {
            let due_offsets = offsets(&self.topic, due.iter().copied().enumerate());
            let answer =
                block_on(self.admin.delete_records(&due_offsets, &admin_options())).map_err(failure)?;
            answer
                .elements()
                .iter()
                .try_for_each(rdkafka::topic_partition_list::TopicPartitionListElem::error)
                .map_err(failure)?;
            *deleted = due;
        }
        if !before.is_empty() && before != deleted {
            waiting.get_or_insert_with(|| (Instant::now(), before.into()));
        }
        Ok(())
    }

    fn health(&self) -> Result<()> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Every node reads every record, and checks its frame.
    fn verify(&self) -> Vec<Error> {
        self.ends().err().into_iter().collect()
    }
}

struct KafkaReader(BaseConsumer<Context>);

impl Reader for KafkaReader {
    fn next(&mut self) -> Result<Option<Record>> {
        let message = match self.0.poll(POLL) {
            Some(Ok(message)) => message,
            // librdkafka reconnects by itself.
            None
            | Some(Err(KafkaError::MessageConsumption(
                Code::BrokerTransportFailure | Code::AllBrokersDown | Code::Resolve,
            ))) => return Ok(None),
            Some(Err(KafkaError::MessageConsumption(Code::AutoOffsetReset))) => return Err(Error::Released),
            Some(Err(error)) => return Err(failure(error)),
        };
        let (partition, offset, is_ours) =
            (message.partition(), message.offset(), message.key() == Some(KEY));
        if !is_ours {
            tracing::warn!(
                "passing over another program's message at offset {offset} of {}/{partition}",
                message.topic()
            );
        }
        let bytes = message.payload().filter(|_| is_ours).unwrap_or_default().into();
        Ok(Some(Record { partition: partition as usize, end: Position(offset as u64 + 1), bytes }))
    }
}
