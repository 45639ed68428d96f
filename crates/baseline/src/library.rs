//! Groundtrack as a library, with no server between it and the caller.

use anyhow::{Context, Result};
use groundtrack_cluster::{Cluster, Role};
use groundtrack_fleet::{Fleet, Settings, TrackQuery};
use groundtrack_model::Scope;

use crate::scan::Digest;

const NANOS_PER_MILLI: i64 = 1_000_000;

pub(crate) fn open(cluster: &Cluster) -> Result<Fleet> {
    let storage = cluster.storage(Role::Guest)?.context("the store must be in HBase")?;
    Ok(Fleet::open(storage, Settings::default())?)
}

/// Reads all of a vehicle's readings, and converts every number.
pub(crate) fn digest(fleet: &Fleet, vehicle: &str) -> Result<Digest> {
    let track = fleet.track(&Scope::Everything, TrackQuery::all(vehicle));
    let mut digest = Digest::default();
    for batch in track.with_context(|| format!("{vehicle} has sent no reading"))? {
        let batch = batch?;
        for (index, row) in batch.rows.iter().enumerate() {
            digest.start_row(row.time.0 / NANOS_PER_MILLI);
            let numbers = batch.cells_of(index).iter().filter_map(|&cell| batch.value(cell).number());
            numbers.for_each(|number| digest.add(number.to_f64()));
        }
    }
    Ok(digest)
}
