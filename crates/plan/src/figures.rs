//! What the model takes from benchmarks, or estimates. All are for machines of two cores.

/// Readings of ten signals that one node takes from the source topic, logs, applies and merges.
pub(crate) const NODE_READINGS_PER_SEC: f64 = 750_000.0;
/// Bytes that one region server takes in cells of some kilobytes, syncing its log.
pub(crate) const SERVER_BYTES_PER_SEC: f64 = 20_000_000.0;
/// Bytes written to HBase for each byte kept: a reading is sealed into a block, and then merged a few
/// times. An estimate.
pub(crate) const WRITE_AMPLIFICATION: f64 = 10.0;
/// What a chunk takes on disk beyond its compressed readings: its key, and HBase's framing.
pub(crate) const CHUNK_OVERHEAD_BYTES: usize = 65;

/// From a request to its acknowledgement, on an idle cluster. An estimate, with a network between the brokers.
pub(crate) const ACKNOWLEDGE_MS: f64 = 5.0;
/// How often the owner of a partition seals a block.
pub(crate) const SEAL_PERIOD_MS: f64 = 1000.0;
/// Writing one block, on an idle cluster. An estimate.
pub(crate) const SEAL_WRITE_MS: f64 = 10.0;
/// An hour of one vehicle, on an idle cluster. An estimate, with a network to the region servers.
pub(crate) const TRACK_MS: f64 = 3.0;

/// The textbook design has a cell for each signal, and was measured with this many in a reading.
const TEXTBOOK_SIGNALS: f64 = 4.0;
/// One signal on disk, with no encoding.
pub(crate) const TEXTBOOK_SIGNAL_BYTES: f64 = 283.0 / TEXTBOOK_SIGNALS;
/// Signals that one region server takes, with no encoding.
pub(crate) const TEXTBOOK_SIGNALS_PER_SEC: f64 = 69_500.0 * TEXTBOOK_SIGNALS;
/// One signal on disk, with `FAST_DIFF` and `GZ`.
pub(crate) const PACKED_SIGNAL_BYTES: f64 = 31.4 / TEXTBOOK_SIGNALS;
/// Signals that one region server takes, with `FAST_DIFF` and `GZ`.
pub(crate) const PACKED_SIGNALS_PER_SEC: f64 = 66_400.0 * TEXTBOOK_SIGNALS;
