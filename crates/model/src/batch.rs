//! The one container of readings, from the parser to the reply.
//!
//! Cells lie row by row, and name their signal by number. A reading with five of 500 signals therefore
//! takes five cells, and sorting, merging and printing each touch a row once. Rows become columns only
//! when they are compressed.

use std::ops::Range;

use crate::geo::Position;
use crate::signal::{LATITUDE, LONGITUDE};
use crate::{Cell, Dictionary, Kind, Number, Stamp, Strings, TimeRange, Timestamp, Value};

/// One write: some signals of one vehicle at one time.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// When it was measured.
    pub time: Timestamp,
    /// When it was accepted.
    pub stamp: Stamp,
    /// Where its cells end. They start where those of the row before end.
    pub cells_end: u32,
}

/// Neighbouring rows of one vehicle.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    /// Its id.
    pub vehicle: &'a str,
    /// Never empty.
    pub rows: Range<usize>,
}

/// Rows in runs of one vehicle.
///
/// A batch is *sorted* when its rows are in order of vehicle and time. After [`merge`](crate::merge), the
/// rows of one moment are also in order of series and stamp.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The names that cells refer to.
    pub signals: Dictionary,
    /// The text values that cells refer to.
    pub texts: Dictionary,
    /// Every row. Whoever appends some then calls [`Batch::end_run`].
    pub rows: Vec<Row>,
    /// The cells of every row. A row names a signal at most once.
    pub cells: Vec<Cell>,
    vehicles: Strings,
    run_ends: Vec<u32>,
}

