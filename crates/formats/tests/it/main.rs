//! Each format, through its public reader or writer.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod csv;
mod json;
mod line_protocol;
mod writers;

use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::{Batch, Decoded};
use rand::prelude::*;

fn written(batch: &Batch, format: Format) -> String {
    let (mut out, mut columns) = (Vec::new(), Columns::default());
    columns.add_from(batch);
    let mut writer = Writer::start(format, "readings", columns, &mut out);
    writer.write(batch, &mut out);
    writer.finish(None, &mut out);
    String::from_utf8(out).unwrap()
}

/// The readings as NDJSON lines.
fn readings(decoded: &Decoded) -> Vec<String> {
    written(&decoded.batch, Format::Ndjson).lines().map(str::to_owned).collect()
}

/// The refusals as `line: reason`.
fn refusals(decoded: &Decoded) -> Vec<String> {
    decoded.refusals.iter().map(|refusal| format!("{}: {}", refusal.line, refusal.reason)).collect()
}

/// Copies of the input with a few bytes changed, added or cut off.
fn mutations(input: &str) -> impl Iterator<Item = Vec<u8>> {
    let mut random = StdRng::seed_from_u64(1);
    (0..10_000).map(move |_| {
        let mut bytes = input.as_bytes().to_vec();
        for _ in 0..random.random_range(1..3) {
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..5) {
                0 | 1 => bytes[at] = *b"\"\\\n\r ,;=.-ei09{}[]:\xff\0".choose(&mut random).unwrap(),
                2 | 3 => bytes.insert(at, *input.as_bytes().choose(&mut random).unwrap()),
                _ => bytes.truncate(at + 1),
            }
        }
        bytes
    })
}

/// Whatever is done to the input, `read` does not panic, and what it accepts is written as valid JSON.
fn survives_mutation(input: &str, read: impl Fn(&[u8]) -> Decoded) {
    for bytes in mutations(input) {
        serde_json::from_str::<serde_json::Value>(&written(&read(&bytes).batch, Format::Json)).unwrap();
    }
}

/// A reader takes a short cut through a line that is like the one before. It must change nothing.
fn reads_alike_after(line: &str, read: impl Fn(&[u8]) -> Decoded) {
    for mutated in
        mutations(line).filter(|bytes| !bytes.trim_ascii_start().starts_with(b"[") && bytes[0] != b',')
    {
        let mutated = [&mutated[..], &[b'\n'; 20]].concat();
        let (alone, after) = (read(&mutated), read(&[line.as_bytes(), &mutated].concat()));
        assert_eq!((&readings(&after)[1..], after.refused), (&readings(&alone)[..], alone.refused));
    }
}
