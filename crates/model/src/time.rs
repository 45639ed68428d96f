//! Moments, and the one place where text becomes a time.

use std::fmt;
use std::time::{Duration, SystemTime};

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::number::four_digits;

pub(crate) const SECOND: i64 = 1_000_000_000;
const HOUR: i64 = 3600 * SECOND;
/// 1980 to 2200. The span is under a factor of 1,000, so a number can be in it in one unit only.
const EPOCH_SECONDS: std::ops::Range<i64> = 315_532_800..7_289_654_400;

/// Nanoseconds since 1970 in UTC, which reaches from the year 1678 to 2261.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

/// Why a text is not a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum TimeError {
    #[error("is not a time; write it as 2024-05-01T12:30:00Z or as an epoch number")]
    Spelling,
    #[error("has no time zone; add Z or an offset")]
    NoZone,
    #[error("is skipped or repeated when the clocks change in that zone; add its offset")]
    Ambiguous,
    #[error("is not between 1980 and 2200 in seconds, milliseconds, microseconds or nanoseconds")]
    EpochUnit,
    #[error("is outside the years 1678 to 2261")]
    Range,
    #[error("is a length of time; for that long ago, put a minus in front")]
    Age,
    #[error("is not a length of time; write it as 500ms, 10s, 5m, 2h or 30d")]
    Duration,
}

impl Timestamp {
    /// Before every reading.
    pub const MIN: Self = Self(i64::MIN);
    /// After every reading.
    pub const MAX: Self = Self(i64::MAX);

    /// The wall clock.
    pub fn now() -> Self {
        Self(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    /// This much later, or [`Timestamp::MAX`].
    #[inline]
    pub fn plus(self, duration: Duration) -> Self {
        Self::clamped(i128::from(self.0) + duration.as_nanos() as i128)
    }

    /// This much earlier, or [`Timestamp::MIN`].
    pub fn minus(self, duration: Duration) -> Self {
        Self::clamped(i128::from(self.0) - duration.as_nanos() as i128)
    }

    #[inline]
    fn clamped(nanos: i128) -> Self {
        Self(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// The two ends of the scale are not times that a reading can have.
    #[inline]
    fn from_nanos(nanos: i128) -> Result<Self, TimeError> {
        Some(Self::clamped(nanos))
            .filter(|&time| Self::MIN < time && time < Self::MAX)
            .ok_or(TimeError::Range)
    }

    /// An epoch number, whose size gives its unit.
    #[inline]
    pub fn from_epoch(number: i64) -> Result<Self, TimeError> {
        Ok(Self(number * epoch_unit(number)?))
    }

    /// An epoch number in a unit of so many nanoseconds, or as [`Timestamp::from_epoch`] without one.
    #[inline]
    pub fn from_epoch_in(number: i64, unit_nanos: Option<i64>) -> Result<Self, TimeError> {
        let Some(unit) = unit_nanos else { return Self::from_epoch(number) };
        Self::from_nanos(number.saturating_mul(unit).into())
    }

    /// Reads RFC 3339 or an epoch number. A time with no offset is in `zone`, and refused without one.
    pub fn parse(text: &[u8], zone: Option<&TimeZone>) -> Result<Self, TimeError> {
        Self::from_nanos(parse_nanos(text, zone, None)?)
    }

    /// Reads one end of a range: as [`Timestamp::parse`], or a date in UTC, `now`, or an age such as `-30d`.
    pub fn parse_bound(text: &str, now: Self) -> Result<Self, TimeError> {
        match (text, text.strip_prefix('-')) {
            ("now", _) => Ok(now),
            ("0", _) => Ok(Self(0)),
            (_, Some(age)) => Ok(now.minus(parse_duration(age)?)),
            _ if parse_duration(text).is_ok() => Err(TimeError::Age),
            _ => parse_nanos(text.as_bytes(), None, Some(&TimeZone::UTC)).map(Self::clamped),
        }
    }
}

/// Nanoseconds in one unit of this epoch number.
#[inline]
fn epoch_unit(number: i64) -> Result<i64, TimeError> {
    [1, 1_000, 1_000_000, SECOND]
        .into_iter()
        .find(|per_second| {
            (EPOCH_SECONDS.start * per_second..EPOCH_SECONDS.end * per_second).contains(&number)
        })
        .map(|per_second| SECOND / per_second)
        .ok_or(TimeError::EpochUnit)
}

/// `date_zone` is for a date with no time of day.
fn parse_nanos(
    text: &[u8],
    zone: Option<&TimeZone>,
    date_zone: Option<&TimeZone>,
) -> Result<i128, TimeError> {
    let mut parts = text.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    if !whole.is_empty() && whole.iter().chain(fraction).all(u8::is_ascii_digit) {
        let append = |sum: i64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
        let number = whole.iter().fold(0, append);
        let unit = epoch_unit(number)?;
        let places = std::iter::successors(Some(unit / 10), |place| Some(place / 10));
        let part: i64 =
            fraction.iter().zip(places).map(|(digit, place)| i64::from(digit - b'0') * place).sum();
        return Ok((number * unit + part).into());
    }
    let respelt;
    let pieces = if let Ok(pieces) = Pieces::parse(text) {
        pieces
    } else {
        // Spreadsheets part a date with slashes, and databases write out UTC.
        respelt = String::from_utf8_lossy(text).replacen('/', "-", 2).replace(" UTC", "Z");
        Pieces::parse(&respelt).map_err(|_| TimeError::Spelling)?
    };
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let instant = if let Some(offset) = pieces.to_numeric_offset() {
        offset.to_timestamp(civil).map_err(|_| TimeError::Range)?
    } else {
        let zone = zone.or(date_zone.filter(|_| pieces.time().is_none())).ok_or(TimeError::NoZone)?;
        zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| TimeError::Ambiguous)?
    };
    Ok(instant.as_nanosecond())
}

/// Reads a length of time such as `500ms`, `10s`, `1h30m` or `30d`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, TimeError> {
    let span: jiff::Span = text.parse().map_err(|_| TimeError::Duration)?;
    let length =
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| TimeError::Duration)?;
    Duration::try_from(length).ok().filter(|length| !length.is_zero()).ok_or(TimeError::Duration)
}

/// The moments from `from` up to, but not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    /// Included.
    pub from: Timestamp,
    /// Excluded.
    pub to: Timestamp,
}

