//! Every vehicle's newest values, in memory, with an index of their positions.
//!
//! Newest means by the reading's time and then its stamp, so the state does not depend on the order of
//! arrival. Writers and readers take the lock for one short step at a time, and neither waits long.

mod filter;
mod grid;
mod query;
mod signals;
mod states;
mod vehicle;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use compact_str::CompactString;
use groundtrack_model::{Batch, Run};
use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};

use self::grid::Grid;
pub use self::query::{Cursor, Selection, StatePage, StateQuery};
pub use self::signals::SignalInfo;
use self::signals::Signals;
use self::states::States;
use self::vehicle::{Incoming, Vehicle};

/// Vehicles handled in one hold of the lock.
const STEP: usize = 1024;
/// A step of a checkpoint ends sooner if its vehicles have very many or very long values.
const EXPORT_BYTES: usize = 4 << 20;

/// A vehicle's place in the table. It never changes.
type Slot = u32;

#[derive(Default)]
pub(crate) struct Live {
    table: RwLock<Table>,
    /// Slots in the order of their ids. Only listings need it, so they extend it, and ingest does not.
    by_id: Mutex<BTreeMap<CompactString, Slot>>,
}

#[derive(Default)]
struct Table {
    vehicles: Vec<Vehicle>,
    /// Each slot beside its id's hash, so that growing the map touches no vehicle.
    slots: HashTable<(u32, Slot)>,
    hasher: foldhash::fast::RandomState,
    signals: Signals,
    grid: Grid,
    values: usize,
}

/// The map takes its place from the low bits of a hash, and a tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Table {
    fn hash(&self, id: &str) -> u32 {
        self.hasher.hash_one(id) as u32
    }

    fn find(&self, id: &str) -> Option<Slot> {
        let hash = self.hash(id);
        let is_it = |&(own, slot): &(u32, Slot)| own == hash && self.vehicles[slot as usize].id == id;
        self.slots.find(spread(hash), is_it).map(|&(_, slot)| slot)
    }

    fn add(&mut self, id: &str) -> Slot {
        let (hash, slot) = (self.hash(id), self.vehicles.len() as Slot);
        self.slots.insert_unique(spread(hash), (hash, slot), |&(hash, _)| spread(hash));
        self.vehicles.push(Vehicle::new(id));
        slot
    }

    fn apply(&mut self, incoming: &mut Incoming<'_>, runs: &[Run<'_>]) {
        // Looking all of them up first lets the processor wait for many cache misses at once.
        let hashes: Vec<u32> = runs.iter().map(|run| self.hash(run.vehicle)).collect();
        let guess =
            |&hash: &u32| self.slots.find(spread(hash), |&(own, _)| own == hash).map(|&(_, slot)| slot);
        let guesses: Vec<Option<Slot>> = hashes.iter().map(guess).collect();
        for (run, guess) in runs.iter().zip(guesses) {
            let is_right = |slot: Slot| self.vehicles[slot as usize].id == run.vehicle;
            let slot =
                guess.and_then(|slot| if is_right(slot) { Some(slot) } else { self.find(run.vehicle) });
            let slot = slot.unwrap_or_else(|| self.add(run.vehicle));
            let vehicle = &mut self.vehicles[slot as usize];
            let values_before = vehicle.value_count();
            run.rows.clone().for_each(|row| vehicle.apply(incoming, row));
            self.values += vehicle.value_count() - values_before;
            if let Some(position) = vehicle.position() {
                self.grid.place(slot, position);
            }
        }
    }
}

impl Live {
    /// Takes in a stamped batch that has one run for each of its vehicles. Returns how many of its rows
    /// were too far ahead to count.
    pub(crate) fn apply(&self, batch: &Batch) -> u64 {
        let types = signals::types_in(batch);
        let mut incoming =
            Incoming::new(batch, self.table.write().signals.declare(batch.signals.iter().zip(types)));
        let mut runs = batch.runs();
        while runs.len() > 0 {
            let step: Vec<Run<'_>> = runs.by_ref().take(STEP).collect();
            self.table.write().apply(&mut incoming, &step);
        }
        incoming.implausible
    }

    pub(crate) fn len(&self) -> usize {
        self.table.read().vehicles.len()
    }

    pub(crate) fn knows(&self, vehicle: &str) -> bool {
        self.table.read().find(vehicle).is_some()
    }

    /// About the memory in use.
    pub(crate) fn bytes(&self) -> usize {
        let table = self.table.read();
        size_of_val(&*table.vehicles) + table.values * vehicle::VALUE_BYTES
    }

    /// Readings that, applied to an empty table, rebuild this one.
    pub(crate) fn export(&self) -> impl Iterator<Item = Batch> {
        let mut slots = 0..self.len();
        std::iter::from_fn(move || {
            let (table, mut states) = (self.table.read(), States::with_capacity(STEP));
            for slot in slots.by_ref().take(STEP) {
                states.add_readings(&table.signals, &table.vehicles[slot]);
                if states.bytes() >= EXPORT_BYTES {
                    break;
                }
            }
            Some(states.finish()).filter(|batch| !batch.is_empty())
        })
    }

    /// Every signal, in the order in which they were first seen.
    pub(crate) fn all_signals(&self) -> Vec<SignalInfo> {
        self.table.read().signals.describe().collect()
    }

    /// Notes signals that a checkpoint lists, including types that no live value has any more.
    pub(crate) fn declare(&self, signals: &[SignalInfo]) {
        self.table.write().signals.declare(signals.iter().map(|signal| (signal.name.as_str(), signal.types)));
    }
}
