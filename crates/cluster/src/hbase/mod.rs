//! The seams on HBase. `docs/storage.md` gives the layout of the tables.

mod control;
mod lease;
mod log;
mod ordered;
mod tables;

use groundtrack_hbase::{self as hbase, Client, Config, Event};
use groundtrack_storage::{Error, Result};

pub(crate) use self::tables::MARKER;
pub use self::tables::{METRIC_FAMILY, REGIONS_MAX, even_splits, regions_for};
use crate::{Metrics, Namespace, Options};

/// One namespace of an HBase cluster.
pub struct HBase {
    client: Client,
    namespace: Namespace,
}

impl HBase {
    pub(crate) fn connect(options: &Options, metrics: &Metrics) -> Result<Self> {
        let metrics = metrics.clone();
        let observer = Box::new(move |event| match event {
            Event::Call(time) => metrics.hbase_calls.observe(time.as_secs_f64()),
            Event::Retry => drop(metrics.hbase_retries.inc()),
        });
        let client = Client::new(Config { observer, ..Config::new(&options.hbase) });
        // A wrong address should be told at once, and a cluster that is starting should be waited for.
        match client.ping() {
            Ok(()) | Err(hbase::Error::NotReady(_) | hbase::Error::Remote { .. }) => {}
            Err(error) => {
                let cause = format!(
                    "{error}; --hbase takes the RPC ports of masters or region servers, usually 16000 and 16020, and not ZooKeeper's"
                );
                return Err(Error::Unavailable { service: "HBase", cause });
            }
        }
        Ok(Self { client, namespace: options.namespace.clone() })
    }

    /// The client, for tables that are not Groundtrack's.
    pub fn client(&self) -> &Client {
        &self.client
    }
}

/// Sorts a failure of HBase by whether it may pass.
pub(crate) fn failure(error: hbase::Error) -> Error {
    match error {
        error if error.is_transient() => Error::Unavailable { service: "HBase", cause: error.to_string() },
        error => Error::Refused(format!("HBase refuses: {error}")),
    }
}
