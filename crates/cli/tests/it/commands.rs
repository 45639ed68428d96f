//! The command line.

use serde_json::json;

use crate::harness::{Outcome, Store, files_in, gzip};

const TABLE: &str = "vehicle_id,timestamp,longitude,latitude\nbus,2026-01-15T00:00:00Z,-97.7,30.2\n";

#[test]
fn files_are_imported_with_or_without_a_server() {
    let store = Store::new();
    store.file("a.csv.gz", gzip(TABLE));
    store.file("header.csv", "vehicle_id,timestamp\n");
    store.file("b.ndjson", r#"{"vehicle_id":"bus","timestamp":1768435260,"note":"a\u001b[2J"}"#);
    assert_eq!(store.run("import a.csv.gz header.csv").success(), "readings: 1 stored, 0 refused\n");
    let server = store.serve("");
    store.run("import b.ndjson").success();

    assert_eq!(store.run("track bus --format json").success(), server.get("/v1/vehicles/bus/track").text);
    let expected = " vehicle_id  timestamp             longitude  latitude  note\n \
                    bus         2026-01-15T00:00:00Z      -97.7      30.2\n \
                    bus         2026-01-15T00:01:00Z                       a\\u{1b}[2J\n";
    assert_eq!(store.run("track bus --format table").success(), expected);
    assert_eq!(
        store.run("vehicles --bbox -98,30,-97,31 --since -9000d --format ndjson").success().lines().count(),
        1
    );
}

#[test]
fn an_import_names_what_it_refuses_and_the_flag_that_helps() {
    let store = Store::new();
    store.file("local.csv", "Time;Speed\n2026-01-15 01:00:00;12,5\n");
    store.run("import local.csv").fails_with(1, "--vehicle");
    store.run("import local.csv --vehicle car").fails_with(1, "local.csv:2: timestamp");
    store
        .run("import missing.csv local.csv --vehicle car --timezone Europe/Berlin")
        .fails_with(1, "missing.csv: No such file");
    assert_eq!(
        store.run("track car --format csv").success(),
        "vehicle_id,timestamp,speed\n\"car\",2026-01-15T00:00:00Z,12.5\n"
    );

    store.file("cut.csv.gz", &gzip(TABLE)[..40]);
    store.run("import cut.csv.gz").fails_with(1, "cut.csv.gz");
}

#[test]
fn an_export_imports_as_it_was() {
    let store = Store::new();
    store.file(
        "in.ndjson",
        "# a comment\n{\"vehicle_id\":\"=v\",\"timestamp\":1768435200,\"@a\":\"+49 30\",\"b\":\"'-x\"}",
    );
    store.run("import in.ndjson").fails_with(1, "in.ndjson:1:");
    for format in ["csv", "json", "ndjson"] {
        let copy = Store::new();
        copy.file("out", store.run(&format!("track =v --format {format}")).success());
        copy.run("import out").success();
        assert_eq!(copy.run("track =v").success(), store.run("track =v").success(), "{format}");
    }
    store.file("out.gpx", store.run("track =v --format gpx").success());
    store.run("import out.gpx").fails_with(1, "looks like XML");
}

#[test]
fn a_variable_meant_for_other_commands_changes_no_destination() {
    let store = Store::new();
    let mut simulate = store.command("simulate --duration 1s --vehicles 1 --data elsewhere");
    simulate.env("GROUNDTRACK_FORMAT", "csv").env("GROUNDTRACK_SERVER", "unusable://");
    assert_eq!(Outcome::of(&mut simulate).success(), "readings: 1 stored\n");
    Outcome::of(store.command("check --data elsewhere").env("GROUNDTRACK_FORMAT", "csv")).success();
}

#[test]
fn wrong_usage_exits_with_2_and_failure_with_1() {
    let store = Store::new();
    store.run("vehicles").fails_with(1, "there is no store");
    store.run("compact").success();
    store.run("track nobody").fails_with(1, "no vehicle");
    store.run("vehicles --bbox 1,2").fails_with(2, "west,south,east,north");
    store.run("vehicles --colour red").fails_with(2, "--colour");
}

#[test]
fn a_flag_beats_its_variable_which_beats_the_config_file() {
    let store = Store::new();
    store.file("a.toml", "profile = 'plain'\nstdout = true\nduration = '3s'\nallow_host = ['a', 'b']");
    let lines = |flags: &str, variables: &[(&str, &str)]| {
        Outcome::of(
            store.command(&format!("simulate --config a.toml {flags}")).envs(variables.iter().copied()),
        )
        .success()
        .lines()
        .count()
    };
    let variable = [("GROUNDTRACK_DURATION", "2s")];
    assert_eq!([lines("", &[]), lines("", &variable), lines("--duration 1s", &variable)], [30, 20, 10]);
    store.file("b.toml", "colour = 'red'");
    store.run("--config b.toml check").fails_with(2, "`colour` is not the name of a flag");
}

#[test]
fn a_simulated_fleet_is_stored_as_it_is_printed() {
    let (sent, printed) = (Store::new(), Store::new());
    let flags = "--vehicles 20 --duration 30m --start 2026-01-15 --seed 7";
    sent.run(&format!("simulate {flags}")).success();
    printed.file("fleet.csv", printed.run(&format!("simulate {flags} --format csv")).success());
    printed.run("import fleet.csv").success();
    let track = |store: &Store| store.run("track VID-000020 --format ndjson --versions").success();
    assert_eq!(track(&sent).lines().count(), 1800);
    assert_eq!(track(&sent), track(&printed));
}

#[test]
fn profiles_are_registered_and_versions_limited() {
    let store = Store::new();
    store.file("fleet.csv", "Vehicle ID;Plate;Groups\nv;B-XY 12;vans\n");
    store.run("vehicles register fleet.csv").success();
    let server = store.serve("--versions-max 2");
    server.write_lines("m,id=v x=1i 1768435200\nm,id=v x=2i 1768435200\nm,id=v x=3i 1768435200");
    assert_eq!(server.column("/v1/vehicles/v/track?versions", "versions"), json!([{"x": [2, 3]}]));
    assert_eq!(
        server.column("/v1/vehicles?group=vans", "profile"),
        json!([{"plate": "B-XY 12", "groups": ["vans"]}])
    );
}

#[test]
fn check_names_a_damaged_file() {
    let store = Store::new();
    store.run("simulate --vehicles 5").success();
    store.run("compact").success();
    let file = files_in(&store.data.join("chunks/blobs")).remove(0);
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[500] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    let checked = store.run("check");
    assert!(checked.code == 1 && checked.stdout.contains(file.to_str().unwrap()), "{}", checked.stdout);
}
