//! Copies readings from another store, and verifies the copy.
//!
//! Copying goes in rounds. Each ends by finding every one of its values in the target, as a current value or
//! as one that a later write replaced. Running it again adds nothing, and the target may be in use meanwhile.

mod textbook;
mod witness;

use std::time::Duration;

use groundtrack_fleet::{self as fleet, Fleet, Pending};
use groundtrack_model::{Batch, Slice, TimeRange, merge};

pub use self::textbook::{Layout, Textbook};
use self::witness::Witness;

/// What one write to the target holds.
const BATCH_BYTES: usize = 8 << 20;
/// Values in a round. Each takes 8 bytes until it is verified.
const ROUND_VALUES: usize = 16 << 20;
const RETRIES: usize = 60;

/// What a migration has done so far.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Report {
    /// Writes copied. A reading with replaced values has several.
    pub rows: u64,
    /// Values that were read back from the target.
    pub verified: u64,
    /// Values that were not.
    pub missing: u64,
    /// The first few of the vehicles that those belong to.
    pub incomplete: Vec<String>,
}

/// Every write that a store holds, vehicle by vehicle.
pub fn writes_of(source: &Fleet) -> impl Iterator<Item = fleet::Result<Batch>> {
    let mut vehicles = source.vehicle_ids();
    vehicles.sort_unstable();
    vehicles.into_iter().flat_map(|vehicle| source.writes(&vehicle, TimeRange::ALL))
}

/// Copies stamped batches. `progress` hears of each step.
pub fn copy(
    batches: impl Iterator<Item = fleet::Result<Batch>>,
    target: &Fleet,
    mut progress: impl FnMut(&Report),
) -> fleet::Result<Report> {
    let (mut batches, mut report, mut witness) = (batches.peekable(), Report::default(), Witness::default());
    while batches.peek().is_some() {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(part) = batches.next().transpose()?
        {
            bytes += part.bytes();
            parts.push(part);
        }
        let mut batch = Batch::default();
        merge(&parts.iter().map(Slice::from).collect::<Vec<_>>(), usize::MAX, &mut batch);
        witness.note(&batch);
        restore(target, &batch)?;
        report.rows += batch.len() as u64;
        if witness.len() >= ROUND_VALUES || batches.peek().is_none() {
            target.catch_up()?;
            std::mem::take(&mut witness).verify(target, &mut report)?;
        }
        progress(&report);
    }
    Ok(report)
}

fn restore(target: &Fleet, batch: &Batch) -> fleet::Result<()> {
    let attempt = || target.restore(batch.clone()).and_then(Pending::wait);
    for _ in 0..RETRIES {
        match attempt() {
            Err(fleet::Error::Overloaded) => std::thread::sleep(Duration::from_secs(1)),
            outcome => return outcome,
        }
    }
    attempt()
}

/// Copies the profiles of vehicles that have none in the target, and returns how many that were.
pub fn copy_profiles(source: &Fleet, target: &Fleet) -> fleet::Result<usize> {
    let is_new = |vehicle: &str| target.profile(&groundtrack_model::Scope::Everything, vehicle).is_none();
    let new = source.profiles().into_iter().filter(|(vehicle, _)| is_new(vehicle));
    let new: Vec<_> = new.map(|(vehicle, profile)| (vehicle, Some(profile))).collect();
    let count = new.len();
    target.set_profiles(new).map(|()| count)
}
