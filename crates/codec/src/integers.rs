//! Lists of 64-bit integers, whose length the reader knows.
//!
//! A list is one byte that names a form, then that form's fields. Three forms hold further lists, so a
//! smooth track becomes the differences of its differences, and a steady clock a single constant.
//! Arithmetic wraps, which keeps every form exact for any input.

use crate::bits::{BitReader, BitWriter};
use crate::wire::{Put, Reader, unzigzag, zigzag};
use crate::{Effort, Malformed, Result, ensure, entropy};

/// The value.
const CONSTANT: u8 = 0;
/// The least value, a width, and each value's excess in that many bits.
const PACKED: u8 = 1;
/// The first value, and the list of differences.
const DIFFERENCES: u8 = 2;
/// The least value, a factor, and the list of each value's excess in multiples of it.
const MULTIPLES: u8 = 3;
/// The usual value, a count, and the lists of the places and values of the exceptions.
const EXCEPTIONS: u8 = 4;
/// The least value, and each value's excess, entropy coded.
const ABOVE: u8 = 5;
/// The median, and each value's signed distance from it, entropy coded.
const AROUND: u8 = 6;

/// Below this, tables and states cost more than they save.
const MODELLED_VALUES_MIN: usize = 16;
/// Values rarer than one in this many are exceptions.
const RARITY: usize = 8;
const SAMPLES: usize = 96;
/// Each level of exceptions shrinks a list eightfold, and nests at most four forms.
const DEPTH_MAX: usize = 48;

pub(crate) fn encode(values: &[i64], effort: Effort, out: &mut Vec<u8>) {
    encode_with(values, effort, 2, out);
}

fn encode_with(values: &[i64], effort: Effort, differences_left: u8, out: &mut Vec<u8>) {
    let Some(&first) = values.first() else { return };
    if values.iter().all(|&value| value == first) {
        out.push(CONSTANT);
        out.put_signed(first);
        return;
    }
    let modelled = effort == Effort::Thorough && values.len() >= MODELLED_VALUES_MIN;
    let sample = modelled.then(|| Sample::of(values));
    if let Some(sample) = &sample {
        let exceptions = values.iter().filter(|&&value| value != sample.median).count();
        let changes = values.array_windows().filter(|[before, after]| before != after).count();
        let steady = changes.min(exceptions) * RARITY < values.len();
        if differences_left > 0
            && if steady { changes < exceptions } else { sample.is_smooth(differences_left) }
        {
            out.push(DIFFERENCES);
            out.put_signed(first);
            let differences: Vec<i64> = values.array_windows().map(|[a, b]| b.wrapping_sub(*a)).collect();
            return encode_with(&differences, effort, differences_left - 1, out);
        }
        if exceptions * RARITY < values.len() {
            return encode_exceptions(values, sample.median, out);
        }
    }

    let (least, greatest) = extremes(values);
    let excesses = values.iter().map(|value| value.wrapping_sub(least) as u64);
    if let Some((factor, multiples)) = common_factor(&excesses) {
        out.push(MULTIPLES);
        out.put_signed(least);
        out.put_unsigned(factor);
        return encode_with(&multiples, effort, 0, out);
    }
    let width = greatest.abs_diff(least).ilog2() + 1;
    if let Some(sample) = sample {
        let start = out.len();
        if sample.is_skewed(least) {
            out.push(ABOVE);
            out.put_signed(least);
            entropy::encode(excesses.clone(), out);
        } else {
            out.push(AROUND);
            out.put_signed(sample.median);
            entropy::encode(values.iter().map(|value| zigzag(value.wrapping_sub(sample.median))), out);
        }
        if (out.len() - start) * 8 < values.len() * width as usize {
            return;
        }
        out.truncate(start);
    }
    out.push(PACKED);
    out.put_signed(least);
    out.push(width as u8);
    let mut bits = BitWriter::new(out);
    excesses.for_each(|excess| bits.write(excess, width));
    bits.finish();
}

/// The least and the greatest.
pub(crate) fn extremes(values: &[i64]) -> (i64, i64) {
    values
        .iter()
        .fold((i64::MAX, i64::MIN), |(least, greatest), &value| (least.min(value), greatest.max(value)))
}

fn encode_exceptions(values: &[i64], usual: i64, out: &mut Vec<u8>) {
    let (places, exceptions): (Vec<i64>, Vec<i64>) =
        (0..).zip(values.iter().copied()).filter(|&(_, value)| value != usual).unzip();
    out.push(EXCEPTIONS);
    out.put_signed(usual);
    out.put_count(places.len());
    encode(&places, Effort::Thorough, out);
    encode(&exceptions, Effort::Thorough, out);
}

/// The greatest factor of all the numbers, and their quotients, if it is more than one.
fn common_factor(numbers: &(impl ExactSizeIterator<Item = u64> + Clone)) -> Option<(u64, Vec<i64>)> {
    let mut factor = numbers.clone().find(|&number| number != 0)?;
    // A number that the factor does not divide at least halves it, and starts the search again.
    while factor > 1 {
        // Multiplying by the inverse modulo 2^64 divides a multiple exactly, and makes anything else large.
        let (twos, quotient_max) = (factor.trailing_zeros(), u64::MAX / factor);
        let odd = factor >> twos;
        let inverse =
            (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(guess))));
        let divide = |number: u64| number.wrapping_mul(inverse).rotate_right(twos);
        let Some(mut rest) = numbers.clone().find(|&number| divide(number) > quotient_max) else {
            return Some((factor, numbers.clone().map(|number| divide(number) as i64).collect()));
        };
        while rest != 0 {
            (factor, rest) = (rest, factor % rest);
        }
    }
    None
}

