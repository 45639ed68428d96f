//! One vehicle's live state, and the rules by which a reading changes it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use groundtrack_model::geo::Position;
use groundtrack_model::{Batch, Cell, Kind, Number, Stamp, Timestamp, Value};

use super::signals::COORDINATES;

/// A reading dated further ahead than this comes from a wrong clock. If it became live, it would hide
/// every true reading until its time came.
const AHEAD_MAX: Duration = Duration::from_hours(24);
pub(super) const VALUE_BYTES: usize = size_of::<Entry>();

/// Orders values: the later reading wins, and then the later write.
pub(super) type Age = (Timestamp, Stamp);

pub(super) struct Vehicle {
    pub(super) id: CompactString,
    /// The time of its newest reading. `MIN` while all of its readings are too far ahead.
    pub(super) time: Timestamp,
    /// The stamp of its last write, whatever that one's time.
    pub(super) received: Stamp,
    pub(super) fix: Option<Fix>,
    /// By signal. A coordinate is here only if it came without the other.
    pub(super) entries: Vec<Entry>,
}

/// The newest valid position. Its two numbers are of one moment.
pub(super) struct Fix {
    pub(super) age: Age,
    pub(super) coordinates: [Number; 2],
}

pub(super) struct Entry {
    pub(super) signal: u32,
    time: Timestamp,
    stamp: Stamp,
    value: Held,
}

/// Vehicles share a text when it came in one batch. Behind a `String`, the pointer is one word.
enum Held {
    Plain(Kind, i64),
    Text(Kind, Arc<String>),
}

impl Entry {
    pub(super) fn age(&self) -> Age {
        (self.time, self.stamp)
    }

    #[inline(always)]
    pub(super) fn value(&self) -> Value<'_> {
        match &self.value {
            Held::Plain(kind, bits) => Value::from_parts(*kind, *bits, || ""),
            Held::Text(kind, text) => Value::from_parts(*kind, 0, || text),
        }
    }

    pub(super) fn is_coordinate(&self) -> bool {
        (self.signal as usize) < COORDINATES.len()
    }
}

/// A batch that is being applied.
pub(super) struct Incoming<'a> {
    batch: &'a Batch,
    /// The table's number for each of the batch's signals.
    signals: Vec<u32>,
    texts: Vec<Option<Arc<String>>>,
    /// Whether every row has the same signals, and both coordinates among them.
    has_whole_fixes: bool,
    /// The rows that were too far ahead.
    pub(super) implausible: u64,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(batch: &'a Batch, signals: Vec<u32>, is_uniform: bool) -> Self {
        let has_whole_fixes = is_uniform && batch.fix_in(batch.cells_of(0)).is_some();
        Self { batch, signals, texts: vec![None; batch.texts.len()], has_whole_fixes, implausible: 0 }
    }

    /// Sets `held` to a cell's value. A text that has not changed is left as it is.
    #[inline]
    fn store(&mut self, cell: Cell, held: &mut Held) {
        if !cell.kind.is_text() {
            *held = Held::Plain(cell.kind, cell.bits);
            return;
        }
        let text = self.batch.texts.get(cell.bits as u32);
        if !matches!(held, Held::Text(kind, old) if *kind == cell.kind && **old == text) {
            let shared = self.texts[cell.bits as usize].get_or_insert_with(|| Arc::new(text.into()));
            *held = Held::Text(cell.kind, Arc::clone(shared));
        }
    }
}

