//! A client of HBase's own RPC protocol, for HBase 2.5 and later with simple authentication.
//!
//! It finds the cluster through any master or region server, and so needs no ZooKeeper, gateway or JVM.
//! Calls block. They follow regions as they move and split, and are repeated where that is safe.
//!
//! ```no_run
//! use groundtrack_hbase::{Client, Config, Durability, Mutation, Scan};
//!
//! let table = Client::new(Config::new(["hbase-1:16000"])).table("vehicles");
//! table.write(&[Mutation::put(b"bus-7").value(b"cf", b"speed", b"63")], Durability::Disk)?;
//! for row in table.scan(Scan::rows(b"bus-", b"bus.")) {
//!     println!("{:?}", row?);
//! }
//! # Ok::<(), groundtrack_hbase::Error>(())
//! ```

mod admin;
mod batch;
mod cell;
mod connection;
mod error;
mod regions;
mod retry;
mod scan;
mod upkeep;
mod wire;

use std::sync::Arc;
use std::time::Duration;

pub use admin::{Family, Schema};
pub use batch::{Durability, Get};
pub use cell::{Cell, Mutation, Row};
pub use error::{Error, Result};
pub use regions::Region;
pub use scan::{Scan, Scanner};

/// How to reach a cluster, and how long to try.
pub struct Config {
    /// Masters or region servers, as `host:port`. One that answers is enough.
    pub seeds: Vec<String>,
    /// Who HBase is told that the caller is.
    pub user: String,
    /// How long a server may stay silent in one call.
    pub call_timeout: Duration,
    /// How long an operation goes on trying.
    pub patience: Duration,
    /// Told of every call and retry, for metrics.
    pub observer: Box<dyn Fn(Event) + Send + Sync>,
}

impl Config {
    /// Settings that outlast the failure of a region server.
    pub fn new(seeds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            seeds: seeds.into_iter().map(Into::into).collect(),
            user: "groundtrack".into(),
            call_timeout: Duration::from_secs(10),
            patience: Duration::from_secs(30),
            observer: Box::new(|_| ()),
        }
    }
}

/// What an observer is told.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A call ended, well or not, after this long.
    Call(Duration),
    /// An operation is about to be tried again.
    Retry,
}

/// One cluster. Clones share their connections and what they know of regions.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    config: Config,
    pool: connection::Pool,
    directory: regions::Directory,
}

impl Client {
    /// Connects only when it is first used.
    pub fn new(config: Config) -> Self {
        let (pool, directory) = Default::default();
        Self(Arc::new(Shared { config, pool, directory }))
    }

    /// A table, which need not exist, by its `name` or `namespace:name`.
    pub fn table(&self, name: &str) -> Table {
        Table { client: self.clone(), name: name.strip_prefix("default:").unwrap_or(name).into() }
    }
}

/// One table of a cluster.
#[derive(Clone)]
pub struct Table {
    client: Client,
    name: Arc<str>,
}

impl Table {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }
}
