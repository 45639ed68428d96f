//! The settings of a cluster, which are also its flags.

use std::str::FromStr;

/// Settings of librdkafka that an operator may not change.
const FIXED_SETTINGS: [&str; 9] = [
    "acks",
    "auto.offset.reset",
    "check.crcs",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "group.id",
    "request.required.acks",
    "transactional.id",
];

/// Which services to use, and how.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Options {
    /// Keep the store in HBase. Any of its masters or region servers
    #[arg(long, global = true, value_name = "HOST:PORT", value_delimiter = ',', value_parser = address)]
    pub hbase: Vec<String>,
    /// Kafka's brokers. With --hbase they hold the log, and any number of nodes can run
    #[arg(long, global = true, value_name = "HOST:PORT", value_delimiter = ',', value_parser = address)]
    pub kafka: Vec<String>,
    /// Put NAME_ before the names of tables, topics and consumer groups
    #[arg(long, global = true, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub namespace: Namespace,
    /// The topic that others fill with JSON readings, or "" for none [default: `vehicle_data_topic`]
    #[arg(long, global = true, value_name = "TOPIC", value_parser = topic)]
    pub source_topic: Option<String>,
    /// Publish every stored reading to the topic `vehicle_data_clean`, until --publish=false is given
    #[arg(long, global = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub publish: Option<bool>,
    /// Regions of a new table of readings [default: two for each region server]
    #[arg(long, global = true, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub regions: Option<u16>,
    /// Partitions of a new topic. The log's limit how many nodes share the work [default: 16]
    #[arg(long, global = true, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub partitions: Option<u16>,
    /// A setting for librdkafka, such as client.rack=a
    #[arg(long, global = true, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = setting)]
    #[arg(hide_env_values = true, hide_default_value = true)]
    pub kafka_option: Vec<(String, String)>,
}

impl Options {
    /// The topic that others fill, unless that is turned off. A name that is given takes no prefix.
    pub fn source_topic(&self) -> Option<String> {
        let topic = self.source_topic.clone().unwrap_or_else(|| self.namespace.name("vehicle_data_topic"));
        Some(topic).filter(|topic| !topic.is_empty())
    }
}

/// What tells one store from the others on the same services. It may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace(String);

impl Namespace {
    /// The full name of a table, topic or consumer group.
    pub fn name(&self, name: &str) -> String {
        if self.0.is_empty() { name.into() } else { format!("{}_{name}", self.0) }
    }
}

impl FromStr for Namespace {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = text.len() <= 64 && is_name(text) && !text.starts_with(['-', '.']);
        is_valid
            .then(|| Self(text.into()))
            .ok_or("use up to 64 letters, digits, _, - and ., and start with neither - nor .")
    }
}

/// Whether HBase and Kafka both allow these characters in a name.
fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}

fn topic(text: &str) -> Result<String, &'static str> {
    (text.len() <= 249 && is_name(text))
        .then(|| text.into())
        .ok_or("use up to 249 letters, digits, _, - and .")
}

fn address(text: &str) -> Result<String, &'static str> {
    let is_valid =
        |(host, port): (&str, &str)| !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok();
    let text = text.trim();
    text.rsplit_once(':')
        .is_some_and(is_valid)
        .then(|| text.into())
        .ok_or("it must be a host and a port, as HOST:PORT, with nothing before them")
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').ok_or("it must be like client.rack=a")? {
        (name, _) if FIXED_SETTINGS.contains(&name) => {
            Err("Groundtrack sets this itself, or readings could be lost")
        }
        (name, value) => Ok((name.into(), value.into())),
    }
}
