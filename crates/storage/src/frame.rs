//! The wrapper around every stored payload.
//!
//! Layout: the CRC-32 of the rest (4 bytes, little-endian), the payload's format version (1), the id of the
//! key that encrypts it (1, and 0 for none), and the payload.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const UNENCRYPTED: u8 = 0;

/// The version of one kind of payload.
#[derive(Clone, Copy, Debug)]
pub struct Format(pub u8);

impl Format {
    /// Frames a payload.
    pub fn wrap(self, payload: &[u8]) -> Vec<u8> {
        let mut frame = [&[0, 0, 0, 0, self.0, UNENCRYPTED], payload].concat();
        let checksum = crc32fast::hash(&frame[4..]);
        frame[..4].copy_from_slice(&checksum.to_le_bytes());
        frame
    }

    /// Checks a frame and returns its payload. `what` names it in errors.
    pub fn open(self, frame: &[u8], what: impl Display) -> Result<&[u8]> {
        let checked =
            frame.split_first_chunk().filter(|&(sum, rest)| crc32fast::hash(rest).to_le_bytes() == *sum);
        match checked.map(|(_, rest)| rest) {
            Some(&[found, ..]) if found > self.0 => {
                Err(Error::NewerFormat { what: what.to_string(), found, known: self.0 })
            }
            Some([_, UNENCRYPTED, payload @ ..]) => Ok(payload),
            Some([_, key, ..]) => Err(Error::damaged(what, format_args!("it names the unknown key {key}"))),
            _ => Err(Error::damaged(what, "its checksum does not match")),
        }
    }

    /// Frames a record.
    pub fn wrap_record(self, record: &impl Serialize) -> Vec<u8> {
        self.wrap(&postcard::to_stdvec(record).expect("records hold only lists of known length"))
    }

    /// The reverse of [`Format::wrap_record`].
    pub fn open_record<'a, T: Deserialize<'a>>(self, frame: &'a [u8], what: impl Display) -> Result<T> {
        postcard::from_bytes(self.open(frame, &what)?).map_err(|cause| Error::damaged(what, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_or_cut_is_found() {
        let frame = Format(1).wrap(b"payload");
        assert_eq!(Format(1).open(&frame, "it").unwrap(), b"payload");
        for bit in 0..frame.len() * 8 {
            let mut flipped = frame.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(matches!(Format(1).open(&flipped, "it"), Err(Error::Damaged { .. })));
            assert!(matches!(Format(1).open(&frame[..bit / 8], "it"), Err(Error::Damaged { .. })));
        }
    }

    #[test]
    fn a_newer_format_is_refused() {
        let error = Format(1).open(&Format(2).wrap(b""), "the chunk").unwrap_err();
        let expected = "the chunk has format 2, and this release reads up to 1; use a newer Groundtrack";
        assert_eq!(error.to_string(), expected);
    }
}
