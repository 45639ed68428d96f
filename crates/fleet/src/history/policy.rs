//! Which blocks to merge next. Merging only blocks of like size rewrites each row a logarithmic number of
//! times, and leaves a logarithmic number of blocks.

/// A larger block is left alone, which bounds a block's index and the length of one merge.
pub(super) const BLOCK_ROWS_MAX: usize = 64 << 20;
/// Each input holds a decoded page in memory.
const INPUTS_MAX: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// Under load: only merges that remove many blocks.
    Needed,
    /// With time to spare: any two of like size.
    Useful,
    /// All of them, as an operator asked.
    Everything,
}

pub(super) fn choose<T>(mut blocks: Vec<T>, rows: impl Fn(&T) -> usize, urgency: Urgency) -> Vec<T> {
    blocks.retain(|block| rows(block) <= BLOCK_ROWS_MAX);
    let inputs_min = match urgency {
        Urgency::Needed => 8,
        Urgency::Useful => 2,
        Urgency::Everything => return blocks,
    };
    blocks.sort_by_cached_key(&rows);
    let sizes: Vec<usize> = blocks.iter().map(rows).collect();
    let group = |start: usize| {
        let mut total = sizes[start];
        // The next block joins unless it would be most of the result.
        let joins = |&&size: &&usize| {
            total += size;
            5 * size <= 3 * total
        };
        start..start + 1 + sizes[start + 1..].iter().take(INPUTS_MAX - 1).take_while(joins).count()
    };
    let chosen = (0..sizes.len()).map(group).find(|group| group.len() >= inputs_min).unwrap_or_default();
    blocks.drain(chosen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blocks_of_like_size_are_merged() {
        let chosen = |sizes: &[usize], urgency| choose(sizes.to_vec(), |&size| size, urgency);
        assert_eq!(chosen(&[900, 10, 11, 25], Urgency::Useful), [10, 11, 25]);
        assert_eq!(chosen(&[900, 10, 11, 25], Urgency::Needed), [0; 0]);
        assert_eq!(chosen(&[1, 10, 100, 1000], Urgency::Useful), [0; 0]);
        assert_eq!(chosen(&[1, 100, BLOCK_ROWS_MAX + 1], Urgency::Everything), [1, 100]);
    }

    #[test]
    fn a_thousand_seals_rewrite_each_row_a_few_times() {
        let (mut blocks, mut rewritten) = (Vec::new(), 0);
        for seal in 0..1000 {
            blocks.push((seal, 1000));
            let inputs = choose(blocks.clone(), |block| block.1, Urgency::Needed);
            if let Some(&(name, _)) = inputs.first() {
                let rows = inputs.iter().map(|block| block.1).sum();
                blocks.retain(|block| !inputs.contains(block));
                blocks.push((name, rows));
                rewritten += rows;
            }
            assert!(blocks.len() < 32);
        }
        assert!(rewritten < 6 * 1000 * 1000, "{rewritten}");
    }
}
