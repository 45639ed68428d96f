//! What the master does: it makes and drops tables, and moves and splits regions.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message;

use crate::connection::Method;
use crate::{Client, Error, Region, Result, Table, wire};

pub(crate) const POLL: Duration = Duration::from_millis(50);

/// A table's settings and families, with the names that HBase's shell shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema {
    /// Attributes, and overrides of the servers' configuration.
    pub settings: BTreeMap<String, String>,
    /// By name.
    pub families: BTreeMap<String, Family>,
}

/// A column family's settings, such as `VERSIONS` and `BLOOMFILTER`.
pub type Family = BTreeMap<String, String>;

fn to_wire(settings: &BTreeMap<String, String>) -> Vec<wire::Setting> {
    settings
        .iter()
        .map(|(name, value)| wire::Setting { name: name.clone().into(), value: value.clone().into() })
        .collect()
}

fn from_wire(settings: &[wire::Setting]) -> BTreeMap<String, String> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    settings.iter().map(|setting| (text(&setting.name), text(&setting.value))).collect()
}

impl Client {
    fn ask_master<Reply: Message + Default>(
        &self,
        method: &'static str,
        request: &impl Message,
    ) -> Result<Reply> {
        Ok(self.call(&self.master()?, Method("MasterService", method), request, &[])?.0)
    }

    /// Starts a procedure, and waits for its end.
    fn run_procedure(&self, method: &'static str, request: &impl Message) -> Result<()> {
        const RUNNING: i32 = 1;
        let procedure: wire::Procedure = self.at_most_once(|| self.ask_master(method, request))?;
        loop {
            match self.retry(|| self.ask_master("getProcedureResult", &procedure))? {
                wire::ProcedureResult { state: RUNNING, .. } => std::thread::sleep(POLL),
                wire::ProcedureResult { exception: None, .. } => return Ok(()),
                wire::ProcedureResult { exception: Some(wire::ForeignFailure { failure }), .. } => {
                    return Err(Error::remote(&failure.class, &failure.message, true));
                }
            }
        }
    }

    fn live_servers(&self) -> Result<Vec<wire::ServerName>> {
        let reply: wire::ClusterStatusResponse = self.retry(|| self.ask_master("GetClusterStatus", &()))?;
        Ok(reply.status.servers.into_iter().map(|live| live.server).collect())
    }

    /// The region servers that are up, as `host:port`.
    pub fn servers(&self) -> Result<Vec<String>> {
        Ok(self.live_servers()?.iter().map(wire::ServerName::address).collect())
    }

    /// Checks, once, that a seed answers as HBase does.
    pub fn ping(&self) -> Result<()> {
        self.master().map(drop)
    }
}

impl Table {
    fn request(&self) -> wire::TableRequest {
        let (namespace, qualifier) = self.name.split_once(':').unwrap_or(("default", &self.name));
        wire::TableRequest {
            table: wire::TableName { namespace: namespace.into(), qualifier: qualifier.into() },
        }
    }

    /// `None` if the table does not exist.
    pub fn schema(&self) -> Result<Option<Schema>> {
        let reply: wire::TableSchemas =
            self.client.retry(|| self.client.ask_master("GetTableDescriptors", &self.request()))?;
        Ok(reply.schemas.first().map(|schema| Schema {
            settings: from_wire(&schema.settings),
            families: schema
                .families
                .iter()
                .map(|family| (family.name.clone(), from_wire(&family.settings)))
                .collect(),
        }))
    }

    /// Makes the table, with a region that starts at each split key. Says whether it was new.
    pub fn create(&self, schema: &Schema, split_keys: Vec<Vec<u8>>) -> Result<bool> {
        let family = |(name, settings): (&String, _)| wire::FamilySchema {
            name: name.clone(),
            settings: to_wire(settings),
        };
        let schema = wire::TableSchema {
            name: self.request().table,
            settings: to_wire(&schema.settings),
            families: schema.families.iter().map(family).collect(),
        };
        match self.client.run_procedure("CreateTable", &wire::CreateTableRequest { schema, split_keys }) {
            Err(error) if error.is("TableExistsException") => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Deletes the table and all that it holds.
    pub fn delete(&self) -> Result<()> {
        self.client.run_procedure("DisableTable", &self.request())?;
        self.client.run_procedure("DeleteTable", &self.request())
    }

    /// Splits the region that holds a row, so that a new one starts there.
    pub fn split_at(&self, row: &[u8]) -> Result<()> {
        let region = self.client.retry(|| self.look_up(row))?.info;
        self.client.run_procedure("SplitRegion", &wire::SplitRequest { region, row: row.into() })
    }

    /// Moves a region to one of [`Client::servers`].
    pub fn move_region(&self, region: &Region, server: &str) -> Result<()> {
        let destination = self.client.live_servers()?.into_iter().find(|live| live.address() == server);
        let destination = destination.ok_or_else(|| Error::NotReady(server.into()))?;
        let request = wire::MoveRequest { region: region.short_specifier(), destination };
        self.client.retry(|| self.client.ask_master("MoveRegion", &request))
    }
}