impl TimeRange {
    /// All of time.
    pub const ALL: Self = Self { from: Timestamp::MIN, to: Timestamp::MAX };

    /// Whether any moment from `first` to `last`, both included, is in the range.
    pub fn meets(self, first: Timestamp, last: Timestamp) -> bool {
        first < self.to && self.from <= last
    }
}

/// Writes times as RFC 3339 in UTC, with 0, 3, 6 or 9 decimals. Neighbouring times mostly share their
/// hour, so it keeps the text of the last.
#[derive(Clone, Debug)]
pub struct Rfc3339 {
    hour: i64,
    text: [u8; 14],
}

impl Default for Rfc3339 {
    fn default() -> Self {
        Self { hour: 0, text: *b"1970-01-01T00:" }
    }
}

impl Rfc3339 {
    /// Room for any time as text.
    pub const TEXT_BYTES_MAX: usize = 30;

    /// Writes `time`, and returns its length.
    #[inline(always)]
    pub fn spell(&mut self, time: Timestamp, out: &mut [u8; Self::TEXT_BYTES_MAX]) -> usize {
        let (hour, nanos) = (time.0.div_euclid(HOUR), time.0.rem_euclid(HOUR) as u64);
        if hour != self.hour {
            *self = Self::at(hour);
        }
        let (millis, rest) = ((nanos / 1_000_000) as u32, (nanos % 1_000_000) as u32);
        let ([m, mm, s, ss], [_, f, ff, fff]) =
            (four_digits(millis / 60_000 * 100 + millis / 1000 % 60), four_digits(millis % 1000));
        out[..14].copy_from_slice(&self.text);
        out[14..23].copy_from_slice(&[m, mm, b':', s, ss, b'.', f, ff, fff]);
        let end = if rest == 0 {
            if millis % 1000 == 0 { 19 } else { 23 }
        } else {
            out[23..27].copy_from_slice(&four_digits(rest / 100));
            out[25..29].copy_from_slice(&four_digits(rest % 10_000));
            if rest % 1000 == 0 { 26 } else { 29 }
        };
        out[end] = b'Z';
        end + 1
    }

