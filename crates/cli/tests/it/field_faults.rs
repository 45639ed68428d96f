//! Faults that the users of other trackers and time-series stores have reported.

use std::fmt::Write;
use std::fs;

use groundtrack_model::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Server, Store, files_in};

/// Checks the same thing after a write, after a kill, and after a compaction and another kill.
fn at_every_stage(store: &Store, mut server: Server, check: impl Fn(&Server)) {
    for _ in 0..2 {
        check(&server);
        drop(server);
        server = store.serve("");
        check(&server);
        store.run("compact").success();
    }
}

fn fix(time: impl Into<Value>, longitude: f64, latitude: f64) -> Value {
    json!({"vehicle_id": "v", "timestamp": time.into(), "longitude": longitude, "latitude": latitude})
}

#[test]
fn a_backlog_does_not_move_the_vehicle_back() {
    let store = Store::new();
    let server = store.serve("");
    server.post_json(fix("2026-01-15T12:00:00Z", 13.0, 52.0)).expect(200);
    let backlog: Value =
        (0..60).map(|minute| fix(format!("2026-01-15T11:{minute:02}:00Z"), 9.0, 48.0)).collect();
    let before = Timestamp::now().to_string();
    server.post_json(backlog).expect(200);
    at_every_stage(&store, server, |server| {
        let state = server.json("/v1/vehicles/v");
        assert_eq!(
            (&state["timestamp"], &state["longitude"]),
            (&json!("2026-01-15T12:00:00Z"), &json!(13.0))
        );
        assert!(state["received_at"].as_str().unwrap()[..19] >= before[..19]);
    });
}

#[test]
fn a_fix_from_next_year_is_stored_and_counted_but_never_live() {
    let (store, now) = (Store::new(), Timestamp::now().0 / 1_000_000_000);
    let server = store.serve("");
    server.post_json(fix(now + 365 * 86_400, 1.0, 1.0)).expect(200);
    assert_eq!(server.json("/v1/vehicles/v")["timestamp"], Value::Null);
    server.post_json(fix(now, 2.0, 2.0)).expect(200);
    assert!(server.get("/metrics").text.contains("groundtrack_readings_implausible_total 1\n"));
    at_every_stage(&store, server, |server| {
        assert_eq!(server.json("/v1/vehicles/v")["longitude"], 2.0);
        assert_eq!(server.column("/v1/vehicles/v/track", "longitude"), json!([2.0, 1.0]));
    });
}

#[test]
fn a_reading_with_no_fix_or_at_zero_leaves_the_position_and_its_age() {
    let store = Store::new();
    let server = store.serve("");
    let battery = json!({"vehicle_id": "v", "timestamp": "2026-01-15T12:05:00Z", "battery": 80});
    server
        .post_json(json!([
            fix("2026-01-15T12:00:00Z", 32.0, 0.0),
            fix("2026-01-15T12:01:00Z", 0.0, 0.0),
            battery
        ]))
        .expect(200);
    at_every_stage(&store, server, |server| {
        let state = server.json("/v1/vehicles/v");
        let found = ["timestamp", "position_timestamp", "longitude", "battery"].map(|field| &state[field]);
        assert_eq!(json!(found), json!(["2026-01-15T12:05:00Z", "2026-01-15T12:00:00Z", 32.0, 80]));
        assert_eq!(server.column("/v1/vehicles/v/track", "longitude"), json!([32.0, 0.0, null]));
    });
}

#[test]
fn a_signal_may_change_its_type() {
    let store = Store::new();
    let server = store.serve("");
    for (second, speed) in ["0i", "12.5", "\"x\"", "3i", "4"].into_iter().enumerate() {
        server.write_lines(&format!("m,id=v speed={speed} 176843520{second}"));
    }
    at_every_stage(&store, server, |server| {
        assert_eq!(server.column("/v1/vehicles/v/track", "speed"), json!([0, 12.5, "x", 3, 4.0]));
        assert_eq!(
            server.json("/v1/signals")["signals"][1],
            json!({"name": "speed", "types": ["number", "text"], "unit": "km/h"})
        );
    });
}

#[test]
fn seconds_with_no_precision_do_not_land_in_1970() {
    let store = Store::new();
    let server = store.serve("");
    server.write_lines("m,id=v x=1 1768435200");
    assert_eq!(server.json("/v1/vehicles/v")["timestamp"], "2026-01-15T00:00:00Z");
}

#[test]
fn writes_to_one_moment_merge_and_keep_what_they_replace() {
    let store = Store::new();
    let server = store.serve("");
    server.write_lines("m,id=v a=1i,b=1i 1768435200\nother,id=v a=9i 1768435200");
    server.write_lines("m,id=v b=2i,c=2i 1768435200");
    at_every_stage(&store, server, |server| {
        let readings = &server.json("/v1/vehicles/v/track?versions=true")["readings"];
        let (merged, separate) = (&readings[0], &readings[1]);
        assert_eq!(
            json!([merged["a"], merged["b"], merged["c"], merged["versions"], separate["a"]]),
            json!([1, 2, 2, {"b": [1, 2]}, 9])
        );
    });
}

#[test]
fn a_batch_sent_again_after_a_kill_adds_nothing() {
    let (store, batch) =
        (Store::new(), "m,id=v x=1i 1768435200\nm,id=v x=2i 1768435200\nm,id=v x=3i 1768435201");
    let track = "/v1/vehicles/v/track?versions=true";
    let server = store.serve("");
    server.write_lines(batch);
    let once = server.json(track);
    drop(server);
    let server = store.serve("");
    server.write_lines(batch);
    at_every_stage(&store, server, |server| assert_eq!(server.json(track), once));
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_tag_on_every_line_is_still_one_vehicle_in_flat_memory() {
    let store = Store::new();
    let server = store.serve("--recent-mib 4");
    let mut peaks = Vec::new();
    for batch in 0..100 {
        let mut lines = String::new();
        for row in batch * 10_000..(batch + 1) * 10_000 {
            writeln!(lines, "m,id=v,geohash=wx4g{row:08} x=1i {}", 1_700_000_000 + row).unwrap();
        }
        server.write_lines(&lines);
        peaks.push(server.peak_mib());
    }
    assert_eq!(server.column("/v1/vehicles", "geohash"), json!(["wx4g00999999"]));
    assert!(peaks[99] < peaks[29] + 40, "{peaks:?}");
}

#[test]
fn unfinished_tails_and_files_do_not_stop_a_start() {
    for tail in [&[0; 4096][..], b"\x99half a record"] {
        let store = Store::new();
        let server = store.serve("");
        server.write_lines("m,id=v x=1i 1768435200");
        store.run("compact").success();
        server.write_lines("m,id=v x=2i 1768435201");
        drop(server);
        // Only the log is appended to. Any other unsynced bytes are in files that nothing names yet.
        let log = files_in(&store.data)
            .into_iter()
            .rfind(|path| path.extension().is_some_and(|end| end == "log"))
            .unwrap();
        fs::write(&log, [&fs::read(&log).unwrap(), tail].concat()).unwrap();
        for unfinished in
            ["log/marks.new", "blocks/tables/99", "blocks/blobs/99", "blocks/v99", ".server.json"]
        {
            fs::write(store.data.join(unfinished), tail).unwrap();
        }
        let server = store.serve("");
        server.write_lines("m,id=v x=3i 1768435202");
        at_every_stage(&store, server, |server| {
            assert_eq!(server.column("/v1/vehicles/v/track", "x"), json!([1, 2, 3]));
        });
    }
}
