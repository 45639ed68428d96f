//! Sealed readings: immutable segments in the ordered store.
//!
//! A seal writes a *block*, which holds many vehicles of one partition. Merging blocks gives a vehicle its
//! own *chunks* once it has enough rows. Reading merges whatever overlaps, so late and repeated data need no
//! special path, and a crash between any two steps leaves at worst the same rows in two places.

mod block;
mod buffered;
mod check;
mod chunk;
mod cut;
mod manifest;
mod policy;
mod rewrite;
mod shard;
mod stream;
mod writer;

use std::sync::Arc;

use groundtrack_codec::{Malformed, Segment};
use groundtrack_model::{Batch, TimeRange, Timestamp};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, OrderedStore, Partition, Storage, Table};

pub(crate) use self::buffered::Buffered;
use self::chunk::ChunkKey;
pub use self::chunk::{CHUNK_ROWS_MAX, CHUNK_ROWS_MIN, chunk_row};
pub(crate) use self::policy::Urgency;
use self::shard::Shard;
pub(crate) use self::stream::{Content, MergeStream, Place, Source, Step};
use crate::Result;
use crate::record::Mark;

const SEGMENT_FORMAT: Format = Format(1);
/// Keys listed at a time, so that memory does not grow with history.
const LISTING_KEYS: usize = 16_384;

pub(crate) struct History {
    store: Arc<dyn OrderedStore>,
    versions_max: usize,
    /// One for each partition.
    shards: Vec<Shard>,
}

impl History {
    pub(crate) fn new(storage: &Storage, versions_max: usize) -> Self {
        let shards = (0..storage.log.partitions()).map(|partition| Shard::new(storage, partition)).collect();
        Self { store: Arc::clone(&storage.ordered), versions_max, shards }
    }

    /// How far a partition is sealed.
    pub(crate) fn sealed(&self, partition: Partition) -> Result<Mark> {
        Ok(self.shards[partition].manifest.get()?.sealed)
    }

    pub(crate) fn sealed_marks(&self) -> Result<Vec<Mark>> {
        (0..self.shards.len()).map(|partition| self.sealed(partition)).collect()
    }

    /// The blocks that merging can still make fewer, when they were last listed.
    pub(crate) fn block_count(&self, partition: Partition) -> usize {
        self.shards[partition]
            .known
            .read()
            .iter()
            .filter(|block| block.rows() <= policy::BLOCK_ROWS_MAX)
            .count()
    }

    /// Decodes a page or a chunk. `None` if a merge has removed it.
    fn read(&self, table: Table, key: &[u8]) -> Result<Option<Batch>> {
        self.store.get(table, key)?.map(|frame| decode_all(table, key, &frame)).transpose()
    }

    /// Appends a stream's next rows, of all vehicles.
    pub(crate) fn step(&self, stream: &mut MergeStream, out: &mut Batch) -> Result<Step> {
        stream.step(&*self.store, out, |content| match content {
            Content::Recent(batch) => Ok(batch.clone()),
            Content::Stored { table, key, frame } => decode_all(table, key, frame),
        })
    }

    /// Where a vehicle's rows are, from the start of `range` up to the time that is returned with them.
    pub(crate) fn sources(
        &self,
        partition: Partition,
        vehicle: &str,
        mut range: TimeRange,
    ) -> Result<(Vec<Source>, Timestamp)> {
        let (_, blocks) = self.shards[partition].current()?;
        let mut chunks = ChunkKey::list(&*self.store, vehicle, range, LISTING_KEYS)?;
        if let Some(last) = chunks.get(LISTING_KEYS - 1) {
            range.to = range.to.min(chunk::bucket(last.last).to);
            chunks = ChunkKey::list(&*self.store, vehicle, range, usize::MAX)?;
        }
        let chunks = chunks.into_iter().filter(|chunk| range.meets(chunk.first, chunk.last));
        let chunks =
            chunks.map(|chunk| Source::new((vehicle, chunk.first), Place::Stored(Table::Chunks, chunk.key)));
        Ok((
            blocks.iter().flat_map(|block| block.sources_of(vehicle, range)).chain(chunks).collect(),
            range.to,
        ))
    }
}

/// Opens a page or a chunk, and names it in any error.
pub(crate) fn decode(
    table: Table,
    key: &[u8],
    frame: &[u8],
    rows: impl FnOnce(Segment<'_>) -> std::result::Result<Batch, Malformed>,
) -> Result<Batch> {
    let what = stream::describe(table, key);
    let decoded = Segment::parse(SEGMENT_FORMAT.open(frame, &what)?).and_then(rows);
    Ok(decoded.map_err(|cause| storage::Error::damaged(what, cause))?)
}

#[expect(clippy::redundant_closure_for_method_calls, reason = "the method fits only one lifetime")]
fn decode_all(table: Table, key: &[u8], frame: &[u8]) -> Result<Batch> {
    decode(table, key, frame, |segment| segment.decode())
}
