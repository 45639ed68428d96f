//! The values of one signal, in any mixture of kinds, reduced to lists of integers.

use foldhash::{HashMap, HashSet};
use groundtrack_model::{Cell, Kind, Number};

use crate::wire::{Put, Reader};
use crate::{Effort, Malformed, Result, ensure, integers};

/// A kind, and the list of values.
const UNIFORM: u8 = 0;
/// The list of kinds, and for each kind that occurs, the list of its values.
const MIXED: u8 = 1;
/// A scale; a column in which numbers have that scale; and for each whole one, whether it is an integer.
const WITH_INTEGERS: u8 = 2;
/// A count; a column of the distinct values; and the list of indices into it.
const DICTIONARY: u8 = 3;

/// Kinds are stored as their place here. Decimals follow, by scale.
const SIMPLE_KINDS: [Kind; 8] = [
    Kind::Integer,
    Kind::Unsigned,
    Kind::Float,
    Kind::Boolean,
    Kind::Time,
    Kind::Text,
    Kind::Tag,
    Kind::Json,
];
const KINDS: usize = SIMPLE_KINDS.len() + Number::SCALE_MAX as usize + 1;

fn code_of(kind: Kind) -> usize {
    match kind {
        Kind::Decimal(scale) => SIMPLE_KINDS.len() + usize::from(scale),
        _ => SIMPLE_KINDS.iter().take_while(|&&simple| simple != kind).count(),
    }
}

fn kind_of(code: usize) -> Kind {
    SIMPLE_KINDS.get(code).copied().unwrap_or_else(|| Kind::Decimal((code - SIMPLE_KINDS.len()) as u8))
}

/// Values, as the kinds and bits of their cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    /// One kind for all, which is usual, or one for each.
    kinds: Vec<Kind>,
    pub(crate) bits: Vec<i64>,
}

impl FromIterator<(Kind, i64)> for Column {
    fn from_iter<I: IntoIterator<Item = (Kind, i64)>>(values: I) -> Self {
        let mut column = Self::default();
        values.into_iter().for_each(|(kind, bits)| column.push(kind, bits));
        column
    }
}

impl Column {
    pub(crate) fn uniform(kind: Kind, bits: Vec<i64>) -> Self {
        Self { kinds: vec![kind], bits }
    }

    #[inline]
    pub(crate) fn push(&mut self, kind: Kind, bits: i64) {
        if self.uniform_kind() != Some(kind) {
            self.kinds.resize(self.bits.len(), self.kinds.first().copied().unwrap_or(kind));
            self.kinds.push(kind);
        }
        self.bits.push(bits);
    }

