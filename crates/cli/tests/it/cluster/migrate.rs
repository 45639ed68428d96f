//! `groundtrack migrate`.

use groundtrack_hbase::{Durability, Family, Mutation, Schema};
use groundtrack_plan::keys;
use groundtrack_testbed::{Testbed, Using};
use serde_json::{Value, json};

use super::{Site, reading};
use crate::harness::Server;

/// All that a user could ask of a small store, but for the time of arrival.
fn answers(server: &Server, token: &str) -> Vec<Value> {
    let get =
        |path: &str| server.send(&format!("GET {path}"), &[("authorization", token)], "").expect(200).json();
    let mut states = get("/v1/vehicles")["vehicles"].take();
    let mut all = Vec::new();
    for state in states.as_array_mut().unwrap() {
        state["received_at"] = state["received_at"].as_str().unwrap()[..19].into();
        all.push(get(&format!("/v1/vehicles/{}/track?versions=true", state["vehicle_id"].as_str().unwrap())));
    }
    [all, vec![states, get("/v1/vehicles/bus/profile")]].concat()
}

#[test]
#[ignore = "needs the services"]
fn a_store_moves_from_a_folder_to_hbase_and_on_to_a_cluster() {
    let first = Site::new(Testbed::shared(), Using::HBase);
    let second = Site::new(first.testbed.sibling(), Using::Both);
    first.store.run("simulate --vehicles 5 --duration 1h").success();
    let embedded = first.store.serve("");
    for speed in [1, 2] {
        embedded.post_json(reading("bus", 0, speed)).expect(200);
    }
    embedded.write_lines("gps,id=tram a=1 1700000000\ncan,id=tram a=\"x\" 1700000000");
    embedded
        .send("PUT /v1/vehicles/bus/profile", &[("content-type", "application/json")], r#"{"name":"Bus"}"#)
        .expect(200);
    let token = format!("Bearer {}", first.store.run("token create").success().trim());
    let (expected, migrate) = (answers(&embedded, &token), format!("migrate {}", first.flags));
    first.store.run(&migrate).fails_with(1, "must have its server stopped");
    drop(embedded);

    for _ in 0..2 {
        assert!(first.store.run(&migrate).success().ends_with("and 0 are missing\n"));
        assert_eq!(answers(&first.serve(""), &token), expected);
    }
    let own_table = format!("migrate --layout md5 --from-table {}", first.testbed.name("vehicle_data"));
    second.run(&own_table).fails_with(1, "--from-namespace");
    let node = second.serve("");
    let onward = format!("migrate --from-namespace {}", first.testbed.namespace());
    second.run(&onward).success();
    assert_eq!(answers(&node, &token), expected);
    node.get("/v1/vehicles").expect(401);

    // A correction that the cluster has since been given outranks what is copied again.
    node.send("POST /v1/telemetry", &[("authorization", &token)], reading("bus", 0, 1)).expect(200);
    second.run(&onward).success();
    assert!(second.run("track bus --format csv").success().ends_with(",1\n"));
    second.run(&format!("{onward} --versions-max 1")).fails_with(1, r#"missing from ["bus"]"#);
}

#[test]
#[ignore = "needs the services"]
fn tables_in_the_textbook_layouts_are_copied() {
    const VIN: &str = "LSVAU2180N2000001";
    let site = Site::new(Testbed::shared(), Using::Both);
    site.store.file("ids.txt", "\u{feff}md5-listed\r\n\r\n");
    let hex_md5: fn(&str, i64) -> Vec<u8> = |vehicle, millis| {
        let digits = keys::md5_time(vehicle, 0)[..16]
            .iter()
            .fold(String::new(), |all, byte| all + &format!("{byte:02x}"));
        format!("{digits}{millis}").into()
    };
    let cut_to_fit: fn(&str, i64) -> Vec<u8> =
        |vehicle, millis| keys::reversed_time(&vehicle[..vehicle.len().min(16)], millis);
    let cases = [
        ("md5 --vehicle-ids ids.txt", keys::md5_time as fn(&str, i64) -> _, "md5-listed", false),
        ("md5", hex_md5, "md5-in-a-column", true),
        ("reversed-timestamp", cut_to_fit, "short", false),
        ("reversed-timestamp", cut_to_fit, VIN, true),
    ];
    for (layout, key, vehicle, is_in_a_column) in cases {
        let source = site.testbed.sibling();
        let table = site.hbase().table(&source.name("vehicle_data"));
        let families = ["cf_metric", "cf_raw"].map(|name| (name.into(), Family::new())).into();
        table.create(&Schema { families, ..Schema::default() }, vec![vec![128]]).unwrap();
        let row = |second: i64| {
            let cells =
                [("lng", "116.30"), ("lat", "39.9"), ("speed", &second.to_string()), ("vehicle_id", vehicle)];
            let put = Mutation::put(&key(vehicle, 1_700_000_000_000 + 1000 * second))
                .value(b"cf_raw", b"message", b"\0");
            let cells = cells.iter().take(3 + usize::from(is_in_a_column));
            cells.fold(put, |put, (name, value)| put.value(b"cf_metric", name.as_bytes(), value.as_bytes()))
        };
        table.write(&(0..20_000).map(row).collect::<Vec<_>>(), Durability::Disk).unwrap();

        let migrate = format!("migrate --format json --from-table {} --layout", table.name());
        let outcome: Value =
            serde_json::from_str(&site.run(&format!("{migrate} {layout}")).success()).unwrap();
        assert_eq!([&outcome["rows"], &outcome["verified"], &outcome["missing"]], [20_000, 60_000, 0]);
        let track = site.run(&format!("track {vehicle} --format ndjson")).success();
        let last = json!({"vehicle_id": vehicle, "timestamp": "2023-11-15T03:46:39Z", "latitude": 39.9, "longitude": 116.3, "speed": 19_999});
        assert_eq!(serde_json::from_str::<Value>(track.lines().nth(19_999).unwrap()).unwrap(), last);
        if vehicle == "md5-listed" {
            // A row that has been corrected since is the later write.
            let correction =
                Mutation::put(&key(vehicle, 1_700_000_000_000)).value(b"cf_metric", b"speed", b"77");
            table.write(&[correction], Durability::Disk).unwrap();
            site.run(&format!("{migrate} {layout}")).success();
            let track = site.run(&format!("track {vehicle} --signals speed --format csv")).success();
            assert!(track.lines().nth(1).unwrap().ends_with(",77"));
            site.run(&format!("{migrate} md5")).fails_with(1, "list the ids with --vehicle-ids");
            site.run(&format!("{migrate} reversed-timestamp"))
                .fails_with(1, "not in the layout that was named");
        }
    }
}
