//! One vehicle's readings in time order, read a window at a time.
//!
//! A reader holds no lock and pins nothing on disk. It lists where the rows are, and fetches each place
//! when it gets there. If sealing or merging has moved the rows meanwhile, it lists again from where it is.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use groundtrack_model::{Batch, Kind, TimeRange, Timestamp, Value, write_json_string};

use crate::Result;
use crate::history::{Loaded, MergeStream, Place, Source, Step};
use crate::store::Store;

/// A window ends once it has about this many cells.
const WINDOW_CELLS: usize = 24_000;

/// Which readings, and which parts of them.
#[derive(Clone, Debug)]
pub struct TrackQuery {
    /// Whose.
    pub vehicle: String,
    /// When.
    pub range: TimeRange,
    /// Only these signals, and only readings that have one of them.
    pub signals: Option<BTreeSet<String>>,
    /// Only the first reading of each such period, counted from 1970.
    pub every: Option<Duration>,
    /// Above 1, adds the field `versions`: each changed signal's last this many values, oldest first.
    pub versions: usize,
}

impl TrackQuery {
    /// All of a vehicle's readings.
    pub fn all(vehicle: impl Into<String>) -> Self {
        Self { vehicle: vehicle.into(), range: TimeRange::ALL, signals: None, every: None, versions: 1 }
    }

    fn wants(&self, signal: &str) -> bool {
        self.signals.as_ref().is_none_or(|signals| signals.contains(signal))
    }
}

/// A track as batches, in which each row is one reading with its current values.
pub struct Track {
    store: Arc<Store>,
    query: TrackQuery,
    /// What has not been read yet.
    rest: TimeRange,
    /// The merge under way, and the time at which its plan ends.
    plan: Option<(MergeStream, Timestamp)>,
    /// The last place that was listed and then not found.
    missed: Option<Place>,
    last_period: Option<i128>,
}

impl Track {
    pub(crate) fn new(store: Arc<Store>, query: TrackQuery) -> Self {
        Self { store, rest: query.range, query, plan: None, missed: None, last_period: None }
    }

    /// Whether there is certainly nothing more to read.
    pub fn is_finished(&self) -> bool {
        self.rest.from >= self.rest.to
    }

    /// Rows move from recent to blocks to chunks, and appear in the next before they leave the last.
    /// Listing in that order can see a row twice, which merging undoes, but cannot miss one.
    fn make_plan(&self) -> Result<(MergeStream, Timestamp)> {
        let (vehicle, recent) = (self.query.vehicle.as_str(), self.store.recent.batches());
        let (mut sources, end) = self.store.history.sources(vehicle, self.rest)?;
        for batch in &recent {
            if let Some(first) = batch.rows_of(vehicle, TimeRange { to: end, ..self.rest }).next() {
                sources.push(Source::new(batch.key(first), Place::Recent(Arc::downgrade(batch))));
            }
        }
        Ok((MergeStream::new(sources, Vec::new(), self.store.settings.versions_max), end))
    }

    /// The next stretch of writes, sorted. It ends between two moments.
    fn next_window(&mut self) -> Result<Batch> {
        let mut window = Batch::default();
        while !self.is_finished() && window.len() + window.cells.len() < WINDOW_CELLS {
            let (mut stream, end) = self.plan.take().map_or_else(|| self.make_plan(), Ok)?;
            let range = TimeRange { to: end, ..self.rest };
            match stream.step(&mut window, |place| self.load(place, range))? {
                Step::Merged => self.plan = Some((stream, end)),
                Step::Finished => self.rest.from = end,
                Step::Gone(place) if self.missed.as_ref() == Some(&place) => {
                    return Err(place.missing().into());
                }
                Step::Gone(place) => self.missed = Some(place),
            }
            if let Some(last) = window.rows.last() {
                self.rest.from = self.rest.from.max(Timestamp(last.time.0 + 1));
            }
        }
        Ok(window)
    }

