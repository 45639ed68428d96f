//! What can go wrong, and what each kind of failure allows next.

use std::io;
use std::sync::Arc;

/// The result of a call to HBase.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. An operation that has run out of patience reports its last one.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot connect to {server}: {cause}")]
    Unreachable { server: String, cause: Arc<io::Error> },
    #[error("{server} did not answer: {cause}")]
    NoAnswer { server: String, cause: Arc<io::Error> },
    #[error("{class}: {message}")]
    Remote { class: String, message: String, is_final: bool },
    #[error("a reply is not what HBase 2.5 or later sends")]
    Malformed,
    #[error("{0} is not ready")]
    NotReady(String),
    #[error("there is no table {0}")]
    NoTable(String),
}

/// These come before the server has touched any data.
const REFUSALS: [&str; 11] = [
    "CallDroppedException",
    "CallQueueTooBigException",
    "MasterNotRunningException",
    "NotServingRegionException",
    "PleaseHoldException",
    "RegionMovedException",
    "RegionOpeningException",
    "RegionTooBusyException",
    "RpcThrottlingException",
    "ServerNotRunningYetException",
    "WrongRegionException",
];

/// The same call would fail again. Inside a batch, only the name says so.
const FINAL: [&str; 7] = [
    "AccessDeniedException",
    "DoNotRetryIOException",
    "FailedSanityCheckException",
    "NoSuchColumnFamilyException",
    "RequestTooBigException",
    "RowTooBigException",
    "TableNotFoundException",
];

/// These are marked as final, but mean only that a scan needs a new scanner.
const LOST_SCANNERS: [&str; 4] =
    ["LeaseException", "OutOfOrderScannerNextException", "ScannerResetException", "UnknownScannerException"];

impl Error {
    /// An exception, from its full class name and its stack trace.
    pub(crate) fn remote(full_class: &str, trace: &str, do_not_retry: bool) -> Self {
        let class = full_class.rsplit(['.', '$']).next().unwrap_or_default();
        let first_line = trace.lines().next().unwrap_or_default();
        Self::Remote {
            class: class.into(),
            message: first_line.trim_start_matches(full_class).trim_start_matches([':', ' ']).into(),
            is_final: (do_not_retry || FINAL.contains(&class)) && !LOST_SCANNERS.contains(&class),
        }
    }

    /// Whether trying later could succeed.
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Remote { is_final: true, .. } | Self::Malformed | Self::NoTable(_))
    }

    /// Whether the call certainly changed nothing.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::NotReady(_))
            || REFUSALS.iter().any(|class| self.is(class))
    }

    pub(crate) fn is(&self, exception: &str) -> bool {
        matches!(self, Self::Remote { class, .. } if class == exception)
    }
}

impl From<prost::DecodeError> for Error {
    fn from(_: prost::DecodeError) -> Self {
        Self::Malformed
    }
}

impl From<bytes::TryGetError> for Error {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Malformed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_sorted_by_what_they_allow() {
        let sorted = |class: &str, do_not_retry| {
            let error = Error::remote(&format!("org.apache.hadoop.hbase.{class}Exception"), "", do_not_retry);
            (error.is_transient(), error.is_refusal())
        };
        assert_eq!(sorted("exceptions.RegionMoved", false), (true, true));
        assert_eq!(sorted("regionserver.RegionServerAborted", false), (true, false));
        assert_eq!(sorted("UnknownScanner", true), (true, false));
        assert_eq!(sorted("regionserver.NoSuchColumnFamily", false), (false, false));
        assert_eq!(sorted("TableExists", true), (false, false));
    }
}
