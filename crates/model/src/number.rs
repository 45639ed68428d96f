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

    /// Room for any number as text.
    pub const TEXT_BYTES_MAX: usize = 32;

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

    /// Reads the number that `text` starts with, if it is spelt as sensors spell them: short, with no
    /// exponent, and valid in every format. Returns it with its length.
    #[inline(always)]
    pub fn parse_plain(text: &[u8]) -> Option<(Self, usize)> {
        if let Some(short) = text.first_chunk().and_then(Self::parse_short) {
            return Some(short);
        }
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let sign = text.len() - unsigned.len();
        let signed =
            |magnitude: i64| if sign == 0 { Some(magnitude) } else { (magnitude != 0).then_some(-magnitude) };
        let (whole, length) = digits(unsigned, 0);
        if !(1..=19).contains(&length) || (length > 1 && unsigned[0] == b'0') {
            return None;
        }
        let [b'.', fraction @ ..] = &unsigned[length..] else {
            return Some((Self::Integer(signed(whole.try_into().ok()?)?), sign + length));
        };
        let (mantissa, scale) = digits(fraction, whole);
        if scale == 0 || length + scale > DIGITS_MAX {
            return None;
        }
        Some((
            Self::Decimal { mantissa: signed(mantissa as i64)?, scale: scale as u8 },
            sign + length + 1 + scale,
        ))
    }

    /// The usual case of [`Number::parse_plain`], with no loop: at most 3 digits before the point and 7 after.
    #[inline(always)]
    fn parse_short(text: &[u8; 16]) -> Option<(Self, usize)> {
        let sign = usize::from(text[0] == b'-');
        let word = u32::from_le_bytes(*text[sign..].first_chunk()?) ^ ASCII_ZEROS as u32;
        let length = ((word | word.wrapping_add(0x7676_7676)) & 0x8080_8080).trailing_zeros() as usize / 8;
        if length == 0 || length == 4 || (length > 1 && word as u8 == 0) {
            return None;
        }
        let twos = (word << (32 - 8 * length)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff;
        let whole = i64::from(twos.wrapping_mul(100 << 16 | 1) >> 16);
        let point = sign + length;
        let (magnitude, scale) = if text[point] == b'.' {
            let (fraction, scale @ 1..8) = eight_digits(*text[point + 1..].first_chunk()?) else {
                return None;
            };
            (whole.wrapping_mul(POWERS_OF_TEN[scale]).wrapping_add(fraction as i64), scale)
        } else {
            (whole, 0)
        };
        let mantissa =
            if sign == 0 { magnitude } else { Some(magnitude.wrapping_neg()).filter(|&m| m != 0)? };
        Some(if scale == 0 {
            (Self::Integer(mantissa), point)
        } else {
            (Self::Decimal { mantissa, scale: scale as u8 }, point + 1 + scale)
        })
    }

    /// Reads a text that is a number and nothing else.
    ///
    /// `None` also for a whole number past 64 bits, or a float past the largest double.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        match Self::parse_plain(text) {
            Some((number, length)) if length == text.len() => Some(number),
            _ => Self::parse_unusual(text),
        }
    }

    fn parse_unusual(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        if text.contains(['.', 'e', 'E']) {
            return Self::from_f64(text.parse().ok()?);
        }
        text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Unsigned)).ok()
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

    /// Writes the shortest spelling that reads back as the same number and type, and returns its length.
    #[inline(always)]
    pub fn spell(self, out: &mut [u8; Self::TEXT_BYTES_MAX]) -> usize {
        // Each scale gets its own code, in which dividing is a multiplication.
        let length = match self {
            Self::Integer(value @ 0..10_000) => Some(spell_whole(value as u32, out)),
            Self::Decimal { mantissa, scale } => match scale {
                1 => spell_decimal::<1>(mantissa, out),
                2 => spell_decimal::<2>(mantissa, out),
                3 => spell_decimal::<3>(mantissa, out),
                4 => spell_decimal::<4>(mantissa, out),
                5 => spell_decimal::<5>(mantissa, out),
                6 => spell_decimal::<6>(mantissa, out),
                7 => spell_decimal::<7>(mantissa, out),
                _ => None,
            },
            _ => None,
        };
        length.unwrap_or_else(|| self.spell_unusual(out))
    }

    fn spell_unusual(self, out: &mut [u8]) -> usize {
        let (mut whole, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
        let text = match self {
            Self::Integer(value) => whole.format(value),
            Self::Unsigned(value) => whole.format(value),
            _ => float.format_finite(self.to_f64()),
        };
        out[..text.len()].copy_from_slice(text.as_bytes());
        text.len()
    }

    /// Appends what [`Number::spell`] writes.
    pub fn write(self, out: &mut Vec<u8>) {
        let mut text = [0; Self::TEXT_BYTES_MAX];
        let length = self.spell(&mut text);
        out.extend_from_slice(&text[..length]);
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

/// The value and the count of the digits that a word starts with.
#[inline(always)]
fn eight_digits(word: [u8; 8]) -> (u64, usize) {
    let word = u64::from_le_bytes(word) ^ ASCII_ZEROS;
    let count =
        ((word | word.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080).trailing_zeros() / 8;
    // Each step joins neighbouring lanes, all at once.
    let twos = word.unbounded_shl(64 - 8 * count).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

/// Carries `value` on through the digits that `text` starts with, and returns it with their count. It may wrap.
#[inline(always)]
fn digits(text: &[u8], mut value: u64) -> (u64, usize) {
    let mut at = 0;
    // Eight bytes at a time, so that the count of digits costs no mispredicted branch.
    while let Some(&word) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let (eight, count) = eight_digits(word);
        value = value.wrapping_mul(POWERS_OF_TEN[count] as u64).wrapping_add(eight);
        at += count;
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

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The text of a number below 10,000, with zeros in front.
#[inline(always)]
pub(crate) fn four_digits(value: u32) -> [u8; 4] {
    static TABLE: [[u8; 4]; 10_000] = {
        let (mut table, mut index) = ([[0; 4]; 10_000], 0);
        while index < 4 * table.len() {
            table[index / 4][index % 4] =
                b'0' + (index / 4 / POWERS_OF_TEN[3 - index % 4] as usize % 10) as u8;
            index += 1;
        }
        table
    };
    TABLE[value as usize]
}

/// Writes four bytes, and returns how many of them spell `value`. What follows overwrites the rest.
#[inline(always)]
fn spell_whole(value: u32, out: &mut [u8]) -> usize {
    let length = 1 + usize::from(value >= 10) + usize::from(value >= 100) + usize::from(value >= 1000);
    out[..4].copy_from_slice(&(u32::from_le_bytes(four_digits(value)) >> (32 - 8 * length)).to_le_bytes());
    length
}

/// Spells a decimal below 10,000 with no loop.
#[inline(always)]
fn spell_decimal<const SCALE: usize>(mantissa: i64, out: &mut [u8; Number::TEXT_BYTES_MAX]) -> Option<usize> {
    let (magnitude, unit) = (mantissa.unsigned_abs(), POWERS_OF_TEN[SCALE] as u64);
    if magnitude >= 10_000 * unit {
        return None;
    }
    out[0] = b'-';
    let sign = usize::from(mantissa < 0);
    let point = sign + spell_whole((magnitude / unit) as u32, &mut out[sign..]);
    let fraction = (magnitude % unit) as u32 * POWERS_OF_TEN[8 - SCALE] as u32;
    let mut text = [[b'0'; 4]; 2];
    text[0] = four_digits(fraction / 10_000);
    if SCALE > 4 {
        text[1] = four_digits(fraction % 10_000);
    }
    let text = u64::from_le_bytes(*text.as_flattened().first_chunk()?);
    out[point] = b'.';
    out[point + 1..point + 9].copy_from_slice(&text.to_le_bytes());
    let kept = if SCALE == 1 { 1 } else { 8 - (text ^ ASCII_ZEROS | 1).leading_zeros() as usize / 8 };
    Some(point + 1 + kept)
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
