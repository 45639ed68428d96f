//! Whether a vehicle is one that a caller may see and has asked for.

use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Scope, Timestamp, Value};

use super::states::{POSITION_TIMESTAMP, RECEIVED_AT};
use super::{Selection, Table, Vehicle};
use crate::condition::Comparison;
use crate::profiles::Registry;

/// The table and the profiles, locked for one step.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) table: &'a Table,
    pub(super) registry: &'a Registry,
}

impl View<'_> {
    /// Ids are left to the caller, which looks them up and so meets no other vehicle.
    #[inline]
    pub(super) fn selects(self, scope: &Scope, selection: &Selection, vehicle: &Vehicle) -> bool {
        let Selection { ids: _, groups, condition, area, since } = selection;
        area.is_none_or(|area| vehicle.position().is_some_and(|position| area.contains(position)))
            && since.is_none_or(|since| vehicle.time >= since)
            && self.registry.admits(scope, &vehicle.id)
            && groups.as_ref().is_none_or(|groups| self.registry.is_in_any(groups, &vehicle.id))
            && condition.as_ref().is_none_or(|condition| condition.holds(&|test| self.compare(vehicle, test)))
    }

    /// A name is a signal if the vehicle has one of that name, else a field of its state, and else an
    /// attribute of its profile.
    fn compare(self, vehicle: &Vehicle, test: &Comparison) -> Option<bool> {
        let name = test.name.as_str();
        if let Some(value) = self.table.signals.names.find(name).and_then(|signal| vehicle.value(signal)) {
            return test.apply(value);
        }
        match name {
            VEHICLE_ID => test.apply(Value::Text(&vehicle.id)),
            TIMESTAMP => test.apply(Value::Time(Some(vehicle.time).filter(|&time| time != Timestamp::MIN)?)),
            POSITION_TIMESTAMP => test.apply(Value::Time(vehicle.fix.as_ref()?.age.0)),
            RECEIVED_AT => test.apply(Value::Time(vehicle.received.time())),
            _ => test.apply_to_json(
                &self.registry.get(&vehicle.id)?.attribute(name.strip_prefix("profile.").unwrap_or(name))?,
            ),
        }
    }
}
