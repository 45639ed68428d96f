//! The edge: where a reading from any format is checked, once, and either joins a batch or is refused.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::geo::{self, GeoError};
use crate::limits::{
    BODY_SIGNALS_MAX, READING_BYTES_MAX, READING_SIGNALS_MAX, REFUSALS_MAX, SIGNAL_NAME_BYTES_MAX,
    VEHICLE_ID_BYTES_MAX,
};
use crate::{Batch, Cell, Kind, Number, Stamp, Timestamp, Value, signal};

/// Why a reading cannot be stored, whatever its format.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Invalid {
    #[error("vehicle_id is missing or empty")]
    NoVehicle,
    #[error("vehicle_id is longer than {VEHICLE_ID_BYTES_MAX} bytes")]
    LongVehicle,
    #[error("vehicle_id holds a control character")]
    ControlInVehicle,
    #[error("a signal's name must have 1 to {SIGNAL_NAME_BYTES_MAX} bytes")]
    SignalName,
    #[error("{0} is given twice")]
    Repeated(Box<str>),
    #[error("the reading has more than {READING_SIGNALS_MAX} signals")]
    TooManySignals,
    #[error("the request names more than {BODY_SIGNALS_MAX} different signals")]
    TooManyNames,
    #[error("the reading is longer than {READING_BYTES_MAX} bytes")]
    TooLong,
    #[error("{0} must be a number of degrees, and is {1:.60}")]
    NotDegrees(&'static str, Box<str>),
    #[error(transparent)]
    Position(#[from] GeoError),
}

/// Passes a text that can be a vehicle's id.
#[inline(always)]
pub fn check_vehicle_id(id: &str) -> Result<&str, Invalid> {
    match id.len() {
        0 => Err(Invalid::NoVehicle),
        length if length > VEHICLE_ID_BYTES_MAX => Err(Invalid::LongVehicle),
        _ if id.bytes().fold(false, |found, byte| found | byte.is_ascii_control()) => {
            Err(Invalid::ControlInVehicle)
        }
        _ => Ok(id),
    }
}

/// A reading that was not stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// Its line in the input, or its place in a JSON array, from 1.
    pub line: u64,
    /// The cause.
    pub reason: String,
    /// The bytes that arrived, up to the longest reading allowed.
    pub input: Vec<u8>,
}

/// What a reader made of its input.
#[derive(Debug, Default)]
pub struct Decoded {
    /// The good readings, in the order of the input.
    pub batch: Batch,
    /// The first [`REFUSALS_MAX`] bad ones.
    pub refusals: Vec<Refusal>,
    /// How many were bad in all.
    pub refused: usize,
}

/// Collects readings. Each is some calls to `push`, then `finish_reading` or, after any error, `refuse`.
#[derive(Debug)]
pub struct BatchBuilder {
    decoded: Decoded,
    /// For each signal, the last reading that named it.
    named_in: Vec<u32>,
    reading: u32,
}

/// The coordinates are numbered first, so that one comparison tells them from other signals.
const COORDINATES: [&str; 2] = [signal::LONGITUDE, signal::LATITUDE];

impl BatchBuilder {
    /// A builder for about `input_bytes` of text.
    pub fn for_input(input_bytes: usize) -> Self {
        let mut batch = Batch::default();
        batch.rows.reserve(input_bytes / 100);
        batch.cells.reserve(input_bytes / 16);
        for name in COORDINATES {
            batch.signals.intern(name);
        }
        Self {
            decoded: Decoded { batch, ..Decoded::default() },
            named_in: vec![0; COORDINATES.len()],
            reading: 1,
        }
    }

    /// The number of a signal's name.
    #[inline]
    pub fn signal(&mut self, name: &str) -> Result<u32, Invalid> {
        if !(1..=SIGNAL_NAME_BYTES_MAX).contains(&name.len()) {
            return Err(Invalid::SignalName);
        }
        let signals = &mut self.decoded.batch.signals;
        if signals.len() >= BODY_SIGNALS_MAX {
            return signals.find(name).ok_or(Invalid::TooManyNames);
        }
        let signal = signals.intern(name);
        self.named_in.resize(signals.len(), 0);
        Ok(signal)
    }