impl Batch {
    /// How many rows there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        let lists = size_of_val(&*self.rows) + size_of_val(&*self.cells) + size_of_val(&*self.run_ends);
        lists + self.signals.bytes() + self.texts.bytes() + self.vehicles.bytes()
    }

    /// Adds a signal to the row being written.
    #[inline(always)]
    pub fn push(&mut self, signal: u32, value: Value<'_>) {
        let (kind, bits) = value.into_parts(|text| self.texts.intern(text));
        self.cells.push(Cell { signal, kind, bits });
    }

    /// Adds a field that Groundtrack derives to the row being written. Signals own their names, so the
    /// field's name gains underscores in front until it is free.
    #[inline(always)]
    pub fn push_derived(&mut self, mut name: u32, value: Value<'_>) {
        while self.open_cells().iter().any(|cell| cell.signal == name) {
            name = self.signals.intern(&format!("_{}", self.signals.get(name)));
        }
        self.push(name, value);
    }

    /// The cells of the row being written.
    #[inline]
    pub fn open_cells(&self) -> &[Cell] {
        &self.cells[self.cells_start(self.len())..]
    }

    /// Forgets the row being written.
    #[inline]
    pub fn discard_row(&mut self) {
        self.cells.truncate(self.cells_start(self.len()));
    }

    /// Ends the row being written.
    #[inline]
    pub fn end_row(&mut self, time: Timestamp, stamp: Stamp) {
        self.rows.push(Row { time, stamp, cells_end: self.cells.len() as u32 });
    }

    /// The same rows, given to no vehicle yet, so that some can be removed.
    pub fn without_runs(self) -> Self {
        Self { vehicles: Strings::default(), run_ends: Vec::new(), ..self }
    }

    /// Gives the rows written since the last call to `vehicle`.
    #[inline]
    pub fn end_run(&mut self, vehicle: &str) {
        self.end_run_at(vehicle, self.len());
    }

    /// Gives the rows from the end of the last run up to `end` to `vehicle`.
    #[inline(always)]
    pub fn end_run_at(&mut self, vehicle: &str, end: usize) {
        let runs = self.run_ends.len();
        if end == self.run_start(runs) {
            return;
        }
        if self.vehicles.ends_with(vehicle) {
            self.run_ends[runs - 1] = end as u32;
        } else {
            self.vehicles.push(vehicle);
            self.run_ends.push(end as u32);
        }
    }

    #[inline]
    fn run_start(&self, run: usize) -> usize {
        run.checked_sub(1).map_or(0, |before| self.run_ends[before] as usize)
    }

    #[inline]
    fn run_of(&self, row: usize) -> usize {
        self.run_ends.partition_point(|&end| end as usize <= row)
    }

    /// Where the cells of `row` start. `row` may be one past the last.
    #[inline]
    pub(crate) fn cells_start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.rows[before].cells_end as usize)
    }

    /// The cells of one row.
    #[inline]
    pub fn cells_of(&self, row: usize) -> &[Cell] {
        &self.cells[self.cells_start(row)..self.rows[row].cells_end as usize]
    }

    /// The cells of some rows.
    #[inline]
    pub fn cells_in(&self, rows: Range<usize>) -> &[Cell] {
        &self.cells[self.cells_start(rows.start)..self.cells_start(rows.end)]
    }

    /// Whether all these rows have the signals of row `model`, of the same kinds and in the same order.
    #[inline]
    pub fn are_shaped_like(&self, mut rows: Range<usize>, model: usize) -> bool {
        let model = self.cells_of(model);
        let is_alike = |(own, other): (&Cell, &Cell)| own.signal == other.signal && own.kind == other.kind;
        rows.all(|row| {
            let own = self.cells_of(row);
            own.len() == model.len() && own.iter().zip(model).all(is_alike)
        })
    }

    /// The number that some of this batch's cells hold under a name.
    pub fn number_in(&self, cells: &[Cell], name: &str) -> Option<Number> {
        cells.iter().find(|cell| self.signals.get(cell.signal) == name)?.number()
    }

    /// The longitude and latitude among some of this batch's cells, if they are a fix.
    pub fn fix_in(&self, cells: &[Cell]) -> Option<[Number; 2]> {
        let coordinates = [self.number_in(cells, LONGITUDE)?, self.number_in(cells, LATITUDE)?];
        Position::from(coordinates).is_fix().then_some(coordinates)
    }

    /// The value of one of this batch's cells.
    #[inline(always)]
    pub fn value(&self, cell: Cell) -> Value<'_> {
        Value::from_parts(cell.kind, cell.bits, || self.texts.get(cell.bits as u32))
    }

    /// The signals of one row, by name.
    pub fn fields(&self, row: usize) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.cells_of(row).iter().map(|&cell| (self.signals.get(cell.signal), self.value(cell)))
    }

    /// Every run, in order.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Run<'_>> {
        self.runs_in(0..self.len())
    }

    /// The runs, cut to `rows`.
    pub fn runs_in(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = Run<'_>> {
        let runs =
            if rows.is_empty() { 0..0 } else { self.run_of(rows.start)..self.run_of(rows.end - 1) + 1 };
        runs.map(move |run| Run {
            vehicle: self.vehicles.get(run as u32),
            rows: self.run_start(run).max(rows.start)..(self.run_ends[run] as usize).min(rows.end),
        })
    }

    /// The vehicle and time of a row, which is what batches are sorted by.
    pub fn key(&self, row: usize) -> (&str, Timestamp) {
        (self.vehicles.get(self.run_of(row) as u32), self.rows[row].time)
    }

    /// In a sorted batch, how many rows have a key below this one.
    pub fn rows_before(&self, (vehicle, time): (&str, Timestamp)) -> usize {
        let (mut run, mut end) = (0, self.run_ends.len());
        while run < end {
            let middle = run.midpoint(end);
            if self.vehicles.get(middle as u32) < vehicle { run = middle + 1 } else { end = middle }
        }
        let start = self.run_start(run);
        if run == self.run_ends.len() || self.vehicles.get(run as u32) != vehicle {
            return start;
        }
        start + self.rows[start..self.run_ends[run] as usize].partition_point(|row| row.time < time)
    }

    /// In a sorted batch, the rows of one vehicle in a range of time.
    pub fn rows_of(&self, vehicle: &str, range: TimeRange) -> Range<usize> {
        self.rows_before((vehicle, range.from))..self.rows_before((vehicle, range.to))
    }

    /// Whether two rows of one vehicle are writes to one reading: the same time, and the same tags.
    #[inline]
    pub fn same_reading(&self, left: usize, right: usize) -> bool {
        let tags = |row| self.cells_of(row).iter().filter(|cell| cell.kind == Kind::Tag);
        self.rows[left].time == self.rows[right].time
            && tags(left).count() == tags(right).count()
            && tags(left).all(|tag| tags(right).any(|other| other == tag))
    }

    /// Stamps the rows in order, from `first`.
    pub fn stamp(&mut self, first: Stamp) {
        for (index, row) in self.rows.iter_mut().enumerate() {
            row.stamp = first.plus(index);
        }
    }

    /// Rounds up the stamps of some sorted rows, keeping the order of the writes to each reading.
    ///
    /// The caller holds every write to these readings from their stamps up to `ceiling`.
    pub fn round_stamps(&mut self, rows: Range<usize>, ceiling: Stamp) {
        let mut later: Option<(Row, Stamp)> = None;
        for row in self.rows[rows].iter_mut().rev() {
            let rounded = match later {
                Some((next, rounded))
                    if next.time == row.time && next.stamp > row.stamp && rounded.nanos > 0 =>
                {
                    row.stamp.rounded_up(Stamp { nanos: rounded.nanos - 1, ..rounded })
                }
                _ => row.stamp.rounded_up(ceiling),
            };
            later = Some((*row, rounded));
            row.stamp = rounded;
        }
    }
}
