//! Sealed readings: immutable segments in the ordered store.
//!
//! A seal writes a *block*, which holds many vehicles. Merging blocks gives a vehicle its own *chunks* once
//! it has enough rows. Reading merges whatever overlaps, so late and repeated data need no special path,
//! and a crash between any two steps leaves at worst the same rows in two places.

mod block;
mod buffered;
mod chunk;
mod cut;
mod policy;
mod stream;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use groundtrack_codec::{Malformed, Segment};
use groundtrack_model::{Batch, Stamp, TimeRange, Timestamp};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{self as storage, OrderedStore, Table};
use parking_lot::{Mutex, RwLock};

use self::block::Block;
pub(crate) use self::buffered::Buffered;
use self::chunk::ChunkKey;
pub(crate) use self::policy::Urgency;
pub(crate) use self::stream::{Loaded, MergeStream, Place, Source, Step};
use self::writer::{Purpose, Writer};
use crate::{CheckReport, Error, Result};

const SEGMENT_FORMAT: Format = Format(1);
/// Keys listed at a time, so that memory does not grow with history.
const LISTING_KEYS: usize = 16_384;

pub(crate) struct History {
    store: Arc<dyn OrderedStore>,
    versions_max: usize,
    blocks: RwLock<Vec<Arc<Block>>>,
    /// Blocks that were merged or left unfinished, and are still to be deleted.
    discarded: Mutex<Vec<Arc<Block>>>,
    /// Held for the whole of a merge.
    merging: Mutex<()>,
}

impl History {
    pub(crate) fn open(store: &Arc<dyn OrderedStore>, versions_max: usize) -> Result<Self> {
        let blocks = Block::load_all(&**store)?;
        if let Err(error) = Block::sweep(&**store, &blocks) {
            tracing::warn!("cannot remove the pages of an unfinished block: {error}");
        }
        Ok(Self {
            store: Arc::clone(store),
            versions_max,
            blocks: RwLock::new(blocks),
            discarded: Mutex::default(),
            merging: Mutex::default(),
        })
    }

    /// The blocks that merging can still make fewer.
    pub(crate) fn block_count(&self) -> usize {
        self.blocks.read().iter().filter(|block| block.rows() <= policy::BLOCK_ROWS_MAX).count()
    }

