//! The readings that were refused.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Extension, State};
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use groundtrack_fleet::Rejected;
use groundtrack_model::limits::REFUSALS_MAX;
use groundtrack_model::{Scope, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::params::{self, Params};
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RejectedParams {
    /// Only what arrived before this time, date or age
    before: Option<String>,
    /// Entries in a page: 1,000 unless given
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct RejectedPage {
    rejected: Vec<RejectedReading>,
    /// The next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RejectedReading {
    received_at: String,
    /// The route or file that it came from.
    source: String,
    line: u64,
    reason: String,
    /// As it arrived, up to 1 MiB.
    input: String,
    /// The exact bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    input_base64: Option<String>,
}

impl From<Rejected> for RejectedReading {
    fn from(Rejected { received_at, source, refusal }: Rejected) -> Self {
        Self {
            received_at: received_at.to_string(),
            source: source.into(),
            line: refusal.line,
            reason: refusal.reason,
            input: String::from_utf8_lossy(&refusal.input).into_owned(),
            input_base64: str::from_utf8(&refusal.input).is_err().then(|| STANDARD.encode(&refusal.input)),
        }
    }
}

/// List refused readings
///
/// Newest first. The last 10,000 are kept, or as many as fit in 16 MiB.
#[utoipa::path(
    get, path = "/v1/rejected", tag = "ingest", params(RejectedParams),
    responses((status = 200, description = "A page of refused readings", body = RejectedPage)),
)]
pub(super) async fn rejected(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    uri: Uri,
    Params(params): Params<RejectedParams>,
) -> Result<Response, Problem> {
    let before = params::time("before", params.before.as_deref())?.unwrap_or(Timestamp::MAX);
    let (limit, shared) = (params::limit(params.limit, REFUSALS_MAX)?, Arc::clone(&app));
    let page = move || {
        let found = shared.fleet.rejected(&scope, before, limit + 1);
        let next = (found.len() > limit)
            .then(|| params::link_with(&uri, "before", &found[limit - 1].received_at.to_string()));
        Json(RejectedPage { rejected: found.into_iter().take(limit).map(Into::into).collect(), next })
            .into_response()
    };
    Ok(app.readers.run(page).await)
}
