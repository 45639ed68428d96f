//! The keys of chunks. A chunk holds one vehicle's rows from one bucket of time.
//!
//! ```text
//! row:    hash of vehicle (2) ‖ its length (2) ‖ vehicle ‖ bucket (2)
//! column: last time (8) ‖ first time (8) ‖ rows (2) ‖ random name (6)
//! ```
//!
//! All are big-endian, and signed numbers have their top bit flipped, so byte order is time order. The hash
//! spreads vehicles over a cluster, and the rest keeps a history in one range. Since columns start with the
//! last time, a scan from any moment starts at the first chunk that can hold it.

use groundtrack_model::{TimeRange, Timestamp};
use groundtrack_storage::{self as storage, OrderedStore, Table};

use super::stream::describe;
use crate::{Result, spread};

/// A week. A bus that reports every two minutes fills a chunk in that time.
const BUCKET_NANOS: i64 = 7 * 86_400 * 1_000_000_000;
/// With fewer rows, a vehicle compresses better beside others, whose dictionaries it shares.
pub const CHUNK_ROWS_MIN: usize = 1024;
/// A segment is decoded whole. This is about an hour at 1 Hz, the usual question.
pub const CHUNK_ROWS_MAX: usize = 4096;
const SIGN: u64 = 1 << 63;

/// The bucket that holds a moment.
pub(super) fn bucket(time: Timestamp) -> TimeRange {
    let start = |number: i64| Timestamp(number.saturating_mul(BUCKET_NANOS));
    let number = time.0.div_euclid(BUCKET_NANOS);
    TimeRange { from: start(number), to: start(number + 1) }
}

pub(super) struct ChunkKey {
    pub(super) key: Vec<u8>,
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) rows: usize,
}

/// The row that holds a vehicle's chunks from around some time.
pub fn chunk_row(vehicle: &str, time: Timestamp) -> Vec<u8> {
    let (hash, length) = (spread::hash(vehicle) as u16, vehicle.len() as u16);
    let bucket = time.0.div_euclid(BUCKET_NANOS) as u16 ^ 0x8000;
    [&hash.to_be_bytes(), &length.to_be_bytes(), vehicle.as_bytes(), &bucket.to_be_bytes()].concat()
}

fn key(vehicle: &str, bucket_of: Timestamp, last: Timestamp, first: Timestamp, name: u64) -> Vec<u8> {
    let mut key = chunk_row(vehicle, bucket_of);
    key.extend([time_bytes(last), time_bytes(first), name.to_be_bytes()].as_flattened());
    key
}

fn time_bytes(time: Timestamp) -> [u8; 8] {
    (time.0 as u64 ^ SIGN).to_be_bytes()
}

impl ChunkKey {
    /// The key for a new chunk.
    pub(super) fn create(vehicle: &str, first: Timestamp, last: Timestamp, rows: u16) -> Vec<u8> {
        let name = u64::from(rows) << 48 | rand::random::<u64>() >> 16;
        key(vehicle, last, last, first, name)
    }

    /// The first `limit` chunks that end at or after the start of `range`, in the buckets that it touches.
    pub(super) fn list(
        store: &dyn OrderedStore,
        vehicle: &str,
        range: TimeRange,
        limit: usize,
    ) -> Result<Vec<Self>> {
        let start = key(vehicle, range.from, range.from, Timestamp::MIN, 0);
        let end = key(vehicle, Timestamp(range.to.0 - 1), Timestamp::MAX, Timestamp::MAX, 0);
        store.keys(Table::Chunks, &start..&end, limit)?.into_iter().map(Self::parse).collect()
    }

    fn parse(key: Vec<u8>) -> Result<Self> {
        let column = key.last_chunk::<{ Table::CHUNK_COLUMN_BYTES }>().map(|column| column.as_chunks().0);
        let Some(&[last, first, name]) = column else {
            return Err(storage::Error::damaged(describe(Table::Chunks, &key), "its key is too short").into());
        };
        let time = |bytes| Timestamp((u64::from_be_bytes(bytes) ^ SIGN) as i64);
        Ok(Self {
            first: time(first),
            last: time(last),
            rows: (u64::from_be_bytes(name) >> 48) as usize,
            key,
        })
    }
}
