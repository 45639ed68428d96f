//! How vehicles are spread over a cluster. Stored data depends on it, so it must never change.

use std::ops::Range;

use groundtrack_model::Batch;
use groundtrack_storage::Partition;

/// The low half starts the keys of the vehicle's chunks, and the high half gives its partition.
pub(crate) fn hash(vehicle: &str) -> u32 {
    crc32fast::hash(vehicle.as_bytes())
}

pub(crate) fn partition_of(vehicle: &str, partitions: usize) -> Partition {
    (hash(vehicle) >> 16) as usize % partitions
}

/// The rows of a batch that belong to each partition.
pub(crate) fn divide(batch: &Batch, partitions: usize) -> Vec<Vec<Range<usize>>> {
    let mut shares = vec![Vec::new(); partitions];
    if let [only] = &mut shares[..] {
        only.push(0..batch.len());
    } else {
        batch.runs().for_each(|run| shares[partition_of(run.vehicle, partitions)].push(run.rows));
    }
    shares
}

/// A random name whose first byte lies in the partition's own share of all bytes. The blocks of a cluster's
/// partitions then spread evenly over its servers from the first one on.
pub(crate) fn block_name(partition: Partition, partitions: usize) -> u64 {
    let share = u64::MAX / partitions as u64;
    share * partition as u64 + rand::random_range(0..share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vehicle_keeps_its_partition() {
        // The check value of CRC-32 is 0xcbf43926.
        assert_eq!([1, 16, 100].map(|count| partition_of("123456789", count)), [0, 4, 12]);
    }
}
