//! Lists of strings. Each is stored as the length that it shares with the one before, and its own ending.

use std::borrow::Cow;

use groundtrack_model::Strings;

use crate::wire::{Put, Reader};
use crate::{Effort, Malformed, Result, ensure, integers};

/// Below this, a zstd frame saves nothing.
const COMPRESSED_BYTES_MIN: usize = 96;
const ZSTD_LEVEL: i32 = 1;
/// As much as a batch can hold, so that whatever was written can be read.
const BYTES_MAX: usize = u32::MAX as usize;

pub(crate) fn encode<'a>(strings: impl IntoIterator<Item = &'a str>, effort: Effort, out: &mut Vec<u8>) {
    let strings = strings.into_iter();
    let list = || Vec::with_capacity(strings.size_hint().0);
    let (mut shared, mut lengths, mut endings, mut previous) = (list(), list(), Vec::new(), "");
    for string in strings {
        let common = string.floor_char_boundary(shared_length(string.as_bytes(), previous.as_bytes()));
        shared.push(common as i64);
        lengths.push(string.len() as i64);
        endings.extend_from_slice(&string.as_bytes()[common..]);
        previous = string;
    }
    out.put_count(shared.len());
    integers::encode(&shared, effort, out);
    integers::encode(&lengths, effort, out);
    let worthwhile = effort == Effort::Thorough && endings.len() >= COMPRESSED_BYTES_MIN;
    let compressed = worthwhile.then(|| zstd::bulk::compress(&endings, ZSTD_LEVEL).ok()).flatten();
    // The reader knows the plain length, so a shorter section is a compressed one.
    out.put_section(compressed.as_ref().filter(|bytes| bytes.len() < endings.len()).unwrap_or(&endings));
}

/// Compares eight bytes at a time where it can, as the place of the first difference is hard to predict.
#[inline]
fn shared_length(left: &[u8], right: &[u8]) -> usize {
    let (length, mut at) = (left.len().min(right.len()), 0);
    while at < length {
        // The last word overlaps the one before.
        let start = at.min(length.saturating_sub(8));
        let (Some(&ours), Some(&theirs)) = (left[start..].first_chunk(), right[start..].first_chunk()) else {
            return left.iter().zip(right).take_while(|(ours, theirs)| ours == theirs).count();
        };
        at = start + (u64::from_le_bytes(ours) ^ u64::from_le_bytes(theirs)).trailing_zeros() as usize / 8;
        if at < start + 8 {
            break;
        }
    }
    at
}

pub(crate) fn decode(input: &mut Reader<'_>, count_max: usize) -> Result<Strings> {
    let count = input.count(count_max)?;
    let (shared, lengths) = (integers::decode(input, count)?, integers::decode(input, count)?);
    let sizes = || shared.iter().zip(&lengths).map(|(&shared, &length)| (shared as usize, length as usize));
    let (mut total, mut plain_length) = (0_usize, 0);
    for (shared, length) in sizes() {
        total = total.saturating_add(length);
        ensure(shared <= length && total <= BYTES_MAX)?;
        plain_length += length - shared;
    }
    let endings = match input.section()? {
        plain if plain.len() == plain_length => Cow::Borrowed(plain),
        compressed => Cow::Owned(zstd::bulk::decompress(compressed, plain_length).map_err(|_| Malformed)?),
    };
    let mut endings = str::from_utf8(&endings).map_err(|_| Malformed)?;
    let (mut strings, mut current) = (Strings::default(), String::new());
    for (shared, length) in sizes() {
        let (ending, rest) = endings.split_at_checked(length - shared).ok_or(Malformed)?;
        ensure(current.is_char_boundary(shared))?;
        current.truncate(shared);
        current.push_str(ending);
        strings.push(&current);
        endings = rest;
    }
    Ok(strings)
}
