//! Every vehicle's newest values, in memory, with an index of their positions.
//!
//! Newest means by the reading's time and then its stamp, so the state does not depend on the order of
//! arrival. Writers and readers take the lock for one short step at a time, and neither waits long.

mod filter;
mod grid;
mod query;
mod roster;
mod signals;
mod states;
mod vehicle;

use std::collections::BTreeMap;

use compact_str::CompactString;
use groundtrack_model::{Batch, Run};
use parking_lot::{Mutex, RwLock};

use self::grid::Grid;
pub use self::query::{Cursor, Selection, StatePage, StateQuery};
use self::roster::{Roster, Slot};
pub use self::signals::SignalInfo;
use self::signals::Signals;
use self::states::States;
use self::vehicle::{Incoming, Vehicle};

/// Vehicles handled in one hold of the lock.
const STEP: usize = 1024;
/// A step of a checkpoint ends sooner if its vehicles have very many or very long values.
const EXPORT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Live {
    table: RwLock<Table>,
    /// Slots in the order of their ids. Only listings need it, so they extend it, and ingest does not.
    by_id: Mutex<BTreeMap<CompactString, Slot>>,
}

#[derive(Default)]
struct Table {
    vehicles: Roster,
    signals: Signals,
    grid: Grid,
    values: usize,
}

impl Table {
    fn apply(&mut self, incoming: &mut Incoming<'_>, runs: &[Run<'_>]) {
        // A partition of a cluster's log has vehicles from all over the roster.
        if let [first, .., last] = runs
            && !self.vehicles.are_neighbours(first.vehicle, last.vehicle, runs.len())
        {
            self.grid.warm(&self.vehicles.warm_ids(runs.iter().map(|run| run.vehicle)));
        }
        let mut slot = 0;
        for run in runs {
            slot = self.vehicles.find_or_add(run.vehicle, slot);
            let vehicle = &mut self.vehicles[slot];
            let values_before = vehicle.value_count();
            vehicle.apply(incoming, run.rows.clone());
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
        let is_uniform = !batch.is_empty() && batch.are_shaped_like(0..batch.len(), 0);
        let types = signals::types_in(batch, if is_uniform { batch.cells_of(0) } else { &batch.cells });
        let signals = self.table.write().signals.declare(batch.signals.iter().zip(types));
        let (mut incoming, mut runs) = (Incoming::new(batch, signals, is_uniform), batch.runs());
        while runs.len() > 0 {
            let step: Vec<_> = runs.by_ref().take(STEP).collect();
            self.table.write().apply(&mut incoming, &step);
        }
        incoming.implausible
    }

    pub(crate) fn len(&self) -> usize {
        self.table.read().vehicles.len()
    }

    pub(crate) fn knows(&self, vehicle: &str) -> bool {
        self.table.read().vehicles.find(vehicle).is_some()
    }

    pub(crate) fn ids(&self) -> Vec<String> {
        let table = self.table.read();
        (0..table.vehicles.len() as Slot).map(|slot| table.vehicles[slot].id.to_string()).collect()
    }

    /// About the memory in use.
    pub(crate) fn bytes(&self) -> usize {
        let table = self.table.read();
        table.vehicles.len() * size_of::<Vehicle>() + table.values * vehicle::VALUE_BYTES
    }

    /// Readings that, applied to an empty table, rebuild this one.
    pub(crate) fn export(&self) -> impl Iterator<Item = Batch> {
        let mut slots = 0..self.len() as Slot;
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