    /// Appends `time`.
    pub fn write(&mut self, time: Timestamp, out: &mut Vec<u8>) {
        let mut text = [0; Self::TEXT_BYTES_MAX];
        let length = self.spell(time, &mut text);
        out.extend_from_slice(&text[..length]);
    }

    fn at(hour: i64) -> Self {
        let start = jiff::Timestamp::from_second(hour * 3600).expect("64 bits of nanoseconds span few years");
        let start = jiff::tz::Offset::UTC.to_datetime(start);
        let mut text = *b"0000-00-00T00:";
        text[..4].copy_from_slice(&four_digits(start.year() as u32));
        for (at, part) in [(5, start.month()), (8, start.day()), (11, start.hour())] {
            text[at..at + 2].copy_from_slice(&four_digits(part as u32)[2..]);
        }
        Self { hour, text }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        Rfc3339::default().write(*self, &mut text);
        formatter.write_str(&String::from_utf8_lossy(&text))
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<String, TimeError> {
        Timestamp::parse(text.as_bytes(), None).map(|time| time.to_string())
    }

    #[test]
    fn an_epoch_number_is_read_by_its_size() {
        for text in ["1768435200", "1768435200000", "1768435200000000", "1768435200000000000"] {
            assert_eq!(read(text).unwrap(), "2026-01-15T00:00:00Z");
        }
        assert_eq!(read("1768435200.123456789").unwrap(), "2026-01-15T00:00:00.123456789Z");
        assert_eq!(read("1768435200000.5").unwrap(), "2026-01-15T00:00:00.000500Z");
        for text in ["0", "20260115", "20260115120", "99999999999999999999999"] {
            assert_eq!(read(text), Err(TimeError::EpochUnit), "{text}");
        }
    }

    #[test]
    fn a_zone_is_never_guessed() {
        assert_eq!(read("2015-03-08 03:00:00-0500").unwrap(), "2015-03-08T08:00:00Z");
        assert_eq!(read("2015/03/08 08:00:00 UTC").unwrap(), "2015-03-08T08:00:00Z");
        assert_eq!(read("03/08/2015 08:00:00 UTC"), Err(TimeError::Spelling));
        assert_eq!(read("2015-03-08T03:00:00"), Err(TimeError::NoZone));
        let chicago = TimeZone::posix("CST6CDT,M3.2.0,M11.1.0").unwrap();
        let local =
            |text: &str| Timestamp::parse(text.as_bytes(), Some(&chicago)).map(|time| time.to_string());
        assert_eq!(local("2015-03-08T03:00:00").unwrap(), "2015-03-08T08:00:00Z");
        assert_eq!(local("2015-11-01T01:30:00"), Err(TimeError::Ambiguous));
    }

    #[test]
    fn bounds_take_dates_and_ages() {
        let now = Timestamp::from_epoch(1_768_435_200).unwrap();
        let bound = |text| Timestamp::parse_bound(text, now).unwrap();
        assert_eq!(bound("2026-01-15"), now);
        assert_eq!(bound("-30d").to_string(), "2025-12-16T00:00:00Z");
        assert_eq!(bound("9000-01-01"), Timestamp::MAX);
    }

    #[test]
    fn any_time_reads_back_to_the_nanosecond() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let unit = 10_i64.pow(random.random_range(0..12));
            let time = Timestamp(random.random::<i64>() / unit * unit);
            assert_eq!(Timestamp::parse(time.to_string().as_bytes(), None), Ok(time));
        }
    }
}
