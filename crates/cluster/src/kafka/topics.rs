//! A namespace's topics, and how they are made.

use futures_executor::block_on;
use groundtrack_storage::{Error, Result};
use rdkafka::admin::{AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::{Kafka, MESSAGE_BYTES_MAX, POLL, TIMEOUT, failure};

pub(super) const LOG: &str = "groundtrack_log";
pub(super) const DEAD_LETTERS: &str = "vehicle_data_dead_letters";
pub(super) const CLEAN: &str = "vehicle_data_clean";
/// How many a new topic gets, unless an operator says otherwise.
pub const PARTITIONS: u16 = 16;
const REPLICAS: usize = 3;

/// Kafka must drop nothing from the log by itself: the nodes release it once HBase has it.
const KEEPS_EVERYTHING: [(&str, &str); 3] =
    [("cleanup.policy", "delete"), ("retention.ms", "-1"), ("retention.bytes", "-1")];
pub(super) const TAKES_LARGE_MESSAGES: (&str, &str) = ("max.message.bytes", MESSAGE_BYTES_MAX);

pub(super) fn admin_options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(TIMEOUT)).operation_timeout(Some(TIMEOUT))
}

impl Kafka {
    /// Makes the log's topic if need be, and returns how many partitions it has.
    pub fn create_log(&self) -> Result<usize> {
        // Space comes back a segment at a time.
        let others = [
            TAKES_LARGE_MESSAGES,
            ("segment.bytes", "134217728"),
            ("unclean.leader.election.enable", "false"),
        ];
        let (topic, mut settings) = (self.options.namespace.name(LOG), [KEEPS_EVERYTHING, others].concat());
        if let (0, brokers @ ..REPLICAS) = self.describe(&topic)? {
            tracing::warn!(
                "the log will not outlast the loss of a broker, as only {brokers} of {REPLICAS} are up"
            );
            // There may be just one replica in sync, and then a power cut must not take its last records.
            settings.push(("flush.messages", "1"));
        }
        self.ensure(&topic, None, &settings)
    }

    /// Refuses a log that is gone, or that Kafka would cut short.
    pub(super) fn check_log(&self, topic: &str, partitions: usize) -> Result<()> {
        if self.describe(topic)?.0 < partitions {
            return Err(Error::damaged(
                format_args!("the topic {topic}, which is the log of these tables,"),
                "it has been deleted",
            ));
        }
        let described =
            block_on(self.admin.describe_configs(&[ResourceSpecifier::Topic(topic)], &admin_options()));
        for config in described.map_err(failure)?.into_iter().flatten() {
            for (name, needed) in KEEPS_EVERYTHING {
                if config
                    .get(name)
                    .and_then(|entry| entry.value.as_deref())
                    .is_some_and(|value| value != needed)
                {
                    return Err(Error::Refused(format!(
                        "Kafka could drop readings from {topic} before they are stored; set its {name} to {needed}"
                    )));
                }
            }
        }
        Ok(())
    }

    /// A topic's partitions, which are none if it does not exist, and the brokers that are up.
    fn describe(&self, topic: &str) -> Result<(usize, usize)> {
        let metadata = self.admin.inner().fetch_metadata(Some(topic), TIMEOUT).map_err(failure)?;
        Ok((metadata.topics().iter().map(|topic| topic.partitions().len()).sum(), metadata.brokers().len()))
    }

    /// Makes a topic unless it exists, and returns how many partitions it has.
    pub(super) fn ensure(
        &self,
        topic: &str,
        partitions: Option<u16>,
        settings: &[(&str, &str)],
    ) -> Result<usize> {
        let (mut found, brokers) = self.describe(topic)?;
        if found == 0 {
            let (partitions, replicas) =
                (partitions.or(self.options.partitions).unwrap_or(PARTITIONS), brokers.min(REPLICAS));
            let mut new = NewTopic::new(topic, partitions.into(), TopicReplication::Fixed(replicas as i32));
            new.config.extend(
                settings
                    .iter()
                    .copied()
                    .chain([("min.insync.replicas", if replicas == REPLICAS { "2" } else { "1" })]),
            );
            match block_on(self.admin.create_topics([&new], &admin_options())).map_err(failure)?.pop() {
                Some(Err((_, code))) if code != Code::TopicAlreadyExists => {
                    return Err(Error::Refused(format!("Kafka will not create the topic {topic}: {code}")));
                }
                _ => {}
            }
        }
        // A new topic takes a moment to reach every broker.
        for _ in 0..TIMEOUT.div_duration_f32(POLL) as usize {
            if found > 0 {
                return Ok(found);
            }
            std::thread::sleep(POLL);
            found = self.describe(topic)?.0;
        }
        Err(failure(KafkaError::MetadataFetch(Code::UnknownTopicOrPartition)))
    }

    /// Those that Groundtrack writes.
    pub(super) fn own_topics(&self) -> [String; 3] {
        [LOG, DEAD_LETTERS, CLEAN].map(|name| self.options.namespace.name(name))
    }

    /// Deletes the namespace's topics, and all that they hold.
    pub fn delete_topics(&self) -> Result<()> {
        let topics: Vec<String> = self.own_topics().into_iter().chain(self.options.source_topic()).collect();
        let topics: Vec<&str> = topics.iter().map(String::as_str).collect();
        block_on(self.admin.delete_topics(&topics, &admin_options())).map(drop).map_err(failure)
    }
}
