//! A client of HBase's own RPC protocol.
