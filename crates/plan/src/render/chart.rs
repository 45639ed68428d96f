//! The bars that compare row keys, whatever draws them.

use super::units::{number, percent};
use crate::Report;
use crate::compare::{Comparison, Cost, Design};

pub(super) struct Panel {
    pub(super) title: &'static str,
    pub(super) hint: &'static str,
    pub(super) bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) design: Design,
    /// From 0 to 1.
    pub(super) length: f64,
    pub(super) label: String,
}

pub(super) fn panels(Report { row_keys, .. }: &Report) -> [Panel; 4] {
    let panel = |title, hint, measure: &dyn Fn(&Comparison) -> (f64, String)| {
        let bar = |row: &Comparison| {
            let (length, label) = measure(row);
            Bar { design: row.design, length, label }
        };
        Panel { title, hint, bars: row_keys.iter().map(bar).collect() }
    };
    let scans = |title, cost: fn(&Comparison) -> &Cost| {
        // The scale starts below 1, so that a perfect scan still has a bar.
        let height = |row: &Comparison| (2.0 * cost(row).ratio()).ln();
        let top = row_keys.iter().map(height).fold(0.0, f64::max);
        panel(title, "readings scanned for each one wanted; log scale, shorter is better", &|row| {
            (height(row) / top, format!("{}x", number(cost(row).ratio())))
        })
    };
    [
        panel("Write entropy over regions", "longer is better", &|row| {
            let (bits, max) = (row.spread.entropy_bits, row.spread.entropy_bits_max);
            (if max > 0.0 { bits / max } else { 0.0 }, format!("{bits:.2} of {max:.2} bits"))
        }),
        panel("Hottest region", "its share of the writes; shorter is better", &|row| {
            (row.spread.hottest_region_share, percent(row.spread.hottest_region_share))
        }),
        scans("One vehicle's hour", |row| &row.vehicle_hour),
        scans("The fleet's minute", |row| &row.fleet_minute),
    ]
}
