//! What a query reads, when each design answers it in the cheapest way that is right.

use std::time::Duration;

use groundtrack_model::{TimeRange, Timestamp};
use serde::Serialize;

use super::{Design, mean};
use crate::Sample;
use crate::sample::{Reading, Track, count_in, readings_in};

/// Enough to give a share to about a percent.
const TRIED_READINGS_MAX: usize = 4096;

pub(super) struct Query<'a> {
    tracks: &'a [Track],
    range: TimeRange,
}

#[derive(Debug, Serialize)]
pub(crate) struct Cost {
    pub(crate) readings_wanted: f64,
    pub(crate) readings_scanned: f64,
    /// What HBase hands over: rows of one reading, or chunks.
    pub(crate) fetched: f64,
    pub(crate) seeks: f64,
}

impl Cost {
    pub(super) fn mean(design: Design, sample: &Sample, queries: &[Query<'_>]) -> Self {
        let each: Vec<_> = queries.iter().map(|query| query.cost(design, &sample.tracks)).collect();
        let mean = |figure: fn(&Self) -> f64| mean(each.iter().map(figure));
        Self {
            readings_wanted: mean(|cost| cost.readings_wanted),
            readings_scanned: mean(|cost| cost.readings_scanned),
            fetched: mean(|cost| cost.fetched),
            seeks: mean(|cost| cost.seeks),
        }
    }

    /// Readings scanned for each one wanted.
    pub(crate) fn ratio(&self) -> f64 {
        self.readings_scanned / self.readings_wanted
    }
}

impl<'a> Query<'a> {
    pub(super) fn around(middle: Timestamp, length: Duration, tracks: &'a [Track]) -> Self {
        Self { tracks, range: TimeRange { from: middle.minus(length / 2), to: middle.plus(length / 2) } }
    }

    fn cost(&self, design: Design, fleet: &[Track]) -> Cost {
        let wanted = count_in(self.tracks, self.range);
        let rows = |count, seeks| (count, count, seeks);
        let (scanned, fetched, seeks) = match design {
            Design::Groundtrack => (self.chunks().sum(), self.chunks().count(), self.tracks.len()),
            Design::Md5Time => rows(wanted, self.tracks.len()),
            Design::ReversedTime => rows(count_in(fleet, TimeRange::ALL), 1),
            Design::TimeVehicle => rows(count_in(fleet, self.range), 1),
        };
        Cost {
            readings_wanted: wanted as f64,
            readings_scanned: scanned as f64,
            fetched: fetched as f64,
            seeks: seeks as f64,
        }
    }

    /// The lengths of the chunks that the range touches.
    fn chunks(&self) -> impl Iterator<Item = usize> {
        let all =
            self.tracks.iter().flat_map(|track| track.chunks.iter().map(|rows| &track.times[rows.clone()]));
        all.filter(|times| self.range.meets(times[0], times[times.len() - 1])).map(<[_]>::len)
    }

    /// The share of the wanted readings that lie between their vehicle's keys for the two ends of the range,
    /// whichever of those sorts first.
    pub(super) fn share_between_keys(&self, design: Design) -> f64 {
        let is_between = |&Reading { track, time }: &Reading<'_>| {
            let [from, own, to] =
                [self.range.from, time, self.range.to].map(|time| design.key(Reading { track, time }));
            (from <= own) == (own < to)
        };
        let wanted = readings_in(self.tracks, self.range, TRIED_READINGS_MAX);
        wanted.iter().filter(|reading| is_between(reading)).count() as f64 / wanted.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLI: i64 = 1_000_000;

    fn track(vehicle: &str, readings: i64) -> Track {
        Track::new(vehicle, (0..readings).map(|index| Timestamp(index * MILLI)).collect())
    }

    fn query(tracks: &[Track], from: i64, to: i64) -> Query<'_> {
        Query { tracks, range: TimeRange { from: Timestamp(from * MILLI), to: Timestamp(to * MILLI) } }
    }

    #[test]
    fn each_design_reads_what_its_order_forces() {
        let fleet = ["a", "b", "c"].map(|vehicle| track(vehicle, 3 * 4096));
        let costs = |query: Query<'_>| {
            let costs = Design::ALL.map(|design| query.cost(design, &fleet));
            costs.map(|cost| [cost.readings_scanned, cost.fetched, cost.seeks].map(|figure| figure as u32))
        };
        let across_two_chunks = costs(query(&fleet[..1], 4000, 5000));
        assert_eq!(across_two_chunks, [[8192, 2, 1], [1000, 1000, 1], [36_864, 36_864, 1], [3000, 3000, 1]]);
        let up_to_a_chunks_end = costs(query(&fleet, 4036, 4096));
        assert_eq!(up_to_a_chunks_end, [[12_288, 3, 3], [180, 180, 3], [36_864, 36_864, 1], [180, 180, 1]]);
    }

    #[test]
    fn only_reversed_time_loses_readings_from_a_range_of_keys() {
        // From 0x000 to 0x240 the low byte sorts first: 0x00 to 0x3f three times, and 0x40 twice.
        let fleet = [track("a", 1000)];
        let share = |design| query(&fleet, 0, 0x240).share_between_keys(design);
        assert_eq!(share(Design::ReversedTime), 194.0 / 576.0);
        assert_eq!([Design::Md5Time, Design::TimeVehicle].map(share), [1.0, 1.0]);
    }
}
