//! The names that mean something to Groundtrack. Any other name is an ordinary signal.

/// Who sent a reading. Never a signal.
pub const VEHICLE_ID: &str = "vehicle_id";
/// When a reading was taken. Never a signal.
pub const TIMESTAMP: &str = "timestamp";
/// Degrees east on WGS 84.
pub const LONGITUDE: &str = "longitude";
/// Degrees north on WGS 84.
pub const LATITUDE: &str = "latitude";
/// Metres above sea level.
pub const ALTITUDE: &str = "altitude";
/// Kilometres an hour.
pub const SPEED: &str = "speed";
/// Degrees clockwise from north.
pub const HEADING: &str = "heading";
/// The active trouble codes, as a list or separated by commas.
pub const DTC: &str = "dtc";
/// The measurement of a line of line protocol.
pub const MEASUREMENT: &str = "measurement";

/// The unit that a signal of this name is taken to have.
pub fn unit(name: &str) -> Option<&'static str> {
    match name {
        LONGITUDE | LATITUDE | HEADING => Some("degrees"),
        ALTITUDE => Some("m"),
        SPEED => Some("km/h"),
        _ => None,
    }
}
