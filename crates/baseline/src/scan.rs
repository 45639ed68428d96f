//! Timed scans, and the evidence that each one decoded every value.

use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

/// What a scan saw. It depends on the order of the rows, and not on that of a row's values.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Digest {
    rows: u64,
    /// The wrapping sum of the bits of every time and value, each multiplied by its row's number from 1.
    checksum: u64,
}

impl Digest {
    pub(crate) fn start_row(&mut self, millis: i64) {
        self.rows += 1;
        self.add_bits(millis as u64);
    }

    pub(crate) fn add(&mut self, value: f64) {
        self.add_bits(value.to_bits());
    }

    fn add_bits(&mut self, bits: u64) {
        self.checksum = self.checksum.wrapping_add(bits.wrapping_mul(self.rows));
    }
}

#[derive(Serialize)]
pub(crate) struct Run {
    seconds: f64,
    digest: Digest,
}

pub(crate) fn time(runs: usize, scan: impl Fn() -> Result<Digest>) -> Result<Vec<Run>> {
    let run = |_| {
        let start = Instant::now();
        scan().map(|digest| Run { seconds: start.elapsed().as_secs_f64(), digest })
    };
    (0..runs).map(run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(rows: [(i64, [f64; 2]); 2]) -> Digest {
        let mut digest = Digest::default();
        for (millis, values) in rows {
            digest.start_row(millis);
            for value in values {
                digest.add(value);
            }
        }
        digest
    }

    #[test]
    fn a_digest_ignores_only_the_order_within_a_row() {
        let right = digest([(1, [0.1, 0.2]), (2, [0.3, 0.4])]);
        assert_eq!(right, digest([(1, [0.2, 0.1]), (2, [0.3, 0.4])]));
        assert_ne!(right, digest([(2, [0.3, 0.4]), (1, [0.1, 0.2])]));
        assert_ne!(right, digest([(1, [0.1, 0.2]), (3, [0.3, 0.4])]));
        assert_ne!(right, digest([(1, [0.1, 0.2]), (2, [0.3, 0.5])]));
    }
}
