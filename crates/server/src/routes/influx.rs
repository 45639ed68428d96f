//! The write routes of InfluxDB 1, 2 and 3, which QuestDB's clients use too.
//!
//! There is one fleet, so databases, buckets and organisations are accepted and ignored. Good lines are
//! stored before a 400, because clients do not send such a body again.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use groundtrack_formats::read;
use groundtrack_model::{Batch, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::telemetry::{self, IngestReport};
use crate::app::App;
use crate::body::Payload;
use crate::params;
use crate::problem::Problem;

const V3_PATH: &str = "/api/v3/write_lp";
pub(super) const PATHS: [&str; 4] = ["/write", "/api/v2/write", V3_PATH, "/query"];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WriteParams {
    /// The unit of the times: `ns`, `us`, `ms`, `s`, `m` or `h`. Without it, a time's size gives its unit
    precision: Option<String>,
    /// With `false`, a bad line keeps the whole body from being stored
    accept_partial: Option<bool>,
}

/// An error with the fields that each version's clients look for.
#[derive(Serialize, ToSchema)]
#[schema(as = InfluxError)]
pub(super) struct Failure {
    #[serde(skip)]
    problem: Box<Problem>,
    /// For InfluxDB 1 and 3.
    error: String,
    /// For InfluxDB 2 and QuestDB.
    code: &'static str,
    message: String,
    /// For InfluxDB 3: the refused lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    data: Vec<Value>,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let code = match problem.status {
            401 => "unauthorized",
            403 => "forbidden",
            413 => "request too large",
            500 => "internal error",
            503 => "unavailable",
            _ => "invalid",
        };
        Self {
            error: problem.detail.clone(),
            code,
            message: problem.detail.clone(),
            data: Vec::new(),
            problem: problem.into(),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        self.problem.respond_with("application/json", &self)
    }
}

fn unit_nanos(precision: &str) -> Result<Option<i64>, &'static str> {
    Ok(Some(match precision {
        "" | "auto" => return Ok(None),
        "n" | "ns" | "nanosecond" => 1,
        "u" | "us" | "µ" | "microsecond" => 1_000,
        "ms" | "millisecond" => 1_000_000,
        "s" | "second" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return Err("is not one of ns, us, ms, s, m and h"),
    }))
}

async fn write(app: &Arc<App>, uri: &Uri, payload: Result<Payload, Problem>) -> Result<StatusCode, Failure> {
    let WriteParams { precision, accept_partial } = params::from_query(uri)?;
    let unit = params::parse_with("precision", precision.as_deref(), unit_nanos)?.flatten();
    let is_partial = accept_partial != Some(false);
    let decode = move |content: &[u8]| {
        let mut decoded = read::line_protocol(content, unit, Timestamp::now());
        if decoded.refused > 0 && !is_partial {
            decoded.batch = Batch::default();
        }
        Ok(decoded)
    };
    let report: IngestReport = telemetry::store(app, payload?, uri.path().into(), decode).await?;
    let Some(complaint) = report.complaint() else { return Ok(StatusCode::NO_CONTENT) };
    // Clients recognise these exact words.
    let mut failure = Failure::from(Problem::bad_request(format!("partial write: {complaint}")));
    if uri.path() == V3_PATH {
        let line = |error: &telemetry::LineError| json!({"line_number": error.line, "error_message": error.reason, "original_line": error.excerpt});
        failure.data = report.errors.iter().map(line).collect();
        if is_partial {
            failure.error = "partial write of line protocol occurred".into();
        }
    }
    Err(failure)
}

macro_rules! write_route {
    ($name:ident, $path:expr, $summary:literal) => {
        #[utoipa::path(
            post, path = $path, tag = "ingest", summary = $summary, params(WriteParams),
            request_body(content = String, content_type = "text/plain", description = "Line protocol, plain or gzipped"),
            responses(
                (status = 204, description = "All lines are durable"),
                (status = "default", description = "The request failed, or some lines were refused", body = Failure),
            ),
        )]
        pub(super) async fn $name(
            State(app): State<Arc<App>>,
            uri: Uri,
            payload: Result<Payload, Problem>,
        ) -> Result<StatusCode, Failure> {
            write(&app, &uri, payload).await
        }
    };
}

write_route!(write_v1, "/write", "Store line protocol, as InfluxDB 1 and QuestDB do");
write_route!(write_v2, "/api/v2/write", "Store line protocol, as InfluxDB 2 does");
write_route!(write_v3, V3_PATH, "Store line protocol, as InfluxDB 3 does");

/// Answer an InfluxDB client's greeting
#[utoipa::path(get, path = "/ping", tag = "ingest", responses((status = 204, description = "The server is up")))]
pub(super) async fn ping() -> impl IntoResponse {
    (
        StatusCode::NO_CONTENT,
        [("x-influxdb-version", env!("CARGO_PKG_VERSION")), ("x-influxdb-build", "Groundtrack")],
    )
}

/// Accept the `CREATE DATABASE` that InfluxDB 1 clients start with
#[utoipa::path(
    method(get, post), path = "/query", tag = "ingest", params(("q" = Option<String>, Query, description = "The statement")),
    responses(
        (status = 200, description = "Nothing needed creating", body = Value),
        (status = "default", description = "Any other statement", body = Failure),
    ),
)]
pub(super) async fn query(uri: Uri, payload: Result<Payload, Problem>) -> Result<Json<Value>, Failure> {
    let payload = payload?;
    let creates = |form: &[u8]| {
        let is_creation =
            |statement: &str| statement.trim_start().to_ascii_lowercase().starts_with("create database");
        form_urlencoded::parse(form).any(|(name, statement)| name == "q" && is_creation(&statement))
    };
    if creates(uri.query().unwrap_or_default().as_bytes()) || creates(&payload.content()?) {
        return Ok(Json(json!({"results": [{"statement_id": 0}]})));
    }
    Err(Problem::bad_request(
        "Groundtrack takes InfluxDB's writes but not its queries; read from /v1/vehicles",
    )
    .into())
}
