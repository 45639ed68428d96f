//! InfluxDB's line protocol: `measurement[,tag=value...] field=value[,field=value...] [time]`.
//!
//! Lines mostly repeat the keys of the line before. So each place in a line remembers what stood there, and
//! one comparison of bytes replaces scanning, unescaping and looking up the name.

use std::borrow::Cow;
use std::ops::Range;

use groundtrack_model::signal::{MEASUREMENT, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{BatchBuilder, Cell, Decoded, Number, Timestamp, Value};

use super::pattern::{Pattern, Slot};
use super::{Fault, Lines, utf8, without_byte_order_mark};

/// The first of these that a line has is its vehicle.
const VEHICLE_TAGS: [&str; 6] = [VEHICLE_ID, "vehicle", "vin", "device_id", "id", "name"];

/// Reads lines. `unit_nanos` is their precision; without it, a time's size gives its unit.
/// A line with no time is given `now`.
pub fn line_protocol(input: &[u8], unit_nanos: Option<i64>, now: Timestamp) -> Decoded {
    let input = without_byte_order_mark(input);
    let builder = BatchBuilder::for_input(input.len());
    let mut parser = Parser {
        input,
        start: 0,
        at: 0,
        pattern: Pattern::default(),
        unit_nanos,
        now,
        builder,
        keys: Vec::new(),
        tags: Vec::new(),
        fault: None,
    };
    let mut lines = Lines::new(input);
    while let Some(&first) = input.get(parser.at) {
        let start = parser.at;
        if first.is_ascii_whitespace() {
            parser.at += 1;
        } else if first == b'#' {
            parser.at = lines.end_from(start);
        } else if let Some(length) = parser.pattern.read(&input[start..], &mut parser.builder) {
            parser.at += length;
        } else if let Err(fault) = parser.line() {
            parser.fault = None;
            if matches!(fault, Fault::Syntax(_)) {
                parser.at = lines.end_from(parser.at);
            }
            parser.builder.refuse(lines.number_at(start), lines.text(start, parser.at), &fault);
        }
    }
    parser.builder.finish()
}

/// A key as it was written, with its `=`.
#[derive(Clone, Copy)]
struct Key<'a> {
    written: &'a [u8],
    signal: u32,
    /// Its place in [`VEHICLE_TAGS`].
    rank: Option<usize>,
}

struct Parser<'a> {
    input: &'a [u8],
    /// Where the line starts, and how far it has been read.
    start: usize,
    at: usize,
    pattern: Pattern,
    unit_nanos: Option<i64>,
    now: Timestamp,
    builder: BatchBuilder,
    /// What each place of the last line held.
    keys: Vec<Key<'a>>,
    tags: Vec<Option<(&'a [u8], Cell)>>,
    /// A bad value does not stop the parse, or the rest of a string with a line break would be read as lines.
    fault: Option<Fault>,
}

#[cold]
fn syntax(message: &str) -> Fault {
    Fault::Syntax(message.into())
}

impl<'a> Parser<'a> {
    fn line(&mut self) -> Result<(), Fault> {
        self.start = self.at;
        let measurement = self.token(b' ');
        let mut place = 0;
        let outcome = self.tag(place, None, measurement);
        self.note(outcome);

        let mut vehicle: Option<(Key<'a>, &'a [u8])> = None;
        while self.eat(b',') {
            place += 1;
            let tag = (self.key(place - 1)?, self.token(b' '));
            let is_vehicle = tag.0.rank.is_some() && vehicle.is_none_or(|(held, _)| tag.0.rank < held.rank);
            if let Some((key, value)) = if is_vehicle { vehicle.replace(tag) } else { Some(tag) } {
                let outcome = self.tag(place, Some(key.signal), value);
                self.note(outcome);
            }
            if is_vehicle {
                self.pattern.unmark_vehicle();
                self.mark(self.at - tag.1.len()..self.at, Slot::Vehicle);
            }
        }
        if !self.spaces() {
            return Err(syntax("expected a space and then fields, as in: measurement,tag=value field=value"));
        }
        loop {
            let signal = self.key(place)?.signal;
            self.field(signal)?;
            place += 1;
            if !self.eat(b',') {
                break;
            }
        }
        let time = self.time()?;
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let no_vehicle =
            || Fault::Other(format!("the line has none of the tags {}", VEHICLE_TAGS.join(", ")).into());
        let vehicle = unescape(vehicle.ok_or_else(no_vehicle)?.1, NAME_ESCAPES);
        self.builder.finish_reading(utf8(&vehicle)?, time, self.at - self.start)?;
        if let Some(with_line_end) = self.input.get(self.start..=self.at) {
            self.pattern.learn(with_line_end, &self.builder);
        }
        Ok(())
    }

