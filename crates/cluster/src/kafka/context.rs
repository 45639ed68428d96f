//! What librdkafka reports in the background, as log lines and metrics.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientContext, Statistics};

use crate::Metrics;

/// The time between two warnings, since librdkafka repeats an error for each partition at each try.
const QUIET: Duration = Duration::from_secs(30);

pub(super) struct Context {
    retries: Counter,
    /// How many of this client's are in `retries`.
    counted: AtomicU64,
    warned: Mutex<Option<Instant>>,
    /// Set to the messages that wait for this consumer.
    pub(super) lag: Gauge,
}

impl Context {
    pub(super) fn new(metrics: &Metrics) -> Self {
        Self {
            retries: metrics.kafka_retries.clone(),
            counted: AtomicU64::new(0),
            warned: Mutex::default(),
            lag: Gauge::default(),
        }
    }
}

impl ClientContext for Context {
    /// Each client would report each broker that is down, over and over. What fails for it is logged once.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // This one says that messages expired before they were read.
        if facility == "OFFSET" && level as i32 <= RDKafkaLogLevel::Warning as i32 {
            tracing::warn!("Kafka: {message}");
        } else {
            tracing::debug!("Kafka: {facility}: {message}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        match error.rdkafka_error_code() {
            Some(Code::BrokerTransportFailure) => drop(self.retries.inc()),
            Some(Code::AllBrokersDown | Code::AutoOffsetReset) => {}
            _ if self.warned.lock().is_some_and(|last| last.elapsed() < QUIET) => {}
            _ => {
                *self.warned.lock() = Some(Instant::now());
                tracing::warn!("Kafka: {reason}");
            }
        }
    }

    fn stats(&self, statistics: Statistics) {
        let retries: u64 = statistics.brokers.values().map(|broker| broker.txretries).sum();
        self.retries.inc_by(retries.saturating_sub(self.counted.swap(retries, Relaxed)));
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        self.lag.set(
            partitions
                .filter(|partition| partition.desired)
                .map(|partition| partition.consumer_lag_stored.max(0))
                .sum(),
        );
    }
}

impl ConsumerContext for Context {}
