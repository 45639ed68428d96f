//! Makes a namespace's tables, and keeps off those of the same names that are someone else's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use groundtrack_hbase::{self as hbase, Schema, Table};
use groundtrack_storage::{ControlStore, Error, Log, OrderedStore, Result};

use super::control::Records;
use super::log::TableLog;
use super::ordered::Ordered;
use super::{HBase, failure};

/// The family that holds readings.
pub const METRIC_FAMILY: &str = "cf_metric";
/// The family for messages as they arrived.
const RAW_FAMILY: &str = "cf_raw";
/// The only family of the other tables.
pub(super) const FAMILY: &str = "cf";
const NAMES: [&str; 3] = ["vehicle_data", "groundtrack_state", "groundtrack_control"];

/// The attribute that marks a table as ours. Its value is the version of the tables' layout.
pub(crate) const MARKER: &str = "GROUNDTRACK_FORMAT";
const FORMAT: u8 = 1;
/// Split keys are one byte.
pub const REGIONS_MAX: usize = 256;
/// How long to wait for a table that another node is making.
const CREATION_WAIT: Duration = Duration::from_mins(1);

pub(crate) struct Tables {
    /// Blocks and chunks.
    data: Table,
    /// Checkpoints, and the log if there is no Kafka.
    state: Table,
    control: Table,
}

impl Tables {
    pub(crate) fn ordered(&self) -> Arc<dyn OrderedStore> {
        Arc::new(Ordered { data: self.data.clone(), state: self.state.clone() })
    }

    pub(crate) fn control(&self) -> Arc<dyn ControlStore> {
        Arc::new(Records(self.control.clone()))
    }

    pub(crate) fn log(&self, control: &Arc<dyn ControlStore>) -> Result<Arc<dyn Log>> {
        Ok(Arc::new(TableLog::open(self.state.clone(), control)?))
    }
}

/// How many regions a new table gets, unless an operator says otherwise.
pub fn regions_for(servers: usize) -> usize {
    (2 * servers).clamp(1, REGIONS_MAX)
}

/// The keys that cut a table into equal ranges of its first byte.
pub fn even_splits(regions: usize) -> Vec<Vec<u8>> {
    (1..regions).map(|region| vec![(region * 256 / regions) as u8]).collect()
}

impl HBase {
    /// The namespace's tables, which need not exist. The table of readings is first.
    pub fn tables(&self) -> [Table; 3] {
        NAMES.map(|name| self.client.table(&self.namespace.name(name)))
    }

    /// Whether the namespace has a store.
    pub fn has_store(&self) -> Result<bool> {
        is_ours(&self.tables()[0])
    }

    pub(crate) fn open_tables(&self, regions: Option<usize>) -> Result<Tables> {
        let tables = self.tables();
        // All are looked at first, so that a refusal leaves nothing behind.
        let exist = tables.iter().map(is_ours).collect::<Result<Vec<_>>>()?;
        let [data, state, control] = tables;
        if exist.contains(&false) {
            let servers = self.client.servers().map_err(failure)?.len();
            let regions = regions.unwrap_or(regions_for(servers));
            std::thread::scope(|threads| {
                let others = [&state, &control].map(|table| threads.spawn(|| create(table, &[FAMILY], 1)));
                let created = create(&data, &[METRIC_FAMILY, RAW_FAMILY], regions);
                others
                    .into_iter()
                    .map(|thread| thread.join().expect("it does not panic"))
                    .fold(created, Result::and)
            })?;
        }
        [&data, &state, &control].into_iter().try_for_each(wait_until_made)?;
        Ok(Tables { data, state, control })
    }
}

/// Whether a table exists. One that Groundtrack did not make is an error.
fn is_ours(table: &Table) -> Result<bool> {
    let Some(schema) = table.schema().map_err(failure)? else { return Ok(false) };
    match schema.settings.get(MARKER).and_then(|format| format.parse().ok()) {
        Some(..=FORMAT) => Ok(true),
        Some(found) => {
            Err(Error::NewerFormat { what: format!("the table {}", table.name()), found, known: FORMAT })
        }
        None => Err(Error::Refused(format!(
            "HBase has a table {0} that Groundtrack did not create, and it is left untouched; choose a \
             --namespace for Groundtrack's own tables, which `groundtrack migrate --from-table {0}` can fill from it",
            table.name()
        ))),
    }
}

fn create(table: &Table, families: &[&str], regions: usize) -> Result<()> {
    let settings = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect::<BTreeMap<_, _>>()
    };
    // Values are compressed before they get here, and one is never replaced by another under its key.
    let family = settings(&[("VERSIONS", "1"), ("BLOOMFILTER", "ROW"), ("COMPRESSION", "NONE")]);
    let schema = Schema {
        // Readings with very long texts can make a segment larger than the usual limit of 10 MiB.
        settings: settings(&[(MARKER, &FORMAT.to_string()), ("hbase.server.keyvalue.maxsize", "0")]),
        families: families.iter().map(|&name| (name.into(), family.clone())).collect(),
    };
    if !table.create(&schema, even_splits(regions)).map_err(failure)? {
        wait_until_made(table)?;
        is_ours(table)?;
    }
    Ok(())
}

fn wait_until_made(table: &Table) -> Result<()> {
    let deadline = Instant::now() + CREATION_WAIT;
    loop {
        match table.regions() {
            Err(hbase::Error::NoTable(_)) if Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(100));
            }
            regions => return regions.map(drop).map_err(failure),
        }
    }
}
