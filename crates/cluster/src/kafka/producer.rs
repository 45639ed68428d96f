//! Sends messages, and waits until all of Kafka's in-sync replicas have them.

use groundtrack_storage::Result;
use parking_lot::{Condvar, Mutex};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer};
use rdkafka::{ClientContext, Message, Statistics};

use super::{Clients, Context, MESSAGE_BYTES_MAX, POLL};

const SETTINGS: [(&str, &str); 6] = [
    ("acks", "all"),
    ("enable.idempotence", "true"),
    ("message.max.bytes", MESSAGE_BYTES_MAX),
    // Longer than a broker takes to be replaced.
    ("message.timeout.ms", "20000"),
    ("queue.buffering.max.kbytes", "262144"),
    // As Java's producer, so that a key goes to the same partition from either.
    ("partitioner", "murmur2_random"),
];

/// A message. The number is its place in what [`Producer::flush`] returns, from 1, or 0 to have none.
pub(super) type Outgoing<'a> = BaseRecord<'a, [u8], [u8], usize>;

/// What a producer sends.
#[derive(Clone, Copy)]
pub(super) enum Load {
    /// Records of the log, which are already gathered and compressed.
    Records,
    /// Many short messages.
    Text,
}

impl Load {
    fn settings(self) -> [(&'static str, &'static str); 2] {
        match self {
            Self::Records => [("linger.ms", "0"), ("compression.type", "none")],
            Self::Text => [("linger.ms", "10"), ("compression.type", "lz4")],
        }
    }
}

pub(super) struct Producer {
    inner: ThreadedProducer<Deliveries>,
    clients: Clients,
    load: Load,
    sent: usize,
}

struct Deliveries {
    context: Context,
    reports: Mutex<Reports>,
    complete: Condvar,
}

#[derive(Default)]
struct Reports {
    count: usize,
    /// The count at which to wake whoever flushes.
    awaited: usize,
    offsets: Vec<i64>,
    failure: Option<KafkaError>,
}

impl Producer {
    pub(super) fn new(clients: &Clients, load: Load) -> Result<Self> {
        let deliveries =
            Deliveries { context: clients.context(), reports: Mutex::default(), complete: Condvar::new() };
        let inner = clients.create(deliveries, &[&SETTINGS[..], &load.settings()].concat())?;
        Ok(Self { inner, clients: clients.clone(), load, sent: 0 })
    }

    /// Queues a message, once there is room. The next flush reports any failure.
    pub(super) fn send(&mut self, mut message: Outgoing<'_>) {
        let reports = &self.inner.context().reports;
        loop {
            match self.inner.send(message) {
                Ok(()) => return self.sent += 1,
                Err((KafkaError::MessageProduction(Code::QueueFull), refused))
                    if reports.lock().failure.is_none() =>
                {
                    message = refused;
                    std::thread::sleep(POLL / 20);
                }
                Err((error, _)) => return reports.lock().failure = Some(error),
            }
        }
    }

    /// Waits for every message that was sent. Returns the offsets of those that have a place.
    pub(super) fn flush(&mut self) -> KafkaResult<Vec<i64>> {
        let Reports { offsets, failure, .. } = {
            let (deliveries, sent) = (self.inner.context(), std::mem::take(&mut self.sent));
            let mut reports = deliveries.reports.lock();
            reports.awaited = sent;
            deliveries.complete.wait_while(&mut reports, |reports| reports.count < sent);
            std::mem::take(&mut *reports)
        };
        // An idempotent producer that has lost count of its messages refuses all others.
        if self.inner.client().fatal_error().is_some()
            && let Ok(new) = Self::new(&self.clients, self.load)
        {
            *self = new;
        }
        failure.map_or(Ok(offsets), Err)
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, place: usize) {
        let mut reports = self.reports.lock();
        match result {
            Ok(message) if place > 0 => {
                let length = reports.offsets.len().max(place);
                reports.offsets.resize(length, 0);
                reports.offsets[place - 1] = message.offset();
            }
            Ok(_) => {}
            Err((error, _)) => drop(reports.failure.get_or_insert_with(|| error.clone())),
        }
        reports.count += 1;
        if reports.count == reports.awaited {
            self.complete.notify_one();
        }
    }
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.context.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.context.error(error, reason);
    }

    fn stats(&self, statistics: Statistics) {
        self.context.stats(statistics);
    }
}
