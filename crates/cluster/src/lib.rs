//! The fleet over HBase and Kafka.
