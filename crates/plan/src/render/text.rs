//! The report as tables and bars of text.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, ContentArrangement, Table};

use super::chart::{Bar, Panel, panels};
use super::units::{bytes, number, percent, period};
use crate::compare::{Comparison, Cost, WINDOW};
use crate::latency::{Latencies, Latency};
use crate::sizing::Storage;
use crate::{Report, Workload};

const BAR_LETTERS_MAX: f64 = 36.0;
/// Where notes wrap.
const LINE_LETTERS_MAX: u16 = 100;

/// The whole report, with bars made of `block`.
pub fn text(report: &Report, block: char) -> String {
    let mut parts = vec![heading(report), storage(report), cluster(report), latency(report.latency.as_ref())];
    parts.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}")));
    parts.extend([
        comparison_title(report),
        spread(&report.row_keys),
        scans("One vehicle's hour", &report.row_keys, |row| &row.vehicle_hour),
        scans("The fleet's minute", &report.row_keys, |row| &row.fleet_minute),
    ]);
    parts.extend(panels(report).iter().map(|panel| bars(panel, block)));
    parts.push(notes(&report.row_keys));
    parts.join("\n\n") + "\n"
}

fn heading(Report { workload, sizing, sample, .. }: &Report) -> String {
    let Workload { vehicles, servers, .. } = *workload;
    format!(
        "Vehicles: {}. Readings a second: {}. Signals in a reading: {}. Region servers: {servers}.",
        number(vehicles.into()),
        number(sizing.readings_per_second),
        number(sample.density.signals_per_reading),
    )
}

fn storage(Report { workload, sizing, .. }: &Report) -> String {
    let row = |name: &str, figure: fn(&Storage) -> String| {
        let [ours, plain, packed] =
            [&sizing.groundtrack, &sizing.textbook, &sizing.textbook_compressed].map(figure);
        [name.into(), ours, plain, packed]
    };
    let rows = [
        row("bytes a reading", |design| number(design.bytes_per_reading)),
        row("a day", |design| bytes(design.bytes_per_day)),
        row(&format!("in all, by day {}", workload.days), |design| bytes(design.bytes_kept)),
        row(&format!("on disk, at replication {}", workload.hdfs_replication), |design| {
            bytes(design.disk_bytes)
        }),
        row(&format!("split period, at {}", bytes(workload.region_bytes as f64)), |design| {
            period(design.split_period_seconds)
        }),
        row("load on the region servers", |design| percent(design.server_load)),
        row("region servers needed", |design| number(design.servers_needed.into())),
    ];
    table(["Storage", "Groundtrack", "row per reading", "the same, compressed"], rows)
}

fn cluster(Report { sizing, .. }: &Report) -> String {
    let (regions, partitions) = (sizing.regions, sizing.partitions);
    let rows = [
        ["pre-split regions".into(), regions.to_string()],
        ["log partitions".into(), partitions.to_string()],
        ["nodes needed".into(), sizing.nodes_needed.to_string()],
        [format!("load on each node, of {}", sizing.nodes), percent(sizing.node_load)],
    ];
    let table = table(["Cluster", ""], rows);
    format!("{table}\n apply with: groundtrack serve --regions {regions} --partitions {partitions}")
}

fn latency(latencies: Option<&Latencies>) -> String {
    let Some(Latencies { acknowledged, readable, track }) = latencies else {
        return " Expected latency\n without bound, since readings arrive faster than they are stored".into();
    };
    let row =
        |(name, latency): (&str, &Latency)| [name.into(), number(latency.mean_ms), number(latency.p99_ms)];
    let rows =
        [("acknowledged", acknowledged), ("readable on any node", readable), ("an hour's track", track)];
    table(["Expected latency", "mean, ms", "p99, ms"], rows.map(row))
}

pub(super) fn comparison_title(Report { sample, sizing, .. }: &Report) -> String {
    let (readings, vehicles) = (number(sample.readings as f64), number(sample.vehicles as f64));
    format!(
        "Row keys over {} regions, on a sample (vehicles: {vehicles}, readings: {readings})",
        sizing.regions
    )
}

fn spread(rows: &[Comparison]) -> String {
    let row = |Comparison { design, spread, .. }: &Comparison| {
        let [bits, max] = [spread.entropy_bits, spread.entropy_bits_max].map(|bits| format!("{bits:.2}"));
        [design.name().into(), bits, max, percent(spread.hottest_region_share)]
    };
    let title = format!("Writes within {}", period(WINDOW.as_secs_f64()));
    table([&title, "entropy, bits", "at most", "hottest region"], rows.iter().map(row))
}

fn scans(title: &str, rows: &[Comparison], cost: fn(&Comparison) -> &Cost) -> String {
    let row = |row: &Comparison| {
        let &Cost { readings_wanted, readings_scanned, fetched, seeks } = cost(row);
        let [wanted, scanned, fetched, seeks] =
            [readings_wanted, readings_scanned, fetched, seeks].map(number);
        [row.design.name().into(), wanted, scanned, fetched, seeks]
    };
    table([title, "readings wanted", "scanned", "rows or chunks", "seeks"], rows.iter().map(row))
}

fn bars(Panel { title, hint, bars }: &Panel, block: char) -> String {
    let row = |Bar { design, length, label }: &Bar| {
        let bar = block.to_string().repeat((length * BAR_LETTERS_MAX).round() as usize);
        [design.name().into(), format!("{bar} {label}").trim_start().into()]
    };
    format!(" {title} ({hint})\n{}", borderless::<2>(bars.iter().map(row)).trim_fmt())
}

fn notes(rows: &[Comparison]) -> String {
    let mut table = borderless(rows.iter().map(|row| [row.design.name().into(), row.notes.join(" ")]));
    table.set_content_arrangement(ContentArrangement::Dynamic).set_width(LINE_LETTERS_MAX);
    format!(" Notes\n{}", table.trim_fmt())
}

/// Names on the left, and figures to the right of them.
fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = borderless(rows);
    table.set_header(header);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

fn borderless<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Table {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows);
    table
}