    #[inline]
    fn mark(&mut self, span: Range<usize>, slot: Slot) {
        self.pattern.mark(span.start - self.start..span.end - self.start, slot, &self.builder);
    }

    #[inline]
    fn note<E: Into<Fault>>(&mut self, outcome: Result<(), E>) {
        if let Err(fault) = outcome {
            self.fault.get_or_insert(fault.into());
        }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.input[self.at..]
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.input.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn spaces(&mut self) -> bool {
        let start = self.at;
        while self.eat(b' ') {}
        self.at > start
    }

    /// Takes bytes up to an unescaped comma, space, line end or `stop`.
    #[inline]
    fn token(&mut self, stop: u8) -> &'a [u8] {
        let (rest, mut length) = (self.rest(), 0);
        while let Some(&byte) = rest.get(length) {
            if byte == stop || matches!(byte, b',' | b' ' | b'\n' | b'\r') {
                break;
            }
            length += if byte == b'\\' { 2 } else { 1 };
        }
        let token = &rest[..length.min(rest.len())];
        self.at += token.len();
        token
    }

    #[inline]
    fn key(&mut self, place: usize) -> Result<Key<'a>, Fault> {
        match self.keys.get(place) {
            Some(&key) if self.rest().starts_with(key.written) => {
                self.at += key.written.len();
                Ok(key)
            }
            _ => self.new_key(place),
        }
    }

    fn new_key(&mut self, place: usize) -> Result<Key<'a>, Fault> {
        let start = self.at;
        let name = unescape(self.token(b'='), NAME_ESCAPES);
        if !self.eat(b'=') {
            return Err(syntax("expected key=value; a space or comma in a name or tag needs a backslash"));
        }
        let name = utf8(&name).map_err(|fault| syntax(&fault.to_string()))?;
        // These names are taken in every reading. InfluxDB settles such a clash with the same suffix.
        let taken = [VEHICLE_ID, TIMESTAMP, MEASUREMENT].contains(&name);
        let signal = self.builder.signal(&if taken { Cow::Owned(format!("{name}_1")) } else { name.into() });
        let key = Key {
            written: &self.input[start..self.at],
            signal: signal.map_err(|fault| syntax(&fault.to_string()))?,
            rank: VEHICLE_TAGS.iter().position(|&tag| tag == name),
        };
        self.keys.resize(self.keys.len().max(place + 1), key);
        self.keys[place] = key;
        Ok(key)
    }

    /// Adds a tag, or the measurement if there is no `signal`.
    #[inline]
    fn tag(&mut self, place: usize, signal: Option<u32>, written: &'a [u8]) -> Result<(), Fault> {
        let cell = match self.tags.get(place) {
            Some(&Some((last, cell)))
                if last == written && signal.is_none_or(|signal| signal == cell.signal) =>
            {
                cell
            }
            _ => {
                let signal = signal.map_or_else(|| self.builder.signal(MEASUREMENT), Ok)?;
                if written.is_empty() {
                    return Err(Fault::Other(format!("{} has no value", self.builder.name(signal)).into()));
                }
                let cell = self.builder.cell(signal, Value::Tag(utf8(&unescape(written, NAME_ESCAPES))?));
                self.tags.resize(self.tags.len().max(place + 1), None);
                self.tags[place] = Some((written, cell));
                cell
            }
        };
        Ok(self.builder.push_cell(cell)?)
    }

    #[inline]
    fn field(&mut self, signal: u32) -> Result<(), Fault> {
        let rest = self.rest();
        let Some((number, length)) = Number::parse_plain(rest) else { return self.unusual_field(signal) };
        let (number, slot, suffix) = match (number, rest.get(length)) {
            (Number::Integer(_), Some(b'i')) => (Some(number), Slot::Integer(signal), 1),
            (Number::Integer(whole), _) => (Number::from_f64(whole as f64), Slot::Float(signal), 0),
            _ => (Some(number), Slot::Float(signal), 0),
        };
        let Some(number) = number.filter(|_| ends_value(rest, length + suffix)) else {
            return self.unusual_field(signal);
        };
        self.mark(self.at..self.at + length, slot);
        self.at += length + suffix;
        let outcome = self.builder.push(signal, Value::Number(number));
        self.note(outcome);
        Ok(())
    }

    fn unusual_field(&mut self, signal: u32) -> Result<(), Fault> {
        let outcome = if self.eat(b'"') {
            let text = unescape(self.quoted()?, STRING_ESCAPES);
            utf8(&text).and_then(|text| Ok(self.builder.push(signal, Value::Text(text))?))
        } else {
            let written = self.token(b' ');
            let problem = "is not a finite 64-bit number, a boolean or a string in double quotes";
            let value =
                bare_value(written).ok_or_else(|| Fault::value(self.builder.name(signal), written, problem));
            value.and_then(|value| Ok(self.builder.push(signal, value)?))
        };
        self.note(outcome);
        Ok(())
    }

    /// Takes a string and its closing quote.
    fn quoted(&mut self) -> Result<&'a [u8], Fault> {
        let (rest, mut length) = (self.rest(), 0);
        while let Some(skipped) = rest.get(length..).and_then(|tail| memchr::memchr2(b'"', b'\\', tail)) {
            length += skipped;
            if rest[length] == b'\\' {
                length += 2;
            } else if ends_value(rest, length + 1) {
                self.at += length + 1;
                return Ok(&rest[..length]);
            } else {
                break;
            }
        }
        Err(syntax("a string is not closed, or holds a double quote with no backslash"))
    }

    #[inline]
    fn time(&mut self) -> Result<Timestamp, Fault> {
        let at_end = |parser: &Self| matches!(parser.rest(), [] | [b'\n' | b'\r', ..]);
        self.spaces();
        if at_end(self) {
            return Ok(self.now);
        }
        let written = self.token(b' ');
        self.mark(self.at - written.len()..self.at, Slot::Epoch(self.unit_nanos));
        self.spaces();
        let Some(Number::Integer(number)) = Number::parse(written).filter(|_| at_end(self)) else {
            return Err(syntax("expected a whole number as the time, and nothing after it"));
        };
        Timestamp::from_epoch_in(number, self.unit_nanos).map_err(|cause| Fault::time(written, cause))
    }
}

