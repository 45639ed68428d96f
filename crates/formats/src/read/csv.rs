//! Tables with a row for each reading and a column for each signal.

use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{BatchBuilder, Decoded, Timestamp};

use super::header::HeaderError;
use super::table::Table;
use super::{Defaults, Fault, without_byte_order_mark};

/// Reads a table of readings. An empty cell is an absent signal.
pub fn csv(input: &[u8], defaults: &Defaults) -> Result<Decoded, HeaderError> {
    let Some(mut table) = Table::open(without_byte_order_mark(input))? else { return Ok(Decoded::default()) };
    let mut builder = BatchBuilder::for_input(input.len());
    let columns = Columns::find(&table, defaults, &mut builder)?;
    while let Some(shape) = table.advance() {
        if let Err(fault) = shape.and_then(|()| columns.read(&table, defaults, &mut builder)) {
            table.check_header_holds()?;
            builder.refuse(table.line(), table.text(), &fault);
        }
    }
    Ok(builder.finish())
}

struct Columns {
    vehicle: Option<usize>,
    time: usize,
    /// Each other column, with its signal.
    signals: Vec<(usize, u32)>,
}

impl Columns {
    fn find(table: &Table<'_>, defaults: &Defaults, builder: &mut BatchBuilder) -> Result<Self, HeaderError> {
        let header = &table.header;
        let time = header.column(TIMESTAMP).ok_or_else(|| HeaderError::NoTime(table.header_excerpt()))?;
        let mut names: Vec<&str> = header.names.iter().map(String::as_str).collect();
        let vehicle = match (header.column(VEHICLE_ID), &defaults.vehicle) {
            // When the caller names the vehicle, a bare `id` numbers the rows.
            (Some(column), Some(_)) if header.record[column].trim_ascii().eq_ignore_ascii_case(b"id") => {
                names[column] = "id";
                None
            }
            (None, None) => {
                return Err(HeaderError::NoVehicleOrDefault(
                    HeaderError::NoVehicle(table.header_excerpt()).into(),
                ));
            }
            (column, _) => column,
        };
        let others =
            names.into_iter().enumerate().filter(|&(column, _)| column != time && Some(column) != vehicle);
        let signals = others.map(|(column, name)| Ok((column, builder.signal(name)?)));
        Ok(Self { vehicle, time, signals: signals.collect::<Result<_, HeaderError>>()? })
    }

    fn read(&self, table: &Table<'_>, defaults: &Defaults, builder: &mut BatchBuilder) -> Result<(), Fault> {
        let named = self.vehicle.map(|column| table.label(column)).transpose()?.filter(|id| !id.is_empty());
        let vehicle = named.or(defaults.vehicle.as_deref()).unwrap_or_default();
        let time = match table.cell(self.time) {
            [] => return Err(Fault::NoTime),
            text => {
                Timestamp::parse(text, defaults.zone.as_ref()).map_err(|cause| Fault::time(text, cause))?
            }
        };
        for &(column, signal) in self.signals.iter().take(table.width()) {
            if let Some(value) = table.value(column)? {
                builder.push(signal, value)?;
            }
        }
        Ok(builder.finish_reading(vehicle, time, table.span().len())?)
    }
}
