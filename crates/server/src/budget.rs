//! Memory for requests and replies in flight. When it is spent, the answer is 503.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::Problem;

/// A smaller reply goes straight into the socket's buffer.
const FREE_REPLY_BYTES: usize = 64 << 10;
/// About what a streamed reply holds at a time.
const STREAM_BYTES: usize = 2 << 20;

pub(crate) struct Budget {
    left: Arc<Semaphore>,
    bytes: usize,
}

/// Given back when it is dropped.
#[derive(Default)]
pub(crate) struct Share(Option<OwnedSemaphorePermit>);

impl Budget {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { left: Arc::new(Semaphore::new(bytes)), bytes }
    }

    /// Adds to a share.
    pub(crate) fn take(&self, bytes: usize, share: &mut Share) -> Result<(), Problem> {
        let busy =
            |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too much is in flight; try again shortly");
        let more =
            Arc::clone(&self.left).try_acquire_many_owned(bytes.min(self.bytes) as u32).map_err(busy)?;
        match &mut share.0 {
            Some(held) => held.merge(more),
            none => *none = Some(more),
        }
        Ok(())
    }

    /// Holds a share for a large reply until the client has taken its last byte.
    pub(crate) fn charge(&self, response: Response) -> Response {
        struct Charged {
            bytes: Bytes,
            _share: Arc<Share>,
        }
        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }

        let bytes = response.body().size_hint().exact().map_or(STREAM_BYTES, |bytes| bytes as usize);
        if bytes <= FREE_REPLY_BYTES {
            return response;
        }
        let mut share = Share::default();
        if let Err(problem) = self.take(bytes, &mut share) {
            return problem.into_response();
        }
        let share = Arc::new(share);
        let charged = move |bytes| Bytes::from_owner(Charged { bytes, _share: Arc::clone(&share) });
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&charged))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unread_reply_keeps_its_share() {
        let budget = Budget::new(3 * FREE_REPLY_BYTES);
        let reply = || budget.charge(Response::new(vec![0; 2 * FREE_REPLY_BYTES].into()));
        let unread = reply();
        assert_eq!((unread.status(), reply().status()), (StatusCode::OK, StatusCode::SERVICE_UNAVAILABLE));
        drop(unread);
        assert_eq!(reply().status(), StatusCode::OK);
    }
}
