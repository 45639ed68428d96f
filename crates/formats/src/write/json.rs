//! JSON, NDJSON and GeoJSON. Most of the time of a query is spent here.

use groundtrack_model::{Batch, Number, Rfc3339, Strings, Timestamp, Value, write_json_string};

use super::Format;

pub(super) fn write(batch: &Batch, format: Format, mut is_first: bool, out: &mut Vec<u8>) {
    let (keys, texts) = (Snippets::new(&batch.signals, b",", b":"), Snippets::new(&batch.texts, b"", b""));
    let (mut row_times, mut signal_times) =
        (Rfc3339::default(), vec![Rfc3339::default(); batch.signals.len()]);
    let mut vehicle = Vec::with_capacity(2 * WORD_BYTES);
    let mut page = Page::new(std::mem::take(out), batch.len() * 64 + batch.cells.len() * 24);
    for run in batch.runs() {
        vehicle.clear();
        write_json_string(run.vehicle, &mut vehicle);
        let vehicle_length = vehicle.len();
        vehicle.extend_from_slice(&[0; WORD_BYTES]);
        for row in run.rows {
            if !std::mem::take(&mut is_first) && format != Format::Ndjson {
                page.put(b",");
            }
            if format == Format::GeoJson {
                page.open_feature(batch.fix_in(batch.cells_of(row)));
            }
            page.put(br#"{"vehicle_id":"#);
            page.put_start(&vehicle, vehicle_length);
            page.put(br#","timestamp":"#);
            page.put_time(batch.rows[row].time, &mut row_times);
            for &cell in batch.cells_of(row) {
                keys.put(cell.signal as usize, &mut page);
                match Value::from_parts(cell.kind, cell.bits, || "") {
                    Value::Number(number) => page.put_number(number),
                    Value::Text(_) | Value::Tag(_) => texts.put(cell.bits as usize, &mut page),
                    Value::Time(time) => page.put_time(time, &mut signal_times[cell.signal as usize]),
                    Value::Boolean(value) => page.put(if value { b"true" } else { b"false" }),
                    Value::Json(_) => page.put(batch.texts.get(cell.bits as u32).as_bytes()),
                }
            }
            match format {
                Format::Ndjson => page.put(b"}\n"),
                Format::GeoJson => page.put(b"}}"),
                _ => page.put(b"}"),
            }
        }
    }
    *out = page.finish();
}

/// Copying this many bytes and keeping some is quicker than copying the right number.
const WORD_BYTES: usize = 32;

/// A buffer that is longer than its text, so that words can be written past the end.
/// No call borrows it, which lets its fields stay in registers.
struct Page {
    bytes: Vec<u8>,
    length: usize,
}

impl Page {
    fn new(bytes: Vec<u8>, expected: usize) -> Self {
        Self { length: bytes.len(), bytes: lengthened(bytes, expected + WORD_BYTES) }
    }

    #[inline(always)]
    fn room(&mut self, count: usize) -> &mut [u8] {
        if self.length + count > self.bytes.len() {
            self.bytes = lengthened(std::mem::take(&mut self.bytes), count + self.length / 4);
        }
        &mut self.bytes[self.length..self.length + count]
    }

    #[inline(always)]
    fn room_for<const N: usize>(&mut self) -> &mut [u8; N] {
        self.room(N).try_into().expect("the length was asked for")
    }

    #[inline(always)]
    fn put(&mut self, text: &[u8]) {
        self.room(text.len()).copy_from_slice(text);
        self.length += text.len();
    }

    /// Puts the first `length` bytes of a text that has a word to spare.
    #[inline(always)]
    fn put_start(&mut self, padded: &[u8], length: usize) {
        if length > WORD_BYTES {
            return self.put(&padded[..length]);
        }
        self.room(WORD_BYTES).copy_from_slice(&padded[..WORD_BYTES]);
        self.length += length;
    }

    #[inline(always)]
    fn put_number(&mut self, number: Number) {
        self.length += number.spell(self.room_for());
    }

    #[inline(always)]
    fn put_time(&mut self, time: Timestamp, times: &mut Rfc3339) {
        if time == Timestamp::MIN {
            return self.put(b"null");
        }
        self.put(b"\"");
        self.length += times.spell(time, self.room_for());
        self.put(b"\"");
    }

    #[inline(always)]
    fn open_feature(&mut self, fix: Option<[Number; 2]>) {
        self.put(br#"{"type":"Feature","geometry":"#);
        if let Some([longitude, latitude]) = fix {
            self.put(br#"{"type":"Point","coordinates":["#);
            self.put_number(longitude);
            self.put(b",");
            self.put_number(latitude);
            self.put(b"]}");
        } else {
            self.put(b"null");
        }
        self.put(br#","properties":"#);
    }

    fn finish(mut self) -> Vec<u8> {
        self.bytes.truncate(self.length);
        self.bytes
    }
}

#[cold]
fn lengthened(mut bytes: Vec<u8>, count: usize) -> Vec<u8> {
    bytes.resize(bytes.len() + count, 0);
    bytes
}

/// A batch's names or texts, each escaped once.
struct Snippets {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Snippets {
    fn new(strings: &Strings, before: &[u8], after: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(strings.bytes() + WORD_BYTES);
        let mut bounds = Vec::with_capacity(strings.len() + 1);
        bounds.push(0);
        for string in strings.iter() {
            bytes.extend_from_slice(before);
            write_json_string(string, &mut bytes);
            bytes.extend_from_slice(after);
            bounds.push(bytes.len());
        }
        bytes.extend_from_slice(&[0; WORD_BYTES]);
        Self { bytes, bounds }
    }

    #[inline(always)]
    fn put(&self, index: usize, page: &mut Page) {
        let (start, end) = (self.bounds[index], self.bounds[index + 1]);
        page.put_start(&self.bytes[start..], end - start);
    }
}
