//! `groundtrack plan`.

use serde_json::{Value, json};

use crate::harness::{Store, gzip};

fn plan(store: &Store, flags: &str) -> Value {
    serde_json::from_str(&store.run(&format!("plan --format json {flags}")).success()).unwrap()
}

fn figure(report: &Value, path: &str) -> f64 {
    report.pointer(path).unwrap().as_f64().unwrap()
}

/// One figure of each design: ours, MD5, reversed time, and time first.
fn by_design(report: &Value, path: &str) -> [f64; 4] {
    [0, 1, 2, 3].map(|design| figure(report, &format!("/row_keys/{design}/{path}")))
}

/// A store's scratch folder with `vins.csv.gz`: 8 vehicles that each report at the same 20 seconds.
fn with_vins() -> Store {
    let line = |index| format!("1HGCM82633A00435{},{},{index}", index % 8, 1_768_435_200 + index / 8);
    let (store, lines) = (Store::new(), (0..160).map(line).collect::<Vec<_>>());
    store.file("vins.csv.gz", gzip(format!("vehicle_id,timestamp,speed\n{}", lines.join("\n"))));
    store
}

#[test]
fn a_simulated_fleet_is_sized_and_its_keys_compared() {
    let store = Store::new();
    let report =
        plan(&store, "--vehicles 1000000 --servers 4 --days 30 --region-gib 20 --hdfs-replication 2");
    assert!(!store.data.exists());
    assert_eq!([&report["sizing"]["regions"], &report["sizing"]["partitions"]], [8, 63]);
    let bytes = figure(&report, "/sample/bytes_per_reading");
    assert!((2.0..8.0).contains(&bytes), "{bytes}");
    let ours = |name| figure(&report, &format!("/sizing/groundtrack/{name}"));
    assert_eq!((ours("disk_bytes") / bytes).round(), 5.184e12);
    assert_eq!((ours("split_period_seconds") * bytes).round(), 171_799.0);

    let [spread @ .., time_first] = by_design(&report, "entropy_bits");
    assert!(spread.iter().all(|bits| (2.95..=3.0).contains(bits)) && time_first == 0.0, "{spread:?}");
    assert_eq!(by_design(&report, "hottest_region_share")[3], 1.0);
    // 500 vehicles at 1 Hz, each with two chunks of 4,096.
    let [chunks, rows @ ..] = by_design(&report, "fleet_minute/readings_scanned");
    assert!((2_048_000.0..2_200_000.0).contains(&chunks), "{chunks}");
    assert_eq!(rows, [30_000.0, 4_096_000.0, 30_000.0]);
}

#[test]
fn readings_further_apart_take_more_bytes_each() {
    let [often, seldom] =
        ["1/s", "3/60s"].map(|rate| plan(&Store::new(), &format!("--vehicles 40 --rate {rate}")));
    assert_eq!(figure(&seldom, "/sizing/readings_per_second"), 2.0);
    assert!(figure(&seldom, "/sample/bytes_per_reading") > 1.3 * figure(&often, "/sample/bytes_per_reading"));
}

#[test]
fn a_file_is_measured_once_however_often_it_is_given() {
    let report = plan(&with_vins(), "--servers 2 --sample vins.csv.gz vins.csv.gz");
    let sample = ["vehicles", "readings", "signals_per_reading"].map(|name| &report["sample"][name]);
    assert_eq!(sample, [&json!(8), &json!(160), &json!(1.0)]);
    // Two vehicles fall in each of the four regions.
    assert_eq!(by_design(&report, "entropy_bits")[0], 2.0);
    assert_eq!(by_design(&report, "vehicle_hour/readings_scanned"), [20.0, 20.0, 160.0, 160.0]);
    assert_eq!(by_design(&report, "fleet_minute/fetched"), [8.0, 160.0, 160.0, 160.0]);
    assert_eq!(report["row_keys"][2]["notes"][1], "Ids that do not fit in 16 bytes: 8 of 8.");
    assert!(report["warnings"].to_string().contains("storage is overstated"));
}

#[test]
fn the_comparison_is_a_table_and_a_chart() {
    let store = with_vins();
    let text = store.run("plan --servers 2 --sample vins.csv.gz --chart keys.svg").success();
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let full_bar = format!("time + vehicle {} 100%", "#".repeat(36));
    for part in ["serve --regions 4 --partitions 16", "Groundtrack 2.00 2.00 25%", &full_bar] {
        assert!(words.contains(part) && text.is_ascii(), "{part} is not in {text}");
    }
    let svg = std::fs::read_to_string(store.scratch.path().join("keys.svg")).unwrap();
    assert!(svg.starts_with("<svg ") && svg.contains(">2.00 of 2.00 bits<"), "{svg}");
}

#[test]
fn a_load_past_capacity_has_no_latency() {
    let (store, flags) = (with_vins(), "--sample vins.csv.gz --vehicles 10000000 --rate 10 --nodes 1");
    assert_eq!(plan(&store, flags)["latency"], Value::Null);
    let text = store.run(&format!("plan {flags}")).success();
    assert!(text.contains("Past capacity: the nodes") && text.contains("Past capacity: the region servers"));
}

#[test]
fn nonsense_is_wrong_usage() {
    let zeros =
        ["vehicles", "servers", "nodes", "days", "region-gib", "hdfs-replication"].map(|flag| (flag, "0"));
    let rates = ["0", "-1", "NaN", "1001", "30s", "1/0s", "1/2d"].map(|rate| ("rate", rate));
    for (flag, value) in zeros.into_iter().chain(rates).chain([("timezone", "Mars/Olympus")]) {
        Store::new().run(&format!("plan --{flag} {value}")).fails_with(2, &format!("for '--{flag}"));
    }
}

#[test]
fn a_bad_sample_is_explained() {
    let store = Store::new();
    store.file("local.ndjson", r#"{"vehicle_id":"bus","timestamp":"2026-01-15 01:00:00","speed":1}"#);
    store.file("good.csv", "vehicle_id,timestamp,speed\nbus,1768435200,1\n");
    store.run("plan --sample missing.csv").fails_with(1, "missing.csv: No such file");
    store.run("plan --sample local.ndjson").fails_with(1, "the sample has no readings");
    let partly = store.run("plan --sample good.csv local.ndjson");
    assert!(partly.stdout.contains("readings: 1)") && !partly.stdout.contains("NaN"));
    partly.fails_with(1, "local.ndjson:1: timestamp");
    assert_eq!(plan(&store, "--sample local.ndjson --timezone Europe/Berlin")["sample"]["readings"], 1);
}
