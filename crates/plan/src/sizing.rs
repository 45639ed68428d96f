//! Storage, regions, partitions and machines for a workload.

use groundtrack_cluster::hbase::{REGIONS_MAX, regions_for};
use groundtrack_cluster::kafka::PARTITIONS;
use serde::Serialize;

use crate::figures::{
    NODE_READINGS_PER_SEC, PACKED_SIGNAL_BYTES, PACKED_SIGNALS_PER_SEC, SERVER_BYTES_PER_SEC,
    TEXTBOOK_SIGNAL_BYTES, TEXTBOOK_SIGNALS_PER_SEC, WRITE_AMPLIFICATION,
};
use crate::sample::Density;

pub(crate) const DAY_SECS: f64 = 86_400.0;
/// The share of its capacity that a machine is planned to use. The rest is for bursts and queries.
const LOAD_PLANNED: f64 = 0.6;
const PARTITION_VEHICLES_MAX: u32 = 16_000;

/// What is to be stored, and on what. Every number is positive.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Workload {
    /// The size of the fleet.
    pub vehicles: u32,
    /// Readings a second from each vehicle.
    pub rate: f64,
    /// How long readings are kept.
    pub days: u32,
    /// Region servers.
    pub servers: u32,
    /// Groundtrack nodes, or `None` for as many as are needed.
    pub nodes: Option<u32>,
    /// The size at which HBase splits a region.
    pub region_bytes: u64,
    /// Copies that HDFS keeps.
    pub hdfs_replication: u32,
}

#[derive(Debug, Serialize)]
pub(crate) struct Sizing {
    pub(crate) readings_per_second: f64,
    pub(crate) regions: u32,
    pub(crate) partitions: u32,
    pub(crate) nodes_needed: u32,
    /// The number that the load and the latencies are for.
    pub(crate) nodes: u32,
    pub(crate) node_load: f64,
    pub(crate) groundtrack: Storage,
    pub(crate) textbook: Storage,
    pub(crate) textbook_compressed: Storage,
}

/// What one design asks of HBase. Only `disk_bytes` counts replicas.
#[derive(Debug, Serialize)]
pub(crate) struct Storage {
    pub(crate) bytes_per_reading: f64,
    pub(crate) bytes_per_day: f64,
    pub(crate) bytes_kept: f64,
    pub(crate) disk_bytes: f64,
    pub(crate) split_period_seconds: f64,
    pub(crate) server_load: f64,
    pub(crate) servers_needed: u32,
}

impl Sizing {
    pub(crate) fn new(workload: &Workload, density: Density) -> Self {
        let readings_per_second = f64::from(workload.vehicles) * workload.rate;
        let regions = regions_for(workload.servers as usize) as u32;
        let storage = |bytes_per_reading: f64, server_readings_per_sec: f64| {
            let bytes_per_sec = readings_per_second * bytes_per_reading;
            let bytes_kept = bytes_per_sec * DAY_SECS * f64::from(workload.days);
            let busy_servers = readings_per_second / server_readings_per_sec;
            Storage {
                bytes_per_reading,
                bytes_per_day: bytes_per_sec * DAY_SECS,
                bytes_kept,
                disk_bytes: bytes_kept * f64::from(workload.hdfs_replication),
                split_period_seconds: workload.region_bytes as f64 * f64::from(regions) / bytes_per_sec,
                server_load: busy_servers / f64::from(workload.servers),
                servers_needed: machines_needed(busy_servers),
            }
        };
        let Density { bytes_per_reading: bytes, signals_per_reading: signals, .. } = density;
        let textbook = |signal_bytes, per_sec| storage(signals * signal_bytes, per_sec / signals);

        let busy_nodes = readings_per_second / NODE_READINGS_PER_SEC;
        let nodes_needed = machines_needed(busy_nodes);
        let nodes = workload.nodes.unwrap_or(nodes_needed);
        Self {
            readings_per_second,
            regions,
            // A node with no partition would apply nothing.
            partitions: workload.vehicles.div_ceil(PARTITION_VEHICLES_MAX).max(PARTITIONS.into()).max(nodes),
            nodes_needed,
            nodes,
            node_load: busy_nodes / f64::from(nodes),
            groundtrack: storage(bytes, SERVER_BYTES_PER_SEC / (bytes * WRITE_AMPLIFICATION)),
            textbook: textbook(TEXTBOOK_SIGNAL_BYTES, TEXTBOOK_SIGNALS_PER_SEC),
            textbook_compressed: textbook(PACKED_SIGNAL_BYTES, PACKED_SIGNALS_PER_SEC),
        }
    }

    pub(crate) fn warnings(&self, workload: &Workload) -> Vec<String> {
        let mut warnings = Vec::new();
        for (machines, flag, load, needed) in [
            ("nodes", "--nodes", self.node_load, self.nodes_needed),
            ("region servers", "--servers", self.groundtrack.server_load, self.groundtrack.servers_needed),
        ] {
            if load > LOAD_PLANNED {
                let verdict = if load < 1.0 { "Little room for bursts" } else { "Past capacity" };
                warnings.push(format!(
                    "{verdict}: the {machines} get {:.0}% of what they can take. Plan for {flag} {needed}.",
                    100.0 * load
                ));
            }
        }
        if workload.servers > self.regions {
            warnings.push(format!("Only {REGIONS_MAX} region servers get writes until the regions split."));
        }
        if workload.hdfs_replication > workload.servers {
            let copies = workload.hdfs_replication;
            warnings.push(format!("{copies} copies need {copies} data nodes, more than the region servers."));
        }
        warnings
    }
}

/// For work that would keep `busy` machines fully occupied. One is spare, so that any may fail.
fn machines_needed(busy: f64) -> u32 {
    ((busy / LOAD_PLANNED).ceil() + 1.0) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORKLOAD: Workload = Workload {
        vehicles: 1_000_000,
        rate: 2.0,
        days: 10,
        servers: 5,
        nodes: None,
        region_bytes: 10_000_000_000,
        hdfs_replication: 3,
    };

    fn size(workload: Workload) -> Sizing {
        let density =
            Density { bytes_per_reading: 50.0, signals_per_reading: 4.0, readings_per_chunk: 4096.0 };
        Sizing::new(&workload, density)
    }

    #[test]
    fn ten_regions_of_10_gb_fill_in_1000_seconds_at_100_mb_a_second() {
        let Sizing { regions, groundtrack, .. } = size(WORKLOAD);
        assert_eq!((regions, groundtrack.split_period_seconds), (10, 1000.0));
        assert_eq!(groundtrack.bytes_per_day, 8.64e12);
        assert_eq!((groundtrack.bytes_kept, groundtrack.disk_bytes), (8.64e13, 2.592e14));
    }

    #[test]
    fn partitions_follow_the_fleet_and_the_nodes() {
        let partitions =
            |vehicles, nodes| size(Workload { vehicles, nodes: Some(nodes), ..WORKLOAD }).partitions;
        assert_eq!([partitions(1, 2), partitions(256_000, 2), partitions(256_001, 2)], [16, 16, 17]);
        assert_eq!(partitions(1, 40), 40);
    }

    #[test]
    fn regions_stop_at_one_for_each_first_byte() {
        assert_eq!(
            [1, 128, 129].map(|servers| size(Workload { servers, ..WORKLOAD }).regions),
            [2, 256, 256]
        );
    }

    #[test]
    fn machines_keep_room_and_a_spare() {
        assert_eq!([0.001, 0.6, 0.61, 5.0].map(machines_needed), [2, 2, 3, 10]);
    }
}
