//! A sample, reduced to what a plan needs: who reported when, and how well the readings compress.

use std::ops::Range;

use groundtrack_codec::{Effort, encode};
use groundtrack_fleet::{CHUNK_ROWS_MAX, CHUNK_ROWS_MIN, chunk_row};
use groundtrack_model::{Batch, Slice, TimeRange, Timestamp, merge};
use serde::Serialize;

use crate::figures::CHUNK_OVERHEAD_BYTES;

/// Some readings of a fleet. Never empty.
pub struct Sample {
    pub(crate) tracks: Vec<Track>,
    pub(crate) summary: Summary,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Summary {
    pub(crate) vehicles: usize,
    pub(crate) readings: usize,
    #[serde(flatten)]
    pub(crate) density: Density,
}

/// Means over the readings that were compressed.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Density {
    pub(crate) bytes_per_reading: f64,
    pub(crate) signals_per_reading: f64,
    pub(crate) readings_per_chunk: f64,
}

pub(crate) struct Track {
    pub(crate) vehicle: String,
    /// Ascending.
    pub(crate) times: Vec<Timestamp>,
    /// The stretches of `times` that the store would keep as chunks.
    pub(crate) chunks: Vec<Range<usize>>,
}

impl Track {
    pub(crate) fn new(vehicle: &str, times: Vec<Timestamp>) -> Self {
        let (mut chunks, mut start) = (Vec::new(), 0);
        while let Some(&first) = times.get(start) {
            let row = chunk_row(vehicle, first);
            let length = times[start..].partition_point(|&time| chunk_row(vehicle, time) == row);
            let count = length.div_ceil(CHUNK_ROWS_MAX);
            let bound = |index: usize| start + length * index / count;
            chunks.extend((0..count).map(|index| bound(index)..bound(index + 1)));
            start += length;
        }
        Self { vehicle: vehicle.into(), times, chunks }
    }

    pub(crate) fn times_in(&self, range: TimeRange) -> &[Timestamp] {
        let before = |bound| self.times.partition_point(|&time| time < bound);
        &self.times[before(range.from)..before(range.to)]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub(crate) track: &'a Track,
    pub(crate) time: Timestamp,
}

pub(crate) fn count_in(tracks: &[Track], range: TimeRange) -> usize {
    tracks.iter().map(|track| track.times_in(range).len()).sum()
}

/// The readings in `range`, thinned evenly to at most `limit`.
pub(crate) fn readings_in(tracks: &[Track], range: TimeRange, limit: usize) -> Vec<Reading<'_>> {
    let all = tracks
        .iter()
        .flat_map(|track| track.times_in(range).iter().map(move |&time| Reading { track, time }));
    // An even step through regular times would pick only some values of their lowest byte.
    all.step_by(count_in(tracks, range).div_ceil(limit) | 1).collect()
}

impl Sample {
    /// Merges readings in any order, and compresses them as the store would. `None` if there are none.
    pub fn measure(batches: &[Batch]) -> Option<Self> {
        let mut batch = Batch::default();
        merge(&batches.iter().map(Slice::from).collect::<Vec<_>>(), usize::MAX, &mut batch);
        if batch.is_empty() {
            return None;
        }
        let (mut tracks, mut bytes, mut chunks) = (Vec::new(), 0, 0);
        for run in batch.runs() {
            let times = batch.rows[run.rows.clone()].iter().map(|row| row.time).collect();
            let track = Track::new(run.vehicle, times);
            for chunk in &track.chunks {
                let rows = run.rows.start + chunk.start..run.rows.start + chunk.end;
                bytes += encode(&batch, &[rows], Effort::Thorough).len() + CHUNK_OVERHEAD_BYTES;
                chunks += 1;
            }
            tracks.push(track);
        }
        let readings = batch.len() as f64;
        let density = Density {
            bytes_per_reading: bytes as f64 / readings,
            signals_per_reading: batch.cells.len() as f64 / readings,
            readings_per_chunk: readings / f64::from(chunks),
        };
        Some(Self::new(tracks, density))
    }

    pub(crate) fn new(tracks: Vec<Track>, density: Density) -> Self {
        let summary =
            Summary { vehicles: tracks.len(), readings: count_in(&tracks, TimeRange::ALL), density };
        Self { tracks, summary }
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let readings = self.summary.density.readings_per_chunk;
        (readings < CHUNK_ROWS_MIN as f64).then(|| {
            format!(
                "Chunks of this sample hold {readings:.0} readings on average, so storage is overstated. \
                 The store fills them to {CHUNK_ROWS_MAX}, or packs such vehicles together."
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_of_like_size_and_never_cross_a_row() {
        // A week starts at the epoch.
        let track = Track::new("bus", (-10_000..4096).map(Timestamp).collect());
        assert_eq!(track.chunks, [0..3333, 3333..6666, 6666..10_000, 10_000..14_096]);
    }
}