    fn load(&self, place: &Place, range: TimeRange) -> Result<Option<Loaded>> {
        let (query, vehicle) = (&self.query, self.query.vehicle.as_str());
        let batch = match place {
            Place::Recent(batch) => batch.upgrade(),
            Place::Stored(table, key) => {
                let read = |segment: groundtrack_codec::Segment<'_>| {
                    segment.decode_track(vehicle, range, |name| query.wants(name))
                };
                self.store.history.read(*table, key, read)?.map(Arc::new)
            }
        };
        Ok(batch.map(|batch| Loaded { rows: batch.rows_of(vehicle, range), batch }))
    }

    /// Turns writes into readings, and applies the query's choices.
    fn present(&mut self, mut writes: Batch) -> Batch {
        let has_rewrites = (1..writes.len()).any(|row| writes.same_reading(row - 1, row));
        if !has_rewrites && self.query.signals.is_none() && self.query.every.is_none() {
            return writes;
        }
        let wanted: Vec<bool> = writes.signals.iter().map(|name| self.query.wants(name)).collect();
        let mut readings = Batch::default();
        (readings.signals, readings.texts) = (writes.signals.clone(), std::mem::take(&mut writes.texts));
        // For each signal, the last reading that had it, and where its cell is.
        let mut places = vec![(usize::MAX, 0); wanted.len()];
        let mut start = 0;
        for end in (1..=writes.len()).filter(|&end| end == writes.len() || !writes.same_reading(end - 1, end))
        {
            let rows = std::mem::replace(&mut start, end)..end;
            let (last, cells) =
                (writes.rows[end - 1], writes.cells_start(rows.start)..writes.cells_start(end));
            let period =
                self.query.every.map(|every| i128::from(last.time.0).div_euclid(every.as_nanos() as i128));
            if period.is_some() && period == self.last_period {
                continue;
            }
            for &cell in writes.cells[cells].iter().filter(|cell| wanted[cell.signal as usize]) {
                match &mut places[cell.signal as usize] {
                    (reading, place) if *reading == end => readings.cells[*place] = cell,
                    place => {
                        *place = (end, readings.cells.len());
                        readings.cells.push(cell);
                    }
                }
            }
            if self.query.signals.is_some() && readings.open_cells().is_empty() {
                continue;
            }
            if self.query.versions > 1 && rows.len() > 1 {
                add_versions(&writes, rows, &wanted, self.query.versions, &mut readings);
            }
            readings.end_row(last.time, last.stamp);
            self.last_period = period;
        }
        readings.end_run(&self.query.vehicle);
        readings
    }
}

/// Adds the field `versions` to the reading being written, which `rows` of `writes` make up.
fn add_versions(writes: &Batch, rows: Range<usize>, wanted: &[bool], count: usize, readings: &mut Batch) {
    let cells = rows.flat_map(|row| writes.cells_of(row));
    let mut cells: Vec<_> =
        cells.filter(|cell| cell.kind != Kind::Tag && wanted[cell.signal as usize]).collect();
    cells.sort_by_key(|cell| readings.signals.get(cell.signal));
    let mut json = Vec::new();
    for values in cells.chunk_by(|left, right| left.signal == right.signal).filter(|values| values.len() > 1)
    {
        json.push(if json.is_empty() { b'{' } else { b',' });
        write_json_string(readings.signals.get(values[0].signal), &mut json);
        for (index, &&cell) in values[values.len().saturating_sub(count)..].iter().enumerate() {
            json.extend_from_slice(if index == 0 { b":[" } else { b"," });
            readings.value(cell).write_json(&mut json);
        }
        json.push(b']');
    }
    if !json.is_empty() {
        json.push(b'}');
        let name = readings.signals.intern("versions");
        readings.push_derived(name, Value::Json(&String::from_utf8_lossy(&json)));
    }
}

impl Iterator for Track {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        (!self.is_finished()).then(|| self.next_window().map(|window| self.present(window)))
    }
}
