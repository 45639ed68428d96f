//! Real HBase and Kafka for the tests, which `services/run` starts if they are not running.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::any::Any;
use std::process::Command;

use groundtrack_cluster::{Cluster, Options, Role};
use groundtrack_storage::Storage;
use parking_lot::RwLock;

/// Tests that break a server take this for themselves.
static SERVERS: RwLock<()> = RwLock::new(());

/// Which services a store uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Using {
    /// One node, with its log in HBase.
    HBase,
    /// A data folder, with Kafka as a source.
    Kafka,
    /// A cluster.
    Both,
}

/// A new namespace. Its tables and topics are deleted when it is dropped.
pub struct Testbed {
    /// The services' addresses, and the namespace.
    pub options: Options,
    namespace: String,
    _turn: Box<dyn Any>,
}

/// Runs `services/run`, and returns its output.
pub fn services(arguments: &str) -> String {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../services/run"));
    let output = command.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Testbed {
    /// On servers that other tests use too.
    pub fn shared() -> Self {
        Self::new(Box::new(SERVERS.read()))
    }

    /// On servers that no other test of this process uses meanwhile.
    pub fn exclusive() -> Self {
        Self::new(Box::new(SERVERS.write()))
    }

    fn new(turn: Box<dyn Any>) -> Self {
        let variables = services("start --brokers 3 --region-servers 2");
        let addresses = |name: &str| {
            let list =
                variables.lines().find_map(|line| line.strip_prefix(&format!("export GROUNDTRACK_{name}=")));
            list.unwrap().split(',').map(String::from).collect()
        };
        let namespace = format!("test{:08x}", rand::random::<u32>());
        let options = Options {
            hbase: addresses("HBASE"),
            kafka: addresses("KAFKA"),
            namespace: namespace.parse().unwrap(),
            partitions: Some(4),
            ..Options::default()
        };
        Self { options, namespace, _turn: turn }
    }

    /// A second namespace, under the same turn.
    pub fn sibling(&self) -> Self {
        Self::new(Box::new(()))
    }

    /// The full name of one of its tables or topics.
    pub fn name(&self, name: &str) -> String {
        self.options.namespace.name(name)
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    fn options(&self, using: Using) -> Options {
        let unless = |left_out, addresses: &Vec<String>| {
            if using == left_out { Vec::new() } else { addresses.clone() }
        };
        let Options { hbase, kafka, .. } = &self.options;
        Options {
            hbase: unless(Using::Kafka, hbase),
            kafka: unless(Using::HBase, kafka),
            ..self.options.clone()
        }
    }

    /// The flags that name it.
    pub fn flags(&self, using: Using) -> String {
        let Options { hbase, kafka, .. } = self.options(using);
        let services =
            [("hbase", hbase), ("kafka", kafka)].into_iter().filter(|(_, addresses)| !addresses.is_empty());
        let flags: Vec<_> =
            services.map(|(flag, addresses)| format!("--{flag} {}", addresses.join(","))).collect();
        format!("{} --namespace {} --partitions 4", flags.join(" "), self.namespace)
    }

    /// Connects to some of the services.
    pub fn cluster(&self, using: Using) -> Cluster {
        Cluster::connect(&self.options(using)).unwrap()
    }

    /// Opens its storage, as a node.
    pub fn storage(&self, using: Using) -> Storage {
        self.cluster(using).storage(Role::Node).unwrap().unwrap()
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        // What a test that failed leaves behind tells why it did.
        if !std::thread::panicking() {
            let cluster = self.cluster(Using::Both);
            cluster.kafka().unwrap().delete_topics().unwrap();
            std::thread::scope(|threads| {
                for table in cluster.hbase().unwrap().tables() {
                    threads.spawn(move || table.schema().unwrap().map(|_| table.delete().unwrap()));
                }
            });
        }
    }
}
