//! Cuts a sorted stream into segments: chunks for the vehicles that have enough rows in a bucket, and the
//! pages of one block for the rest.

use std::ops::Range;

use groundtrack_codec::Effort;
use groundtrack_model::{Batch, Slice, TimeRange, Timestamp, merge};
use groundtrack_storage::{self as storage, Table};

use super::block::{Block, Page};
use super::chunk::{CHUNK_ROWS_MAX, CHUNK_ROWS_MIN, ChunkKey};
use super::cut::{self, Group};
use super::{Buffered, History, SEGMENT_FORMAT};
use crate::record::Mark;
use crate::{Error, Result};

/// Wide rows and long texts make a segment end sooner. This is its size once decoded.
const SEGMENT_BYTES: usize = 2 << 20;
/// Rows are cut into segments once this much has gathered.
const WINDOW_BYTES: usize = 2 << 20;
/// New rows take in the chunks that they overlap, unless those hold this many times more.
const REWRITE_RATIO_MAX: usize = 16;
/// And never more than this, which bounds memory.
const REWRITE_CHUNKS_MAX: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The rows are every write of a stretch of the log, up to this mark.
    Seal(Mark),
    Merge,
    /// As a merge, but even a few rows join the chunks that their vehicle has.
    Compact,
}

impl Purpose {
    /// The rows in a page, and how hard it is compressed. A seal's pages are what a question about the last
    /// minutes reads, and they are soon merged again.
    fn pages(self) -> (usize, Effort) {
        if matches!(self, Self::Seal(_)) { (4096, Effort::Quick) } else { (16_384, Effort::Thorough) }
    }
}

