//! Reads an HBase table that has a row for each reading, and a column of text for each signal.

use std::collections::HashMap;

use groundtrack_fleet as fleet;
use groundtrack_formats::read::Fields;
use groundtrack_hbase::{Cell, Row, Scan, Scanner, Table};
use groundtrack_model::{Batch, Refusal, Stamp, Timestamp};
use groundtrack_storage::{Error, Result};
use md5::{Digest, Md5};

use crate::hbase::{MARKER, METRIC_FAMILY, failure};

const BATCH_ROWS: usize = 16_384;
const EXAMPLES_MAX: usize = 10;

/// How a table's row keys are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// The time's 8 bytes in reverse, then the vehicle, padded with zero bytes or spaces
    ReversedTimestamp,
    /// The MD5 of the vehicle, as 16 bytes or 32 hex digits, then the time, as 8 bytes or in digits
    Md5,
}

/// The table's readings, as stamped batches.
pub struct Textbook {
    rows: Scanner,
    layout: Layout,
    opened: Timestamp,
    by_hash: HashMap<[u8; 16], String>,
    /// How many rows could not be read.
    pub refused: u64,
    /// The first few, each with its key as its input.
    pub examples: Vec<Refusal>,
}

impl Textbook {
    /// `vehicles` are needed only where the keys are hashes and the rows do not name their vehicle.
    pub fn open(table: &Table, layout: Layout, vehicles: impl Iterator<Item = String>) -> Result<Self> {
        let schema = table.schema().map_err(failure)?;
        let schema = schema.ok_or_else(|| Error::Refused(format!("HBase has no table {}", table.name())))?;
        if schema.settings.contains_key(MARKER) {
            return Err(Error::Refused(format!(
                "{} is Groundtrack's own; copy it with --from-namespace",
                table.name()
            )));
        }
        let families: Vec<&str> = schema.families.keys().map(String::as_str).collect();
        let family = match families[..] {
            [only] => only,
            _ if families.contains(&METRIC_FAMILY) => METRIC_FAMILY,
            _ => {
                return Err(Error::Refused(format!(
                    "{} has the families {families:?}, and none is {METRIC_FAMILY}",
                    table.name()
                )));
            }
        };
        for other in families.iter().filter(|&&other| other != family) {
            tracing::warn!("readings are taken from the family {family}, and {other} is not copied");
        }
        let by_hash = vehicles.map(|vehicle| (Md5::digest(&vehicle).into(), vehicle)).collect();
        let rows = table.scan(Scan::rows(b"", b"").family(family.as_bytes()));
        Ok(Self { rows, layout, opened: Timestamp::now(), by_hash, refused: 0, examples: Vec::new() })
    }

    fn read(&self, row: &Row, fields: &mut Fields) -> std::result::Result<(), String> {
        const MISFIT: &str = "the key is not in the layout that was named";
        let (key, text) = (row[0].row(), |cell| str::from_utf8(Cell::value(cell)).ok());
        let (vehicle, time) = match self.layout {
            Layout::ReversedTimestamp => {
                let (time, padded) = key.split_first_chunk().ok_or(MISFIT)?;
                let id = str::from_utf8(padded).map_err(|_| MISFIT)?.trim_matches(['\0', ' ']);
                // An id that fills the key may have been cut to fit, as a VIN is, and be whole in a column.
                let is_whole = |cell: &&Cell| {
                    cell.value().starts_with(padded) && Fields::names_vehicle(cell.qualifier())
                };
                let whole = row.iter().find(is_whole).and_then(text);
                (Some(whole.unwrap_or(id)), Timestamp::from_epoch(i64::from_le_bytes(*time)))
            }
            Layout::Md5 => {
                let (hash, time) = split_hash(key).ok_or(MISFIT)?;
                let vehicle = self.by_hash.get(&hash).map(String::as_str);
                let time = time.try_into().map_or_else(
                    |_| Timestamp::parse(time, None),
                    |bytes| Timestamp::from_epoch(i64::from_be_bytes(bytes)),
                );
                (vehicle.or_else(|| row.iter().filter_map(text).find(|text| Md5::digest(text) == hash)), time)
            }
        };
        let time = time.map_err(|cause| format!("{MISFIT}: its time {cause}"))?;
        let vehicle =
            vehicle.ok_or("the key holds the hash of an unknown vehicle; list the ids with --vehicle-ids")?;
        // The row keeps its place in the order of writes. Some tables use cells' times for other things, so
        // it is taken to have arrived no sooner than it was measured, and no later than now.
        let written =
            row.iter().map(|cell| Timestamp(cell.timestamp().saturating_mul(1_000_000))).fold(time, Ord::max);
        let stamp = Stamp::default().moved_to(written.min(self.opened));
        fields.read(vehicle, time, stamp, row.iter().map(|cell| (cell.qualifier(), cell.value())))
    }
}

/// The hash that a key starts with, and the rest.
fn split_hash(key: &[u8]) -> Option<([u8; 16], &[u8])> {
    let spelt = key
        .split_at_checked(32)
        .and_then(|(digits, rest)| Some((hex::FromHex::from_hex(digits).ok()?, rest)));
    spelt.or_else(|| key.split_first_chunk().map(|(hash, rest)| (*hash, rest)))
}

impl Iterator for Textbook {
    type Item = fleet::Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut fields, mut count) = (Fields::default(), 0);
        while count < BATCH_ROWS
            && let Some(row) = self.rows.next()
        {
            let row = match row {
                Ok(row) => row,
                Err(error) => return Some(Err(failure(error).into())),
            };
            count += 1;
            if let Err(reason) = self.read(&row, &mut fields) {
                self.refused += 1;
                let example = Refusal { line: 0, reason, input: row[0].row().into() };
                self.examples.extend((self.examples.len() < EXAMPLES_MAX).then_some(example));
            }
        }
        (count > 0).then(|| Ok(fields.finish()))
    }
}
