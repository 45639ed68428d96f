//! Bytes, variable-length integers and length-prefixed sections.

use crate::{Malformed, Result};

/// Interleaves the signs, so that numbers near zero are small: 0, -1, 1, -2 become 0, 1, 2, 3.
#[inline]
pub(crate) fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
pub(crate) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

pub(crate) trait Put {
    fn put_unsigned(&mut self, value: u64);
    fn put_section(&mut self, bytes: &[u8]);

    fn put_signed(&mut self, value: i64) {
        self.put_unsigned(zigzag(value));
    }

    fn put_count(&mut self, count: usize) {
        self.put_unsigned(count as u64);
    }
}

impl Put for Vec<u8> {
    fn put_unsigned(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn put_section(&mut self, bytes: &[u8]) {
        self.put_count(bytes.len());
        self.extend_from_slice(bytes);
    }
}

/// The reverse of [`Put`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    pub(crate) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Malformed)
    }

    pub(crate) fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or(Malformed)
    }

    pub(crate) fn unsigned(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed)
    }

    pub(crate) fn signed(&mut self) -> Result<i64> {
        self.unsigned().map(unzigzag)
    }

    /// A count, which must be bounded before anything is allocated for it.
    pub(crate) fn count(&mut self, max: usize) -> Result<usize> {
        usize::try_from(self.unsigned()?).ok().filter(|&count| count <= max).ok_or(Malformed)
    }

    pub(crate) fn section(&mut self) -> Result<&'a [u8]> {
        let length = self.count(self.0.len())?;
        self.bytes(length)
    }
}
