//! What an operator needs: health, metrics, upkeep and the token.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Extension, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use groundtrack_fleet::CheckReport;
use groundtrack_model::Scope;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::params::{Nothing, Params};
use crate::problem::Problem;

/// Shaped as InfluxDB's, whose clients read it.
#[derive(Serialize, ToSchema)]
struct Health {
    name: &'static str,
    /// `pass` or `fail`.
    status: &'static str,
    message: String,
    version: &'static str,
}

/// Say whether writes can be acknowledged
#[utoipa::path(
    get, path = "/health", tag = "operations",
    responses(
        (status = 200, description = "They can", body = Health),
        (status = 503, description = "They cannot, though reads go on", body = Health),
    ),
)]
pub(super) async fn health(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
) -> impl IntoResponse {
    let (code, status, message) = match app.fleet.health() {
        Ok(()) => (StatusCode::OK, "pass", "ready for reads and writes".into()),
        // The cause names files, and perhaps a vehicle.
        Err(error) if scope == Scope::Everything => {
            (StatusCode::SERVICE_UNAVAILABLE, "fail", error.to_string())
        }
        Err(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, "fail", "writes fail; ask with the token to see why".into())
        }
    };
    (code, Json(Health { name: "groundtrack", status, message, version: env!("CARGO_PKG_VERSION") }))
}

/// Get figures for Prometheus
#[utoipa::path(
    get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "The metrics", body = String, content_type = crate::metrics::CONTENT_TYPE)),
)]
pub(super) async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, Problem> {
    let page = app
        .metrics
        .render(&app.fleet)
        .map_err(|cause| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
    Ok(([(CONTENT_TYPE, crate::metrics::CONTENT_TYPE)], page))
}

/// Seal and merge everything now
#[utoipa::path(post, path = "/v1/compact", tag = "operations", responses((status = 204, description = "It is done")))]
pub(super) async fn compact(State(app): State<Arc<App>>, _: Params<Nothing>) -> Result<StatusCode, Problem> {
    let shared = Arc::clone(&app);
    app.upkeep.run(move || shared.fleet.compact()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct Checked {
    blocks: u64,
    chunks: u64,
    /// In those blocks and chunks. Rows that are not yet sealed are checked in the log.
    rows: u64,
    /// Empty if all is well.
    problems: Vec<String>,
}

/// Read everything that is stored, and report damage
#[utoipa::path(
    post, path = "/v1/check", tag = "operations",
    responses((status = 200, description = "What was found", body = Checked)),
)]
pub(super) async fn check(State(app): State<Arc<App>>, _: Params<Nothing>) -> impl IntoResponse {
    let shared = Arc::clone(&app);
    let CheckReport { blocks, chunks, rows, problems } = app.upkeep.run(move || shared.fleet.check()).await;
    Json(Checked { blocks, chunks, rows, problems })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct TokenParams {
    /// Whether to end the token that exists
    replace: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    /// It is not shown again.
    token: String,
}

/// Make the admin token
///
/// From then on, every request needs it.
#[utoipa::path(
    post, path = "/v1/token", tag = "operations", params(TokenParams),
    responses((status = 200, description = "The token", body = NewToken)),
)]
pub(super) async fn create_token(
    State(app): State<Arc<App>>,
    Params(params): Params<TokenParams>,
) -> Result<impl IntoResponse, Problem> {
    let shared = Arc::clone(&app);
    let token = app.upkeep.run(move || shared.tokens.create(params.replace == Some(true))).await?;
    Ok(Json(NewToken { token }))
}

/// End the admin token
///
/// Only a server that no other machine can reach allows this. It then needs no token.
#[utoipa::path(delete, path = "/v1/token", tag = "operations", responses((status = 204, description = "There is no token now")))]
pub(super) async fn revoke_token(
    State(app): State<Arc<App>>,
    _: Params<Nothing>,
) -> Result<StatusCode, Problem> {
    let shared = Arc::clone(&app);
    app.upkeep.run(move || shared.tokens.revoke()).await?;
    Ok(StatusCode::NO_CONTENT)
}