    /// How many different signals have been named.
    pub fn signal_count(&self) -> usize {
        self.decoded.batch.signals.len()
    }

    /// The name that has this number.
    pub fn name(&self, signal: u32) -> &str {
        self.decoded.batch.signals.get(signal)
    }

    /// A cell that can be pushed into any number of readings.
    #[inline(always)]
    pub fn cell(&mut self, signal: u32, value: Value<'_>) -> Cell {
        let (kind, bits) = value.into_parts(|text| self.decoded.batch.texts.intern(text));
        Cell { signal, kind, bits }
    }

    /// Adds a signal to the current reading.
    #[inline(always)]
    pub fn push(&mut self, signal: u32, value: Value<'_>) -> Result<(), Invalid> {
        let cell = self.cell(signal, value);
        self.push_cell(cell)
    }

    /// Adds a signal to the current reading.
    #[inline(always)]
    pub fn push_cell(&mut self, cell: Cell) -> Result<(), Invalid> {
        self.decoded.batch.cells.push(cell);
        let is_repeated =
            std::mem::replace(&mut self.named_in[cell.signal as usize], self.reading) == self.reading;
        let surely_in_range = |degrees_max: i64| match cell.kind {
            Kind::Decimal(scale @ ..16) => cell.bits.abs() <= degrees_max * Number::power_of_ten(scale),
            _ => false,
        };
        if is_repeated || [180, 90].get(cell.signal as usize).is_some_and(|&max| !surely_in_range(max)) {
            return self.check_last(is_repeated);
        }
        Ok(())
    }

    /// The full check of a cell that is repeated or a coordinate.
    #[cold]
    fn check_last(&self, is_repeated: bool) -> Result<(), Invalid> {
        let cell = self.decoded.batch.cells[self.decoded.batch.cells.len() - 1];
        if is_repeated {
            return Err(Invalid::Repeated(self.name(cell.signal).into()));
        }
        // A tag is a label, whatever its name, and never a position.
        if cell.kind != Kind::Tag {
            let not_degrees = || {
                let mut json = Vec::new();
                self.decoded.batch.value(cell).write_json(&mut json);
                Invalid::NotDegrees(COORDINATES[cell.signal as usize], String::from_utf8_lossy(&json).into())
            };
            let degrees = cell.number().ok_or_else(not_degrees)?.to_f64();
            if cell.signal == 0 { geo::check_longitude(degrees) } else { geo::check_latitude(degrees) }?;
        }
        Ok(())
    }

    /// The cells of the current reading so far.
    #[inline]
    pub fn open_cells(&self) -> &[Cell] {
        self.decoded.batch.open_cells()
    }

    /// The cells of the reading that was completed last.
    pub fn last_cells(&self) -> &[Cell] {
        let batch = &self.decoded.batch;
        batch.len().checked_sub(1).map_or(&[], |row| batch.cells_of(row))
    }

    /// Completes the current reading, which took `input_bytes` to write.
    #[inline(always)]
    pub fn finish_reading(
        &mut self,
        vehicle: &str,
        time: Timestamp,
        input_bytes: usize,
    ) -> Result<(), Invalid> {
        let batch = &mut self.decoded.batch;
        check_vehicle_id(vehicle)?;
        if input_bytes > READING_BYTES_MAX {
            return Err(Invalid::TooLong);
        }
        if batch.open_cells().len() > READING_SIGNALS_MAX {
            return Err(Invalid::TooManySignals);
        }
        batch.end_row(time, Stamp::default());
        batch.end_run(vehicle);
        self.reading += 1;
        Ok(())
    }

    /// Forgets the signals of the current reading.
    pub fn discard_reading(&mut self) {
        self.decoded.batch.discard_row();
        self.reading += 1;
    }

    /// Refuses the current reading, and keeps its input.
    pub fn refuse(&mut self, line: u64, input: &[u8], reason: &dyn Display) {
        self.discard_reading();
        self.decoded.refused += 1;
        if self.decoded.refusals.len() < REFUSALS_MAX {
            let input = input[..input.len().min(READING_BYTES_MAX)].to_vec();
            self.decoded.refusals.push(Refusal { line, reason: reason.to_string(), input });
        }
    }

    /// Everything that was read.
    pub fn finish(self) -> Decoded {
        self.decoded
    }
}
