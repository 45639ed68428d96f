//! Numbers that read back exactly.
//!
//! Sensors send short decimals. Keeping `39.912345` as the integer 39912345 and a scale makes it quick to
//! parse, to compress and to print, and it still stands for exactly one double.

use std::cmp::Ordering;

/// A decimal of up to 15 digits is the shortest spelling of its nearest double.
const DIGITS_MAX: usize = 15;
const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A finite number. Whole numbers stay apart from floats, so `12` and `12.0` each read back as written.
///
/// Equality and order are by value, whatever the variants.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// A whole number.
    Integer(i64),
    /// A whole number above `i64::MAX`.
    Unsigned(u64),
    /// The double nearest to `mantissa / 10^scale`.
    Decimal {
        /// Smaller in size than [`Number::MANTISSA_LIMIT`].
        mantissa: i64,
        /// At most [`Number::SCALE_MAX`].
        scale: u8,
    },
    /// A double with no short decimal spelling.
    Float(f64),
}

impl Number {
    /// Every decimal's mantissa is smaller in size.
    pub const MANTISSA_LIMIT: i64 = POWERS_OF_TEN[DIGITS_MAX];
    /// The most digits after a decimal's point.
    pub const SCALE_MAX: u8 = 18;

    /// Ten to the power of a scale.
    #[inline]
    pub fn power_of_ten(scale: u8) -> i64 {
        POWERS_OF_TEN[usize::from(scale)]
    }

    /// A double, unless it is infinite or not a number.
    pub fn from_f64(value: f64) -> Option<Self> {
        let whole_digits = POWERS_OF_TEN[..=DIGITS_MAX].partition_point(|&power| power as f64 <= value.abs());
        if let Some(scale) = DIGITS_MAX.checked_sub(whole_digits) {
            let mantissa = (value * POWERS_OF_TEN[scale] as f64).round() as i64;
            let (mantissa, scale) = without_trailing_zeros(mantissa, scale as u8);
            let decimal = Self::Decimal { mantissa, scale };
            if mantissa.abs() < Self::MANTISSA_LIMIT && decimal.to_f64().to_bits() == value.to_bits() {
                return Some(decimal);
            }
        }
        value.is_finite().then_some(Self::Float(value))
    }

    /// Reads the number that `text` starts with, and returns it with its length.
    ///
    /// `None` if there is no number, or it is a whole number past 64 bits or a float past the largest double.
    #[inline]
    pub fn parse_prefix(text: &[u8]) -> Option<(Self, usize)> {
        let negative = text.first() == Some(&b'-');
        let start = usize::from(negative);
        let (mut magnitude, point) = digits(text, start, 0);
        let (mut end, mut scale) = (point, 0);
        if text.get(point) == Some(&b'.') {
            (magnitude, end) = digits(text, point + 1, magnitude);
            scale = end - point - 1;
        }
        let digits_max = if end == point { 19 } else { DIGITS_MAX };
        let short = (1..=digits_max).contains(&(point - start + scale)) && magnitude >> 63 == 0;
        if !short || matches!(text.get(end), Some(b'e' | b'E')) || (negative && magnitude == 0) {
            return Self::parse_unusual(text);
        }
        let mantissa = if negative { -(magnitude as i64) } else { magnitude as i64 };
        let number = if end == point {
            Self::Integer(mantissa)
        } else {
            Self::Decimal { mantissa, scale: scale as u8 }
        };
        Some((number, end))
    }

    fn parse_unusual(text: &[u8]) -> Option<(Self, usize)> {
        let length =
            text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
        let text = str::from_utf8(&text[..length.count()]).ok()?;
        let number = if text.contains(['.', 'e', 'E']) {
            Self::from_f64(text.parse().ok()?)?
        } else {
            text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Unsigned)).ok()?
        };
        Some((number, text.len()))
    }

    /// Reads a text that is a number and nothing else.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_prefix(text).and_then(|(number, length)| (length == text.len()).then_some(number))
    }

    /// The nearest double.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            // Both sides are exact, so the one rounding is the one that parsing the text would make.
            Self::Decimal { mantissa, scale } => mantissa as f64 / Self::power_of_ten(scale) as f64,
            Self::Float(value) => value,
        }
    }

    /// The value as a whole number, if it is one.
    pub(crate) fn to_whole(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value.into()),
            Self::Unsigned(value) => Some(value.into()),
            _ => Some(self.to_f64())
                .filter(|value| value.fract() == 0.0 && value.abs() < 1e30)
                .map(|v| v as i128),
        }
    }

    /// Appends the shortest spelling that reads back as the same number and type.
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(value @ 0..10) => out.push(b'0' + value as u8),
            Self::Integer(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Self::Unsigned(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Self::Decimal { mantissa, scale } => write_decimal(mantissa, scale, out),
            Self::Float(value) => out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes()),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Whole numbers past 2^53 can share a double, so a tie is settled exactly.
        Some(self.to_f64().partial_cmp(&other.to_f64())?.then_with(|| self.to_whole().cmp(&other.to_whole())))
    }
}

