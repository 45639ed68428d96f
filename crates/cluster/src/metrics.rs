//! Figures for Prometheus about the services.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// Clones count together.
#[derive(Clone)]
pub(crate) struct Metrics {
    pub(crate) hbase_calls: Histogram,
    pub(crate) hbase_retries: Counter,
    pub(crate) kafka_appends: Histogram,
    pub(crate) kafka_retries: Counter,
    pub(crate) source_messages: Counter,
    pub(crate) source_lag: Gauge,
    pub(crate) dead_letters: Counter,
    pub(crate) published: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.000_25, 2.0, 17));
        let [hbase_retries, kafka_retries, source_messages, dead_letters, published] = Default::default();
        let (hbase_calls, kafka_appends, source_lag) = (seconds(), seconds(), Gauge::default());
        Self {
            hbase_calls,
            hbase_retries,
            kafka_appends,
            kafka_retries,
            source_messages,
            source_lag,
            dead_letters,
            published,
        }
    }
}

impl Metrics {
    pub(crate) fn registry(&self, has_hbase: bool, has_kafka: bool) -> Registry {
        let (mut all, own) = (Registry::with_prefix("groundtrack"), self.clone());
        if has_hbase {
            all.register("hbase_call_seconds", "Time of one call to HBase", own.hbase_calls);
            all.register("hbase_retries", "Operations on HBase that were tried again", own.hbase_retries);
        }
        if has_kafka {
            all.register("kafka_append_seconds", "Time until Kafka acknowledges a commit", own.kafka_appends);
            all.register(
                "kafka_retries",
                "Requests to Kafka that were resent or lost a connection",
                own.kafka_retries,
            );
            all.register("source_messages", "Messages taken from the source topic", own.source_messages);
            all.register(
                "source_lag_messages",
                "Messages that wait in this node's share of it",
                own.source_lag,
            );
            all.register("dead_letters", "Messages sent to the dead-letter topic", own.dead_letters);
            all.register("readings_published", "Readings sent to the clean topic", own.published);
        }
        all
    }
}
