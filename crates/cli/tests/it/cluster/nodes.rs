//! What nodes share, and how they set themselves up.

use std::fmt::Write;

use groundtrack_hbase::{Durability, Family, Mutation, Scan, Schema};
use groundtrack_testbed::{Testbed, Using};
use serde_json::json;

use super::{Site, reading, wait_for_speeds, wait_until_shared};
use crate::harness::{Outcome, Server, Store, wait_until};

#[test]
#[ignore = "needs the services"]
fn any_node_answers_for_what_another_was_told() {
    let site = Site::new(Testbed::shared(), Using::Both);
    // They start together, and so race to make the tables and the topics.
    let [one, other] = std::thread::scope(|threads| {
        let flags = &site.flags;
        [&site.store; 2]
            .map(|store| threads.spawn(move || store.serve(flags)))
            .map(|node| node.join().unwrap())
    });
    wait_until_shared(&[&one, &other]);
    for (speed, node) in [(1, &one), (2, &other), (3, &one)] {
        node.post_json(reading("bus", 0, speed)).expect(200);
    }
    other.post_json(r#"{"vehicle_id":"bus"}"#).expect(400);
    one.send(
        "PUT /v1/vehicles/bus/profile",
        &[("content-type", "application/json")],
        r#"{"groups":["north"]}"#,
    )
    .expect(200);
    for node in [&one, &other] {
        wait_for_speeds(node, "bus", &[3]);
        assert_eq!(
            node.column("/v1/vehicles/bus/track?versions=true", "versions"),
            json!([{"speed": [1, 2, 3]}])
        );
        wait_until("the profile is there", || node.column("/v1/vehicles?group=north", "speed") == json!([3]));
        wait_until("the refusal is there", || {
            node.column("/v1/rejected", "reason") == json!(["timestamp is missing"])
        });
    }
    assert_eq!(one.json("/v1/vehicles/bus"), other.json("/v1/vehicles/bus"));

    // More changes than are kept one by one.
    let table = (0..1000)
        .fold("vehicle_id,name\n".to_owned(), |table, number| table + &format!("v{number},n{number}\n"));
    site.store.file("profiles.csv", table);
    site.run("vehicles register profiles.csv").success();
    wait_until("the profiles are there", || other.get("/v1/vehicles/v0/profile").status == 200);

    let token = format!("Bearer {}", site.run("token create").success().trim());
    for node in [&one, &other] {
        wait_until("the token is needed", || node.get("/v1/vehicles").status == 401);
        node.send("GET /v1/vehicles", &[("authorization", &token)], "").expect(200);
    }
    let public = site.serve("--allow-host fleet.example");
    site.run("token revoke").success();
    wait_until("the token has ended", || {
        public.send("GET /v1/vehicles", &[("authorization", &token)], "").status == 401
    });
    public.get("/v1/vehicles").expect(401);
}

#[test]
#[ignore = "needs the services"]
fn commands_work_with_no_node_running() {
    let site = Site::new(Testbed::shared(), Using::Both);
    site.run("track bus").fails_with(1, "there is no store in HBase");
    site.store.file("bus.ndjson", [reading("bus", 0, 5), reading("bus", 1, 6)].join("\n"));
    site.run("import bus.ndjson").success();
    assert_eq!(site.run("track bus --format csv").success().lines().count(), 3);
    site.run("compact").success();
    assert!(
        site.run("check")
            .success()
            .contains("no damage: checked the log, 1 blocks and 0 chunks, with 2 sealed")
    );
    site.store
        .run(&format!("check {}", site.testbed.flags(Using::HBase)))
        .fails_with(1, "name its brokers with --kafka");

    let node = site.serve("");
    assert!(site.store.run("vehicles").success().contains("bus"));
    drop(node);

    // New tables must not take up the log of the old ones.
    site.testbed
        .cluster(Using::HBase)
        .hbase()
        .unwrap()
        .tables()
        .iter()
        .for_each(|table| table.delete().unwrap());
    site.run("serve").fails_with(1, "Kafka has the log of others");
}

#[test]
#[ignore = "needs the services"]
fn a_node_that_was_away_catches_up_from_the_checkpoint() {
    let site = Site::new(Testbed::shared(), Using::Both);
    let (one, other) = (site.serve("--recent-mib 1"), site.serve("--recent-mib 1"));
    wait_until_shared(&[&one, &other]);
    other.signal(rustix::process::Signal::STOP);
    site.run("simulate --vehicles 2000 --duration 30s").success();
    one.post_json(reading("last", 0, 9)).expect(200);
    let log = super::topics::consumer(&site);
    let starts_late =
        |partition| super::topics::first_offset(&log, &site.testbed.name("groundtrack_log"), partition) > 2;
    crate::harness::wait_up_to(std::time::Duration::from_mins(2), "the log is released", || {
        (0..4).all(starts_late)
    });
    other.signal(rustix::process::Signal::CONT);
    let states = |node: &Server| node.json("/v1/vehicles?limit=3000");
    wait_until("both have the same states", || states(&other) == states(&one));
    assert_eq!(states(&site.serve("")), states(&one));
}

#[test]
#[ignore = "needs the services"]
fn a_log_that_has_lost_its_records_acknowledges_nothing() {
    let site = Site::new(Testbed::shared(), Using::Both);
    let node = site.serve("");
    for second in 0..20 {
        node.post_json(reading("bus", second, 1)).expect(200);
    }
    site.run("check").success();
    let cluster = site.testbed.cluster(Using::Kafka);
    let kafka = cluster.kafka().unwrap();
    kafka.delete_topics().unwrap();
    wait_until("the topic has gone", || site.run("check").stderr.contains("it has been deleted"));
    kafka.create_log().unwrap();
    assert!(node.post_json(reading("bus", 20, 2)).status >= 500);
    site.run("check").fails_with(1, "cut short or replaced");
}

#[test]
#[ignore = "needs the services"]
fn without_kafka_a_lease_allows_one_node_at_a_time() {
    let site = Site::new(Testbed::shared(), Using::HBase);
    let first = site.serve("");
    first.post_json(reading("bus", 0, 1)).expect(200);
    assert_eq!(first.json("/v1/vehicles/bus")["speed"], 1);
    site.run("serve --listen 127.0.0.1:0").fails_with(1, "another node holds the lease");

    // The next has another folder, and the first wakes up to find that it has been replaced.
    first.signal(rustix::process::Signal::STOP);
    let folder = Store::new();
    let second = folder.serve(&site.flags);
    second.post_json(reading("bus", 1, 2)).expect(200);
    first.signal(rustix::process::Signal::CONT);
    assert!(
        !first
            .try_send("POST /v1/telemetry", &[], reading("bus", 2, 3))
            .is_ok_and(|reply| reply.status != 503)
    );
    assert_eq!(first.wait().code(), Some(1));
    assert!(second.terminate().success());
    assert_eq!(site.serve("").column("/v1/vehicles/bus/track", "speed"), json!([1, 2]));
    site.store.run(&format!("serve {}", site.testbed.flags(Using::Both))).fails_with(1, "made without Kafka");
}

#[test]
#[ignore = "needs the services"]
fn a_table_that_is_not_ours_is_refused_and_left_untouched() {
    let site = Site::new(Testbed::shared(), Using::Both);
    let table = site.hbase().table(&site.testbed.name("vehicle_data"));
    let families = ["cf_metric", "cf_raw"].map(|name| (name.into(), Family::new())).into();
    table.create(&Schema { families, ..Schema::default() }, Vec::new()).unwrap();
    table.write(&[Mutation::put(b"theirs").value(b"cf_metric", b"speed", b"5")], Durability::Disk).unwrap();
    let before = table.schema().unwrap();
    site.run("serve").fails_with(1, "that Groundtrack did not create");
    assert_eq!((table.schema().unwrap(), table.scan(Scan::rows(b"", b"")).count()), (before, 1));
    assert_eq!(site.hbase().table(&site.testbed.name("groundtrack_control")).schema().unwrap(), None);
}

#[test]
#[ignore = "needs the services"]
fn consecutive_vins_spread_over_the_regions_of_a_new_table() {
    let site = Site::new(Testbed::shared(), Using::Both);
    let node = site.serve("");
    let table = site.hbase().table(&site.testbed.name("vehicle_data"));
    let (schema, regions) = (table.schema().unwrap().unwrap(), table.regions().unwrap());
    assert!(schema.families.keys().eq(["cf_metric", "cf_raw"]) && regions.len() == 4);
    assert!(
        schema.families.values().all(|family| family["VERSIONS"] == "1" && family["BLOOMFILTER"] == "ROW")
    );
    let assert_even = |loads: Vec<usize>| {
        let total: usize = loads.iter().sum();
        assert!(total > 0 && loads.iter().all(|load| load * loads.len() <= 2 * total), "{loads:?}");
    };

    // A vehicle's first readings go into blocks.
    let vins: Vec<String> = (0..10_000).map(|serial| format!("LSVAU2180N2{serial:06}")).collect();
    node.write_lines(&vins.iter().fold(String::new(), |mut lines, vin| {
        writeln!(lines, "m,vin={vin} speed=1 1700000000").unwrap();
        lines
    }));
    site.run("check").success();
    let bytes_in = |region: &groundtrack_hbase::Region| {
        table
            .scan(Scan::rows(region.start(), region.end()))
            .flat_map(Result::unwrap)
            .map(|cell| cell.value().len())
            .sum()
    };
    assert_even(regions.iter().map(bytes_in).collect());

    // Its later ones go into chunks.
    let rows: Vec<_> = vins
        .iter()
        .map(|vin| groundtrack_fleet::chunk_row(vin, groundtrack_model::Timestamp::now()))
        .collect();
    assert_even(
        regions.iter().map(|region| rows.iter().filter(|row| region.contains(row)).count()).collect(),
    );
}

#[test]
fn a_mistaken_address_or_name_is_told() {
    // This port is ours for the moment, and nothing listens on it.
    let unused = tokio::net::TcpSocket::new_v4().unwrap();
    unused.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (store, address) = (Store::new(), unused.local_addr().unwrap());
    store.run(&format!("serve --hbase {address}")).fails_with(1, &format!("cannot connect to {address}"));
    store.run("serve --hbase db-1").fails_with(2, "a host and a port");
    store.run("serve --namespace a/b").fails_with(2, "letters, digits");
    store.run("serve --publish").fails_with(2, "--publish needs --kafka");
    store.run("simulate --topic readings").fails_with(2, "--topic needs --kafka");
    store.run("migrate").fails_with(2, "--hbase");
    store.run("serve --kafka-option acks=1").fails_with(2, "could be lost");
    store.run(&format!("serve --kafka {address} --kafka-option no.such=1")).fails_with(1, "no.such");
    store
        .run(&format!("serve --kafka {address} --source-topic groundtrack_log"))
        .fails_with(1, "itself writes");
    assert!(!store.data.exists());

    // A folder that is typed beats a cluster that is in a variable.
    Outcome::of(store.command("compact --data typed").env("GROUNDTRACK_HBASE", address.to_string()))
        .success();
}
