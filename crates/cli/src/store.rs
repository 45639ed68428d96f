//! Opens the store that the flags name: in HBase if they name that, and otherwise in the data folder.

use groundtrack_cluster::{Cluster, Role};
use groundtrack_fleet::Settings;
use groundtrack_storage::{Error, Result, Storage, embedded};

use crate::arguments::StoreArguments;

/// Whether a store may be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Create,
    Fail,
}

pub(crate) struct Opened {
    pub(crate) cluster: Cluster,
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
}

pub(crate) fn open(store: &StoreArguments, role: Role, missing: Missing) -> Result<Opened> {
    let cluster = Cluster::connect(&store.cluster)?;
    if missing == Missing::Fail {
        if cluster.hbase().is_none() && !embedded::exists(&store.data) {
            let folder = store.data.display();
            return Err(Error::Refused(format!("there is no store in {folder}; check --data")));
        }
        if let Some(hbase) = cluster.hbase()
            && !hbase.has_store()?
        {
            let [table, ..] = hbase.tables();
            return Err(Error::Refused(format!(
                "there is no store in HBase, which has no table {}; check --namespace",
                table.name()
            )));
        }
    }
    let storage = cluster.storage(role)?.map_or_else(|| embedded::open(&store.data), Ok)?;
    let settings = Settings { outlet: cluster.outlet(&storage)?, ..store.settings() };
    Ok(Opened { cluster, storage, settings })
}
