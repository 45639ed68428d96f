//! Copies live state out into a batch, so that it is formatted or compressed with no lock held.

use groundtrack_model::{Batch, Dictionary, Number, Profile, Stamp, Timestamp, Value};

use super::signals::Signals;
use super::vehicle::{Age, Entry, Vehicle};

/// What a state has beside its signals.
#[derive(Clone, Copy)]
enum Derived {
    PositionTimestamp,
    ReceivedAt,
    Distance,
    Profile,
}

pub(super) const POSITION_TIMESTAMP: &str = "position_timestamp";
pub(super) const RECEIVED_AT: &str = "received_at";
const DERIVED_NAMES: [&str; 4] = [POSITION_TIMESTAMP, RECEIVED_AT, "distance_m", "profile"];

pub(super) struct States {
    batch: Batch,
    /// The batch's number for each of the table's first signals. The others are looked up by name.
    signals: [Option<u32>; 64],
    derived: [Option<u32>; DERIVED_NAMES.len()],
}

impl States {
    pub(super) fn with_capacity(vehicles: usize) -> Self {
        let mut batch = Batch::default();
        batch.signals = Dictionary::with_capacity(14);
        batch.rows.reserve(vehicles);
        batch.cells.reserve(vehicles * 8);
        Self { batch, signals: [None; 64], derived: Default::default() }
    }

    #[inline(always)]
    fn push(&mut self, signals: &Signals, signal: u32, value: Value<'_>) {
        let mut intern = || self.batch.signals.intern(signals.names.get(signal));
        let signal = match self.signals.get_mut(signal as usize) {
            Some(known) => *known.get_or_insert_with(intern),
            None => intern(),
        };
        self.batch.push(signal, value);
    }

    #[inline(always)]
    fn push_derived(&mut self, field: Derived, value: Value<'_>) {
        let intern = || self.batch.signals.intern(DERIVED_NAMES[field as usize]);
        let name = *self.derived[field as usize].get_or_insert_with(intern);
        self.batch.push_derived(name, value);
    }

    fn push_fix(&mut self, signals: &Signals, [longitude, latitude]: [Number; 2]) {
        self.push(signals, 0, Value::Number(longitude));
        self.push(signals, 1, Value::Number(latitude));
    }

    /// Adds a vehicle's state as one row.
    pub(super) fn add_state(
        &mut self,
        signals: &Signals,
        vehicle: &Vehicle,
        profile: Option<&Profile>,
        distance_m: Option<f64>,
    ) {
        if let Some(fix) = &vehicle.fix {
            self.push_fix(signals, fix.coordinates);
        }
        for entry in vehicle.entries.iter().filter(|entry| !entry.is_coordinate()) {
            self.push(signals, entry.signal, entry.value());
        }
        if let Some(fix) = &vehicle.fix {
            self.push_derived(Derived::PositionTimestamp, Value::Time(fix.age.0));
        }
        // Past the millisecond, a stamp counts writes and not time.
        let received = vehicle.received.time().0;
        self.push_derived(Derived::ReceivedAt, Value::Time(Timestamp(received - received % 1_000_000)));
        if let Some(metres) = distance_m {
            let rounded = Number::Decimal { mantissa: (metres * 10.0).round() as i64, scale: 1 };
            self.push_derived(Derived::Distance, Value::Number(rounded));
        }
        if let Some(profile) = profile {
            self.push_derived(Derived::Profile, Value::Json(profile.json()));
        }
        self.batch.end_row(vehicle.time, Stamp::default());
        self.batch.end_run(&vehicle.id);
    }

    /// Adds what is left of the readings that made a vehicle's state: a row for each that still counts.
    pub(super) fn add_readings(&mut self, signals: &Signals, vehicle: &Vehicle) {
        let halves = vehicle.entries.iter().take_while(|entry| entry.is_coordinate()).count();
        for half in &vehicle.entries[..halves] {
            self.push(signals, half.signal, half.value());
            self.end_reading(half.age());
        }
        let mut entries: Vec<&Entry> = vehicle.entries[halves..].iter().collect();
        entries.sort_by_key(|entry| entry.age());
        let (mut fix, mut newest) = (vehicle.fix.as_ref(), Some((vehicle.time, vehicle.received)));
        for reading in entries.chunk_by(|left, right| left.age() == right.age()) {
            let age = reading[0].age();
            if let Some(fix) = fix.take_if(|fix| fix.age == age) {
                self.push_fix(signals, fix.coordinates);
            }
            for entry in reading {
                self.push(signals, entry.signal, entry.value());
            }
            newest.take_if(|newest| *newest == age);
            self.end_reading(age);
        }
        if let Some(fix) = fix {
            self.push_fix(signals, fix.coordinates);
            self.end_reading(fix.age);
        }
        // A row with no signals still carries the vehicle's time and its last stamp.
        if let Some(age) = newest {
            self.end_reading(age);
        }
        self.batch.end_run(&vehicle.id);
    }

    fn end_reading(&mut self, (time, stamp): Age) {
        self.batch.end_row(time, stamp);
    }

    pub(super) fn bytes(&self) -> usize {
        self.batch.bytes()
    }

    pub(super) fn finish(self) -> Batch {
        self.batch
    }
}
