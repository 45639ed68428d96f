//! Streams of numbers 0 to 64 bits wide, lowest bit first.

pub(crate) struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    filled: u32,
}

impl<'a> BitWriter<'a> {
    pub(crate) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, filled: 0 }
    }

    /// `value` must fit in `width` bits.
    #[inline]
    pub(crate) fn write(&mut self, value: u64, width: u32) {
        self.pending |= value << self.filled;
        self.filled += width;
        if self.filled >= 64 {
            self.out.extend_from_slice(&self.pending.to_le_bytes());
            self.filled -= 64;
            self.pending = value.unbounded_shr(width - self.filled);
        }
    }

    /// Pads to a whole byte.
    pub(crate) fn finish(self) {
        self.out.extend_from_slice(&self.pending.to_le_bytes()[..self.filled.div_ceil(8) as usize]);
    }
}

/// Reads zeros past the end, which spares every read a check.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub(crate) fn read(&mut self, width: u32) -> u64 {
        let (rest, shift) = (self.bytes.get(self.position / 8..).unwrap_or_default(), self.position % 8);
        self.position = self.position.wrapping_add(width as usize);
        match rest.first_chunk() {
            Some(&word) if width <= 56 => u64::from_le_bytes(word) >> shift & !(u64::MAX << width),
            _ => read_wide(rest, shift, width),
        }
    }

    pub(crate) fn bytes_read(&self) -> usize {
        self.position.div_ceil(8)
    }
}

#[cold]
fn read_wide(rest: &[u8], shift: usize, width: u32) -> u64 {
    let word = rest.iter().take(9).rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
    (word >> shift & !(u128::MAX << width)) as u64
}
