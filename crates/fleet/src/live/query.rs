//! Questions about live state. An index narrows the candidates, and one filter decides.

use std::fmt;
use std::ops::Bound;
use std::str::FromStr;

use compact_str::CompactString;
use groundtrack_model::geo::{BoundingBox, DISTANCE_M_MAX, Position};
use groundtrack_model::{Batch, Scope, Timestamp};

use super::filter::View;
use super::signals::COORDINATES;
use super::{Live, STEP, SignalInfo, Slot, States, Vehicle};
use crate::Condition;
use crate::profiles::{Profiles, Registry};

/// The search for the nearest vehicles starts this wide, and doubles until it has enough.
const FIRST_RADIUS_M: f64 = 250.0;
/// A page ends early at this size, which 100,000 vehicles reach with 40 signals each.
const PAGE_BYTES_MAX: usize = 64 << 20;

/// Which vehicles. Each part that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// One of these.
    pub ids: Option<Vec<CompactString>>,
    /// In one of these groups.
    pub groups: Option<Vec<String>>,
    /// Whose live values and profile meet this.
    pub condition: Option<Condition>,
    /// Whose live position is in here.
    pub area: Option<BoundingBox>,
    /// Whose newest reading is from this time or later.
    pub since: Option<Timestamp>,
}

/// A question for a page of states.
#[derive(Clone, Debug)]
pub struct StateQuery {
    /// Which vehicles.
    pub selection: Selection,
    /// Orders by distance from here, and not by id alone.
    pub near: Option<Position>,
    /// With `near`, how far away they may be.
    pub radius_m: Option<f64>,
    /// Where the page before ended.
    pub after: Option<Cursor>,
    /// How many at most. At least one.
    pub limit: usize,
}

/// States, a row for each, and where the next page starts if there is one.
#[derive(Debug)]
pub struct StatePage {
    /// The states.
    pub states: Batch,
    /// Pass this as [`StateQuery::after`].
    pub next: Option<Cursor>,
}

/// A place in the order of states.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    distance_mm: u64,
    /// The id's first bytes, which settle most comparisons at once.
    prefix: [u64; 2],
    id: CompactString,
}

impl Cursor {
    #[inline]
    fn new(distance_mm: u64, id: CompactString) -> Self {
        let mut bytes = [[0; 8]; 2];
        bytes.as_flattened_mut().iter_mut().zip(id.bytes()).for_each(|(place, byte)| *place = byte);
        Self { distance_mm, prefix: bytes.map(u64::from_be_bytes), id }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.distance_mm, self.id)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let cursor = text
            .split_once(':')
            .and_then(|(distance, id)| Some(Self::new(distance.parse().ok()?, id.into())));
        cursor.ok_or("is not from a `next` link")
    }
}

/// One query under way.
struct Search<'a> {
    live: &'a Live,
    profiles: &'a Profiles,
    scope: &'a Scope,
    query: &'a StateQuery,
}

type Hit = (Cursor, Slot);

