//! Sorted rows as compressed columns. A segment names its own vehicles and signals, so it needs nothing
//! else to be read. `docs/storage.md` gives the layout.

use std::ops::{Range, RangeInclusive};

use groundtrack_model::limits::{BODY_BYTES_MAX, READING_SIGNALS_MAX};
use groundtrack_model::{Batch, Cell, Kind, Row, Stamp, Strings, TimeRange, Timestamp};

use crate::column::Column;
use crate::wire::{Put, Reader};
use crate::{Effort, Malformed, Result, ensure, integers, stamps, texts};

/// A row or a name takes at least a byte of a request, and a segment holds at most one request.
const COUNT_MAX: usize = BODY_BYTES_MAX;
const HAS_TAGS: u8 = 1;
const HAS_EXTREMES: u8 = 2;

/// Compresses some rows of a sorted batch. The ranges ascend.
pub fn encode(batch: &Batch, ranges: &[Range<usize>], effort: Effort) -> Vec<u8> {
    let mut out = Vec::new();

    let mut times = Vec::with_capacity(ranges.iter().map(Range::len).sum());
    for range in ranges {
        times.extend(batch.rows[range.clone()].iter().map(|row| row.time.0));
    }
    out.put_count(times.len());

    let (mut vehicles, mut run_lengths) = (Vec::new(), Vec::<i64>::new());
    for range in ranges {
        for (place, run) in batch.runs_in(range.clone()).enumerate() {
            match run_lengths.last_mut() {
                Some(length) if place == 0 && vehicles.last() == Some(&run.vehicle) => {
                    *length += run.rows.len() as i64;
                }
                _ => {
                    vehicles.push(run.vehicle);
                    run_lengths.push(run.rows.len() as i64);
                }
            }
        }
    }
    texts::encode(vehicles, effort, &mut out);
    integers::encode(&run_lengths, effort, &mut out);
    integers::encode(&times, effort, &mut out);
    stamps::encode(batch, ranges, effort, &mut out);

    let mut signals = transpose_alike(batch, ranges, times.len()).unwrap_or_else(|| transpose(batch, ranges));
    let (mut used_texts, mut text_numbers) = (Vec::new(), vec![None; batch.texts.len()]);
    for signal in signals.iter_mut().filter(|signal| signal.values.has(Kind::is_text)) {
        signal.values.renumber_texts(|old| {
            *text_numbers[old as usize].get_or_insert_with(|| {
                used_texts.push(batch.texts.get(old as u32));
                used_texts.len() as i64 - 1
            })
        });
    }
    texts::encode(used_texts, effort, &mut out);
    texts::encode(signals.iter().map(|signal| batch.signals.get(signal.name)), effort, &mut out);
    let mut body = Vec::new();
    for signal in &signals {
        signal.encode(times.len(), effort, &mut body, &mut out);
    }
    out
}

/// One signal's cells, gathered from the rows.
struct Gathered {
    name: u32,
    values: Column,
    /// The rows that have the signal. Empty for as long as all do.
    rows: Vec<i64>,
}

/// The usual case, and several times quicker: every row has the signals and kinds of the first, in order.
fn transpose_alike(batch: &Batch, ranges: &[Range<usize>], count: usize) -> Option<Vec<Gathered>> {
    let first = ranges.iter().find(|range| !range.is_empty())?.start;
    let model = batch.cells_of(first);
    let mut lists = vec![vec![0; count]; model.len()];
    let mut filled = 0;
    // A few rows at a time, so that they are still in the cache for the next signal.
    for range in ranges
        .iter()
        .flat_map(|range| range.clone().step_by(16).map(|start| start..range.end.min(start + 16)))
    {
        batch.are_shaped_like(range.clone(), first).then_some(())?;
        let cells = batch.cells_in(range.clone());
        for (place, list) in lists.iter_mut().enumerate() {
            list[filled..]
                .iter_mut()
                .zip(cells.chunks_exact(model.len()))
                .for_each(|(bits, row)| *bits = row[place].bits);
        }
        filled += range.len();
    }
    let gathered = |(cell, bits): (&Cell, _)| Gathered {
        name: cell.signal,
        values: Column::uniform(cell.kind, bits),
        rows: Vec::new(),
    };
    Some(model.iter().zip(lists).map(gathered).collect())
}

