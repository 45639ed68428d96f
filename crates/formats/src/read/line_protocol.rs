//! InfluxDB's line protocol: `measurement[,tag=value...] field=value[,field=value...] [time]`.
//!
//! Lines mostly repeat the keys of the line before. So each place in a line remembers what stood there, and
//! one comparison of bytes replaces scanning, unescaping and looking up the name.

use std::borrow::Cow;

use groundtrack_model::signal::{MEASUREMENT, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{BatchBuilder, Cell, Decoded, Number, TimeError, Timestamp, Value};

use super::{Fault, Lines, utf8, without_byte_order_mark};

/// The first of these that a line has is its vehicle.
const VEHICLE_TAGS: [&str; 6] = [VEHICLE_ID, "vehicle", "vin", "device_id", "id", "name"];

/// Reads lines. `unit_nanos` is their precision; without it, a time's size gives its unit.
/// A line with no time is given `now`.
pub fn line_protocol(input: &[u8], unit_nanos: Option<i64>, now: Timestamp) -> Decoded {
    let input = without_byte_order_mark(input);
    let builder = BatchBuilder::for_input(input.len());
    let mut parser =
        Parser { input, at: 0, unit_nanos, now, builder, keys: Vec::new(), tags: Vec::new(), fault: None };
    let mut lines = Lines::new(input);
    while let Some(&first) = input.get(parser.at) {
        let start = parser.at;
        if first.is_ascii_whitespace() {
            parser.at += 1;
        } else if first == b'#' {
            parser.at = lines.end_from(start);
        } else if let Err(fault) = parser.line() {
            if parser.fault.take().is_some() || matches!(fault, Fault::Syntax(_)) {
                parser.at = lines.end_from(start);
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
    at: usize,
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
        let start = self.at;
        let measurement = self.token(b' ');
        let mut place = 0;
        let outcome = self.tag(place, None, measurement);
        self.note(outcome);

        let mut vehicle: Option<(Key<'a>, &'a [u8])> = None;
        while self.eat(b',') {
            place += 1;
            let mut tag = (self.key(place - 1)?, self.token(b' '));
            if tag.0.rank.is_some() && vehicle.is_none_or(|(held, _)| tag.0.rank < held.rank) {
                let Some(displaced) = vehicle.replace(tag) else { continue };
                tag = displaced;
            }
            let outcome = self.tag(place, Some(tag.0.signal), tag.1);
            self.note(outcome);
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
        Ok(self.builder.finish_reading(utf8(&vehicle)?, time, self.at - start)?)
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
        let (number, length) = match Number::parse_prefix(rest) {
            Some((number @ Number::Decimal { .. }, length)) if ends_value(rest, length) => (number, length),
            Some((number @ Number::Integer(_), length))
                if rest.get(length) == Some(&b'i') && ends_value(rest, length + 1) =>
            {
                (number, length + 1)
            }
            _ => return self.unusual_field(signal),
        };
        self.at += length;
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
        let rest = self.rest();
        let expected = || syntax("expected a whole number as the time, and nothing after it");
        let Some((Number::Integer(number), length)) = Number::parse_prefix(rest) else {
            return Err(expected());
        };
        self.at += length;
        self.spaces();
        if !at_end(self) {
            return Err(expected());
        }
        let time: Result<_, TimeError> = match self.unit_nanos {
            Some(unit) => Timestamp::from_nanos(i128::from(number) * i128::from(unit)),
            None => Timestamp::from_epoch(number),
        };
        time.map_err(|cause| self.fault.take().unwrap_or_else(|| Fault::time(&rest[..length], cause)))
    }
}

#[inline]
fn ends_value(text: &[u8], at: usize) -> bool {
    matches!(text.get(at), None | Some(b',' | b' ' | b'\n' | b'\r'))
}

fn bare_value(written: &[u8]) -> Option<Value<'static>> {
    let whole =
        |digits| Number::parse(digits).filter(|n| matches!(n, Number::Integer(_) | Number::Unsigned(_)));
    let nanos = |digits, unit| {
        Timestamp::from_nanos(str::from_utf8(digits).ok()?.parse::<i64>().ok()? as i128 * unit).ok()
    };
    match written {
        b"t" | b"T" | b"true" | b"True" | b"TRUE" => Some(Value::Boolean(true)),
        b"f" | b"F" | b"false" | b"False" | b"FALSE" => Some(Value::Boolean(false)),
        [digits @ .., b'i'] | [digits @ .., b'u'] => whole(digits).map(Value::Number),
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
