//! Tables with a row for each reading and a column for each signal.

use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{BatchBuilder, Decoded, Timestamp};

use super::table::{HeaderError, Table};
use super::{Defaults, Fault, utf8, without_byte_order_mark};

/// Reads a table of readings. An empty cell is an absent signal.
pub fn csv(input: &[u8], defaults: &Defaults) -> Result<Decoded, HeaderError> {
    let Some(mut table) = Table::open(without_byte_order_mark(input))? else { return Ok(Decoded::default()) };
    let mut builder = BatchBuilder::for_input(input.len());
    let columns = Columns::find(&table, defaults, &mut builder)?;
    while let Some(shape) = table.advance() {
        if let Err(fault) = shape.and_then(|()| columns.read(&table, defaults, &mut builder)) {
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
        let time = table.require(TIMESTAMP, "")?;
        let vehicle = match table
            .require(VEHICLE_ID, "; if all rows are of one vehicle, name it with `vehicle` (--vehicle)")
        {
            Err(_) if defaults.vehicle.is_some() => None,
            column => Some(column?),
        };
        let others =
            table.names.iter().enumerate().filter(|&(column, _)| column != time && Some(column) != vehicle);
        let signals = others.map(|(column, name)| Ok((column, builder.signal(name)?)));
        Ok(Self { vehicle, time, signals: signals.collect::<Result<_, HeaderError>>()? })
    }

    fn read(&self, table: &Table<'_>, defaults: &Defaults, builder: &mut BatchBuilder) -> Result<(), Fault> {
        let named = self.vehicle.map(|column| table.cell(column)).filter(|cell| !cell.is_empty());
        let vehicle = named.map_or(Ok(defaults.vehicle.as_deref().unwrap_or_default()), utf8)?;
        let time = match table.cell(self.time) {
            [] => return Err(Fault::NoTime),
            text => {
                Timestamp::parse(text, defaults.zone.as_ref()).map_err(|cause| Fault::time(text, cause))?
            }
        };
        for &(column, signal) in &self.signals {
            if let Some(value) = table.value(column)? {
                builder.push(signal, value)?;
            }
        }
        Ok(builder.finish_reading(vehicle, time, table.span().len())?)
    }
}