fn transpose(batch: &Batch, ranges: &[Range<usize>]) -> Vec<Gathered> {
    let (mut signals, mut places) = (Vec::new(), vec![usize::MAX; batch.signals.len()]);
    for (index, row) in ranges.iter().cloned().flatten().enumerate() {
        for cell in batch.cells_of(row) {
            let place = &mut places[cell.signal as usize];
            if *place == usize::MAX {
                *place = signals.len();
                signals.push(Gathered { name: cell.signal, values: Column::default(), rows: Vec::new() });
            }
            let Gathered { values, rows, .. } = &mut signals[*place];
            if values.bits.len() != index {
                rows.extend(rows.len() as i64..values.bits.len() as i64);
                rows.push(index as i64);
            }
            values.push(cell.kind, cell.bits);
        }
    }
    signals
}

impl Gathered {
    fn encode(&self, segment_rows: usize, effort: Effort, body: &mut Vec<u8>, out: &mut Vec<u8>) {
        let extremes = self.values.extremes();
        let has_tags = self.values.has(|kind| kind == Kind::Tag);
        out.push((u8::from(has_tags) * HAS_TAGS) | (u8::from(extremes.is_some()) * HAS_EXTREMES));
        if let Some([least, greatest]) = extremes {
            out.extend_from_slice(&(least as f32).next_down().to_le_bytes());
            out.extend_from_slice(&(greatest as f32).next_up().to_le_bytes());
        }
        let count = self.values.bits.len();
        body.clear();
        body.put_count(count);
        if count < segment_rows {
            let leading: Vec<i64> = (self.rows.len() as i64..count as i64).collect();
            integers::encode(if self.rows.is_empty() { &leading } else { &self.rows }, effort, body);
        }
        self.values.encode(effort, body);
        out.put_section(body);
    }
}

/// A segment whose vehicles, times and stamps have been read. Signals are decoded on demand.
#[derive(Debug)]
pub struct Segment<'a> {
    vehicles: Strings,
    run_lengths: Vec<i64>,
    rows: Vec<Row>,
    texts: Strings,
    names: Strings,
    signals: Vec<Stored<'a>>,
}

#[derive(Debug)]
struct Stored<'a> {
    has_tags: bool,
    extremes: Option<RangeInclusive<f64>>,
    body: Reader<'a>,
}

impl<'a> Segment<'a> {
    /// Reads what [`encode`] wrote.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let input = &mut Reader(bytes);
        let count = input.count(COUNT_MAX)?;
        let vehicles = texts::decode(input, count)?;
        let run_lengths = integers::decode(input, vehicles.len())?;
        ensure(run_lengths.iter().all(|&length| (1..=count as i64).contains(&length)))?;
        ensure(run_lengths.iter().sum::<i64>() == count as i64)?;
        let row = |time| Row { time: Timestamp(time), stamp: Stamp::default(), cells_end: 0 };
        let mut rows: Vec<Row> = integers::decode(input, count)?.into_iter().map(row).collect();
        stamps::decode(input, &mut rows)?;
        let names_max = COUNT_MAX.min(count * READING_SIGNALS_MAX);
        let (texts, names) = (texts::decode(input, names_max)?, texts::decode(input, names_max)?);
        let signals = (0..names.len()).map(|_| Stored::parse(input)).collect::<Result<_>>()?;
        ensure(input.0.is_empty())?;
        Ok(Self { vehicles, run_lengths, rows, texts, names, signals })
    }

    /// Bounds on the numbers that a signal holds here, read without decoding it. Those of `longitude` and
    /// `latitude` are the bounding box. `None` if it holds no number.
    pub fn extremes(&self, signal: &str) -> Option<RangeInclusive<f64>> {
        self.signals[self.names.iter().position(|name| name == signal)?].extremes.clone()
    }

    /// Every row, as a sorted batch.
    pub fn decode(mut self) -> Result<Batch> {
        let mut batch = self.decode_cells(0..self.rows.len(), |_| true)?;
        self.runs().for_each(|(vehicle, rows)| batch.end_run_at(vehicle, rows.end));
        Ok(batch)
    }

    /// One vehicle's rows in a range of time, with the `wanted` signals and those that identify a reading.
    pub fn decode_track(
        mut self,
        vehicle: &str,
        range: TimeRange,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Batch> {
        let Some((_, run)) = self.runs().find(|&(name, _)| name == vehicle) else {
            return Ok(Batch::default());
        };
        let before = |time| run.start + self.rows[run.clone()].partition_point(|row| row.time < time);
        let rows = before(range.from)..before(range.to);
        if rows.is_empty() {
            return Ok(Batch::default());
        }
        let mut batch = self.decode_cells(rows, wanted)?;
        batch.end_run(vehicle);
        Ok(batch)
    }

    fn runs(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.vehicles.iter().zip(&self.run_lengths).scan(0, |end, (vehicle, &length)| {
            *end += length as usize;
            Some((vehicle, *end - length as usize..*end))
        })
    }

    /// Moves `rows` into a batch, with their cells and no runs.
    fn decode_cells(&mut self, rows: Range<usize>, wanted: impl Fn(&str) -> bool) -> Result<Batch> {
        let (mut batch, mut columns) = (Batch::default(), Vec::new());
        let mut text_numbers = vec![None; self.texts.len()];
        for (name, stored) in self.names.iter().zip(&self.signals) {
            if !stored.has_tags && !wanted(name) {
                continue;
            }
            let mut column = stored.decode(self.rows.len(), &rows)?;
            if column.values.has(Kind::is_text) {
                let known = |(kind, bits): (Kind, i64)| !kind.is_text() || (bits as usize) < self.texts.len();
                ensure(column.values.iter().all(known))?;
                column.values.renumber_texts(|old| {
                    let intern = || batch.texts.intern(self.texts.get(old as u32)).into();
                    *text_numbers[old as usize].get_or_insert_with(intern)
                });
            }
            columns.push((batch.signals.intern(name), column));
        }
        batch.rows = std::mem::take(&mut self.rows);
        batch.rows.truncate(rows.end);
        batch.rows.drain(..rows.start);
        interleave(&columns, rows.start, &mut batch);
        Ok(batch)
    }
}

