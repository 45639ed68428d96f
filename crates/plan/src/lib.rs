//! Sizes a cluster, and compares row keys on a sample.
