//! Servers and nodes that fail, join and stall under load, against a ledger. No node that stays up is restarted.

use std::time::{Duration, Instant};

use groundtrack_testbed::{Testbed, Using, services};

use super::{Site, reading, wait_until_shared};
use crate::harness::{Server, wait_until};
use crate::ledger::Ledger;

/// With so little memory, a pause soon fills it.
const FLAGS: &str = "--recent-mib 2";
const MEMORY_MIB_MAX: u64 = 400;

/// Runs a fault between two stretches of load, and then checks the ledger on each node.
fn survives(site: &Site, nodes: &[&Server], fault: impl FnOnce(&dyn Fn(usize))) {
    let mut ledger = Ledger::default();
    ledger.load(&nodes.iter().map(|node| &node.client).collect::<Vec<_>>(), |wait_for_batches| {
        wait_for_batches(200);
        fault(wait_for_batches);
        wait_for_batches(200);
    });
    balances(site, &ledger, nodes);
}

fn balances(site: &Site, ledger: &Ledger, nodes: &[&Server]) {
    // The last node has the note, and the other commands wait until all that was acknowledged is sealed.
    let check = if site.flags.contains("--kafka") { site.run("check") } else { site.store.run("check") };
    assert!(check.success().starts_with("no damage"));
    for node in nodes {
        wait_until("the node is well", || {
            node.get("/health").status == 200 && node.metric(r#"lag_records{reader="live"}"#) == 0.0
        });
        assert_eq!(ledger.count_lost_by_vehicle(node), 0);
        assert!(node.peak_mib() < MEMORY_MIB_MAX, "{} MiB", node.peak_mib());
    }
}

fn two_nodes() -> (Site, Server, Server) {
    let site = Site::new(Testbed::exclusive(), Using::Both);
    let (one, other) = (site.serve(FLAGS), site.serve(FLAGS));
    wait_until_shared(&[&one, &other]);
    (site, one, other)
}

/// Puts the first region of each table on the last server, so that losing that one matters.
fn load_last_server(site: &Site) -> String {
    let server = site.hbase().servers().unwrap().into_iter().max().unwrap();
    for table in site.testbed.cluster(Using::HBase).hbase().unwrap().tables() {
        table.move_region(&table.regions().unwrap()[0], &server).unwrap();
    }
    server
}

#[test]
#[ignore = "needs the services"]
fn a_region_server_is_killed() {
    let (site, one, other) = two_nodes();
    load_last_server(&site);
    survives(&site, &[&one, &other], |_| drop(services("kill regionserver2")));
    assert!(one.metric("hbase_retries_total") > 0.0);
}

#[test]
#[ignore = "needs the services"]
fn a_region_server_and_then_the_node_are_killed_without_kafka() {
    let (site, mut ledger) = (Site::new(Testbed::exclusive(), Using::HBase), Ledger::default());
    let node = site.serve(FLAGS);
    load_last_server(&site);
    ledger.load(&[&node.client.clone()], |wait_for_batches| {
        wait_for_batches(200);
        services("kill regionserver2");
        wait_for_batches(200);
        drop(node);
    });
    balances(&site, &ledger, &[&site.serve(FLAGS)]);
}

#[test]
#[ignore = "needs the services"]
fn a_broker_is_killed_and_comes_back() {
    let (site, one, other) = two_nodes();
    survives(&site, &[&one, &other], |wait_for_batches| {
        services("kill broker1");
        wait_for_batches(200);
        services("start kafka");
    });
    assert!(one.metric("kafka_retries_total") > 0.0);
}

#[test]
#[ignore = "needs the services"]
fn a_node_is_killed_and_another_is_added() {
    let ((site, one, other), mut ledger) = (two_nodes(), Ledger::default());
    let mut added = None;
    ledger.load(&[&one.client, &other.client.clone()], |wait_for_batches| {
        wait_for_batches(400);
        let killed = Instant::now();
        drop(other);
        wait_until_shared(&[&one]);
        println!("the partitions moved after {:.1?}", killed.elapsed());
        wait_for_batches(200);
        wait_until_shared(&[&one, added.insert(site.serve(FLAGS))]);
        wait_for_batches(200);
    });
    balances(&site, &ledger, &[&one, &added.unwrap()]);
}

#[test]
#[ignore = "needs the services"]
fn a_node_stalls_until_it_has_lost_its_partitions() {
    let (site, one, other) = two_nodes();
    survives(&site, &[&one, &other], |_| {
        other.signal(rustix::process::Signal::STOP);
        wait_until_shared(&[&one]);
        other.signal(rustix::process::Signal::CONT);
    });
    wait_until_shared(&[&one, &other]);
}

#[test]
#[ignore = "needs the services"]
fn regions_split_and_move_to_a_new_server() {
    let (site, one, other) = two_nodes();
    let table = site.hbase().table(&site.testbed.name("vehicle_data"));
    survives(&site, &[&one, &other], |wait_for_batches| {
        table.split_at(&[32]).unwrap();
        wait_for_batches(200);
        services("start hbase --region-servers 3");
        wait_until("the master knows of it", || site.hbase().servers().unwrap().len() == 3);
        let added = load_last_server(&site);
        wait_until("it has a region", || table.regions().unwrap()[0].server == added);
    });
    assert_eq!(table.regions().unwrap().len(), 5);
}

#[test]
#[ignore = "needs the services"]
fn hbase_pauses_for_a_minute() {
    let (site, one, other) = two_nodes();
    survives(&site, &[&one, &other], |wait_for_batches| {
        services("pause hbase");
        let paused = Instant::now();
        while paused.elapsed() < Duration::from_mins(1) {
            wait_for_batches(100);
        }
        // Positions stay fresh meanwhile, the node stays in service, and its lag shows.
        one.post_json(reading("late", 0, 7)).expect(200);
        wait_until("the state is there", || other.get("/v1/vehicles/late").status == 200);
        other.get("/health").expect(200);
        assert!(one.metric(r#"lag_records{reader="seal"}"#) > 100.0 && one.metric("recent_bytes") < 8e6);
        services("resume hbase");
    });
}

#[test]
#[ignore = "needs the services"]
fn kafka_pauses_and_writes_are_refused_meanwhile() {
    let (site, one, other) = two_nodes();
    let third = site.serve(FLAGS);
    survives(&site, &[&one, &other], |_| {
        services("pause kafka");
        assert!(one.post_json(reading("late", 0, 7)).expect(503).text.contains("Kafka is not available"));
        one.get("/health").expect(503);
        one.get("/v1/vehicles/w0v0/track").expect(200);
        assert!(third.terminate().success());
        services("resume kafka");
    });
}
