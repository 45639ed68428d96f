//! JSON, NDJSON and GeoJSON.

use groundtrack_model::{Batch, Kind, Rfc3339, Strings, Timestamp, Value, write_json_string};

use super::{Format, fix_of};

pub(super) fn write(batch: &Batch, format: Format, mut is_first: bool, out: &mut Vec<u8>) {
    let keys = Snippets::new(&batch.signals, b",", b":");
    let texts = Snippets::new(&batch.texts, b"", b"");
    let (mut times, mut opening) = (Rfc3339::default(), Vec::new());
    for run in batch.runs() {
        opening.clear();
        opening.extend_from_slice(br#"{"vehicle_id":"#);
        write_json_string(run.vehicle, &mut opening);
        opening.extend_from_slice(br#","timestamp":"#);
        for row in run.rows {
            if !std::mem::take(&mut is_first) && format != Format::Ndjson {
                out.push(b',');
            }
            if format == Format::GeoJson {
                open_feature(batch, row, out);
            }
            out.extend_from_slice(&opening);
            write_time(batch.rows[row].time, &mut times, out);
            for &cell in batch.cells_of(row) {
                keys.append(cell.signal as usize, out);
                match cell.kind {
                    Kind::Text | Kind::Tag => texts.append(cell.bits as usize, out),
                    Kind::Time => write_time(Timestamp(cell.bits), &mut times, out),
                    _ => Value::write_json(batch.value(cell), out),
                }
            }
            out.push(b'}');
            match format {
                Format::Ndjson => out.push(b'\n'),
                Format::GeoJson => out.push(b'}'),
                _ => {}
            }
        }
    }
}

#[inline]
fn write_time(time: Timestamp, times: &mut Rfc3339, out: &mut Vec<u8>) {
    if time == Timestamp::MIN {
        return out.extend_from_slice(b"null");
    }
    out.push(b'"');
    times.write(time, out);
    out.push(b'"');
}

fn open_feature(batch: &Batch, row: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(br#"{"type":"Feature","geometry":"#);
    if let Some([longitude, latitude]) = fix_of(batch, row) {
        out.extend_from_slice(br#"{"type":"Point","coordinates":["#);
        longitude.write(out);
        out.push(b',');
        latitude.write(out);
        out.extend_from_slice(b"]}");
    } else {
        out.extend_from_slice(b"null");
    }
    out.extend_from_slice(br#","properties":"#);
}

/// A batch's names or texts, each escaped once.
struct Snippets {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Snippets {
    /// Copying a fixed length and cutting it back is quicker than copying the right length.
    const COPY_BYTES: usize = 32;

    fn new(strings: &Strings, before: &[u8], after: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(strings.bytes() + Self::COPY_BYTES);
        let mut bounds = Vec::with_capacity(strings.len() + 1);
        bounds.push(0);
        for string in strings.iter() {
            bytes.extend_from_slice(before);
            write_json_string(string, &mut bytes);
            bytes.extend_from_slice(after);
            bounds.push(bytes.len());
        }
        bytes.extend_from_slice(&[0; Self::COPY_BYTES]);
        Self { bytes, bounds }
    }

    #[inline]
    fn append(&self, index: usize, out: &mut Vec<u8>) {
        let (start, end) = (self.bounds[index], self.bounds[index + 1]);
        if end - start <= Self::COPY_BYTES {
            let length = out.len() + end - start;
            out.extend_from_slice(&self.bytes[start..start + Self::COPY_BYTES]);
            out.truncate(length);
        } else {
            out.extend_from_slice(&self.bytes[start..end]);
        }
    }
}
