//! The textbook row keys, each for a table with a row per reading. Times are milliseconds since 1970.

use md5::{Digest, Md5};

/// The room that [`reversed_time`] has for a vehicle's id.
pub const PADDED_ID_BYTES: usize = 16;

/// MD5 of the vehicle (16 bytes), then the time (8, big-endian).
pub fn md5_time(vehicle: &str, millis: i64) -> Vec<u8> {
    [&Md5::digest(vehicle)[..], &millis.to_be_bytes()].concat()
}

/// The time (8 bytes, little-endian), then the vehicle, padded with zero bytes to [`PADDED_ID_BYTES`].
///
/// A longer id makes a longer key, since cutting it could give two vehicles one row.
pub fn reversed_time(vehicle: &str, millis: i64) -> Vec<u8> {
    let padding = &[0; PADDED_ID_BYTES][vehicle.len().min(PADDED_ID_BYTES)..];
    [&millis.to_le_bytes(), vehicle.as_bytes(), padding].concat()
}

/// The time (8 bytes, big-endian), then the vehicle.
pub fn time_vehicle(vehicle: &str, millis: i64) -> Vec<u8> {
    [&millis.to_be_bytes(), vehicle.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_have_the_textbook_layouts() {
        // The digest of "abc" is from RFC 1321.
        let digest = 0x9001_5098_3cd2_4fb0_d696_3f7d_28e1_7f72_u128.to_be_bytes();
        assert_eq!(md5_time("abc", 0x0102), [&digest[..], b"\0\0\0\0\0\0\x01\x02"].concat());
        assert_eq!(reversed_time("abc", 0x0102), b"\x02\x01\0\0\0\0\0\0abc\0\0\0\0\0\0\0\0\0\0\0\0\0");
        assert_eq!(time_vehicle("abc", 0x0102), b"\0\0\0\0\0\0\x01\x02abc");
    }

    #[test]
    fn a_long_id_is_not_cut() {
        assert_eq!(reversed_time("1HGCM82633A004352", 1), b"\x01\0\0\0\0\0\0\x001HGCM82633A004352");
    }
}