/// Carries `value` on through the digits from `at`, and returns it with their end. It may wrap.
#[inline]
fn digits(text: &[u8], mut at: usize, mut value: u64) -> (u64, usize) {
    // Eight bytes at a time, so that the count of digits costs no mispredicted branch.
    while let Some(&word) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(word) ^ ASCII_ZEROS;
        let others = (word | word.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080;
        let count = others.trailing_zeros() / 8;
        let word = word.unbounded_shl(64 - 8 * count);
        let twos = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        let eight = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        value = value.wrapping_mul(POWERS_OF_TEN[count as usize] as u64).wrapping_add(eight);
        at += count as usize;
        if count < 8 {
            return (value, at);
        }
    }
    while let Some(digit @ 0..10) = text.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        at += 1;
    }
    (value, at)
}

fn without_trailing_zeros(mut mantissa: i64, mut scale: u8) -> (i64, u8) {
    while scale > 0 && mantissa % 10 == 0 {
        (mantissa, scale) = (mantissa / 10, scale - 1);
    }
    (mantissa, scale)
}

/// The eight digits of `value`, as the numbers 0 to 9, with the first digit in the lowest byte.
#[inline]
pub(crate) fn eight_digits(value: u32) -> u64 {
    // Each step halves the lanes, and divides all of them at once by multiplying and shifting.
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let high = (fours.wrapping_mul(10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | fours.wrapping_sub(high.wrapping_mul(100)) << 16;
    let high = (twos.wrapping_mul(103) >> 10) & 0x000f_000f_000f_000f;
    high | twos.wrapping_sub(high.wrapping_mul(10)) << 8
}

/// Turns [`eight_digits`] into text.
pub(crate) const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

#[inline]
fn write_decimal(mantissa: i64, scale: u8, out: &mut Vec<u8>) {
    if mantissa < 0 {
        out.push(b'-');
    }
    let unit = Number::power_of_ten(scale) as u64;
    let (whole, fraction) = (mantissa.unsigned_abs() / unit, mantissa.unsigned_abs() % unit);
    if scale > 8 || whole >= 100_000_000 {
        let (fraction, width) = without_trailing_zeros(fraction as i64, scale);
        out.extend_from_slice(format!("{whole}.{fraction:0width$}", width = width.into()).as_bytes());
        return;
    }
    // Whole words are appended and the excess cut off, which needs no loop and no call to copy.
    let mut append = |digits: u64, length: u32, last: &[u8]| {
        let end = out.len() + length as usize;
        out.extend_from_slice(&(digits | ASCII_ZEROS).to_le_bytes());
        out.truncate(end);
        out.extend_from_slice(last);
    };
    let whole = eight_digits(whole as u32);
    let leading_zeros = (whole.trailing_zeros() / 8).min(7);
    append(whole >> (8 * leading_zeros), 8 - leading_zeros, b".");
    let fraction = eight_digits(fraction as u32 * Number::power_of_ten(8 - scale) as u32);
    append(fraction, 8 - (fraction.leading_zeros() / 8).min(7), b"");
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn reprint(text: &str) -> Option<String> {
        let mut out = Vec::new();
        Number::parse(text.as_bytes())?.write(&mut out);
        Some(String::from_utf8(out).unwrap())
    }

    #[test]
    fn numbers_keep_their_value_and_type() {
        let kept = "0 12 12.0 -0.0 0.001 -97.76523 3.16000008583 0.30000000000000004 123456789012.5 \
                    9007199254740993 -9223372036854775808 18446744073709551615 5e-324";
        for text in kept.split(' ') {
            assert_eq!(reprint(text).unwrap(), text);
        }
        for (text, shortest) in
            [("1.50", "1.5"), ("1e3", "1000.0"), (".5", "0.5"), ("5.", "5.0"), ("+5", "5")]
        {
            assert_eq!(reprint(text).unwrap(), shortest);
        }
    }

    #[test]
    fn what_cannot_be_kept_is_not_a_number() {
        for text in ["", "-", ".", "1e999", "NaN", "inf", "1.2.3", "18446744073709551616", "1e"] {
            assert_eq!(reprint(text), None, "{text}");
        }
    }

    #[test]
    fn every_double_reads_back_bit_for_bit() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..100_000 {
            let digits = random.random::<i64>() >> random.random_range(0..64);
            let short = digits as f64 / 10_f64.powi(random.random_range(0..20));
            for value in
                [short, f64::from_bits(random.random())].into_iter().filter(|value| value.is_finite())
            {
                let printed = reprint(&format!("{value:?}")).unwrap();
                assert_eq!(printed.parse::<f64>().unwrap().to_bits(), value.to_bits(), "{value:?}");
            }
        }
    }

    #[test]
    fn order_is_by_exact_value() {
        let number = |text: &str| Number::parse(text.as_bytes()).unwrap();
        assert_eq!(number("5"), number("5.00"));
        assert!(number("9007199254740993") > number("9007199254740992.0"));
        assert!(number("-0.5") < number("0"));
    }
}
