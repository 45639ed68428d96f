//! JSON: one reading, an array of readings, or readings one after another, as in NDJSON.

use groundtrack_model::limits::{NESTING_MAX, READING_BYTES_MAX};
use groundtrack_model::signal::{TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{BatchBuilder, Decoded, Invalid, Number, Timestamp, Value};
use jiter::{Jiter, JiterError, JiterErrorType, Peek};
use serde_json::value::RawValue;

use super::pattern::{Pattern, Slot};
use super::{Defaults, Fault, Lines, utf8, without_byte_order_mark};

/// How a track starts when Groundtrack writes it.
const OWN_OPENING: &[u8] = br#"{"readings":["#;

/// Reads JSON. Refusals carry their line, or their place if the input is an array.
pub fn json(input: &[u8], defaults: &Defaults) -> Decoded {
    let mut parser = Parser::new(input.len(), defaults);
    read_document(input, &mut parser);
    parser.builder.finish()
}

/// Returns why the first bad reading is refused, if there is one.
pub(super) fn read_document(input: &[u8], parser: &mut Parser<'_>) -> Option<Fault> {
    let mut input = without_byte_order_mark(input);
    if input.starts_with(OWN_OPENING) {
        let list = input[OWN_OPENING.len() - 1..].trim_ascii_end();
        input = list.strip_suffix(b"}").unwrap_or(list);
    }
    let (mut first_fault, mut lines) = (None, Lines::new(input));
    let skip_space = |at: usize| input.len() - input[at..].trim_ascii_start().len();
    // The place of the current element, while inside an array.
    let (mut place, mut at) = (None, skip_space(0));
    if input.get(at) == Some(&b'[') {
        (place, at) = (Some(0), skip_space(at + 1));
    }
    while at < input.len() {
        if place.is_some() && input[at] == b']' {
            (place, at) = (None, skip_space(at + 1));
            continue;
        }
        place = place.map(|place| place + 1);
        let start = at;
        match parser.reading(&input[start..]) {
            Ok(length) => at += length,
            Err(fault) => {
                at = end_of_bad_reading(input, start, place.is_some());
                parser.builder.refuse(
                    place.unwrap_or_else(|| lines.number_at(start)),
                    lines.text(start, at),
                    &fault,
                );
                first_fault.get_or_insert(fault);
            }
        }
        at = skip_space(at);
        if input.get(at) == Some(&b',') {
            at = skip_space(at + 1);
        }
    }
    if let Some(place) = place {
        let fault = Fault::Other("the array is not closed; the input may have been cut short".into());
        parser.builder.refuse(place + 1, b"", &fault);
        first_fault.get_or_insert(fault);
    }
    first_fault
}

/// Where to go on after a refusal, whether or not the reading is valid JSON: where its brackets close, or
/// before the next line that starts a reading.
fn end_of_bad_reading(input: &[u8], start: usize, in_array: bool) -> usize {
    let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let indent = input[..start].iter().rev().take_while(is_space).count();
    let starts_reading = |line: &[u8]| {
        let spaces = line.iter().take_while(is_space).count();
        spaces <= indent && line.get(spaces) == Some(&b'{')
    };
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
    for (at, &byte) in input.iter().enumerate().skip(start) {
        match byte {
            b'\n' if depth == 0 || in_string || starts_reading(&input[at + 1..]) => return at,
            _ if std::mem::take(&mut is_escaped) => {}
            b'"' => in_string = !in_string,
            _ if in_string => is_escaped = byte == b'\\',
            b'{' | b'[' => depth += 1,
            b',' | b']' if depth == 0 && in_array && at > start => return at,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    input.len()
}

/// A list with no space between its values, if it is strictly valid. Its numbers keep every digit.
fn compact_list(written: &[u8]) -> Option<String> {
    let text = str::from_utf8(written).ok()?;
    serde_json::from_str::<&RawValue>(text).ok()?;
    let (mut in_string, mut is_escaped) = (false, false);
    let keeps = |&letter: &char| {
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        in_string || !letter.is_ascii_whitespace()
    };
    Some(text.chars().filter(keeps).collect())
}

fn not_an_object() -> Fault {
    Fault::Other(
        r#"a reading must be a JSON object, such as {"vehicle_id":"bus-7","timestamp":1714566600}"#.into(),
    )
}

impl From<JiterError> for Fault {
    #[cold]
    fn from(error: JiterError) -> Self {
        let cause = match &error.error_type {
            JiterErrorType::JsonError(cause) => cause.to_string(),
            wrong_type @ JiterErrorType::WrongType { .. } => wrong_type.to_string(),
        };
        Self::Syntax(format!("not valid JSON: {cause}").into())
    }
}

/// What a key stands for.
#[derive(Clone, Copy)]
enum Role {
    Vehicle,
    Time,
    Signal(u32),
}

pub(super) struct Parser<'a> {
    defaults: &'a Defaults,
    pub(super) builder: BatchBuilder,
    /// The keys of the last reading, in order. The next will usually have the same.
    keys: Vec<(String, Role)>,
    place: usize,
    pattern: Pattern,
    vehicle: String,
    time: Option<Timestamp>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(input_bytes: usize, defaults: &'a Defaults) -> Self {
        let builder = BatchBuilder::for_input(input_bytes);
        Self {
            defaults,
            builder,
            keys: Vec::new(),
            place: 0,
            pattern: Pattern::default(),
            vehicle: String::new(),
            time: None,
        }
    }

    /// Reads the object that `input` starts with, and returns its length.
    fn reading(&mut self, input: &[u8]) -> Result<usize, Fault> {
        if let Some(length) = self.pattern.read(input, &mut self.builder) {
            return Ok(length);
        }
        if input[0] != b'{' {
            return Err(not_an_object());
        }
        (self.place, self.time) = (0, None);
        self.vehicle.clear();
        let mut jiter = Jiter::new(input).with_allow_inf_nan();
        self.object(&mut jiter, "", 1)?;
        let default = self.defaults.vehicle.as_deref().filter(|_| self.vehicle.is_empty());
        let vehicle = default.unwrap_or(&self.vehicle);
        let time = self
            .time
            .ok_or_else(|| if vehicle.is_empty() { Invalid::NoVehicle.into() } else { Fault::NoTime })?;
        self.builder.finish_reading(vehicle, time, jiter.current_index())?;
        self.pattern.learn(jiter.slice_to_current(0), &self.builder);
        Ok(jiter.current_index())
    }

    /// `prefix` is the dotted path to the object.
    fn object(&mut self, jiter: &mut Jiter<'_>, prefix: &str, depth: usize) -> Result<(), Fault> {
        let mut key = jiter.known_object()?;
        while let Some(name) = key {
            let role = if depth == 1 { self.role(name) } else { self.role(&format!("{prefix}.{name}")) }?;
            match (role, jiter.peek()?) {
                (_, Peek::Null) => jiter.known_null()?,
                (Role::Vehicle, peek) => self.read_vehicle(jiter, peek)?,
                (Role::Time, peek) => self.read_time(jiter, peek)?,
                (Role::Signal(_), Peek::Object) if depth == NESTING_MAX => {
                    return Err(Fault::Other(
                        format!("objects are nested more than {NESTING_MAX} deep").into(),
                    ));
                }
                (Role::Signal(signal), Peek::Object) => {
                    let path = self.builder.name(signal).to_owned();
                    self.object(jiter, &path, depth + 1)?;
                }
                (Role::Signal(signal), peek) => self.read_signal(jiter, peek, signal)?,
            }
            if jiter.current_index() > READING_BYTES_MAX {
                return Err(Invalid::TooLong.into());
            }
            key = jiter.next_key()?;
        }
        Ok(())
    }

    #[inline]
    fn role(&mut self, name: &str) -> Result<Role, Invalid> {
        let place = self.place;
        self.place += 1;
        if let Some((_, role)) = self.keys.get(place).filter(|(last, _)| last == name) {
            return Ok(*role);
        }
        let role = match name {
            VEHICLE_ID => Role::Vehicle,
            TIMESTAMP => Role::Time,
            _ => Role::Signal(self.builder.signal(name)?),
        };
        match self.keys.get_mut(place) {
            Some(key) => {
                name.clone_into(&mut key.0);
                key.1 = role;
            }
            None => self.keys.push((name.into(), role)),
        }
        Ok(role)
    }

    fn read_vehicle(&mut self, jiter: &mut Jiter<'_>, peek: Peek) -> Result<(), Fault> {
        if !self.vehicle.is_empty() {
            return Err(Invalid::Repeated(VEHICLE_ID.into()).into());
        }
        let start = jiter.current_index();
        self.vehicle.push_str(match peek {
            Peek::String => jiter.known_str()?,
            _ if peek.is_num() && peek != Peek::NaN => utf8(jiter.known_number_bytes(peek)?)?,
            _ => return Err(Fault::Other("vehicle_id must be text or a number".into())),
        });
        if peek == Peek::String {
            self.pattern.mark(start + 1..jiter.current_index() - 1, Slot::Vehicle, &self.builder);
        }
        Ok(())
    }

    fn read_time(&mut self, jiter: &mut Jiter<'_>, peek: Peek) -> Result<(), Fault> {
        let start = jiter.current_index();
        let text = match peek {
            Peek::String => jiter.known_bytes()?,
            _ if peek.is_num() => jiter.known_number_bytes(peek)?,
            _ => return Err(Fault::Other("timestamp must be RFC 3339 text or an epoch number".into())),
        };
        let time = match Number::parse(text).filter(|_| peek != Peek::String) {
            Some(Number::Integer(number)) => Timestamp::from_epoch(number),
            // Some languages print every large float with an exponent.
            Some(number) if text.contains(&b'e') || text.contains(&b'E') => {
                Timestamp::parse(number.to_f64().to_string().as_bytes(), None)
            }
            _ => Timestamp::parse(text, self.defaults.zone.as_ref()),
        };
        let time = time.map_err(|cause| Fault::time(text, cause))?;
        match (peek, jiter.current_index()) {
            (Peek::String, end) => self.pattern.mark(start + 1..end - 1, Slot::TimeText, &self.builder),
            (_, end) => self.pattern.mark(start..end, Slot::Epoch(None), &self.builder),
        }
        self.time.replace(time).map_or(Ok(()), |_| Err(Invalid::Repeated(TIMESTAMP.into()).into()))
    }

    #[inline]
    fn read_signal(&mut self, jiter: &mut Jiter<'_>, peek: Peek, signal: u32) -> Result<(), Fault> {
        let (start, list) = (jiter.current_index(), &mut String::new());
        let value = match peek {
            Peek::String => Value::Text(jiter.known_str()?),
            Peek::True | Peek::False => Value::Boolean(jiter.known_bool(peek)?),
            Peek::Array => {
                jiter.known_skip(peek)?;
                let written = jiter.slice_to_current(start);
                let bad = || Fault::value(self.builder.name(signal), written, "is not a valid list");
                *list = compact_list(written).ok_or_else(bad)?;
                Value::Json(list)
            }
            _ => {
                let written = jiter.known_number_bytes(peek)?;
                self.pattern.mark(start..start + written.len(), Slot::Number(signal), &self.builder);
                let problem = "is not a finite 64-bit number";
                Value::Number(
                    Number::parse(written)
                        .ok_or_else(|| Fault::value(self.builder.name(signal), written, problem))?,
                )
            }
        };
        Ok(self.builder.push(signal, value)?)
    }
}
