//! Tables with a row for each vehicle and a column for each attribute of its profile.

use std::collections::BTreeMap;

use groundtrack_model::limits::REFUSALS_MAX;
use groundtrack_model::signal::{LATITUDE, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Profile, Refusal, check_vehicle_id};
use serde_json::{Map, Value};

use super::header::HeaderError;
use super::table::Table;
use super::{Fault, without_byte_order_mark};

/// What [`profiles`] made of a table.
#[derive(Debug, Default)]
pub struct ProfileTable {
    /// By vehicle.
    pub profiles: BTreeMap<String, Profile>,
    /// The first of the bad rows.
    pub refusals: Vec<Refusal>,
    /// How many rows were bad.
    pub refused: usize,
}

/// Reads a table of profiles. A vehicle's groups share one cell, parted by commas, semicolons or bars.
pub fn profiles(input: &[u8]) -> Result<ProfileTable, HeaderError> {
    let mut read = ProfileTable::default();
    let Some(mut table) = Table::open(without_byte_order_mark(input))? else { return Ok(read) };
    let vehicle =
        table.header.column(VEHICLE_ID).ok_or_else(|| HeaderError::NoVehicle(table.header_excerpt()))?;
    if table.header.column(TIMESTAMP).and(table.header.column(LATITUDE)).is_some() {
        return Err(HeaderError::NotProfiles);
    }
    while let Some(shape) = table.advance() {
        table.check_header_holds()?;
        if let Err(fault) = shape.and_then(|()| add_row(&table, vehicle, &mut read.profiles)) {
            read.refused += 1;
            if read.refusals.len() < REFUSALS_MAX {
                read.refusals.push(Refusal {
                    line: table.line(),
                    reason: fault.to_string(),
                    input: table.text().into(),
                });
            }
        }
    }
    Ok(read)
}

fn add_row(table: &Table<'_>, vehicle: usize, profiles: &mut BTreeMap<String, Profile>) -> Result<(), Fault> {
    let mut attributes = Map::new();
    for (column, name) in
        table.header.names.iter().enumerate().take(table.width()).filter(|&(column, _)| column != vehicle)
    {
        let text = table.label(column)?;
        let (name, value) = match name.as_str() {
            _ if text.is_empty() => continue,
            "name" | "plate" | "model" => (name.as_str(), text.into()),
            _ if name == "groups" || name.eq_ignore_ascii_case("group") => (
                "groups",
                text.split([',', ';', '|']).map(str::trim).filter(|group| !group.is_empty()).collect(),
            ),
            _ => {
                let mut json = Vec::new();
                table.value(column)?.into_iter().for_each(|value| value.write_json(&mut json));
                (name.as_str(), serde_json::from_slice(&json).unwrap_or(Value::Null))
            }
        };
        attributes.insert(name.into(), value);
    }
    let id = check_vehicle_id(table.label(vehicle)?)?;
    let profile = Profile::new(attributes).map_err(|cause| Fault::Other(cause.to_string().into()))?;
    if *profiles.entry(id.into()).or_insert_with(|| profile.clone()) != profile {
        return Err(Fault::Other(format!("vehicle {id:?} has a different profile on an earlier row").into()));
    }
    Ok(())
}
