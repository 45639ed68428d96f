//! How evenly the writes of one moment fall on the regions.
//!
//! Entropy over keys is the maximum for any unique key, and entropy over a long time hides a hot spot that
//! moves. So it is taken over regions, in short windows.

use std::time::Duration;

use groundtrack_model::{TimeRange, Timestamp};
use serde::Serialize;

use super::mean;
use crate::Sample;
use crate::sample::{Reading, readings_in};

pub(crate) const WINDOW: Duration = Duration::from_secs(10);
const WINDOW_READINGS_MAX: usize = 8192;

/// Means over the windows.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Spread {
    pub(crate) entropy_bits: f64,
    /// For an even spread over all regions, or over as many as a window has writes.
    pub(crate) entropy_bits_max: f64,
    pub(crate) hottest_region_share: f64,
}

pub(super) fn window(sample: &Sample, from: Timestamp) -> Vec<Reading<'_>> {
    readings_in(&sample.tracks, TimeRange { from, to: from.plus(WINDOW) }, WINDOW_READINGS_MAX)
}

pub(super) struct Regions {
    /// The first key of each region but the first.
    starts: Vec<Vec<u8>>,
    count: usize,
}

impl Regions {
    /// Regions with equal shares of `keys`, which is what splitting tends to.
    pub(super) fn sharing(mut keys: Vec<Vec<u8>>, count: usize) -> Self {
        keys.sort_unstable();
        let starts = (1..count).filter_map(|region| keys.get(keys.len() * region / count).cloned());
        Self { starts: starts.collect(), count }
    }

    /// Each window is the keys of at least one write.
    pub(super) fn spread(&self, windows: impl Iterator<Item = impl Iterator<Item = Vec<u8>>>) -> Spread {
        let each: Vec<_> = windows.map(|keys| self.spread_of(keys)).collect();
        let mean = |figure: fn(&Spread) -> f64| mean(each.iter().map(figure));
        Spread {
            entropy_bits: mean(|spread| spread.entropy_bits),
            entropy_bits_max: mean(|spread| spread.entropy_bits_max),
            hottest_region_share: mean(|spread| spread.hottest_region_share),
        }
    }

    fn spread_of(&self, keys: impl Iterator<Item = Vec<u8>>) -> Spread {
        let mut writes = vec![0.0; self.count];
        keys.for_each(|key| writes[self.starts.partition_point(|start| *start <= key)] += 1.0);
        let total: f64 = writes.iter().sum();
        let shares = writes.iter().map(|writes| writes / total).filter(|&share| share > 0.0);
        Spread {
            entropy_bits: shares.clone().map(|share| share * share.recip().log2()).sum(),
            entropy_bits_max: total.min(self.count as f64).log2(),
            hottest_region_share: shares.fold(0.0, f64::max),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Over regions that start at 0, 2, 4 and 6.
    fn spread(windows: &[&[u8]]) -> [f64; 3] {
        let regions = Regions::sharing((0..8).rev().map(|key| vec![key]).collect(), 4);
        let spread = regions.spread(windows.iter().map(|keys| keys.iter().map(|&key| vec![key])));
        [spread.entropy_bits, spread.entropy_bits_max, spread.hottest_region_share]
    }

    #[test]
    fn entropy_is_over_regions() {
        assert_eq!(spread(&[&[1, 2, 5, 200]]), [2.0, 2.0, 0.25]);
        assert_eq!(spread(&[&[0, 1, 2, 4]]), [1.5, 2.0, 0.5]);
        assert_eq!(spread(&[&[0, 7]]), [1.0, 1.0, 0.5]);
    }

    #[test]
    fn a_hot_spot_that_moves_is_still_hot() {
        assert_eq!(spread(&[&[0, 0, 1, 1], &[6, 7, 8, 9]]), [0.0, 2.0, 1.0]);
    }
}
