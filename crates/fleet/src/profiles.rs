//! The vehicles' profiles: durable in the control store, and held in memory for filtering.

use std::collections::BTreeSet;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use groundtrack_model::{Profile, Scope};
use groundtrack_storage::ControlStore;
use groundtrack_storage::frame::Format;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::Result;

const KEY_PREFIX: &str = "profile/";
const FORMAT: Format = Format(1);

pub(crate) struct Profiles {
    /// Locked for a write, so that memory and disk take writes in one order.
    control: Mutex<Arc<dyn ControlStore>>,
    registry: RwLock<Registry>,
}

#[derive(Default)]
pub(crate) struct Registry {
    by_vehicle: HashMap<CompactString, Profile>,
    by_group: HashMap<String, BTreeSet<CompactString>>,
}

impl Profiles {
    pub(crate) fn load(control: &Arc<dyn ControlStore>) -> Result<Self> {
        let mut registry = Registry::default();
        control.scan(KEY_PREFIX, &mut |key, record| {
            registry.set(&key[KEY_PREFIX.len()..], Some(FORMAT.open_record(record, key)?));
            Ok(())
        })?;
        Ok(Self { control: Mutex::new(Arc::clone(control)), registry: RwLock::new(registry) })
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Registry> {
        self.registry.read()
    }

    pub(crate) fn set(&self, profiles: Vec<(String, Option<Profile>)>) -> Result<()> {
        let record = |(vehicle, profile): &(String, Option<Profile>)| {
            (format!("{KEY_PREFIX}{vehicle}"), profile.as_ref().map(|profile| FORMAT.wrap_record(profile)))
        };
        let control = self.control.lock();
        control.write(profiles.iter().map(record).collect())?;
        for (vehicle, profile) in profiles {
            self.registry.write().set(&vehicle, profile);
        }
        Ok(())
    }
}

impl Registry {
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
