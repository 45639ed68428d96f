//! The vehicles' profiles: durable in the control store, and held in memory for filtering.

use std::collections::BTreeSet;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use groundtrack_model::{Profile, Scope};
use groundtrack_storage::frame::Format;
use groundtrack_storage::{ControlStore, Register, Storage};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};

use crate::Result;

const KEY_PREFIX: &str = "profile/";
const FORMAT: Format = Format(1);
/// A node that has missed more changes than this reads every profile again.
const CHANGES_KEPT: usize = 256;

pub(crate) struct Profiles {
    control: Arc<dyn ControlStore>,
    /// Kept only if there are other nodes to read it.
    changes: Option<Register<Changes>>,
    /// How many of those this node has seen. Locked for a write, so that memory takes writes in the order
    /// of the store.
    seen: Mutex<u64>,
    registry: RwLock<Registry>,
}

#[derive(Default, Serialize, Deserialize)]
struct Changes {
    count: u64,
    /// The vehicles of the last ones, oldest first.
    latest: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Registry {
    by_vehicle: HashMap<CompactString, Profile>,
    by_group: HashMap<String, BTreeSet<CompactString>>,
}

impl Profiles {
    pub(crate) fn load(storage: &Storage) -> Result<Self> {
        let changes = storage
            .group
            .is_some()
            .then(|| Register::<Changes>::new(&storage.control, "fleet/profile-changes", FORMAT));
        let seen = changes.as_ref().map(Register::get).transpose()?.unwrap_or_default().count;
        let registry = RwLock::new(Registry::load(&*storage.control)?);
        Ok(Self { control: Arc::clone(&storage.control), changes, seen: Mutex::new(seen), registry })
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Registry> {
        self.registry.read()
    }

    pub(crate) fn set(&self, profiles: Vec<(String, Option<Profile>)>) -> Result<()> {
        let record = |(vehicle, profile): &(String, Option<Profile>)| {
            (format!("{KEY_PREFIX}{vehicle}"), profile.as_ref().map(|profile| FORMAT.wrap_record(profile)))
        };
        let _writing = self.seen.lock();
        let written = self.control.write(profiles.iter().map(record).collect());
        // Even a write that failed may have changed some.
        if let Some(changes) = &self.changes {
            changes.update(|Changes { count, latest }| {
                *count += profiles.len() as u64;
                latest.extend(profiles.iter().map(|(vehicle, _)| vehicle.clone()));
                latest.drain(..latest.len().saturating_sub(CHANGES_KEPT));
            })?;
        }
        written?;
        for (vehicle, profile) in profiles {
            self.registry.write().set(&vehicle, profile);
        }
        Ok(())
    }

    /// Takes in what other nodes have changed.
    pub(crate) fn refresh(&self) -> Result<()> {
        let (Some(changes), mut seen) = (&self.changes, self.seen.lock()) else { return Ok(()) };
        let Changes { count, latest } = changes.get()?;
        if let Some(start) = latest.len().checked_sub(count.wrapping_sub(*seen) as usize) {
            for vehicle in &latest[start..] {
                let key = format!("{KEY_PREFIX}{vehicle}");
                let profile =
                    self.control.get(&key)?.map(|record| FORMAT.open_record(&record, key)).transpose()?;
                self.registry.write().set(vehicle, profile);
            }
        } else {
            let registry = Registry::load(&*self.control)?;
            let _dropped_unlocked = std::mem::replace(&mut *self.registry.write(), registry);
        }
        *seen = count;
        Ok(())
    }
}

impl Registry {
    fn load(control: &dyn ControlStore) -> Result<Self> {
        let mut registry = Self::default();
        control.scan(KEY_PREFIX, &mut |key, record| {
            registry.set(&key[KEY_PREFIX.len()..], Some(FORMAT.open_record(record, key)?));
            Ok(())
        })?;
        Ok(registry)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.by_vehicle.iter().map(|(vehicle, profile)| (vehicle.as_str(), profile))
    }

    pub(crate) fn get(&self, vehicle: &str) -> Option<&Profile> {
        self.by_vehicle.get(vehicle)
    }

    pub(crate) fn members(&self, group: &str) -> impl Iterator<Item = &CompactString> {
        self.by_group.get(group).into_iter().flatten()
    }

    pub(crate) fn is_in_any(&self, groups: &[String], vehicle: &str) -> bool {
        self.get(vehicle).is_some_and(|profile| profile.groups().iter().any(|group| groups.contains(group)))
    }

    pub(crate) fn admits(&self, scope: &Scope, vehicle: &str) -> bool {
        match scope {
            Scope::Everything => true,
            Scope::Groups(groups) => self.is_in_any(groups, vehicle),
        }
    }

    fn set(&mut self, vehicle: &str, profile: Option<Profile>) {
        for group in self.by_vehicle.remove(vehicle).iter().flat_map(Profile::groups) {
            if self
                .by_group
                .get_mut(group)
                .is_some_and(|members| members.remove(vehicle) && members.is_empty())
            {
                self.by_group.remove(group);
            }
        }
        if let Some(profile) = profile {
            for group in profile.groups() {
                self.by_group.entry(group.clone()).or_default().insert(vehicle.into());
            }
            self.by_vehicle.insert(vehicle.into(), profile);
        }
    }
}
