//! The vehicles, by slot and by id.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::{Index, IndexMut};

use hashbrown::HashTable;

use super::Vehicle;

/// Vehicles lie in lists of this many, so that a growing fleet is never copied.
const SHELF: usize = 4096;

/// A vehicle's place in the roster. It never changes.
pub(super) type Slot = u32;

#[derive(Default)]
pub(super) struct Roster {
    shelves: Vec<Vec<Vehicle>>,
    /// Each slot beside its id's hash, so that growing the map touches no vehicle.
    slots: HashTable<(u32, Slot)>,
    hasher: foldhash::fast::RandomState,
}

/// The map takes its place from the low bits of a hash, and a tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Roster {
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(super) fn find(&self, id: &str) -> Option<Slot> {
        let hash = self.hasher.hash_one(id) as u32;
        let is_it = |&(own, slot): &(u32, Slot)| own == hash && self[slot].id == id;
        self.slots.find(spread(hash), is_it).map(|&(_, slot)| slot)
    }

    /// Gateways report the same vehicles together time after time, and those got neighbouring slots when
    /// they first did. Trying the slot after `previous` spares a large map its cache miss.
    #[inline]
    pub(super) fn find_or_add(&mut self, id: &str, previous: Slot) -> Slot {
        if (previous as usize + 1) < self.len() && self[previous + 1].id == id {
            return previous + 1;
        }
        self.find(id).unwrap_or_else(|| self.add(id))
    }

    /// Pulls into the cache the vehicles that some ids most likely belong to. Found one by one, each would
    /// wait for memory three times: for the map, the vehicle and its values.
    pub(super) fn warm_ids<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<Slot> {
        let hashes: Vec<u32> = ids.map(|id| self.hasher.hash_one(id) as u32).collect();
        let likely =
            |&hash: &u32| self.slots.find(spread(hash), |&(own, _)| own == hash).map(|&(_, slot)| slot);
        let slots: Vec<Slot> = hashes.iter().filter_map(likely).collect();
        self.warm(&slots, true);
        slots
    }

    /// Whether so many vehicles, from one to another, seem to have neighbouring slots.
    pub(super) fn are_neighbours(&self, first: &str, last: &str, count: usize) -> bool {
        self.find(first)
            .zip(self.find(last))
            .is_none_or(|(first, last)| (last.abs_diff(first) as usize) < 2 * count)
    }

    /// Pulls vehicles into the cache. These reads do not wait for one another, as those of real work would.
    pub(super) fn warm(&self, slots: &[Slot], with_values: bool) {
        let vehicles = slots.iter().map(|&slot| &self[slot]);
        let ends = |vehicle: &Vehicle| {
            let fix = vehicle.fix.as_ref().map_or(0, |fix| fix.age.0.0 as usize);
            vehicle.id.len() ^ vehicle.entries.len() ^ vehicle.time.0 as usize ^ fix
        };
        black_box(vehicles.clone().fold(0, |sum, vehicle| sum ^ ends(vehicle)));
        if with_values {
            black_box(vehicles.flat_map(|vehicle| &vehicle.entries).fold(0, |sum, entry| sum ^ entry.signal));
        }
    }

    fn add(&mut self, id: &str) -> Slot {
        let (hash, slot) = (self.hasher.hash_one(id) as u32, self.len());
        self.slots.insert_unique(spread(hash), (hash, slot as Slot), |&(hash, _)| spread(hash));
        self.shelves.resize_with(slot / SHELF + 1, || Vec::with_capacity(SHELF));
        self.shelves[slot / SHELF].push(Vehicle::new(id));
        slot as Slot
    }
}

impl Index<Slot> for Roster {
    type Output = Vehicle;

    #[inline]
    fn index(&self, slot: Slot) -> &Vehicle {
        &self.shelves[slot as usize / SHELF][slot as usize % SHELF]
    }
}

impl IndexMut<Slot> for Roster {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Vehicle {
        &mut self.shelves[slot as usize / SHELF][slot as usize % SHELF]
    }
}
