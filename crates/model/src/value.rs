//! The values of signals, as callers see them and as batches hold them.

use crate::{Number, Rfc3339, Timestamp};

/// What a signal holds in one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A number.
    Number(Number),
    /// True or false.
    Boolean(bool),
    /// A moment, from a format that has such a type.
    Time(Timestamp),
    /// Text.
    Text(&'a str),
    /// Text that is part of the reading's identity: line protocol's measurement and tags.
    Tag(&'a str),
    /// A list or an object, as compact JSON.
    Json(&'a str),
}

impl<'a> Value<'a> {
    /// The value that `kind` and `bits` stand for. `text` is asked only if the kind is one of text.
    #[inline(always)]
    pub fn from_parts(kind: Kind, bits: i64, text: impl FnOnce() -> &'a str) -> Self {
        match kind {
            Kind::Integer => Self::Number(Number::Integer(bits)),
            Kind::Unsigned => Self::Number(Number::Unsigned(bits as u64)),
            Kind::Decimal(scale) => Self::Number(Number::Decimal { mantissa: bits, scale }),
            Kind::Float => Self::Number(Number::Float(f64::from_bits(bits as u64))),
            Kind::Boolean => Self::Boolean(bits != 0),
            Kind::Time => Self::Time(Timestamp(bits)),
            Kind::Text => Self::Text(text()),
            Kind::Tag => Self::Tag(text()),
            Kind::Json => Self::Json(text()),
        }
    }

    /// The reverse of [`Value::from_parts`]. `intern` gives a text its number.
    #[inline(always)]
    pub fn into_parts(self, intern: impl FnOnce(&'a str) -> u32) -> (Kind, i64) {
        match self {
            Self::Number(Number::Integer(value)) => (Kind::Integer, value),
            Self::Number(Number::Unsigned(value)) => (Kind::Unsigned, value as i64),
            Self::Number(Number::Decimal { mantissa, scale }) => (Kind::Decimal(scale), mantissa),
            Self::Number(Number::Float(value)) => (Kind::Float, value.to_bits() as i64),
            Self::Boolean(value) => (Kind::Boolean, value.into()),
            Self::Time(time) => (Kind::Time, time.0),
            Self::Text(text) => (Kind::Text, intern(text).into()),
            Self::Tag(text) => (Kind::Tag, intern(text).into()),
            Self::Json(text) => (Kind::Json, intern(text).into()),
        }
    }

    /// The value, if it is a number.
    #[inline]
    pub fn number(self) -> Option<Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// Appends the value as JSON.
    pub fn write_json(self, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => number.write(out),
            Self::Boolean(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Self::Time(time) => {
                out.push(b'"');
                Rfc3339::default().write(time, out);
                out.push(b'"');
            }
            Self::Text(text) | Self::Tag(text) => write_json_string(text, out),
            Self::Json(json) => out.extend_from_slice(json.as_bytes()),
        }
    }
}

/// Appends `text` as a JSON string.
pub fn write_json_string(text: &str, out: &mut Vec<u8>) {
    if text.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
        return serde_json::to_writer(out, text).expect("writing to memory cannot fail");
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// How to read the 64 bits of a [`Cell`]. The variants are those of [`Value`] and [`Number`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "documented on `Value` and `Number`")]
pub enum Kind {
    Integer,
    Unsigned,
    Decimal(u8),
    Float,
    Boolean,
    Time,
    Text,
    Tag,
    Json,
}

impl Kind {
    /// Whether the bits are the number of a text.
    #[inline]
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Tag | Self::Json)
    }
}

/// One signal of one row. Its name, and its text if it has one, are in the batch's dictionaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    /// The number of the signal's name.
    pub signal: u32,
    /// How to read `bits`.
    pub kind: Kind,
    /// The value, or the number of its text.
    pub bits: i64,
}

impl Cell {
    /// Equal for the cells of one batch that hold the same value. `5`, `5.0` and `5.00` are one value.
    pub fn identity(self) -> (Kind, i128) {
        match self.number().map(|number| number.to_whole().ok_or(number.to_f64())) {
            Some(Ok(whole)) => (Kind::Integer, whole),
            Some(Err(fraction)) => (Kind::Float, fraction.to_bits().into()),
            None => (self.kind, self.bits.into()),
        }
    }

    /// The value, if it is a number.
    #[inline]
    pub fn number(self) -> Option<Number> {
        Value::from_parts(self.kind, self.bits, || "").number()
    }
}
