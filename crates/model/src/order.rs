//! Sorts vehicle ids. Every batch is sorted by them, so this is on the path of every reading.
//!
//! Ids share a prefix and then differ soon. A few bytes from there and the id's index fit in one integer,
//! and sorting those nearly always decides. Ties go round again with the next few bytes.

/// Visits the distinct names in order, each with its places in `names`, ascending. No name holds a zero byte.
pub(crate) fn for_each_name(names: &[&str], mut visit: impl FnMut(&str, &[u64])) {
    let mut places: Vec<u64> = (0..names.len() as u64).collect();
    let index_bits = (usize::BITS - names.len().leading_zeros()).next_multiple_of(8);
    sort(names, &mut places, 0, index_bits, &mut visit);
}

/// The names at `places` agree in their first `offset` bytes.
fn sort(
    names: &[&str],
    places: &mut [u64],
    mut offset: usize,
    index_bits: u32,
    visit: &mut impl FnMut(&str, &[u64]),
) {
    let name = |place: u64| names[place as usize];
    let Some(first) = places.first().map(|&place| name(place)) else { return };
    loop {
        let model = word(first, offset);
        let differences = places.iter().fold(0, |bits, &place| bits | word(name(place), offset) ^ model);
        offset += differences.leading_zeros() as usize / 8;
        if differences != 0 {
            break;
        }
        if offset > first.len() {
            return visit(first, places);
        }
    }
    let index_mask = (1 << index_bits) - 1;
    for place in &mut *places {
        *place |= word(name(*place), offset) & !index_mask;
    }
    places.sort_unstable();
    for tied in places.chunk_by_mut(|left, right| left ^ right <= index_mask) {
        // A key that ends in padding spells its names to their end.
        let is_settled = tied.len() == 1 || (tied[0] >> index_bits) as u8 == 0;
        for place in &mut *tied {
            *place &= index_mask;
        }
        if is_settled {
            visit(name(tied[0]), tied);
        } else {
            sort(names, tied, offset + 8 - index_bits as usize / 8, index_bits, visit);
        }
    }
}

/// Eight bytes of a name from `offset`, padded with zeros, as a number that sorts as they do.
#[inline]
fn word(name: &str, offset: usize) -> u64 {
    let bytes = name.as_bytes();
    let start = offset.min(bytes.len().saturating_sub(8));
    let word = match bytes[start..].first_chunk() {
        Some(&word) => u64::from_be_bytes(word),
        None => bytes.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    word.unbounded_shl(8 * (offset - start) as u32)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::prelude::*;

    use super::*;

    #[test]
    fn names_are_grouped_as_a_map_would_group_them() {
        let mut random = StdRng::seed_from_u64(1);
        for round in 0..300 {
            let parts = ["a", "b", "é", "0123456", "urn:fleet:vehicle:"];
            let mut name =
                |_| (0..random.random_range(1..5)).map(|_| *parts.choose(&mut random).unwrap()).collect();
            let names: Vec<String> = (0..2 * round).map(&mut name).collect();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let mut expected: BTreeMap<String, Vec<u64>> = BTreeMap::new();
            (0..).zip(&names).for_each(|(place, &name)| expected.entry(name.into()).or_default().push(place));
            let mut found = Vec::new();
            for_each_name(&names, |name, places| found.push((name.to_owned(), places.to_vec())));
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
