//! Entropy coding of unsigned numbers that are mostly small.
//!
//! A number splits into a *token*, which gives its size and top bits, and the low bits that are left. Low
//! bits are noise, and are stored raw. Tokens are coded with rANS, under one of three tables chosen by the
//! token before: a parked vehicle and a moving one have very different noise.
//!
//! Layout: the token that parts the contexts, the three tables, the rANS words, and the low bits.

use crate::bits::{BitReader, BitWriter};
use crate::wire::{Put, Reader};
use crate::{Malformed, Result, ensure};

const TOKENS: usize = 256;
const CONTEXTS: usize = 3;
/// Numbers below this are their own token.
const LITERALS: u64 = 16;
/// Frequencies are shares of `1 << PRECISION`.
const PRECISION: u32 = 12;
const SLOTS: usize = 1 << PRECISION;
/// A state stays at or above this, and below `1 << 32`.
const STATE_MIN: u32 = 1 << 16;
const WEIGHT_BITS: u32 = 5;

/// For each token, its least number and how many low bits follow.
const SPANS: [(u64, u32); TOKENS] = {
    let mut spans = [(0, 0); TOKENS];
    let mut token = 0;
    while token < TOKENS as u64 {
        let width = if token < LITERALS { 0 } else { token / 4 - 2 };
        spans[token as usize] = (if width == 0 { token } else { (4 + token % 4) << width }, width as u32);
        token += 1;
    }
    spans
};

#[inline]
fn token_of(value: u64) -> u8 {
    let width = (value | LITERALS).ilog2() - 2;
    if value < LITERALS { value as u8 } else { (4 * width + 4 + (value >> width) as u32) as u8 }
}

#[inline]
fn context_after(token: u8, split: u8) -> usize {
    usize::from(token > 0) + usize::from(token > split)
}

/// A token's share of the slots.
#[derive(Clone, Copy, Default)]
struct Share {
    start: u16,
    size: u16,
}

/// How common each token is, on a scale of half powers of two. Zero means absent.
struct Weights([u8; TOKENS]);

impl Weights {
    fn from_counts(counts: &[u32; TOKENS]) -> Self {
        let half_log = |count: u32| (2 * u64::from(count).pow(2)).ilog2().min(1 << WEIGHT_BITS) as u8;
        Self(counts.map(|count| if count == 0 { 0 } else { half_log(count) }))
    }

    fn write(&self, out: &mut Vec<u8>) {
        let used = self.0.iter().rposition(|&weight| weight > 0).map_or(0, |last| last + 1);
        out.put_count(used);
        let mut bits = BitWriter::new(out);
        for &weight in &self.0[..used] {
            match weight {
                0 => bits.write(0, 1),
                _ => bits.write(u64::from(weight - 1) << 1 | 1, 1 + WEIGHT_BITS),
            }
        }
        bits.finish();
    }

    fn read(input: &mut Reader<'_>) -> Result<Self> {
        let used = input.count(TOKENS)?;
        let (mut weights, mut bits) = ([0; TOKENS], BitReader::new(input.0));
        for weight in &mut weights[..used] {
            *weight = if bits.read(1) == 0 { 0 } else { bits.read(WEIGHT_BITS) as u8 + 1 };
        }
        input.bytes(bits.bytes_read())?;
        Ok(Self(weights))
    }

    /// Divides the slots. Every token that is present gets one at least.
    fn shares(&self) -> [Share; TOKENS] {
        let mass = |weight: u8| (5 + 2 * u64::from(weight & 1)) << (weight / 2);
        let present = || self.0.iter().enumerate().filter(|&(_, &weight)| weight > 0);
        let total: u64 = present().map(|(_, &weight)| mass(weight)).sum();
        let spare = (SLOTS - present().count()) as u64;
        let (mut shares, mut start, mut mass_so_far) = ([Share::default(); TOKENS], 0, 0);
        for (place, (token, &weight)) in present().enumerate() {
            mass_so_far += mass(weight);
            let end = place as u16 + 1 + (mass_so_far * spare / total) as u16;
            shares[token] = Share { start, size: end - start };
            start = end;
        }
        shares
    }
}

