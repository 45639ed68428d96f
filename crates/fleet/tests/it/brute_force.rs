//! The simplest store that could be right: maps, and a scan for every question.

use std::collections::BTreeMap;

use groundtrack_fleet::{StateQuery, TrackQuery};
use groundtrack_model::Timestamp;
use groundtrack_model::geo::Position;

use crate::{Fields, Reading};

/// A reading's tags, and each of its signals' values, oldest first.
type Versions = BTreeMap<String, Vec<String>>;

#[derive(Default)]
struct Vehicle {
    readings: BTreeMap<(i64, Fields), Versions>,
    newest: BTreeMap<String, (i64, String)>,
    time: i64,
    fix: Option<(i64, [String; 2])>,
}

pub(crate) struct BruteForce {
    vehicles: BTreeMap<String, Vehicle>,
    versions_max: usize,
}

fn tags(reading: &Reading) -> Fields {
    reading.fields.clone().into_iter().filter(|(name, _)| name.starts_with('#')).collect()
}

fn position([longitude, latitude]: &[String; 2]) -> Position {
    Position { longitude: longitude.parse().unwrap(), latitude: latitude.parse().unwrap() }
}

impl BruteForce {
    pub(crate) fn new(versions_max: usize) -> Self {
        Self { vehicles: BTreeMap::new(), versions_max }
    }

    pub(crate) fn write(&mut self, batch: &[Reading]) {
        for reading @ Reading { vehicle, time, fields } in batch {
            let vehicle = self.vehicles.entry(vehicle.clone()).or_default();
            let versions = vehicle.readings.entry((*time, tags(reading))).or_default();
            for (name, value) in fields {
                let values = versions.entry(name.clone()).or_default();
                values.retain(|old| old != value);
                values.push(value.clone());
                values.drain(..values.len().saturating_sub(self.versions_max));
                if !name.ends_with("itude")
                    && vehicle.newest.get(name).is_none_or(|(newest, _)| time >= newest)
                {
                    vehicle.newest.insert(name.clone(), (*time, value.clone()));
                }
            }
            vehicle.time = vehicle.time.max(*time);
            let fix =
                fields.get("longitude").map(|longitude| [longitude.clone(), fields["latitude"].clone()]);
            if fix.as_ref().is_some_and(|fix| position(fix).is_fix())
                && vehicle.fix.as_ref().is_none_or(|old| *time >= old.0)
            {
                vehicle.fix = fix.map(|fix| (*time, fix));
            }
        }
    }

    pub(crate) fn track(&self, query: &TrackQuery) -> Vec<Reading> {
        let mut track = Vec::new();
        for ((time, _), versions) in
            self.vehicles.get(&query.vehicle).into_iter().flat_map(|vehicle| &vehicle.readings)
        {
            let wanted = versions
                .iter()
                .filter(|(name, _)| query.signals.as_ref().is_none_or(|only| only.contains(*name)));
            let mut fields: Fields = wanted
                .clone()
                .map(|(name, values)| (name.clone(), values[values.len() - 1].clone()))
                .collect();
            if !(query.range.from.0..query.range.to.0).contains(time)
                || (query.signals.is_some() && fields.is_empty())
            {
                continue;
            }
            let changed = wanted.filter(|(_, values)| values.len() > 1 && query.versions > 1);
            let changed: Vec<_> =
                changed.map(|(name, values)| format!("{name:?}:[{}]", values.join(","))).collect();
            fields.extend(
                (!changed.is_empty()).then(|| ("versions".into(), format!("{{{}}}", changed.join(",")))),
            );
            track.push(Reading { vehicle: query.vehicle.clone(), time: *time, fields });
        }
        if let Some(every) = query.every {
            let period = |reading: &Reading| reading.time / every.as_nanos() as i64;
            track.dedup_by(|next, kept| next.time != kept.time && period(next) == period(kept));
        }
        track
    }

    /// Without their distances.
    pub(crate) fn states(&self, query: &StateQuery) -> Vec<Reading> {
        let mut found = Vec::new();
        for (id, Vehicle { newest, time, fix, .. }) in &self.vehicles {
            let at = fix.as_ref().map(|(_, fix)| position(fix));
            let metres = query.near.map_or(Some(0.0), |centre| Some(centre.distance_m(at?)));
            let matches = query.selection.area.is_none_or(|area| at.is_some_and(|at| area.contains(at)))
                && query.selection.since.is_none_or(|since| *time >= since.0)
                && metres.is_some_and(|metres| query.radius_m.is_none_or(|radius| metres <= radius));
            let mut fields: Fields =
                newest.iter().map(|(name, (_, value))| (name.clone(), value.clone())).collect();
            if let Some((time, [longitude, latitude])) = fix.clone() {
                let names = ["longitude", "latitude", "position_timestamp"].map(String::from);
                fields.extend(names.into_iter().zip([
                    longitude,
                    latitude,
                    format!("\"{}\"", Timestamp(time)),
                ]));
            }
            if matches {
                found.push((
                    (metres.unwrap() * 1000.0) as u64,
                    Reading { vehicle: id.clone(), time: *time, fields },
                ));
            }
        }
        found.sort_by_key(|&(millimetres, _)| millimetres);
        found.into_iter().map(|(_, state)| state).collect()
    }
}
