//! Readings as messages: one JSON object each, keyed by vehicle.

use std::sync::Arc;

use groundtrack_fleet::Outlet;
use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::Batch;
use groundtrack_storage::{Register, Result};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::producer::{Load, Outgoing, Producer};
use super::topics::{CLEAN, TAKES_LARGE_MESSAGES};
use super::{Kafka, failure};

/// Sends readings to one topic.
pub struct Publisher {
    topic: String,
    producer: Mutex<Producer>,
}

/// The clean topic. Whether it is written is a setting of the store, so that every node's share is or none.
struct CleanTopic {
    publisher: Publisher,
    setting: Register<bool>,
    published: Counter,
}

impl Kafka {
    /// Makes the topic if need be.
    pub fn publisher(&self, topic: &str) -> Result<Publisher> {
        self.ensure(topic, None, &[TAKES_LARGE_MESSAGES])?;
        Publisher::new(self, topic)
    }

    /// Makes the clean topic if need be.
    pub(crate) fn create_clean_topic(&self) -> Result<()> {
        self.ensure(&self.options.namespace.name(CLEAN), None, &[TAKES_LARGE_MESSAGES]).map(drop)
    }

    pub(crate) fn outlet(&self, setting: Register<bool>) -> Result<Arc<dyn Outlet>> {
        let publisher = Publisher::new(self, &self.options.namespace.name(CLEAN))?;
        Ok(Arc::new(CleanTopic { publisher, setting, published: self.clients.metrics.published.clone() }))
    }
}

impl Outlet for CleanTopic {
    fn is_open(&self) -> Result<bool> {
        self.setting.get()
    }

    fn send(&self, readings: &Batch) {
        self.publisher.send(readings);
        self.published.inc_by(readings.len() as u64);
    }

    fn flush(&self) -> Result<()> {
        self.publisher.flush()
    }
}

impl Publisher {
    fn new(kafka: &Kafka, topic: &str) -> Result<Self> {
        Ok(Self { topic: topic.into(), producer: Mutex::new(Producer::new(&kafka.clients, Load::Text)?) })
    }

    /// Starts to deliver some readings.
    pub fn send(&self, readings: &Batch) {
        let (mut lines, mut producer) = (Vec::new(), self.producer.lock());
        Writer::start(Format::Ndjson, "", Columns::default(), &mut lines).write(readings, &mut lines);
        let (vehicles, mut start) = (readings.runs().flat_map(|run| run.rows.map(move |_| run.vehicle)), 0);
        for (vehicle, end) in vehicles.zip(memchr::memchr_iter(b'\n', &lines)) {
            producer.send(
                Outgoing::with_opaque_to(&self.topic, 0).key(vehicle.as_bytes()).payload(&lines[start..end]),
            );
            start = end + 1;
        }
    }

    /// Returns once Kafka has all that were sent.
    pub fn flush(&self) -> Result<()> {
        self.producer.lock().flush().map(drop).map_err(failure)
    }
}