pub(super) struct Writer<'a> {
    history: &'a History,
    purpose: Purpose,
    /// Sorted rows that are not yet written.
    window: Batch,
    /// How many of them this writer has seen before.
    seen: usize,
    block: &'a mut Block,
    pages: Buffered<'a>,
    chunks: Buffered<'a>,
    /// The row of the chunk table that was changed last.
    last_row: Option<(String, TimeRange)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(history: &'a History, purpose: Purpose, block: &'a mut Block) -> Self {
        let (pages, chunks) =
            (Buffered::new(&*history.store, Table::Blocks), Buffered::new(&*history.store, Table::Chunks));
        Self { history, purpose, window: Batch::default(), seen: 0, block, pages, chunks, last_row: None }
    }

    /// Where the stream appends its rows.
    pub(super) fn rows(&mut self) -> &mut Batch {
        &mut self.window
    }

    /// Writes the segments that later rows cannot add to, if enough rows have gathered.
    pub(super) fn write_some(&mut self) -> Result<()> {
        let has_grown = self.window.len() >= 2 * self.seen;
        if self.window.bytes() >= WINDOW_BYTES && has_grown { self.write_window(false) } else { Ok(()) }
    }

    /// Makes everything durable, with the block's index if any rows went to it.
    pub(super) fn finish(mut self) -> Result<()> {
        self.write_window(true)?;
        self.chunks.flush()?;
        if self.block.rows() > 0 {
            let (key, index) = self.block.index();
            self.pages.put(key, index);
        }
        self.pages.flush()
    }

    fn write_window(&mut self, is_last: bool) -> Result<()> {
        let mut window = std::mem::take(&mut self.window);
        if let Purpose::Seal(end) = self.purpose {
            window.round_stamps(self.seen..window.len(), end.last_stamp);
        }
        let settled = if is_last { window.len() } else { cut::settled_rows(&window) };
        let mut for_pages: Vec<Range<usize>> = Vec::new();
        for group in cut::groups(&window, settled) {
            if self.write_chunks(&window, &group)? {
                continue;
            }
            match for_pages.last_mut() {
                Some(last) if last.end == group.rows.start => last.end = group.rows.end,
                _ => for_pages.push(group.rows),
            }
        }
        let mut left = self.write_pages(&window, for_pages, is_last)?;
        left.push(settled..window.len());
        let left: Vec<_> = left.into_iter().map(|rows| Slice { batch: &window, rows }).collect();
        merge(&left, usize::MAX, &mut self.window);
        self.seen = self.window.len();
        Ok(())
    }

    /// Writes full pages, and returns the rows that are too few for another.
    fn write_pages(
        &mut self,
        window: &Batch,
        ranges: Vec<Range<usize>>,
        is_last: bool,
    ) -> Result<Vec<Range<usize>>> {
        let page_rows = rows_per_segment(window, self.purpose.pages().0);
        let (mut page, mut room) = (Vec::new(), page_rows);
        for mut rows in ranges {
            while !rows.is_empty() {
                let taken = rows.len().min(room);
                page.push(rows.start..rows.start + taken);
                (rows.start, room) = (rows.start + taken, room - taken);
                if room == 0 {
                    self.write_page(window, &std::mem::take(&mut page))?;
                    room = page_rows;
                }
            }
        }
        if is_last {
            self.write_page(window, &std::mem::take(&mut page))?;
        }
        Ok(page)
    }

    fn write_page(&mut self, window: &Batch, ranges: &[Range<usize>]) -> Result<()> {
        let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else { return Ok(()) };
        let owned = |(vehicle, time): (&str, Timestamp)| (vehicle.into(), time);
        let times = ranges.iter().flat_map(|rows| &window.rows[rows.clone()]).map(|row| row.time);
        let (earliest, latest) =
            times.fold((Timestamp::MAX, Timestamp::MIN), |(min, max), time| (min.min(time), max.max(time)));
        let (first, last) = (owned(window.key(first.start)), owned(window.key(last.end - 1)));
        let key =
            self.block.add(Page { first, last, earliest, latest, rows: ranges.iter().map(Range::len).sum() });
        self.pages.put(key, segment(window, ranges, self.purpose.pages().1));
        self.pages.flush_if_full()
    }

    /// Writes a group as chunks, and says so, if it is large enough or joins chunks that exist.
    fn write_chunks(&mut self, window: &Batch, group: &Group<'_>) -> Result<bool> {
        let is_few = group.rows.len() < CHUNK_ROWS_MIN;
        if is_few && self.purpose != Purpose::Compact {
            return Ok(false);
        }
        let mut replaced = self.chunks_to_join(window, group)?;
        let row = Some((group.vehicle.into(), group.bucket));
        // What was listed may already be replaced by mutations that are still in the buffer.
        if !replaced.is_empty() && self.last_row == row {
            self.chunks.flush()?;
            replaced = self.chunks_to_join(window, group)?;
        }
        if replaced.is_empty() {
            if is_few {
                return Ok(false);
            }
            self.put_chunks(window, group.vehicle, group.rows.clone());
        } else {
            let joined = self.join(replaced, Slice { batch: window, rows: group.rows.clone() })?;
            self.put_chunks(&joined, group.vehicle, 0..joined.len());
        }
        self.last_row = row;
        self.chunks.flush_if_full().map(|()| true)
    }

    /// The chunks that a group overlaps, and a small one just before it.
    fn chunks_to_join(
        &self,
        window: &Batch,
        Group { vehicle, bucket, rows }: &Group<'_>,
    ) -> Result<Vec<ChunkKey>> {
        let is_compact = self.purpose == Purpose::Compact;
        let (first, last) = (window.rows[rows.start].time, window.rows[rows.end - 1].time);
        let look_back =
            if is_compact { Timestamp::MIN } else { Timestamp(first.0.saturating_sub(last.0 - first.0)) };
        let range = TimeRange { from: look_back.max(bucket.from), to: bucket.to };
        let mut before = ChunkKey::list(&*self.history.store, vehicle, range, usize::MAX)?;
        let mut chosen = before.split_off(before.partition_point(|chunk| chunk.last < first));
        chosen.retain(|chunk| chunk.first <= last);
        let old_rows: usize = chosen.iter().map(|chunk| chunk.rows).sum();
        if chosen.len() > REWRITE_CHUNKS_MAX || (old_rows > REWRITE_RATIO_MAX * rows.len() && !is_compact) {
            return Ok(Vec::new());
        }
        chosen.extend(before.pop().filter(|chunk| chunk.rows + old_rows + rows.len() <= CHUNK_ROWS_MAX));
        Ok(chosen)
    }

    /// Merges chunks with new rows, and deletes them in the same write as whatever is put next.
    fn join(&mut self, chunks: Vec<ChunkKey>, new: Slice<'_>) -> Result<Batch> {
        let mut old = Vec::new();
        for chunk in chunks {
            match self.history.read(Table::Chunks, &chunk.key) {
                // Reads and `check` report it, and it must not keep new rows from being stored.
                Err(Error::Storage(storage::Error::Damaged { .. })) => continue,
                // A seal and a merge can both take in a chunk. The second finds it gone, or writes it twice.
                found => old.extend(found?),
            }
            self.chunks.delete(chunk.key);
        }
        let mut joined = Batch::default();
        merge(
            &old.iter().map(Slice::from).chain([new]).collect::<Vec<_>>(),
            self.history.versions_max,
            &mut joined,
        );
        Ok(joined)
    }

    fn put_chunks(&mut self, batch: &Batch, vehicle: &str, rows: Range<usize>) {
        let count = rows.len().div_ceil(rows_per_segment(batch, CHUNK_ROWS_MAX));
        let bound = |index: usize| rows.start + rows.len() * index / count;
        for rows in (0..count).map(|index| bound(index)..bound(index + 1)) {
            let (first, last) = (batch.rows[rows.start].time, batch.rows[rows.end - 1].time);
            self.chunks.put(
                ChunkKey::create(vehicle, first, last, rows.len() as u16),
                segment(batch, &[rows], Effort::Thorough),
            );
        }
    }
}

fn rows_per_segment(batch: &Batch, rows_max: usize) -> usize {
    (SEGMENT_BYTES * batch.len() / batch.bytes().max(1)).clamp(1, rows_max)
}

fn segment(batch: &Batch, ranges: &[Range<usize>], effort: Effort) -> Vec<u8> {
    SEGMENT_FORMAT.wrap(&groundtrack_codec::encode(batch, ranges, effort))
}