pub(crate) fn encode(values: impl ExactSizeIterator<Item = u64>, out: &mut Vec<u8>) {
    // The first token is not coded. It is the context of the first number.
    let (mut tokens, mut low_bits) = (vec![0; values.len() + 1], Vec::new());
    let mut bits = BitWriter::new(&mut low_bits);
    for (token, value) in tokens[1..].iter_mut().zip(values) {
        *token = token_of(value);
        let (least, width) = SPANS[usize::from(*token)];
        bits.write(value ^ least, width);
    }
    bits.finish();

    let mut sample: Vec<u8> =
        tokens.iter().copied().step_by(tokens.len() / 64 + 1).filter(|&t| t > 0).collect();
    sample.sort_unstable();
    let split = sample.get(sample.len() / 2).copied().unwrap_or(0);
    let mut counts = [[0_u32; TOKENS]; CONTEXTS];
    for &[before, token] in tokens.array_windows() {
        let count = &mut counts[context_after(before, split)][usize::from(token)];
        *count = count.wrapping_add(1);
    }
    out.push(split);
    let shares = counts.each_ref().map(|counts| {
        let weights = Weights::from_counts(counts);
        weights.write(out);
        weights.shares()
    });

    // rANS is a stack, so the tokens go in backwards. Two states take turns, so that two steps overlap.
    let mut words = vec![[0; 2]; tokens.len() + 4];
    let mut top = words.len() - 1;
    let (mut state, mut other) = (STATE_MIN, STATE_MIN);
    for &[before, token] in tokens.array_windows().rev() {
        let share = shares[context_after(before, split)][usize::from(token)];
        let size = u32::from(share.size);
        let full = other >> (32 - PRECISION) >= size;
        words[top] = (other as u16).to_le_bytes();
        top -= usize::from(full);
        let kept = other >> (16 * u32::from(full));
        (state, other) = ((kept / size) << PRECISION | (kept % size + u32::from(share.start)), state);
    }
    out.extend_from_slice(&state.to_le_bytes());
    out.extend_from_slice(&other.to_le_bytes());
    out.put_section(words[top + 1..].as_flattened());
    out.put_section(&low_bits);
}

/// Fills `out`, passing each number through `restore`.
pub(crate) fn decode(input: &mut Reader<'_>, out: &mut [i64], restore: impl Fn(u64) -> i64) -> Result<()> {
    let split = input.byte()?;
    let mut shares = [[Share::default(); TOKENS]; CONTEXTS];
    let mut tokens = [[0_u8; SLOTS]; CONTEXTS];
    for (shares, tokens) in shares.iter_mut().zip(&mut tokens) {
        *shares = Weights::read(input)?.shares();
        for (token, share) in shares.iter().enumerate().filter(|(_, share)| share.size > 0) {
            tokens[usize::from(share.start)..][..usize::from(share.size)].fill(token as u8);
        }
    }
    let mut start = || Ok(u32::from_le_bytes(input.bytes(4)?.try_into().map_err(|_| Malformed)?));
    let (mut state, mut other) = (start()?, start()?);
    let (words, mut next_word) = (input.section()?.as_chunks().0, 0_usize);
    let mut low_bits = BitReader::new(input.section()?);

    let mut context = 0;
    for value in out {
        let slot = state % SLOTS as u32;
        let token = tokens[context][slot as usize];
        let share = shares[context][usize::from(token)];
        let rest = (state >> PRECISION).wrapping_mul(share.size.into());
        let rest = rest.wrapping_add(slot.wrapping_sub(share.start.into()));
        let word = words.get(next_word).map_or(0, |&word| u16::from_le_bytes(word));
        let empty = rest < STATE_MIN;
        next_word = next_word.wrapping_add(empty.into());
        (state, other) = (other, std::hint::select_unpredictable(empty, rest << 16 | u32::from(word), rest));
        context = context_after(token, split);
        let (least, width) = SPANS[usize::from(token)];
        *value = restore(least | low_bits.read(width));
    }
    ensure(state == STATE_MIN && other == STATE_MIN)
}
