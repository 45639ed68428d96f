//! The stamps of a segment's rows, which must cost almost nothing.
//!
//! Sealing rounds stamps up to the second. Rows that arrived in bulk then share a few stamps, which go in
//! a table. Rows sent live each have their own, a steady delay after their time.

use std::collections::BTreeMap;
use std::ops::Range;

use groundtrack_model::{Batch, Row, Stamp, Timestamp};

use crate::wire::{Put, Reader};
use crate::{Effort, Malformed, Result, integers};

/// A count; the seconds, sites and fractions of the distinct stamps; and each row's index into them.
const TABLE: u8 = 0;
/// For each row: its seconds less those of its time, its site and its fraction.
const DELAYS: u8 = 1;
/// A table pays while each of its stamps serves this many rows.
const ROWS_PER_STAMP_MIN: usize = 16;

fn whole_seconds(time: Timestamp) -> i64 {
    time.0 / 1_000_000_000
}

pub(crate) fn encode(batch: &Batch, ranges: &[Range<usize>], effort: Effort, out: &mut Vec<u8>) {
    let rows = ranges.iter().flat_map(|range| &batch.rows[range.clone()]);
    if let Some((table, indices)) = tabulate(batch, ranges) {
        out.push(TABLE);
        out.put_count(table.len());
        encode_lists(&table.into_iter().map(|stamp| (stamp, 0)), effort, out);
        integers::encode(&indices, effort, out);
    } else {
        out.push(DELAYS);
        encode_lists(&rows.map(|row| (row.stamp, whole_seconds(row.time))), effort, out);
    }
}

/// The distinct stamps in order, and each row's index, unless there are too many.
fn tabulate(batch: &Batch, ranges: &[Range<usize>]) -> Option<(Vec<Stamp>, Vec<i64>)> {
    let count: usize = ranges.iter().map(Range::len).sum();
    let (mut numbers, mut indices) = (BTreeMap::new(), Vec::with_capacity(count));
    for alike in ranges.iter().flat_map(|range| batch.rows[range.clone()].chunk_by(|a, b| a.stamp == b.stamp))
    {
        let next = numbers.len() as i64;
        indices.resize(indices.len() + alike.len(), *numbers.entry(alike[0].stamp).or_insert(next));
        if numbers.len() > 1 + count / ROWS_PER_STAMP_MIN {
            return None;
        }
    }
    if !numbers.values().is_sorted() {
        let mut ranks = vec![0; numbers.len()];
        numbers.values().zip(0..).for_each(|(&number, rank)| ranks[number as usize] = rank);
        for index in &mut indices {
            *index = ranks[*index as usize];
        }
    }
    Some((numbers.into_keys().collect(), indices))
}

/// Each stamp comes with the second that its own is counted from.
fn encode_lists(stamps: &(impl Iterator<Item = (Stamp, i64)> + Clone), effort: Effort, out: &mut Vec<u8>) {
    let mut list = |field: fn((Stamp, i64)) -> i64| {
        integers::encode(&stamps.clone().map(field).collect::<Vec<_>>(), effort, out);
    };
    list(|(stamp, origin)| i64::from(stamp.seconds) - origin);
    list(|(stamp, _)| stamp.site.into());
    list(|(stamp, _)| stamp.nanos.into());
}

fn decode_lists(input: &mut Reader<'_>, origins: impl ExactSizeIterator<Item = i64>) -> Result<Vec<Stamp>> {
    let mut list = || integers::decode(input, origins.len());
    let (seconds, sites, nanos) = (list()?, list()?, list()?);
    let stamp = |(index, origin): (usize, i64)| Stamp {
        seconds: origin.wrapping_add(seconds[index]) as u32,
        site: sites[index] as u16,
        nanos: nanos[index] as u32,
    };
    Ok(origins.enumerate().map(stamp).collect())
}

/// Sets the stamps of rows whose times are known.
pub(crate) fn decode(input: &mut Reader<'_>, rows: &mut [Row]) -> Result<()> {
    match input.byte()? {
        TABLE => {
            let size = input.count(rows.len())?;
            let table = decode_lists(input, std::iter::repeat_n(0, size))?;
            for (index, row) in integers::decode(input, rows.len())?.into_iter().zip(rows) {
                row.stamp = *table.get(index as usize).ok_or(Malformed)?;
            }
        }
        DELAYS => {
            let stamps = decode_lists(input, rows.iter().map(|row| whole_seconds(row.time)))?;
            rows.iter_mut().zip(stamps).for_each(|(row, stamp)| row.stamp = stamp);
        }
        _ => return Err(Malformed),
    }
    Ok(())
}