impl Vehicle {
    pub(super) fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            time: Timestamp::MIN,
            received: Stamp::default(),
            fix: None,
            entries: Vec::new(),
        }
    }

    pub(super) fn value_count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn position(&self) -> Option<Position> {
        self.fix.as_ref().map(|fix| fix.coordinates.into())
    }

    fn entry(&self, signal: u32) -> Option<&Entry> {
        self.entries
            .binary_search_by_key(&signal, |entry| entry.signal)
            .ok()
            .map(|index| &self.entries[index])
    }

    /// A signal's live value.
    pub(super) fn value(&self, signal: u32) -> Option<Value<'_>> {
        if (signal as usize) < COORDINATES.len() {
            return self.fix.as_ref().map(|fix| Value::Number(fix.coordinates[signal as usize]));
        }
        self.entry(signal).map(Entry::value)
    }

    /// Applies some of this vehicle's rows. In a uniform batch, they are in order of time and stamp.
    #[inline]
    pub(super) fn apply(&mut self, incoming: &mut Incoming<'_>, mut rows: Range<usize>) {
        if incoming.has_whole_fixes
            && let Some(row) = rows.next_back()
        {
            // The last row renews every signal of the others. If it also gives the fix, they leave no trace.
            self.apply_row(incoming, row);
            let last = incoming.batch.rows[row];
            if self.fix.as_ref().is_some_and(|fix| fix.age == (last.time, last.stamp)) {
                return;
            }
        }
        rows.for_each(|row| self.apply_row(incoming, row));
    }

    #[inline]
    fn apply_row(&mut self, incoming: &mut Incoming<'_>, row: usize) {
        let (cells, row) = (incoming.batch.cells_of(row), incoming.batch.rows[row]);
        let age = (row.time, row.stamp);
        self.received = self.received.max(row.stamp);
        if row.time > row.stamp.time().plus(AHEAD_MAX) {
            incoming.implausible += 1;
            return;
        }
        self.time = self.time.max(row.time);
        if self.entries.is_empty() {
            let others = cells
                .iter()
                .filter(|cell| incoming.signals[cell.signal as usize] as usize >= COORDINATES.len());
            self.entries.reserve_exact(others.count());
        }
        let (mut coordinates, mut next) = ([None; 2], 0);
        for &cell in cells {
            let signal = incoming.signals[cell.signal as usize];
            match coordinates.get_mut(signal as usize) {
                Some(coordinate) => *coordinate = Some(cell),
                None => next = self.set(signal, age, next, |held| incoming.store(cell, held)) + 1,
            }
        }
        match coordinates.map(|cell| cell.and_then(Cell::number)) {
            [Some(longitude), Some(latitude)] => self.offer_fix(age, [longitude, latitude]),
            [Some(longitude), None] => self.set_half(0, longitude, age),
            [None, Some(latitude)] => self.set_half(1, latitude, age),
            [None, None] => {}
        }
    }

    /// Lets `store` change a signal's value, unless a newer one is held. Returns the entry's index.
    /// Readings mostly list their signals in the order of the entries, so `guess` is mostly right.
    #[inline]
    fn set(&mut self, signal: u32, (time, stamp): Age, guess: usize, store: impl FnOnce(&mut Held)) -> usize {
        let index = match self.entries.get(guess) {
            Some(entry) if entry.signal == signal => guess,
            _ => self.find_or_add(signal),
        };
        let entry = &mut self.entries[index];
        if (time, stamp) >= entry.age() {
            (entry.time, entry.stamp) = (time, stamp);
            store(&mut entry.value);
        }
        index
    }

    fn find_or_add(&mut self, signal: u32) -> usize {
        self.entries.binary_search_by_key(&signal, |entry| entry.signal).unwrap_or_else(|index| {
            let value = Held::Plain(Kind::Integer, 0);
            self.entries
                .insert(index, Entry { signal, time: Timestamp::MIN, stamp: Stamp::default(), value });
            index
        })
    }

    #[inline]
    fn offer_fix(&mut self, age: Age, coordinates: [Number; 2]) {
        if self.fix.as_ref().is_none_or(|fix| age >= fix.age) && Position::from(coordinates).is_fix() {
            self.fix = Some(Fix { age, coordinates });
        }
    }

    /// Some devices send longitude and latitude in separate messages. Those of one moment make a fix,
    /// if they meet: only the newest of each is held.
    #[cold]
    fn set_half(&mut self, signal: u32, degrees: Number, age: Age) {
        let (kind, bits) = Value::Number(degrees).into_parts(|_| 0);
        self.set(signal, age, 0, |held| *held = Held::Plain(kind, bits));
        let newest = |signal: u32| {
            let half = self.entry(signal).and_then(|entry| Some((entry.age(), entry.value().number()?)));
            let whole = self.fix.as_ref().map(|fix| (fix.age, fix.coordinates[signal as usize]));
            whole.into_iter().chain(half).filter(|((time, _), _)| *time == age.0).max_by_key(|(age, _)| *age)
        };
        if let (Some((first, longitude)), Some((second, latitude))) = (newest(0), newest(1)) {
            self.offer_fix(first.max(second), [longitude, latitude]);
        }
    }
}
