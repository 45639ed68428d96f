//! Readings as messages: one JSON object each, keyed by vehicle.

use std::sync::Arc;

use groundtrack_fleet::Outlet;
use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::Batch;
use groundtrack_storage::Result;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::producer::{Load, Outgoing, Producer};
use super::topics::{CLEAN, TAKES_LARGE_MESSAGES};
use super::{Kafka, failure};

/// Sends readings to one topic.
pub struct Publisher {
    topic: String,
    producer: Mutex<Producer>,
    published: Counter,
}

impl Kafka {
    /// Makes the topic if need be.
    pub fn publisher(&self, topic: &str) -> Result<Publisher> {
        self.ensure(topic, None, &[TAKES_LARGE_MESSAGES])?;
        let producer = Mutex::new(Producer::new(&self.clients, Load::Text)?);
        Ok(Publisher { topic: topic.into(), producer, published: self.clients.metrics.published.clone() })
    }

    pub(crate) fn outlet(&self) -> Result<Arc<dyn Outlet>> {
        Ok(Arc::new(self.publisher(&self.options.namespace.name(CLEAN))?))
    }
}

impl Outlet for Publisher {
    fn send(&self, readings: &Batch) {
        let (mut lines, mut producer) = (Vec::new(), self.producer.lock());
        Writer::start(Format::Ndjson, "", Columns::default(), &mut lines).write(readings, &mut lines);
        let (vehicles, mut start) = (readings.runs().flat_map(|run| run.rows.map(move |_| run.vehicle)), 0);
        for (vehicle, end) in vehicles.zip(memchr::memchr_iter(b'\n', &lines)) {
            producer.send(
                Outgoing::with_opaque_to(&self.topic, 0).key(vehicle.as_bytes()).payload(&lines[start..end]),
            );
            start = end + 1;
        }
        self.published.inc_by(readings.len() as u64);
    }

    fn flush(&self) -> Result<()> {
        self.producer.lock().flush().map(drop).map_err(failure)
    }
}
