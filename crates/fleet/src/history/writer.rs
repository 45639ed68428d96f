//! Cuts a sorted stream into segments: chunks for the vehicles that have enough rows in a bucket, and the
//! pages of one block for the rest.

use std::ops::Range;

use groundtrack_codec::Effort;
use groundtrack_model::{Batch, Slice, Stamp, TimeRange, Timestamp, merge};
use groundtrack_storage::Table;

use super::block::{Block, Page};
use super::chunk::{self, ChunkKey};
use super::{Buffered, History, SEGMENT_FORMAT};
use crate::Result;

/// With fewer rows, a vehicle compresses better beside others, whose dictionaries it shares.
const CHUNK_ROWS_MIN: usize = 1024;
/// A segment is decoded whole. This is about an hour at 1 Hz, the usual question.
const CHUNK_ROWS_MAX: usize = 4096;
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
    /// The rows are every write of a stretch of the log, up to this stamp.
    Seal(Stamp),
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
    block: Block,
    pages: Buffered<'a>,
    chunks: Buffered<'a>,
    /// The row of the chunk table that was changed last.
    last_row: Option<(String, TimeRange)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(history: &'a History, purpose: Purpose) -> Self {
        let (pages, chunks) =
            (Buffered::new(&*history.store, Table::Blocks), Buffered::new(&*history.store, Table::Chunks));
        Self {
            history,
            purpose,
            window: Batch::default(),
            seen: 0,
            block: Block::new(),
            pages,
            chunks,
            last_row: None,
        }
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

    /// Makes everything durable, and returns the block if any rows went to one.
    pub(super) fn finish(mut self) -> Result<Option<Block>> {
        self.write_window(true)?;
        self.chunks.flush()?;
        self.pages.flush()?;
        if self.block.rows() == 0 {
            return Ok(None);
        }
        self.block.publish(&*self.history.store)?;
        Ok(Some(self.block))
    }

    fn write_window(&mut self, is_last: bool) -> Result<()> {
        let mut window = std::mem::take(&mut self.window);
        if let Purpose::Seal(last_stamp) = self.purpose {
            window.round_stamps(self.seen..window.len(), last_stamp);
        }
        // Ranges of rows that are bound for pages, and then those that may still grow.
        let (mut for_pages, mut open): (Vec<Range<usize>>, _) = (Vec::new(), 0..0);
        for run in window.runs() {
            let mut start = run.rows.start;
            while start < run.rows.end {
                let bucket = chunk::bucket(window.rows[start].time);
                let length = window.rows[start..run.rows.end].partition_point(|row| row.time < bucket.to);
                let mut rows = start..start + length;
                start = rows.end;
                if rows.end == window.len() && !is_last {
                    let whole_chunks = length.saturating_sub(CHUNK_ROWS_MIN) / CHUNK_ROWS_MAX;
                    open = rows.start + whole_chunks * CHUNK_ROWS_MAX..rows.end;
                    rows.end = open.start;
                }
                if !rows.is_empty() && !self.write_chunks(&window, run.vehicle, rows.clone(), bucket)? {
                    match for_pages.last_mut() {
                        Some(last) if last.end == rows.start => last.end = rows.end,
                        _ => for_pages.push(rows),
                    }
                }
            }
        }
        let mut left = self.write_pages(&window, for_pages, is_last)?;
        left.push(open);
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

    /// Writes one vehicle's rows in one bucket as chunks, if they belong in chunks.
    fn write_chunks(
        &mut self,
        window: &Batch,
        vehicle: &str,
        rows: Range<usize>,
        bucket: TimeRange,
    ) -> Result<bool> {
        let is_few = rows.len() < CHUNK_ROWS_MIN;
        if is_few && self.purpose != Purpose::Compact {
            return Ok(false);
        }
        let times = [window.rows[rows.start].time, window.rows[rows.end - 1].time];
        let Some(replaced) = self.chunks_to_replace(vehicle, times, rows.len(), bucket)? else {
            if !is_few {
                self.put_chunks(window, vehicle, rows);
                self.last_row = Some((vehicle.into(), bucket));
                self.chunks.flush_if_full()?;
            }
            return Ok(!is_few);
        };
        let mut old = Vec::new();
        for chunk in replaced {
            // A seal and a merge can both take in a chunk. The second finds it gone, or writes it twice.
            old.extend(self.history.read_all(Table::Chunks, &chunk.key)?);
            self.chunks.delete(chunk.key);
        }
        let slices: Vec<_> = old.iter().map(Slice::from).chain([Slice { batch: window, rows }]).collect();
        let mut joined = Batch::default();
        merge(&slices, self.history.versions_max, &mut joined);
        self.put_chunks(&joined, vehicle, 0..joined.len());
        self.last_row = Some((vehicle.into(), bucket));
        self.chunks.flush_if_full().map(|()| true)
    }

    /// The chunks that new rows should be joined with: those they overlap, and a small one just before.
    fn chunks_to_replace(
        &mut self,
        vehicle: &str,
        [first, last]: [Timestamp; 2],
        rows: usize,
        bucket: TimeRange,
    ) -> Result<Option<Vec<ChunkKey>>> {
        let is_compact = self.purpose == Purpose::Compact;
        let from = if is_compact {
            bucket.from
        } else {
            Timestamp(first.0.saturating_sub(last.0 - first.0)).max(bucket.from)
        };
        let stored =
            || ChunkKey::list(&*self.history.store, vehicle, TimeRange { from, ..bucket }, usize::MAX);
        let pick = |mut chunks: Vec<ChunkKey>| {
            let mut overlapping = chunks.split_off(chunks.partition_point(|chunk| chunk.last < first));
            overlapping.retain(|chunk| chunk.first <= last);
            let old_rows: usize = overlapping.iter().map(|chunk| chunk.rows).sum();
            if overlapping.len() > REWRITE_CHUNKS_MAX || (old_rows > REWRITE_RATIO_MAX * rows && !is_compact)
            {
                return Vec::new();
            }
            overlapping.extend(chunks.pop().filter(|before| before.rows + old_rows + rows <= CHUNK_ROWS_MAX));
            overlapping
        };
        let mut chosen = pick(stored()?);
        // What was listed may already be replaced by mutations that are still in the buffer.
        if !chosen.is_empty()
            && self.last_row.as_ref().is_some_and(|row| (row.0.as_str(), row.1) == (vehicle, bucket))
        {
            self.chunks.flush()?;
            chosen = pick(stored()?);
        }
        Ok(Some(chosen).filter(|chosen| !chosen.is_empty()))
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