#[inline]
fn ends_value(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), None | Some(b',' | b' ' | b'\n' | b'\r'))
}

fn bare_value(written: &[u8]) -> Option<Value<'static>> {
    let whole =
        |digits| Number::parse(digits).filter(|n| matches!(n, Number::Integer(_) | Number::Unsigned(_)));
    let nanos =
        |digits, unit| Timestamp::from_epoch_in(str::from_utf8(digits).ok()?.parse().ok()?, Some(unit)).ok();
    match written {
        b"t" | b"T" | b"true" | b"True" | b"TRUE" => Some(Value::Boolean(true)),
        b"f" | b"F" | b"false" | b"False" | b"FALSE" => Some(Value::Boolean(false)),
        [digits @ .., b'i' | b'u'] => whole(digits).map(Value::Number),
        // QuestDB's clients mark times in micro- and nanoseconds.
        [digits @ .., b't'] => nanos(digits, 1000).map(Value::Time),
        [digits @ .., b'n'] => nanos(digits, 1).map(Value::Time),
        _ => Number::from_f64(str::from_utf8(written).ok()?.parse().ok()?).map(Value::Number),
    }
}

const NAME_ESCAPES: &[u8] = b"\\, =\n\r";
const STRING_ESCAPES: &[u8] = b"\\\"\n\r";

/// A backslash before any other byte stands for itself.
#[inline]
fn unescape<'a>(written: &'a [u8], escapes: &[u8]) -> Cow<'a, [u8]> {
    if written.iter().all(|&byte| byte != b'\\') {
        return written.into();
    }
    let mut bytes = written.iter().copied().peekable();
    let next = || {
        let byte = bytes.next()?;
        Some(bytes.next_if(|next| byte == b'\\' && escapes.contains(next)).unwrap_or(byte))
    };
    std::iter::from_fn(next).collect::<Vec<_>>().into()
}
