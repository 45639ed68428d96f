//! Many short strings in one allocation.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// A list of strings.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    text: String,
    ends: Vec<u32>,
}

impl Strings {
    /// Appends a string and returns its index.
    #[inline]
    pub fn push(&mut self, string: &str) -> u32 {
        self.text.push_str(string);
        self.ends.push(u32::try_from(self.text.len()).expect("batches are far smaller than 4 GiB"));
        self.ends.len() as u32 - 1
    }

    /// The string at `index`.
    #[inline(always)]
    pub fn get(&self, index: u32) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start as usize..self.ends[index as usize] as usize]
    }

    /// Whether `string` is the last one.
    #[inline]
    pub(crate) fn ends_with(&self, string: &str) -> bool {
        // Ids differ at their ends, and comparing those first spares a call.
        let ends_alike =
            self.text.as_bytes().last_chunk::<4>() == string.as_bytes().last_chunk() || string.len() < 4;
        ends_alike && self.len().checked_sub(1).is_some_and(|last| self.get(last as u32) == string)
    }

    /// The strings, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.ends.len() as u32).map(|index| self.get(index))
    }

    /// How many strings there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.ends.as_slice())
    }
}

/// Distinct strings, numbered in the order in which they were first seen.
#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    strings: Strings,
    ids: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Dictionary {
    /// Room for `count` short strings.
    pub fn with_capacity(count: usize) -> Self {
        let strings = Strings { text: String::with_capacity(16 * count), ends: Vec::with_capacity(count) };
        Self { strings, ids: HashTable::with_capacity(count), ..Self::default() }
    }

    /// The number of a string, if it has one.
    #[inline]
    pub fn find(&self, string: &str) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(string), |&id| self.strings.get(id) == string).copied()
    }

    /// The number of a string, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, string: &str) -> u32 {
        let Self { strings, ids, hasher } = self;
        let entry = ids.entry(
            hasher.hash_one(string),
            |&id| strings.get(id) == string,
            |&id| hasher.hash_one(strings.get(id)),
        );
        *entry.or_insert_with(|| strings.push(string)).get()
    }
}

impl std::ops::Deref for Dictionary {
    type Target = Strings;

    #[inline]
    fn deref(&self) -> &Strings {
        &self.strings
    }
}
