//! Kafka as the log, as a source of readings, and as their outlet.

mod context;
mod dead_letters;
mod group;
mod log;
mod producer;
mod publisher;
mod source;
mod topics;

use std::time::Duration;

use groundtrack_storage::{Error, Result};
use rdkafka::admin::AdminClient;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext};

use self::context::Context;
pub use self::publisher::Publisher;
pub use self::topics::PARTITIONS;
use crate::{Metrics, Options};

/// How long a question to the brokers may take.
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a consumer waits for a message before it looks at anything else.
const POLL: Duration = Duration::from_millis(100);
/// Above any record of the log or dead letter, and below the 100 MiB that a broker takes in one request.
const MESSAGE_BYTES_MAX: &str = "100000000";

/// The defaults of librdkafka would commit offsets of messages that are not yet stored, and check no CRC.
const CONSUMER: [(&str, &str); 9] = [
    ("enable.auto.commit", "false"),
    ("check.crcs", "true"),
    ("fetch.wait.max.ms", "100"),
    ("fetch.queue.backoff.ms", "10"),
    ("fetch.error.backoff.ms", "100"),
    ("queued.max.messages.kbytes", "32768"),
    ("partition.assignment.strategy", "cooperative-sticky"),
    // A dead node's partitions move after this long.
    ("session.timeout.ms", "8000"),
    ("heartbeat.interval.ms", "500"),
];

/// One namespace of a Kafka cluster.
pub struct Kafka {
    clients: Clients,
    admin: AdminClient<Context>,
    options: Options,
}

/// Makes clients.
#[derive(Clone)]
struct Clients {
    brokers: String,
    overrides: Vec<(String, String)>,
    metrics: Metrics,
}

impl Clients {
    fn create<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        context: C,
        settings: &[(&str, &str)],
    ) -> Result<T> {
        let common = [
            ("bootstrap.servers", self.brokers.as_str()),
            ("client.id", "groundtrack"),
            ("enable.metrics.push", "false"),
            ("allow.auto.create.topics", "false"),
            ("reconnect.backoff.max.ms", "1000"),
            ("statistics.interval.ms", "2000"),
        ];
        let overrides = self.overrides.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        for (name, value) in common.into_iter().chain(settings.iter().copied()).chain(overrides) {
            config.set(name, value);
        }
        config.create_with_context(context).map_err(|error| match error {
            // This leaves out the value, which may be a password.
            KafkaError::ClientConfig(_, cause, ..) => Error::Refused(format!("--kafka-option: {cause}")),
            error => Error::Refused(error.to_string()),
        })
    }

    fn consumer(
        &self,
        group: &str,
        context: Context,
        settings: &[(&str, &str)],
    ) -> Result<BaseConsumer<Context>> {
        self.create(context, &[&CONSUMER, &[("group.id", group)][..], settings].concat())
    }

    /// Nothing would take its statistics off its queue.
    fn admin(&self) -> Result<AdminClient<Context>> {
        self.create(self.context(), &[("statistics.interval.ms", "0")])
    }

    fn context(&self) -> Context {
        Context::new(&self.metrics)
    }
}

impl Kafka {
    pub(crate) fn connect(options: &Options, metrics: &Metrics) -> Result<Self> {
        let clients = Clients {
            brokers: options.kafka.join(","),
            overrides: options.kafka_option.clone(),
            metrics: metrics.clone(),
        };
        let kafka = Self { admin: clients.admin()?, clients, options: options.clone() };
        if let Some(topic) = options.source_topic().filter(|topic| kafka.own_topics().contains(topic)) {
            return Err(Error::Refused(format!(
                "Groundtrack itself writes {topic}, so that cannot be the --source-topic"
            )));
        }
        kafka.cluster_id()?;
        Ok(kafka)
    }

    pub(crate) fn cluster_id(&self) -> Result<String> {
        let cause = format!("no broker answers at {}", self.clients.brokers);
        self.admin.inner().fetch_cluster_id(TIMEOUT).ok_or(Error::Unavailable { service: "Kafka", cause })
    }
}

/// Sorts a failure of Kafka by whether it may pass.
fn failure(error: KafkaError) -> Error {
    match error.rdkafka_error_code() {
        Some(
            Code::ClusterAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::InvalidConfig
            | Code::InvalidReplicationFactor
            | Code::InvalidTopic
            | Code::MessageSizeTooLarge
            | Code::PolicyViolation
            | Code::TopicAuthorizationFailed,
        ) => Error::Refused(format!("Kafka refuses: {error}")),
        code => Error::Unavailable {
            service: "Kafka",
            cause: code.map_or_else(move || error.to_string(), |code| code.to_string()),
        },
    }
}
