//! CSV that is safe to open in a spreadsheet.

use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Batch, Dictionary, Rfc3339, Timestamp, Value};

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 11] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\t', '\r', '\n'];

/// Whether text gets an apostrophe in front. So does text that looks as if it had, so that a reader can
/// always take one off.
pub(crate) fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// The signals of a table. They must be known before its first row is written.
#[derive(Debug, Default)]
pub struct Columns(Dictionary);

impl Columns {
    /// Adds a column, unless there is one of that name.
    pub fn add(&mut self, name: &str) {
        self.0.intern(name);
    }

    /// Adds the signals that the batch's rows hold.
    pub fn add_from(&mut self, batch: &Batch) {
        let mut seen = vec![false; batch.signals.len()];
        for cell in &batch.cells {
            if !std::mem::replace(&mut seen[cell.signal as usize], true) {
                self.add(batch.signals.get(cell.signal));
            }
        }
    }

    pub(super) fn write_header(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(format!("{VEHICLE_ID},{TIMESTAMP}").as_bytes());
        for name in self.0.iter() {
            out.push(b',');
            if name.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter)) {
                out.extend_from_slice(name.as_bytes());
            } else {
                write_text(name, out);
            }
        }
        out.push(b'\n');
    }

    pub(super) fn write(&self, batch: &Batch, out: &mut Vec<u8>) {
        let column_of: Vec<Option<u32>> = batch.signals.iter().map(|name| self.0.find(name)).collect();
        let (mut times, mut cells, mut vehicle) = (Rfc3339::default(), vec![None; self.0.len()], Vec::new());
        for run in batch.runs() {
            vehicle.clear();
            write_text(run.vehicle, &mut vehicle);
            vehicle.push(b',');
            for row in run.rows {
                out.extend_from_slice(&vehicle);
                if batch.rows[row].time != Timestamp::MIN {
                    times.write(batch.rows[row].time, out);
                }
                for &cell in batch.cells_of(row) {
                    if let Some(column) = column_of[cell.signal as usize] {
                        cells[column as usize] = Some(cell);
                    }
                }
                for cell in &mut cells {
                    out.push(b',');
                    match cell.take().map(|cell| batch.value(cell)) {
                        Some(Value::Text(text) | Value::Tag(text) | Value::Json(text)) => {
                            write_text(text, out);
                        }
                        Some(Value::Time(time)) => times.write(time, out),
                        Some(value) => value.write_json(out),
                        None => {}
                    }
                }
                out.push(b'\n');
            }
        }
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(if is_formula(text) { b"\"'" } else { b"\"" });
    for part in text.as_bytes().split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        if part.ends_with(b"\"") {
            out.push(b'"');
        }
    }
    out.push(b'"');
}