/// One signal's values, and which of them fall in the rows that were asked for.
struct Decoded {
    values: Column,
    /// The row of each value. Empty if every row has one.
    rows: Vec<i64>,
    asked: Range<usize>,
}

impl<'a> Stored<'a> {
    fn parse(input: &mut Reader<'a>) -> Result<Self> {
        let flags = input.byte()?;
        let mut bound = || Ok(f32::from_le_bytes(input.bytes(4)?.try_into().map_err(|_| Malformed)?).into());
        let extremes = if flags & HAS_EXTREMES == 0 { None } else { Some(bound()?..=bound()?) };
        Ok(Self { has_tags: flags & HAS_TAGS != 0, extremes, body: Reader(input.section()?) })
    }

    fn decode(&self, segment_rows: usize, asked: &Range<usize>) -> Result<Decoded> {
        let input = &mut self.body.clone();
        let count = input.count(segment_rows)?;
        let rows = if count < segment_rows { integers::decode(input, count)? } else { Vec::new() };
        ensure(rows.is_sorted_by(|before, after| before < after))?;
        let place =
            |row: usize| if rows.is_empty() { row } else { rows.partition_point(|&at| at < row as i64) };
        let asked = place(asked.start)..place(asked.end);
        Ok(Decoded { values: Column::decode(input, count)?, rows, asked })
    }
}

/// Turns columns into the cells of the batch's rows, the first of which is row `first` of the segment.
fn interleave(columns: &[(u32, Decoded)], first: usize, batch: &mut Batch) {
    let (dense, sparse): (Vec<_>, Vec<_>) = columns.iter().partition(|(_, column)| column.rows.is_empty());
    for (_, column) in &sparse {
        column.rows[column.asked.clone()]
            .iter()
            .for_each(|&row| batch.rows[row as usize - first].cells_end += 1);
    }
    // Until the last cell is placed, `cells_end` is where a row's next cell goes.
    let mut total = 0;
    for row in &mut batch.rows {
        total += std::mem::replace(&mut row.cells_end, total) + dense.len() as u32;
    }
    batch.cells = vec![Cell { signal: 0, kind: Kind::Integer, bits: 0 }; total as usize];
    let (rows, cells) = (&mut batch.rows[..], &mut batch.cells[..]);
    for &(signal, ref column) in columns {
        let mut place = |row: &mut Row, (kind, bits)| {
            cells[row.cells_end as usize] = Cell { signal, kind, bits };
            row.cells_end = row.cells_end.wrapping_add(1);
        };
        if let Some(kind) = column.values.uniform_kind().filter(|_| column.rows.is_empty()) {
            rows.iter_mut()
                .zip(&column.values.bits[first..])
                .for_each(|(row, &bits)| place(row, (kind, bits)));
        } else {
            for index in column.asked.clone() {
                let row = column.rows.get(index).map_or(index, |&row| row as usize);
                place(&mut rows[row - first], column.values.get(index));
            }
        }
    }
}