    #[inline]
    pub(crate) fn uniform_kind(&self) -> Option<Kind> {
        if let [kind] = self.kinds[..] { Some(kind) } else { None }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> (Kind, i64) {
        (self.kinds[index.min(self.kinds.len() - 1)], self.bits[index])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Kind, i64)> {
        (0..self.bits.len()).map(|index| self.get(index))
    }

    pub(crate) fn has(&self, wanted: impl Fn(Kind) -> bool) -> bool {
        self.kinds.iter().copied().any(wanted)
    }

    /// Replaces the number of each text, in a column that has some.
    pub(crate) fn renumber_texts(&mut self, mut renumber: impl FnMut(i64) -> i64) {
        if let (Some(_), Some(&first)) = (self.uniform_kind(), self.bits.first())
            && self.bits.iter().all(|&bits| bits == first)
        {
            return self.bits.fill(renumber(first));
        }
        for (bits, kind) in self.bits.iter_mut().zip(self.kinds.iter().cycle()) {
            if kind.is_text() {
                *bits = renumber(*bits);
            }
        }
    }

    /// The least and greatest number.
    pub(crate) fn extremes(&self) -> Option<[f64; 2]> {
        let number = |(kind, bits)| Some(Cell { signal: 0, kind, bits }.number()?.to_f64());
        if let Some(kind @ (Kind::Integer | Kind::Decimal(_))) = self.uniform_kind() {
            let (least, greatest) = integers::extremes(&self.bits);
            return Some([number((kind, least))?, number((kind, greatest))?]);
        }
        let numbers = self.has(|kind| number((kind, 0)).is_some()).then(|| self.iter().filter_map(number))?;
        numbers.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    pub(crate) fn encode(&self, effort: Effort, out: &mut Vec<u8>) {
        let start = out.len();
        self.encode_values(effort, out);
        // Converted units, such as miles an hour in metres a second, have many digits but few values.
        if effort == Effort::Thorough && out.len() - start > self.bits.len() && self.repeats_itself() {
            let dictionary = self.encode_dictionary();
            if dictionary.len() < out.len() - start {
                out.truncate(start);
                out.extend_from_slice(&dictionary);
            }
        }
    }

    fn encode_values(&self, effort: Effort, out: &mut Vec<u8>) {
        let Some(scale) = self.common_scale() else { return self.encode_kinds(effort, out) };
        let rescaled: Self = self.iter().map(|value| rescale(value, scale)).collect();
        if !self.has(|kind| kind == Kind::Integer) {
            return rescaled.encode_kinds(effort, out);
        }
        out.extend_from_slice(&[WITH_INTEGERS, scale]);
        rescaled.encode_kinds(effort, out);
        let were_integers = rescaled.whole_places(scale).map(|index| self.get(index).0 == Kind::Integer);
        integers::encode(&were_integers.map(i64::from).collect::<Vec<_>>(), effort, out);
    }

    fn encode_kinds(&self, effort: Effort, out: &mut Vec<u8>) {
        if let Some(kind) = self.uniform_kind() {
            out.extend_from_slice(&[UNIFORM, code_of(kind) as u8]);
            return integers::encode(&self.bits, effort, out);
        }
        let codes: Vec<i64> = self.kinds.iter().map(|&kind| code_of(kind) as i64).collect();
        let mut lists = [const { Vec::new() }; KINDS];
        for (&code, &bits) in codes.iter().zip(&self.bits) {
            lists[code as usize].push(bits);
        }
        out.push(MIXED);
        integers::encode(&codes, effort, out);
        for list in &lists {
            integers::encode(list, effort, out);
        }
    }

    /// The scale that suits most decimals of a mixed column. A few longer ones do not set it, as each
    /// extra digit costs every value.
    fn common_scale(&self) -> Option<u8> {
        /// What a value costs, in digits, for standing outside the prediction of its neighbours.
        const OUTSIDER_DIGITS: usize = 8;
        let mut counts = [0; Number::SCALE_MAX as usize + 1];
        for kind in self.kinds.iter().filter(|_| self.uniform_kind().is_none()) {
            if let Kind::Decimal(scale) = kind {
                counts[usize::from(*scale)] += 1;
            }
        }
        let digits = |common: &usize| -> usize {
            let each = |own| if own <= *common { *common } else { own + OUTSIDER_DIGITS };
            counts.iter().enumerate().map(|(own, count)| count * each(own)).sum()
        };
        (0..counts.len()).filter(|&scale| counts[scale] > 0).min_by_key(digits).map(|scale| scale as u8)
    }

    fn whole_places(&self, scale: u8) -> impl Iterator<Item = usize> {
        let whole =
            move |(kind, bits)| kind == Kind::Decimal(scale) && bits % Number::power_of_ten(scale) == 0;
        (0..self.bits.len()).filter(move |&index| whole(self.get(index)))
    }

    fn repeats_itself(&self) -> bool {
        let sample = (0..self.bits.len()).step_by(self.bits.len() / 256 + 1).map(|index| self.get(index));
        let size = sample.len();
        sample.collect::<HashSet<_>>().len() * 4 < size * 3
    }

    fn encode_dictionary(&self) -> Vec<u8> {
        let mut counts: HashMap<(Kind, i64), i64> = HashMap::default();
        self.iter().for_each(|value| *counts.entry(value).or_default() += 1);
        // Common values get small indices. Those about as common stay in order, so their differences are small.
        let mut distinct: Vec<_> =
            counts.iter().map(|(&value, count)| (count.leading_zeros() / 2, value)).collect();
        distinct.sort_unstable();
        let indices: HashMap<_, i64> = distinct.iter().map(|&(_, value)| value).zip(0..).collect();
        let mut out = vec![DICTIONARY];
        out.put_count(distinct.len());
        distinct
            .into_iter()
            .map(|(_, value)| value)
            .collect::<Self>()
            .encode_values(Effort::Thorough, &mut out);
        let indices: Vec<i64> = self.iter().map(|value| indices[&value]).collect();
        integers::encode(&indices, Effort::Thorough, &mut out);
        out
    }

    pub(crate) fn decode(input: &mut Reader<'_>, count: usize) -> Result<Self> {
        Self::decode_below(input, count, DICTIONARY + 1)
    }

    /// A form holds only forms with lower numbers, which bounds the nesting.
    fn decode_below(input: &mut Reader<'_>, count: usize, outer_form: u8) -> Result<Self> {
        let form = input.byte()?;
        ensure(form < outer_form && count > 0)?;
        match form {
            UNIFORM => {
                let kind = kind_of(input.count(KINDS - 1)?);
                Ok(Self::uniform(kind, integers::decode(input, count)?))
            }
            MIXED => {
                let (codes, mut counts) = (integers::decode(input, count)?, [0; KINDS]);
                for &code in &codes {
                    *counts.get_mut(code as usize).ok_or(Malformed)? += 1;
                }
                let lists = counts.map(|count| integers::decode(input, count).map(Vec::into_iter));
                let mut lists = lists.into_iter().collect::<Result<Vec<_>>>()?;
                let value = |&code| Some((kind_of(code as usize), lists[code as usize].next()?));
                Ok(codes.iter().filter_map(value).collect())
            }
            WITH_INTEGERS => {
                let scale = input.count(Number::SCALE_MAX.into())? as u8;
                let mut column = Self::decode_below(input, count, form)?;
                let places: Vec<usize> = column.whole_places(scale).collect();
                column.kinds.resize(count, column.kinds[0]);
                for (&index, was_integer) in places.iter().zip(integers::decode(input, places.len())?) {
                    if was_integer != 0 {
                        column.kinds[index] = Kind::Integer;
                        column.bits[index] /= Number::power_of_ten(scale);
                    }
                }
                Ok(column)
            }
            _ => {
                let size = input.count(count)?;
                let distinct = Self::decode_below(input, size, form)?;
                let value =
                    |index: i64| ensure((index as usize) < size).map(|()| distinct.get(index as usize));
                integers::decode(input, count)?.into_iter().map(value).collect()
            }
        }
    }
}

/// The same number with `scale` decimals, or the value unchanged if it cannot have them.
fn rescale((kind, bits): (Kind, i64), scale: u8) -> (Kind, i64) {
    let extra = match kind {
        Kind::Integer => Some(scale),
        Kind::Decimal(own) => scale.checked_sub(own),
        _ => None,
    };
    extra
        .and_then(|extra| bits.checked_mul(Number::power_of_ten(extra)))
        .filter(|mantissa| mantissa.unsigned_abs() < Number::MANTISSA_LIMIT as u64)
        .map_or((kind, bits), |mantissa| (Kind::Decimal(scale), mantissa))
}
