//! Request bodies, under limits of size, time and total memory.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use flate2::read::MultiGzDecoder;
use groundtrack_model::limits::BODY_BYTES_MAX;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout, timeout_at};

use crate::app::App;
use crate::budget::{Budget, Share};
use crate::problem::Problem;

/// A body that takes longer, or stalls for longer, gives up its memory.
const ARRIVAL_MAX: Duration = Duration::from_mins(2);
const STALL_MAX: Duration = Duration::from_secs(20);
const DISCARD_MAX: Duration = Duration::from_secs(5);
/// A plain body of this size is decoded in some microseconds.
const TINY_BYTES: usize = 4096;

fn too_large() -> Problem {
    let detail =
        format!("the body is over {BODY_BYTES_MAX} bytes, counted uncompressed; send smaller batches");
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
}

/// A whole body, as it was sent.
pub(crate) struct Payload {
    bytes: Vec<u8>,
    is_gzipped: bool,
    /// Lower case, with no parameters.
    pub(crate) media_type: Option<String>,
    _share: Share,
}

impl FromRequest<Arc<App>> for Payload {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (parts, mut body) = request.into_parts();
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let media_type = header(CONTENT_TYPE).and_then(|value| value.split(';').next());
        let media_type = media_type.map(|media_type| media_type.trim().to_ascii_lowercase());
        let encoding = header(CONTENT_ENCODING).unwrap_or("identity").to_ascii_lowercase();

        let received = if ["identity", "gzip", "x-gzip"].contains(&encoding.as_str()) {
            receive(&mut body, &app.bodies).await
        } else {
            let detail = format!("Content-Encoding {encoding:?} is not supported; use gzip or none");
            Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail))
        };
        if received.is_err() {
            discard(body).await;
        }
        let (bytes, share) = received?;
        // Gzip's first bytes start no text. Some clients declare it on an empty body, and some never do.
        let is_gzipped = bytes.starts_with(&[0x1f, 0x8b]) || (encoding != "identity" && !bytes.is_empty());
        Ok(Self { bytes, is_gzipped, media_type, _share: share })
    }
}

/// Memory is taken as bytes arrive, so that a client that only announces a body holds none.
async fn receive(body: &mut Body, budget: &Budget) -> Result<(Vec<u8>, Share), Problem> {
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long; send smaller batches");
    let (mut bytes, mut share, deadline) = (Vec::new(), Share::default(), Instant::now() + ARRIVAL_MAX);
    while let Some(frame) =
        timeout_at(deadline.min(Instant::now() + STALL_MAX), body.frame()).await.map_err(too_slow)?
    {
        let frame =
            frame.map_err(|cause| Problem::bad_request(format!("the body did not arrive: {cause}")))?;
        let data = frame.into_data().unwrap_or_default();
        let (arrived, announced) = (bytes.len() + data.len(), body.size_hint().lower() as usize);
        if arrived.saturating_add(announced) > BODY_BYTES_MAX {
            return Err(too_large());
        }
        budget.take(data.len(), &mut share)?;
        // Room for the rest spares a copy, and is never far more than has arrived.
        if bytes.capacity() < arrived {
            bytes.reserve(data.len() + announced.min(32 * arrived));
        }
        bytes.extend_from_slice(&data);
    }
    Ok((bytes, share))
}

impl Payload {
    pub(crate) fn is_tiny(&self) -> bool {
        self.bytes.len() <= TINY_BYTES && !self.is_gzipped
    }

    /// The body, uncompressed.
    pub(crate) fn content(&self) -> Result<Cow<'_, [u8]>, Problem> {
        if !self.is_gzipped {
            return Ok(Cow::Borrowed(&self.bytes));
        }
        let mut content = Vec::new();
        let read =
            MultiGzDecoder::new(&self.bytes[..]).take(BODY_BYTES_MAX as u64 + 1).read_to_end(&mut content);
        let length =
            read.map_err(|cause| Problem::bad_request(format!("the body is not valid gzip: {cause}")))?;
        if length > BODY_BYTES_MAX { Err(too_large()) } else { Ok(content.into()) }
    }

    pub(crate) fn unsupported(&self, expected: &str) -> Problem {
        let found = self.media_type.as_deref().unwrap_or_default();
        Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            format!("Content-Type is {found:?}; set it to {expected}"),
        )
    }
}

/// Reads a refused body to its end. Most clients do not look at a reply until they have sent it all.
pub(crate) async fn discard(mut body: Body) {
    let read_all = async { while let Some(Ok(_)) = body.frame().await {} };
    timeout(DISCARD_MAX, read_all).await.unwrap_or_default();
}