/// Evenly spread triples of neighbours, which stand in for the list when a form is chosen.
struct Sample {
    triples: Vec<[i64; 3]>,
    median: i64,
}

impl Sample {
    fn of(values: &[i64]) -> Self {
        let triples: Vec<_> = values.array_windows().step_by((values.len() / SAMPLES) | 1).copied().collect();
        Self { median: median(triples.iter().map(|triple| triple[0])), triples }
    }

    /// About how many bits the results of `residual` would take, around their median.
    fn cost(&self, residual: impl Fn([i64; 3]) -> i64) -> u32 {
        let residuals = self.triples.iter().map(|&triple| residual(triple));
        let centre = median(residuals.clone());
        residuals.map(|residual| bit_length(zigzag(residual.wrapping_sub(centre)))).sum()
    }

    /// Whether differences, taken up to `times` times, are smaller than the values.
    fn is_smooth(&self, times: u8) -> bool {
        let plain = self.cost(|[a, ..]| a);
        self.cost(|[a, b, _]| b.wrapping_sub(a)) < plain
            || times > 1 && self.cost(|[a, b, c]| c.wrapping_sub(b).wrapping_sub(b.wrapping_sub(a))) < plain
    }

    /// Whether the values crowd at their least, rather than around their median.
    fn is_skewed(&self, least: i64) -> bool {
        let above: u32 = self.triples.iter().map(|triple| bit_length(triple[0].abs_diff(least))).sum();
        above <= self.cost(|[a, ..]| a)
    }
}

fn median(values: impl Iterator<Item = i64>) -> i64 {
    let mut values: Vec<i64> = values.collect();
    let middle = values.len() / 2;
    *values.select_nth_unstable(middle).1
}

fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

pub(crate) fn decode(input: &mut Reader<'_>, count: usize) -> Result<Vec<i64>> {
    let mut values = vec![0; count];
    decode_into(input, &mut values, 0)?;
    Ok(values)
}

fn decode_into(input: &mut Reader<'_>, out: &mut [i64], depth: usize) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    ensure(depth < DEPTH_MAX)?;
    let (form, base) = (input.byte()?, input.signed()?);
    match form {
        CONSTANT => out.fill(base),
        PACKED => {
            let width = input.count(64)?;
            let mut bits = BitReader::new(input.bytes((out.len() * width).div_ceil(8))?);
            out.fill_with(|| base.wrapping_add(bits.read(width as u32) as i64));
        }
        DIFFERENCES => {
            decode_into(input, &mut out[1..], depth + 1)?;
            out[0] = 0;
            let mut sum = base;
            for value in out {
                sum = sum.wrapping_add(*value);
                *value = sum;
            }
        }
        MULTIPLES => {
            let factor = input.unsigned()? as i64;
            decode_into(input, out, depth + 1)?;
            for value in out {
                *value = base.wrapping_add(value.wrapping_mul(factor));
            }
        }
        EXCEPTIONS => {
            let count = input.count(out.len() / RARITY)?;
            let (mut places, mut values) = (vec![0; count], vec![0; count]);
            decode_into(input, &mut places, depth + 1)?;
            decode_into(input, &mut values, depth + 1)?;
            out.fill(base);
            for (place, value) in places.into_iter().zip(values) {
                *out.get_mut(place as usize).ok_or(Malformed)? = value;
            }
        }
        ABOVE => entropy::decode(input, out, |excess| base.wrapping_add(excess as i64))?,
        AROUND => entropy::decode(input, out, |distance| base.wrapping_add(unzigzag(distance)))?,
        _ => return Err(Malformed),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn round_trip(values: &[i64], effort: Effort) -> usize {
        let mut bytes = Vec::new();
        encode(values, effort, &mut bytes);
        let mut input = Reader(&bytes);
        assert_eq!(decode(&mut input, values.len()).unwrap(), values);
        assert!(input.0.is_empty());
        bytes.len()
    }

    #[test]
    fn lists_of_every_shape_read_back() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let (shift, rare) = (random.random_range(0..64), random.random::<f64>().powi(3));
            let factor = *[1, 1, 1000, i64::MIN].choose(&mut random).unwrap();
            let mut values: Vec<i64> = (0..random.random_range(0..600))
                .map(|_| if random.random_bool(rare) { random.random::<i64>() >> shift } else { 0 })
                .map(|value| value.wrapping_mul(factor))
                .collect();
            for _ in 0..random.random_range(0..4) {
                (1..values.len()).for_each(|at| values[at] = values[at].wrapping_add(values[at - 1]));
            }
            round_trip(&values, Effort::Quick);
            round_trip(&values, Effort::Thorough);
        }
    }

    #[test]
    fn regular_lists_cost_almost_nothing() {
        let clock: Vec<i64> =
            (0..4096).map(|tick| 1_696_118_400_000_000_000 + tick * 1_000_000_000).collect();
        assert!(round_trip(&clock, Effort::Thorough) < 20);
        let switch: Vec<i64> = (0..4096).map(|tick| tick / 1000 % 2).collect();
        assert!(round_trip(&switch, Effort::Thorough) < 24);
    }

    #[test]
    fn noise_is_coded_near_its_entropy() {
        let mut random = StdRng::seed_from_u64(1);
        let tosses: Vec<i64> = (0..8000).map(|_| random.random::<u64>().trailing_zeros().into()).collect();
        assert!(round_trip(&tosses, Effort::Thorough) < 8000 * 2 / 8 * 105 / 100);
    }
}
