//! The fleet over HBase and Kafka: their back ends for the storage seams, the topics that connect the fleet
//! to other programs, and the way in for data that is stored elsewhere.
//!
//! | Services | Log | History and control | Nodes |
//! |---|---|---|---|
//! | HBase and Kafka | Kafka | HBase | Any number |
//! | HBase | HBase | HBase | One, by a lease |
//! | Kafka | The data folder | The data folder | One |

mod background;
pub mod hbase;
pub mod kafka;
mod layout;
mod metrics;
pub mod migrate;
mod options;

use std::sync::Arc;

use groundtrack_fleet::{Fleet, Outlet};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{ControlStore, Error, Group, Log, Register, Result, Storage};
use prometheus_client::registry::Registry;

pub use self::background::Background;
use self::hbase::HBase;
use self::kafka::Kafka;
use self::layout::Layout;
use self::metrics::Metrics;
pub use self::options::{Namespace, Options};

const FORMAT: Format = Format(1);

/// What a process is to its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It stays, and does its share of the work.
    Node,
    /// A command. It seals and merges only if no node is there to do so.
    Guest,
}

/// The services that some options name, if any.
pub struct Cluster {
    options: Options,
    hbase: Option<HBase>,
    kafka: Option<Kafka>,
    metrics: Metrics,
}

impl Cluster {
    /// Checks that each service answers, and changes nothing.
    pub fn connect(options: &Options) -> Result<Self> {
        let metrics = Metrics::default();
        Ok(Self {
            hbase: (!options.hbase.is_empty()).then(|| HBase::connect(options, &metrics)).transpose()?,
            kafka: (!options.kafka.is_empty()).then(|| Kafka::connect(options, &metrics)).transpose()?,
            options: options.clone(),
            metrics,
        })
    }

    /// HBase, if the options name it.
    pub fn hbase(&self) -> Option<&HBase> {
        self.hbase.as_ref()
    }

    /// Kafka, if the options name it.
    pub fn kafka(&self) -> Option<&Kafka> {
        self.kafka.as_ref()
    }

    /// The storage on HBase, with its tables and its log made if need be. `None` without HBase.
    pub fn storage(&self, role: Role) -> Result<Option<Storage>> {
        let Some(hbase) = &self.hbase else { return Ok(None) };
        let tables = hbase.open_tables(self.options.regions.map(usize::from))?;
        let (ordered, control) = (tables.ordered(), tables.control());
        let (log, group): (Arc<dyn Log>, Option<Arc<dyn Group>>) = match (
            Layout::settle(&control, self.kafka.as_ref())?,
            &self.kafka,
        ) {
            (Layout::HBase, kafka) if kafka.is_none() || role == Role::Guest => (tables.log(&control)?, None),
            (Layout::Kafka { cluster, partitions }, Some(kafka)) if cluster == kafka.cluster_id()? => {
                if self.options.partitions.is_some_and(|wanted| usize::from(wanted) != partitions) {
                    tracing::warn!("the log keeps the {partitions} partitions that it was made with");
                }
                (kafka.log(partitions)?, Some(kafka.group(role, partitions)?))
            }
            (Layout::Kafka { cluster, .. }, _) => {
                return Err(Error::Refused(format!(
                    "these tables have their log in the Kafka cluster {cluster}; name its brokers with --kafka"
                )));
            }
            (Layout::HBase, _) => {
                return Err(Error::Refused(
                    "these tables were made without Kafka; to add it, choose a new --namespace, and fill that \
                     with `groundtrack migrate --from-namespace`"
                        .into(),
                ));
            }
        };
        Ok(Some(Storage { log, ordered, control, group }))
    }

    /// Where sealed readings may be published, once the store's setting is as the options say.
    pub fn outlet(&self, storage: &Storage) -> Result<Option<Arc<dyn Outlet>>> {
        let setting = Register::<bool>::new(&storage.control, "cluster/publishes", FORMAT);
        let publishes = self.options.publish.map_or_else(|| setting.get(), Ok)?;
        if publishes {
            let advice = "this store publishes its readings; name the brokers with --kafka, or end that with --publish=false";
            self.kafka.as_ref().ok_or_else(|| Error::Refused(advice.into()))?.create_clean_topic()?;
        }
        if let Some(wanted) = self.options.publish {
            setting.update(|publishes| *publishes = wanted)?;
        }
        // In a cluster, another node may turn it on at any time.
        let kafka = self.kafka.as_ref().filter(|_| publishes || storage.group.is_some());
        kafka.map(|kafka| kafka.outlet(setting)).transpose()
    }

    /// Starts to feed a fleet from the topic that others fill, if there is one.
    pub fn consume(&self, control: &Arc<dyn ControlStore>, fleet: &Arc<Fleet>) -> Result<Option<Background>> {
        let Some((kafka, topic)) = self.kafka.as_ref().zip(self.options.source_topic()) else {
            return Ok(None);
        };
        // Two stores that shared a consumer group would each get only some of the messages.
        let store = Register::<Option<u32>>::new(control, "cluster/store-id", FORMAT);
        let store = store.update(|id| *id.get_or_insert_with(rand::random))?;
        kafka.consume(&topic, store, Arc::clone(fleet)).map(Some)
    }

    /// The metrics of the services in use.
    pub fn registry(&self) -> Registry {
        self.metrics.registry(self.hbase.is_some(), self.kafka.is_some())
    }
}
