//! The binary over real HBase and Kafka.

mod faults;
mod migrate;
mod nodes;
mod topics;

use groundtrack_hbase::{Client, Config};
use groundtrack_testbed::{Testbed, Using};

use crate::harness::{Outcome, Server, Store, wait_until};

/// A namespace, and a scratch folder for its commands.
struct Site {
    store: Store,
    flags: String,
    testbed: Testbed,
}

impl Site {
    fn new(testbed: Testbed, using: Using) -> Self {
        Self { store: Store::new(), flags: testbed.flags(using), testbed }
    }

    fn serve(&self, flags: &str) -> Server {
        self.store.serve(&format!("{} {flags}", self.flags))
    }

    /// Runs a command that finds no node's note, and so opens the cluster itself.
    fn run(&self, arguments: &str) -> Outcome {
        self.store.run(&format!("{arguments} {} --data elsewhere", self.flags))
    }

    fn hbase(&self) -> Client {
        Client::new(Config::new(&self.testbed.options.hbase))
    }
}

/// Waits until each of the nodes has a share of the partitions, and they have them all.
fn wait_until_shared(nodes: &[&Server]) {
    wait_until("the partitions are shared", || {
        let owned: Vec<f64> = nodes.iter().map(|node| node.metric("partitions_owned")).collect();
        !owned.contains(&0.0) && owned.iter().sum::<f64>() == nodes[0].metric("partitions")
    });
}

fn reading(vehicle: &str, second: u32, speed: u32) -> String {
    format!(r#"{{"vehicle_id":"{vehicle}","timestamp":{},"speed":{speed}}}"#, 1_700_000_000 + second)
}

#[track_caller]
fn wait_for_speeds(node: &Server, vehicle: &str, speeds: &[u32]) {
    let track = format!("/v1/vehicles/{vehicle}/track");
    wait_until("the track is there", || {
        node.get(&track).status == 200 && node.column(&track, "speed") == serde_json::json!(speeds)
    });
}
