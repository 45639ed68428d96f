//! Segments give back exactly what went in, and refuse anything else without a panic.

use std::collections::BTreeMap;

use groundtrack_codec::{Effort, Segment, encode};
use groundtrack_model::{Batch, Number, Stamp, TimeRange, Timestamp, Value};
use rand::prelude::*;

fn random_value(random: &mut StdRng, style: u32) -> Value<'static> {
    let decimal = |mantissa, scale| Value::Number(Number::Decimal { mantissa, scale });
    match style {
        0 => decimal(random.random_range(-50..50), random.random_range(0..3)),
        1 => Value::Number(Number::Integer(random.random::<i64>() >> random.random_range(0..64))),
        2 => decimal(random.random_range(0..40) * 4_470_400_000_001, 13),
        3 => Value::Number(Number::Float(random.random())),
        4 => Value::Number(Number::Unsigned(random.random::<u64>() | 1 << 63)),
        5 => Value::Boolean(random.random()),
        6 => Value::Time(Timestamp(random.random())),
        7 => Value::Text(["", "né", "nè", "北京", "=1+1"].choose(random).expect("not empty")),
        8 => Value::Tag("readings"),
        _ => Value::Json("[1,2]"),
    }
}

fn random_batch(random: &mut StdRng, rows_max: usize) -> Batch {
    let mut batch = Batch::default();
    let signals: Vec<(f64, [u32; 2])> = (0..random.random_range(0..6))
        .map(|_| {
            (
                random.random_range(0.0..2.0_f64).min(1.0),
                [random.random_range(0..10), random.random_range(0..3)],
            )
        })
        .collect();
    let (live, mixed) = (random.random_bool(0.5), random.random_bool(0.5));
    for vehicle in 0..random.random_range(1..5) {
        let mut time = 1_700_000_000_000_000_000;
        for _ in 0..random.random_range(1..rows_max) {
            time += random.random_range(0..3) * 1_000_000_000;
            for (index, &(share, styles)) in signals.iter().enumerate() {
                if random.random_bool(share) {
                    let style = styles[usize::from(mixed && random.random())];
                    let signal = batch.signals.intern(&format!("signal-{index}"));
                    batch.push(signal, random_value(random, style));
                }
            }
            let seconds = if live { (time / 1_000_000_000) as u32 } else { 0 };
            batch.end_row(
                Timestamp(time),
                Stamp { seconds, site: 0, nanos: u32::from(mixed) * random.random_range(0..3) },
            );
        }
        batch.end_run(&format!("bus-{vehicle}"));
    }
    batch
}

/// Rows as text, in which every difference of value or type shows.
fn spell(batch: &Batch, rows: impl Iterator<Item = usize>) -> Vec<String> {
    let line = |row| {
        let spell_value = |value: Value<'_>| {
            let mut json = Vec::new();
            value.write_json(&mut json);
            (matches!(value, Value::Tag(_)), json)
        };
        let fields: BTreeMap<_, _> =
            batch.fields(row).map(|(name, value)| (name, spell_value(value))).collect();
        format!("{:?} {:?} {fields:?}", batch.key(row), batch.rows[row].stamp)
    };
    rows.map(line).collect()
}

#[test]
fn any_rows_read_back_exactly() {
    let random = &mut StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let batch = random_batch(random, 300);
        let cut = random.random_range(0..=batch.len());
        let ranges = [0..cut / 2, cut..batch.len()];
        for effort in [Effort::Quick, Effort::Thorough] {
            let decoded = Segment::parse(&encode(&batch, &ranges, effort)).unwrap().decode().unwrap();
            assert_eq!(spell(&decoded, 0..decoded.len()), spell(&batch, ranges.iter().cloned().flatten()));
        }
    }
}

#[test]
fn a_track_is_cut_from_its_segment() {
    let random = &mut StdRng::seed_from_u64(2);
    for _ in 0..200 {
        let batch = random_batch(random, 100);
        let bytes = encode(&batch, std::slice::from_ref(&(0..batch.len())), Effort::Thorough);
        let from = Timestamp((1_700_000_000 + random.random_range(0..60)) * 1_000_000_000);
        let range = TimeRange { from, to: Timestamp(from.0 + 30_000_000_000) };
        let track = Segment::parse(&bytes).unwrap().decode_track("bus-1", range, |_| true).unwrap();
        assert_eq!(spell(&track, 0..track.len()), spell(&batch, batch.rows_of("bus-1", range)));
    }
}

#[test]
fn extremes_bound_every_number() {
    let random = &mut StdRng::seed_from_u64(3);
    for _ in 0..100 {
        let batch = random_batch(random, 50);
        let bytes = encode(&batch, std::slice::from_ref(&(0..batch.len())), Effort::Thorough);
        let segment = Segment::parse(&bytes).unwrap();
        for (cell, number) in batch.cells.iter().filter_map(|cell| Some((cell, cell.number()?))) {
            assert!(segment.extremes(batch.signals.get(cell.signal)).unwrap().contains(&number.to_f64()));
        }
    }
}

#[test]
fn damaged_bytes_never_panic_and_cut_ones_are_refused() {
    let random = &mut StdRng::seed_from_u64(4);
    for _ in 0..30 {
        let batch = random_batch(random, 60);
        let bytes = encode(&batch, std::slice::from_ref(&(0..batch.len())), Effort::Thorough);
        for _ in 0..200 {
            let (mut damaged, at) = (bytes.clone(), random.random_range(0..bytes.len()));
            damaged[at] ^= 1 << random.random_range(0..8);
            drop(Segment::parse(&damaged).and_then(Segment::decode));
            assert!(Segment::parse(&bytes[..at]).is_err());
        }
    }
}
