//! Capital Metro's buses in Austin, from Sean Cascketta's archive.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use groundtrack_model::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Outcome, Server, Store, files_in};

/// For each vehicle and time, each column's distinct values, in the order of their last writing.
type Expected = BTreeMap<String, BTreeMap<Timestamp, BTreeMap<String, Vec<Value>>>>;

fn add_file(path: &Path, expected: &mut Expected) {
    let file = File::open(path).unwrap();
    let is_gzipped = path.extension().is_some_and(|end| end == "gz");
    let text: Box<dyn Read> =
        if is_gzipped { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
    for row in csv::Reader::from_reader(text).deserialize::<BTreeMap<String, String>>() {
        let mut row = row.unwrap();
        let time = Timestamp::parse(row.remove("timestamp").unwrap().as_bytes(), None).unwrap();
        let reading = expected.entry(row.remove("vehicle_id").unwrap()).or_default().entry(time).or_default();
        for (name, cell) in row.into_iter().filter(|(_, cell)| !cell.is_empty()) {
            let (value, values) = (
                serde_json::from_str(&cell).unwrap_or(Value::String(cell)),
                reading.entry(name).or_default(),
            );
            values.retain(|old| *old != value);
            values.push(value);
        }
    }
}

fn assert_holds(server: &Server, expected: &Expected) {
    assert_eq!(server.column("/v1/vehicles", "vehicle_id"), json!(expected.keys().collect::<Vec<_>>()));
    for (vehicle, readings) in expected {
        let found = server.json(&format!("/v1/vehicles/{vehicle}/track?versions=true"))["readings"].take();
        assert_eq!(found.as_array().unwrap().len(), readings.len());
        for (index, (time, signals)) in readings.iter().enumerate() {
            let mut reading = json!({"vehicle_id": vehicle, "timestamp": time.to_string()});
            for (name, values) in signals {
                reading[name] = json!(values.last());
                if values.len() > 1 {
                    reading["versions"][name] = json!(values);
                }
            }
            assert_eq!(found[index], reading);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_value_of_the_austin_buses_reads_back_after_a_kill() {
    let mut files =
        files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/tracks/capmetro-austin"));
    files.retain(|path| !path.ends_with("LICENSE.txt"));
    let (store, mut expected) = (Store::new(), Expected::new());
    for path in &files {
        add_file(path, &mut expected);
    }

    let server = store.serve("");
    assert_eq!(
        Outcome::of(store.command("import").args(&files)).success(),
        "readings: 599818 stored, 0 refused\n"
    );
    drop(server);
    assert_holds(&store.serve(""), &expected);
    store.run("compact").success();
    assert_holds(&store.serve(""), &expected);
}