impl Search<'_> {
    fn with_view<T>(&self, look: impl FnOnce(View<'_>) -> T) -> T {
        let registry = self.profiles.read();
        look(View { table: &self.live.table.read(), registry: &registry })
    }

    fn visit(&self, slots: &[Slot], reads_values: bool, mut visit: impl FnMut(View<'_>, &Vehicle, Slot)) {
        for step in slots.chunks(STEP) {
            self.with_view(|view| {
                view.table.vehicles.warm(step, reads_values);
                for &slot in step {
                    visit(view, &view.table.vehicles[slot], slot);
                }
            });
        }
    }

    /// `Some` if the vehicle matches, with its distance if the query has a centre.
    #[inline]
    #[expect(clippy::option_option, reason = "a match may have no distance")]
    fn matches(&self, view: View<'_>, vehicle: &Vehicle, radius_m: f64) -> Option<Option<f64>> {
        let distance_m = match self.query.near {
            Some(centre) => {
                Some(Some(centre.distance_m(vehicle.position()?)).filter(|&metres| metres <= radius_m)?)
            }
            None => None,
        };
        view.selects(self.scope, &self.query.selection, vehicle).then_some(distance_m)
    }

    fn radius_m(&self) -> f64 {
        self.query.radius_m.unwrap_or(DISTANCE_M_MAX)
    }

    /// Adds the matches among `slots` to `hits`, and keeps the first page and one more, in order.
    fn collect(&self, slots: &[Slot], radius_m: f64, hits: &mut Vec<Hit>) {
        let wanted = self.query.limit + 1;
        self.visit(slots, self.query.selection.condition.is_some(), |view, vehicle, slot| {
            let Some(distance_m) = self.matches(view, vehicle, radius_m) else { return };
            let cursor = Cursor::new((distance_m.unwrap_or(0.0) * 1000.0) as u64, vehicle.id.clone());
            if self.query.after.as_ref().is_none_or(|after| cursor > *after) {
                hits.push((cursor, slot));
            }
            if hits.len() >= 2 * wanted + STEP {
                hits.select_nth_unstable(wanted);
                hits.truncate(wanted);
            }
        });
        hits.sort_unstable();
        hits.truncate(wanted);
    }

    /// The vehicles that the selection names by id or by group, if it does.
    fn named(&self) -> Option<Vec<Slot>> {
        let members: Vec<CompactString>;
        let ids = match &self.query.selection {
            Selection { ids: Some(ids), .. } => ids,
            Selection { groups: Some(groups), .. } => {
                let registry = self.profiles.read();
                members = groups.iter().flat_map(|group| registry.members(group)).cloned().collect();
                &members
            }
            _ => return None,
        };
        let mut slots = Vec::with_capacity(ids.len());
        for step in ids.chunks(STEP) {
            let table = self.live.table.read();
            slots.extend(step.iter().filter_map(|id| table.vehicles.find(id)));
        }
        slots.sort_unstable();
        slots.dedup();
        Some(slots)
    }

    fn in_area(&self, area: &BoundingBox) -> Vec<Slot> {
        self.live.table.read().grid.candidates(area)
    }

    fn hits(&self) -> Vec<Hit> {
        let (mut hits, query) = (Vec::new(), self.query);
        // When most of a large fleet is in the box, walking it in order fills a page sooner.
        let narrows = |slots: &Vec<Slot>| {
            query.near.is_some() || slots.len() <= (self.live.len() / 8).max(query.limit).max(STEP)
        };
        let candidates =
            self.named().or_else(|| query.selection.area.map(|area| self.in_area(&area)).filter(narrows));
        match (candidates, query.near) {
            (Some(slots), _) => self.collect(&slots, self.radius_m(), &mut hits),
            (None, Some(centre)) => {
                let passed_m = query.after.as_ref().map_or(0.0, |after| after.distance_mm as f64 / 1000.0);
                for doubling in 0.. {
                    let radius_m = (passed_m + FIRST_RADIUS_M * 2_f64.powi(doubling)).min(self.radius_m());
                    hits.clear();
                    self.collect(&self.in_area(&BoundingBox::around(centre, radius_m)), radius_m, &mut hits);
                    if hits.len() > query.limit || radius_m >= self.radius_m().min(DISTANCE_M_MAX) {
                        break;
                    }
                }
            }
            (None, None) => {
                let mut after = query.after.as_ref().map(|after| after.id.clone());
                while hits.len() <= query.limit {
                    let (slots, last) = self.live.slots_after(after.as_deref(), query.limit.max(8 * STEP));
                    let Some(last) = last else { break };
                    self.collect(&slots, self.radius_m(), &mut hits);
                    after = Some(last);
                }
            }
        }
        hits
    }
}

impl Live {
    pub(crate) fn state(&self, registry: &Registry, scope: &Scope, id: &str) -> Option<Batch> {
        let mut states = States::with_capacity(1);
        let table = self.table.read();
        let slot = table.vehicles.find(id).filter(|_| registry.admits(scope, id))?;
        states.add_state(&table.signals, &table.vehicles[slot], registry.get(id), None);
        Some(states.finish())
    }

    pub(crate) fn states(&self, profiles: &Profiles, scope: &Scope, query: &StateQuery) -> StatePage {
        let search = Search { live: self, profiles, scope, query };
        let hits = search.hits();
        let slots: Vec<Slot> = hits.iter().take(query.limit).map(|&(_, slot)| slot).collect();
        let (mut states, mut passed) = (States::with_capacity(slots.len()), 0);
        search.visit(&slots, true, |view, vehicle, _| {
            if states.bytes() >= PAGE_BYTES_MAX {
                return;
            }
            passed += 1;
            // A vehicle may have moved since it matched. No state goes out that contradicts the query.
            if let Some(distance_m) = search.matches(view, vehicle, search.radius_m()) {
                states.add_state(&view.table.signals, vehicle, view.registry.get(&vehicle.id), distance_m);
            }
        });
        let next = (hits.len() > passed).then(|| hits[passed - 1].0.clone());
        StatePage { states: states.finish(), next }
    }

    pub(crate) fn signals(
        &self,
        profiles: &Profiles,
        scope: &Scope,
        selection: Selection,
    ) -> Vec<SignalInfo> {
        let mut signals = self.all_signals();
        if *scope != Scope::Everything || selection != Selection::default() {
            let query = &StateQuery { selection, near: None, radius_m: None, after: None, limit: 1 };
            let search = Search { live: self, profiles, scope, query };
            let mut held = vec![false; signals.len()];
            let slots = search.named().unwrap_or_else(|| (0..self.len() as Slot).collect());
            search.visit(&slots, true, |view, vehicle, _| {
                if view.selects(scope, &query.selection, vehicle) {
                    let coordinates = 0..if vehicle.fix.is_some() { COORDINATES.len() } else { 0 };
                    for signal in coordinates.chain(vehicle.entries.iter().map(|entry| entry.signal as usize))
                    {
                        held.get_mut(signal).into_iter().for_each(|held| *held = true);
                    }
                }
            });
            signals =
                signals.into_iter().zip(held).filter_map(|(signal, held)| held.then_some(signal)).collect();
        }
        signals.retain(|signal| signal.types != 0);
        signals.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        signals
    }

    /// Up to `count` slots whose ids follow `after`, in order, and the last of those ids.
    fn slots_after(&self, after: Option<&str>, count: usize) -> (Vec<Slot>, Option<CompactString>) {
        let mut by_id = self.by_id.lock();
        while by_id.len() < self.len() {
            let table = self.table.read();
            let slots = (by_id.len() as Slot..table.vehicles.len() as Slot).take(STEP);
            by_id.extend(slots.map(|slot| (table.vehicles[slot].id.clone(), slot)));
        }
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let found: Vec<_> = by_id.range::<str, _>(range).take(count).collect();
        (found.iter().map(|&(_, &slot)| slot).collect(), found.last().map(|&(id, _)| id.clone()))
    }
}
