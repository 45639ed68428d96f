//! The fleet store, on embedded storage.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod behaviour;
mod brute_force;
mod damage;
mod model;

use std::collections::BTreeMap;
use std::path::Path;

use groundtrack_fleet::{Fleet, Result, Selection, Settings, StateQuery, TrackQuery};
use groundtrack_model::{Batch, BatchBuilder, Number, Scope, Timestamp, Value};

const SECOND: i64 = 1_000_000_000;
/// 2026-01-15T00:00:00Z, which is also where two buckets of chunks meet.
const EPOCH: i64 = 1_768_435_200 * SECOND;

/// Signals and their values as JSON. A name that starts with `#` is a tag.
type Fields = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
struct Reading {
    vehicle: String,
    time: i64,
    fields: Fields,
}

/// A reading such as `("bus", 7, "speed=5 #route=\"a\"")`, that many seconds after [`EPOCH`].
fn reading(vehicle: &str, second: i64, fields: &str) -> Reading {
    let fields = fields.split(' ').filter_map(|field| field.split_once('='));
    let fields = fields.map(|(name, value)| (name.into(), value.into())).collect();
    Reading { vehicle: vehicle.into(), time: EPOCH + second * SECOND, fields }
}

fn open(folder: &Path, settings: Settings) -> Result<Fleet> {
    Fleet::open(groundtrack_storage::embedded::open(folder)?, settings)
}

fn write(fleet: &Fleet, readings: &[Reading]) {
    let mut builder = BatchBuilder::for_input(0);
    for Reading { vehicle, time, fields } in readings {
        for (name, json) in fields {
            let value = match Number::parse(json.as_bytes()) {
                Some(number) => Value::Number(number),
                None if name.starts_with('#') => Value::Tag(json.trim_matches('"')),
                None => json.parse().map_or(Value::Text(json.trim_matches('"')), Value::Boolean),
            };
            let signal = builder.signal(name).unwrap();
            builder.push(signal, value).unwrap();
        }
        builder.finish_reading(vehicle, Timestamp(*time), 0).unwrap();
    }
    fleet.ingest(builder.finish(), "test").unwrap().wait().unwrap();
}

fn readings_in(batch: &Batch) -> Vec<Reading> {
    let json = |value: Value<'_>| {
        let mut json = Vec::new();
        value.write_json(&mut json);
        String::from_utf8(json).unwrap()
    };
    let reading = |row| {
        let fields = batch.fields(row).filter(|&(name, _)| name != "received_at");
        let (vehicle, time) = batch.key(row);
        Reading {
            vehicle: vehicle.into(),
            time: time.0,
            fields: fields.map(|(name, value)| (name.into(), json(value))).collect(),
        }
    };
    (0..batch.len()).map(reading).collect()
}

fn track(fleet: &Fleet, query: TrackQuery) -> Result<Vec<Reading>> {
    let batches = fleet.track(&Scope::Everything, query).into_iter().flatten().collect::<Result<Vec<_>>>()?;
    Ok(batches.iter().flat_map(readings_in).collect())
}

fn select(selection: Selection) -> StateQuery {
    StateQuery { selection, near: None, radius_m: None, after: None, limit: 1000 }
}

/// Every page of the answer.
fn states(fleet: &Fleet, scope: &Scope, mut query: StateQuery) -> Vec<Reading> {
    let mut found = Vec::new();
    loop {
        let page = fleet.states(scope, &query);
        found.extend(readings_in(&page.states));
        query.after = page.next;
        if query.after.is_none() {
            return found;
        }
    }
}
