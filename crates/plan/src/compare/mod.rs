//! Row keys, compared on a sample: how evenly they spread writes, and how much a query must read.

mod scans;
mod spread;

use std::time::Duration;

use groundtrack_fleet::chunk_row;
use groundtrack_model::TimeRange;
use serde::Serialize;

pub(crate) use self::scans::Cost;
use self::scans::Query;
pub(crate) use self::spread::WINDOW;
use self::spread::{Regions, Spread};
use crate::sample::{Reading, readings_in};
use crate::{Sample, keys};

/// Region boundaries are drawn from this many readings at most.
const PICKS_MAX: usize = 1 << 17;
/// Each figure is a mean over this many windows or queries at most. A prime, so that they do not fall in
/// step with the chunks.
const PROBES_MAX: usize = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Design {
    Groundtrack,
    Md5Time,
    ReversedTime,
    TimeVehicle,
}

impl Design {
    const ALL: [Self; 4] = [Self::Groundtrack, Self::Md5Time, Self::ReversedTime, Self::TimeVehicle];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Groundtrack => "Groundtrack",
            Self::Md5Time => "MD5(vehicle) + time",
            Self::ReversedTime => "reversed time + vehicle",
            Self::TimeVehicle => "time + vehicle",
        }
    }

    fn key(self, Reading { track, time }: Reading<'_>) -> Vec<u8> {
        let millis = time.0.div_euclid(1_000_000);
        match self {
            Self::Groundtrack => chunk_row(&track.vehicle, time),
            Self::Md5Time => keys::md5_time(&track.vehicle, millis),
            Self::ReversedTime => keys::reversed_time(&track.vehicle, millis),
            Self::TimeVehicle => keys::time_vehicle(&track.vehicle, millis),
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) design: Design,
    #[serde(flatten)]
    pub(crate) spread: Spread,
    pub(crate) vehicle_hour: Cost,
    pub(crate) fleet_minute: Cost,
    pub(crate) notes: Vec<String>,
}

pub(crate) fn designs(sample: &Sample, regions: usize) -> Vec<Comparison> {
    let mut picks = readings_in(&sample.tracks, TimeRange::ALL, PICKS_MAX);
    picks.sort_by_key(|reading| reading.time);
    // Regions can only be cut by what has been written. Cutting them by the whole sample would give a key
    // that starts with the time regions for the future.
    let (earlier, later) = picks.split_at(picks.len() / 2);
    let windows: Vec<_> = probes(later).map(|probe| spread::window(sample, probe.time)).collect();
    let hours: Vec<_> = probes(&picks)
        .map(|probe| Query::around(probe.time, Duration::from_hours(1), std::slice::from_ref(probe.track)))
        .collect();
    let minutes: Vec<_> = probes(&picks)
        .map(|probe| Query::around(probe.time, Duration::from_mins(1), &sample.tracks))
        .collect();

    let compare = |design: Design| {
        let key = |&reading: &Reading<'_>| design.key(reading);
        let regions = Regions::sharing(earlier.iter().map(key).collect(), regions);
        Comparison {
            design,
            spread: regions.spread(windows.iter().map(|window| window.iter().map(key))),
            vehicle_hour: Cost::mean(design, sample, &hours),
            fleet_minute: Cost::mean(design, sample, &minutes),
            notes: notes(design, sample, &minutes),
        }
    };
    Design::ALL.map(compare).into()
}

/// Readings from the middles of equal stretches.
fn probes<'a>(readings: &[Reading<'a>]) -> impl Iterator<Item = Reading<'a>> {
    readings.chunks(readings.len().div_ceil(PROBES_MAX)).map(|stretch| stretch[stretch.len() / 2])
}

/// What the figures alone do not show.
fn notes(design: Design, sample: &Sample, minutes: &[Query<'_>]) -> Vec<String> {
    let mut notes = vec![match design {
        Design::Groundtrack => "Chunks are decoded whole, so a short query scans more than it wants.".into(),
        Design::Md5Time => "A query for the fleet needs the list of vehicles, and a seek for each.".into(),
        Design::ReversedTime => format!(
            "A range of keys gives a wrong answer: it holds {:.0}% of the fleet's minute. A right one needs \
             the whole table, as counted here, or a second table as an index.",
            100.0 * mean(minutes.iter().map(|query| query.share_between_keys(design)))
        ),
        Design::TimeVehicle => "New readings all go to the last region, however many there are.".into(),
    }];
    let long_ids = sample.tracks.iter().filter(|track| track.vehicle.len() > keys::PADDED_ID_BYTES).count();
    if design == Design::ReversedTime && long_ids > 0 {
        let (all, bytes) = (sample.tracks.len(), keys::PADDED_ID_BYTES);
        notes.push(format!("Ids that do not fit in {bytes} bytes: {long_ids} of {all}."));
    }
    notes
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