    /// Decodes a page or a chunk. `None` if a merge has removed it.
    pub(crate) fn read<T>(
        &self,
        table: Table,
        key: &[u8],
        decode: impl FnOnce(Segment<'_>) -> std::result::Result<T, Malformed>,
    ) -> Result<Option<T>> {
        let Some(frame) = self.store.get(table, key)? else { return Ok(None) };
        let what = stream::describe(table, key);
        let decoded = Segment::parse(SEGMENT_FORMAT.open(&frame, &what)?).and_then(decode);
        Ok(Some(decoded.map_err(|cause| storage::Error::damaged(what, cause))?))
    }

    #[expect(clippy::redundant_closure_for_method_calls, reason = "the method fits only one lifetime")]
    fn read_all(&self, table: Table, key: &[u8]) -> Result<Option<Batch>> {
        self.read(table, key, |segment| segment.decode())
    }

    /// Where a vehicle's rows are, from the start of `range` up to the time that is returned with them.
    pub(crate) fn sources(&self, vehicle: &str, mut range: TimeRange) -> Result<(Vec<Source>, Timestamp)> {
        let blocks = self.blocks.read().clone();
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

    /// Stores every write of a stretch of the log, whose last stamp is given.
    pub(crate) fn seal(&self, batches: Vec<Arc<Batch>>, last_stamp: Stamp) -> Result<()> {
        let loaded = batches.into_iter().map(Loaded::from).collect();
        let stream = MergeStream::new(Vec::new(), loaded, self.versions_max);
        let block = self.rewrite(stream, Purpose::Seal(last_stamp), &AtomicBool::new(false))?;
        self.blocks.write().extend(block);
        Ok(())
    }

    /// Merges the blocks that are due, and says whether any were.
    pub(crate) fn merge(&self, urgency: Urgency, stopping: &AtomicBool) -> Result<bool> {
        let _merging = self.merging.lock();
        let inputs = policy::choose(self.blocks.read().clone(), |block| block.rows(), urgency);
        if inputs.is_empty() {
            return Ok(false);
        }
        let sources = inputs.iter().flat_map(|block| block.sources()).collect();
        let purpose = if urgency == Urgency::Everything { Purpose::Compact } else { Purpose::Merge };
        let output =
            self.rewrite(MergeStream::new(sources, Vec::new(), self.versions_max), purpose, stopping)?;
        {
            let mut blocks = self.blocks.write();
            blocks.retain(|block| !inputs.iter().any(|input| Arc::ptr_eq(block, input)));
            blocks.extend(output);
        }
        self.discarded.lock().extend(inputs);
        self.delete_discarded().map(|()| true)
    }

    /// Writes a stream as chunks, and a block for the rows that are left.
    fn rewrite(
        &self,
        stream: MergeStream,
        purpose: Purpose,
        stopping: &AtomicBool,
    ) -> Result<Option<Arc<Block>>> {
        // Otherwise each new try would leave more pages on a disk that is full or a store that is damaged.
        self.delete_discarded()?;
        let mut block = Block::new();
        let written = self.feed(stream, Writer::new(self, purpose, &mut block), stopping);
        let block = Some(Arc::new(block)).filter(|block| block.rows() > 0);
        if written.is_err() {
            self.discarded.lock().extend(block.clone());
        }
        written.map(|()| block)
    }

    fn feed(&self, mut stream: MergeStream, mut writer: Writer<'_>, stopping: &AtomicBool) -> Result<()> {
        let load = |place: &Place| {
            let Place::Stored(table, key) = place else { return Ok(None) };
            Ok(self.read_all(*table, key)?.map(|batch| Arc::new(batch).into()))
        };
        while !stopping.load(Relaxed) {
            match stream.step(writer.rows(), load)? {
                Step::Merged => writer.write_some()?,
                Step::Finished => return writer.finish(),
                Step::Gone(place) => return Err(place.missing().into()),
            }
        }
        Err(Error::Stopping)
    }

    fn delete_discarded(&self) -> Result<()> {
        let blocks = std::mem::take(&mut *self.discarded.lock());
        Block::delete(&*self.store, &blocks).inspect_err(|_| self.discarded.lock().extend(blocks))
    }

    /// Decodes every page and chunk.
    pub(crate) fn check(&self, report: &mut CheckReport) {
        // With no merge under way, a page that is missing is lost.
        let _merging = self.merging.lock();
        let blocks = self.blocks.read().clone();
        report.blocks = blocks.len() as u64;
        for key in blocks.iter().flat_map(|block| block.page_keys()) {
            let missing = || Place::Stored(Table::Blocks, key.clone()).missing().into();
            report.add(self.read_all(Table::Blocks, &key).and_then(|page| page.ok_or_else(missing)));
        }
        let mut from = Vec::new();
        loop {
            let keys = self.store.keys(Table::Chunks, &from..&[0xff; 3], LISTING_KEYS);
            let keys = keys.inspect_err(|error| report.problems.push(error.to_string())).unwrap_or_default();
            let Some(last) = keys.last() else { return };
            from = [last, &[0][..]].concat();
            for chunk in keys.iter().filter_map(|key| self.read_all(Table::Chunks, key).transpose()) {
                report.chunks += 1;
                report.add(chunk);
            }
        }
    }
}

impl CheckReport {
    fn add(&mut self, segment: Result<Batch>) {
        match segment {
            Ok(batch) => self.rows += batch.len() as u64,
            Err(error) => self.problems.push(error.to_string()),
        }
    }
}
