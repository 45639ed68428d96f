//! The names of the signals that the fleet has sent, and their types.

use groundtrack_model::signal::{LATITUDE, LONGITUDE};
use groundtrack_model::{Batch, Cell, Dictionary, Kind};
use serde::{Deserialize, Serialize};

/// Their numbers are their places here.
pub(super) const COORDINATES: [&str; 2] = [LONGITUDE, LATITUDE];
/// A set of types has one bit for each, in this order.
const TYPE_NAMES: [&str; 5] = ["number", "boolean", "text", "list", "time"];

/// A signal that has been seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignalInfo {
    /// Its name.
    pub name: String,
    pub(super) types: u8,
}

impl SignalInfo {
    /// The types that its values have had.
    pub fn types(&self) -> impl Iterator<Item = &'static str> {
        TYPE_NAMES.into_iter().enumerate().filter(|(bit, _)| self.types >> bit & 1 == 1).map(|(_, name)| name)
    }
}

/// The set of types that some cells give each of a batch's signals.
pub(super) fn types_in(batch: &Batch, cells: &[Cell]) -> Vec<u8> {
    let mut types = vec![0; batch.signals.len()];
    for cell in cells {
        types[cell.signal as usize] |= match cell.kind {
            Kind::Integer | Kind::Unsigned | Kind::Decimal(_) | Kind::Float => 1,
            Kind::Boolean => 1 << 1,
            Kind::Text | Kind::Tag => 1 << 2,
            Kind::Json => 1 << 3,
            Kind::Time => 1 << 4,
        };
    }
    types
}

pub(super) struct Signals {
    pub(super) names: Dictionary,
    types: Vec<u8>,
}

impl Default for Signals {
    fn default() -> Self {
        let mut signals = Self { names: Dictionary::default(), types: Vec::new() };
        signals.declare(COORDINATES.into_iter().map(|name| (name, 0)));
        signals
    }
}

impl Signals {
    /// Notes names and their types, and returns their numbers.
    pub(super) fn declare<'a>(&mut self, signals: impl Iterator<Item = (&'a str, u8)>) -> Vec<u32> {
        let declare = |(name, types)| {
            let signal = self.names.intern(name);
            self.types.resize(self.names.len(), 0);
            self.types[signal as usize] |= types;
            signal
        };
        signals.map(declare).collect()
    }

    /// Every signal, by number.
    pub(super) fn describe(&self) -> impl Iterator<Item = SignalInfo> {
        self.names.iter().zip(&self.types).map(|(name, &types)| SignalInfo { name: name.into(), types })
    }
}
