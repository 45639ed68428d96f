//! Readings that each bring their own headings and stamp, as the rows of a wide-column store do.

use csv::ByteRecord;
use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Batch, BatchBuilder, Stamp, Timestamp};

use super::{Fault, cell, header, utf8};

/// Collects such readings. Headings and cells mean what they do in a table.
pub struct Fields {
    builder: BatchBuilder,
    stamps: Vec<Stamp>,
    /// Those of the last reading. The next will usually have the same.
    headings: ByteRecord,
    /// The signal that each of them stands for, if any.
    signals: Vec<Option<(u32, String)>>,
}

impl Default for Fields {
    fn default() -> Self {
        Self {
            builder: BatchBuilder::for_input(0),
            stamps: Vec::new(),
            headings: ByteRecord::new(),
            signals: Vec::new(),
        }
    }
}

impl Fields {
    /// Whether a heading is one that a table would take for the vehicle's id.
    pub fn names_vehicle(heading: &[u8]) -> bool {
        header::known_columns(&vec![heading].into()).any(|(name, _)| name == VEHICLE_ID)
    }

    /// Adds a reading from its headings and cells, or says why it is refused.
    pub fn read<'a>(
        &mut self,
        vehicle: &str,
        time: Timestamp,
        stamp: Stamp,
        cells: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone,
    ) -> Result<(), String> {
        self.add(vehicle, time, cells).map(|()| self.stamps.push(stamp)).map_err(|fault| {
            self.builder.discard_reading();
            fault.to_string()
        })
    }

    fn add<'a>(
        &mut self,
        vehicle: &str,
        time: Timestamp,
        cells: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone,
    ) -> Result<(), Fault> {
        let headings = cells.clone().map(|(heading, _)| heading);
        if !headings.clone().eq(&self.headings) {
            self.learn(headings.collect())?;
        }
        let mut bytes = 0;
        for ((_, text), signal) in cells.zip(&self.signals) {
            let Some((signal, name)) = signal else { continue };
            // A number that was stored as its bytes cannot be told from another of the same length.
            if utf8(text).is_err() || text.contains(&0) {
                return Err(Fault::Other(
                    format!("{name} holds binary data, and only text can be read").into(),
                ));
            }
            bytes += name.len() + text.len();
            cell::value(text.trim_ascii(), name, b',')?
                .map_or(Ok(()), |value| self.builder.push(*signal, value))?;
        }
        Ok(self.builder.finish_reading(vehicle, time, bytes)?)
    }

    fn learn(&mut self, headings: ByteRecord) -> Result<(), Fault> {
        let is_signal = |name: &str| ![VEHICLE_ID, TIMESTAMP].contains(&name);
        let mut names = headings.iter().map(utf8).collect::<Result<Vec<_>, _>>()?;
        for (name, column) in header::known_columns(&headings).filter(|(name, _)| is_signal(name)) {
            names[column] = name;
        }
        let signal = |name: &str| {
            is_signal(name).then(|| self.builder.signal(name).map(|signal| (signal, name.into()))).transpose()
        };
        self.signals = names.into_iter().map(signal).collect::<Result<_, _>>()?;
        self.headings = headings;
        Ok(())
    }

    /// The readings that were added.
    pub fn finish(self) -> Batch {
        let mut batch = self.builder.finish().batch;
        batch.rows.iter_mut().zip(self.stamps).for_each(|(row, stamp)| row.stamp = stamp);
        batch
    }
}
