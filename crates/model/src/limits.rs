//! Every limit on input, with its reason. `docs/operations.md` lists them for users.

/// Room for a VIN, a UUID or a URN.
pub const VEHICLE_ID_BYTES_MAX: usize = 256;
/// Room for the deepest name in the Vehicle Signal Specification, several times over.
pub const SIGNAL_NAME_BYTES_MAX: usize = 512;
/// A whole CAN database has about two thousand signals.
pub const READING_SIGNALS_MAX: usize = 10_000;
/// Distinct names in one request. Flattening makes long names from short input.
pub const BODY_SIGNALS_MAX: usize = 65_536;
/// One reading as it is sent. Keeps any reading far below the size of a stored segment.
pub const READING_BYTES_MAX: usize = 1 << 20;
/// Objects inside objects, in a reading, and brackets inside brackets, in a condition.
pub const NESTING_MAX: usize = 32;
/// One request, counted after decompression. InfluxDB 1 stops at 25 MB, so its clients fit.
pub const BODY_BYTES_MAX: usize = 32 << 20;
/// Refused readings that one reply lists and that the store keeps. Those past it are still counted.
pub const REFUSALS_MAX: usize = 10_000;
/// The input and reasons of the refused readings that the store keeps.
pub const REFUSALS_BYTES_MAX: usize = 16 << 20;
/// Vehicles in one page of states.
pub const PAGE_VEHICLES_MAX: usize = 100_000;
/// A condition is tried on every vehicle, so its length multiplies the work.
pub const CONDITION_BYTES_MAX: usize = 4096;
/// Profiles are held in memory, and sent with every state.
pub const PROFILE_BYTES_MAX: usize = 16 << 10;

const _: () = assert!(READING_BYTES_MAX <= REFUSALS_BYTES_MAX && READING_BYTES_MAX <= BODY_BYTES_MAX);
