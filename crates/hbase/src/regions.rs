//! Which server has a row. Answers come from the table `hbase:meta`, and are kept until a call fails.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use parking_lot::RwLock;
use prost::Message;

use crate::cell::take_row;
use crate::connection::Method;
use crate::scan::SCAN;
use crate::{Client, Error, Result, Row, Table, wire};

const META_REGION: &[u8] = b"hbase:meta,,1";
const REGISTRY: &str = "ClientMetaService";

/// A range of a table's rows, and where it was last seen.
#[derive(Debug)]
pub struct Region {
    pub(crate) name: Vec<u8>,
    pub(crate) info: wire::RegionInfo,
    /// As `host:port`.
    pub server: String,
}

impl Region {
    /// Its first row.
    pub fn start(&self) -> &[u8] {
        &self.info.start
    }

    /// The first row of the next region. Empty if there is none.
    pub fn end(&self) -> &[u8] {
        &self.info.end
    }

    /// Whether a row belongs to it.
    pub fn contains(&self, row: &[u8]) -> bool {
        self.start() <= row && (self.end().is_empty() || row < self.end())
    }

    /// The master knows a region by the hash that stands between two points at the end of its name.
    pub(crate) fn short_specifier(&self) -> wire::RegionSpecifier {
        const ENCODED_NAME: i32 = 2;
        let hash = self.name.rsplit(|&byte| byte == b'.').nth(1).unwrap_or_default();
        wire::RegionSpecifier { kind: ENCODED_NAME, value: hash.into() }
    }
}

pub(crate) fn specifier(region_name: &[u8]) -> wire::RegionSpecifier {
    const FULL_NAME: i32 = 1;
    wire::RegionSpecifier { kind: FULL_NAME, value: region_name.into() }
}

impl wire::ServerName {
    pub(crate) fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

/// One table's regions, by their first rows.
type Regions = BTreeMap<Vec<u8>, Arc<Region>>;

#[derive(Default)]
pub(crate) struct Directory {
    meta_server: RwLock<Option<String>>,
    /// The seed that answered last, which is asked first.
    seed: RwLock<Option<String>>,
    tables: RwLock<HashMap<Arc<str>, Regions>>,
}

impl Client {
    /// Asks the seeds in turn, until one has an answer.
    fn ask_registry<Reply: Message + Default>(
        &self,
        method: &'static str,
        server_in: impl Fn(Reply) -> Option<wire::ServerName>,
    ) -> Result<String> {
        let (last_seed, mut failure) = (self.0.directory.seed.read().clone(), None);
        for seed in last_seed
            .iter()
            .chain(self.0.config.seeds.iter().filter(|&seed| Some(seed) != last_seed.as_ref()))
        {
            match self.call(seed, Method(REGISTRY, method), &(), &[]).map(|(reply, _)| server_in(reply)) {
                Ok(Some(server)) => {
                    *self.0.directory.seed.write() = Some(seed.clone());
                    return Ok(server.address());
                }
                outcome => failure = outcome.err(),
            }
        }
        Err(failure.unwrap_or_else(|| Error::NotReady("the cluster".into())))
    }

    pub(crate) fn master(&self) -> Result<String> {
        self.ask_registry("GetActiveMaster", |reply: wire::Servers| reply.servers.into_iter().next())
    }

    /// The last row of `hbase:meta` at or before a key.
    fn meta_row(&self, key: Vec<u8>) -> Result<Row> {
        let primary = |reply: wire::RegionLocations| {
            reply.locations.into_iter().find(|location| location.region.replica == 0)?.server
        };
        let known = self.0.directory.meta_server.read().clone();
        let server = known.map_or_else(|| self.ask_registry("GetMetaRegionLocations", primary), Ok)?;
        let columns = vec![wire::Column { family: b"info".into(), qualifiers: Vec::new() }];
        let request = wire::ScanRequest {
            region: Some(specifier(META_REGION)),
            scan: Some(wire::Scan { columns, start: key, is_reversed: true, ..Default::default() }),
            rows: 1,
            closes: true,
            ..Default::default()
        };
        let reply = self.call::<wire::ScanResponse>(&server, SCAN, &request, &[]);
        *self.0.directory.meta_server.write() = reply.is_ok().then_some(server);
        let (reply, mut cells) = reply?;
        take_row(&mut cells, reply.cell_counts.first().map_or(0, |&count| count as usize))
    }
}

impl Table {
    /// The region that holds a row, as far as is known.
    pub(crate) fn locate(&self, row: &[u8]) -> Result<Arc<Region>> {
        let tables = &self.client.0.directory.tables;
        let nearest = |regions: &Regions| {
            regions
                .range::<[u8], _>((Unbounded, Included(row)))
                .next_back()
                .map(|(_, region)| Arc::clone(region))
        };
        let known = tables.read().get(&self.name).and_then(nearest).filter(|region| region.contains(row));
        if let Some(region) = known {
            return Ok(region);
        }
        let region = Arc::new(self.look_up(row)?);
        let mut tables = tables.write();
        let regions = tables.entry(Arc::clone(&self.name)).or_default();
        regions.retain(|_, old| !old.contains(region.start()) && !region.contains(old.start()));
        regions.insert(region.start().into(), Arc::clone(&region));
        Ok(region)
    }

    pub(crate) fn look_up(&self, row: &[u8]) -> Result<Region> {
        // A region is named `table,first row,time of birth`, and a colon follows every digit.
        let cells = self.client.meta_row([self.name.as_bytes(), b",", row, b",:"].concat())?;
        let name = cells.first().map(|cell| cell.row().to_vec()).unwrap_or_default();
        if !name.starts_with(format!("{},", self.name).as_bytes()) {
            return Err(Error::NoTable(self.name.to_string()));
        }
        let value =
            |column: &[u8]| cells.iter().find(|cell| cell.qualifier() == column).map(crate::Cell::value);
        let info =
            value(b"regioninfo").and_then(|info| wire::RegionInfo::decode(info.strip_prefix(b"PBUF")?).ok());
        let server = value(b"server").map(|server| String::from_utf8_lossy(server).into_owned());
        info.zip(server)
            .map(|(info, server)| Region { name, info, server })
            .filter(|region| region.contains(row) && !region.info.is_offline && !region.info.is_split)
            .ok_or_else(|| Error::NotReady(format!("a region of {}", self.name)))
    }

    /// Any failure may mean that the region has moved or split.
    pub(crate) fn forget(&self, region: &Region) {
        if let Some(regions) = self.client.0.directory.tables.write().get_mut(&self.name) {
            regions.remove(region.start());
        }
    }

    /// Runs a call on the region that holds a row, once.
    pub(crate) fn at_row<T>(&self, row: &[u8], call: impl FnOnce(&Arc<Region>) -> Result<T>) -> Result<T> {
        let region = self.locate(row)?;
        call(&region).inspect_err(|_| self.forget(&region))
    }

    /// Every region, in order, as they are now.
    pub fn regions(&self) -> Result<Vec<Region>> {
        let mut regions = vec![self.client.retry(|| self.look_up(b""))?];
        while let Some(next) = regions.last().map(Region::end).filter(|end| !end.is_empty()) {
            regions.push(self.client.retry(|| self.look_up(next))?);
        }
        Ok(regions)
    }
}
