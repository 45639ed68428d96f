//! Readings as JSON, NDJSON and CSV, and the path to the store that every ingest route shares.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use groundtrack_formats::read::{self, Defaults};
use groundtrack_model::limits::SIGNAL_NAME_BYTES_MAX;
use groundtrack_model::{Decoded, Refusal, check_vehicle_id};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::schemas::Reading;
use crate::app::App;
use crate::body::Payload;
use crate::params::{self, Params};
use crate::problem::{PROBLEM_JSON, Problem};

/// The parameters of `POST /v1/telemetry`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TelemetryParams {
    /// The vehicle of readings that name none
    #[arg(long, value_name = "ID")]
    pub vehicle: Option<String>,
    /// The zone of times that have no offset, such as Europe/Berlin or UTC
    #[arg(long, value_name = "ZONE")]
    pub timezone: Option<String>,
    /// The file that the body is from, which is kept with refused readings
    #[arg(skip)]
    pub source: Option<String>,
    /// Added to line numbers, when the body is a part of a file
    #[arg(skip)]
    pub line_offset: Option<u64>,
}

/// What became of a body's rows.
#[derive(Debug, Default, Deserialize, Serialize, ToSchema)]
pub struct IngestReport {
    /// How many are durable.
    pub accepted: usize,
    /// How many were refused.
    pub rejected: usize,
    /// The first 10,000 of those.
    pub errors: Vec<LineError>,
}

/// One refused row.
#[derive(Debug, Deserialize, Serialize, ToSchema)]
pub struct LineError {
    /// Its line, or its place in a JSON array, from 1.
    pub line: u64,
    /// The cause.
    pub reason: String,
    /// How it starts. For line protocol, whose replies quote it.
    #[serde(skip)]
    pub(super) excerpt: String,
}

impl IngestReport {
    pub(super) fn new(accepted: usize, rejected: usize, refusals: &[Refusal]) -> Self {
        let error = |Refusal { line, reason, input }: &Refusal| {
            let excerpt = String::from_utf8_lossy(&input[..input.len().min(200)]).into_owned();
            LineError { line: *line, reason: reason.clone(), excerpt }
        };
        Self { accepted, rejected, errors: refusals.iter().map(error).collect() }
    }

    /// The refusals in a sentence, if there are any.
    pub(super) fn complaint(&self) -> Option<String> {
        let (Self { accepted, rejected, .. }, LineError { line, reason, .. }) = (self, self.errors.first()?);
        Some(format!("{rejected} refused and {accepted} stored; line {line}: {reason}"))
    }
}

impl IntoResponse for IngestReport {
    fn into_response(self) -> Response {
        #[derive(Serialize)]
        struct Both<'a> {
            #[serde(flatten)]
            problem: &'a Problem,
            #[serde(flatten)]
            report: IngestReport,
        }
        match self.complaint().map(Problem::bad_request) {
            Some(problem) => problem.respond_with(PROBLEM_JSON, Both { problem: &problem, report: self }),
            None => Json(self).into_response(),
        }
    }
}

/// Decodes a body and stores it. Returns once its readings and its refusals are durable.
pub(super) async fn store(
    app: &Arc<App>,
    payload: Payload,
    source: String,
    decode: impl FnOnce(&[u8]) -> Result<Decoded, Problem> + Send + 'static,
) -> Result<IngestReport, Problem> {
    let (is_tiny, shared) = (payload.is_tiny(), Arc::clone(app));
    let submit = move || {
        let decoded = decode(&payload.content()?)?;
        let report = IngestReport::new(decoded.batch.len(), decoded.refused, &decoded.refusals);
        Ok::<_, Problem>((report, shared.fleet.ingest(decoded, &source)?))
    };
    let (report, pending) = app.decoders.run_unless(is_tiny, submit).await?;
    pending.durable().await?;
    Ok(report)
}

/// Store readings
///
/// The body may be gzipped. Sending it again is safe.
#[utoipa::path(
    post, path = "/v1/telemetry", tag = "ingest", params(TelemetryParams),
    request_body(content((Vec<Reading> = "application/json"), (String = "application/x-ndjson"), (String = "text/csv"))),
    responses(
        (status = 200, description = "All are durable", body = IngestReport),
        (status = 400, description = "Some were refused, and the rest are durable", body = IngestReport, content_type = PROBLEM_JSON),
    ),
)]
pub(super) async fn ingest(
    State(app): State<Arc<App>>,
    Params(params): Params<TelemetryParams>,
    payload: Payload,
) -> Result<IngestReport, Problem> {
    let is_csv = match payload.media_type.as_deref() {
        Some("text/csv" | "text/tab-separated-values") => true,
        None
        | Some("application/json" | "application/x-ndjson" | "application/ndjson" | "application/jsonl") => {
            false
        }
        _ => return Err(payload.unsupported("application/json, application/x-ndjson or text/csv")),
    };
    let defaults = Defaults {
        vehicle: params::parse_with("vehicle", params.vehicle.as_deref(), |id| {
            check_vehicle_id(id).map(String::from)
        })?,
        zone: params::parse_with("timezone", params.timezone.as_deref(), |name| {
            TimeZone::get(name).map_err(|_| "is not a zone such as Europe/Berlin or UTC")
        })?,
    };
    let mut source = params.source.unwrap_or_else(|| "/v1/telemetry".into());
    source.truncate(source.floor_char_boundary(SIGNAL_NAME_BYTES_MAX));
    let decode = move |content: &[u8]| {
        let mut decoded = if is_csv {
            read::csv(content, &defaults).map_err(Problem::bad_request)?
        } else {
            read::json(content, &defaults)
        };
        for refusal in &mut decoded.refusals {
            refusal.line = refusal.line.saturating_add(params.line_offset.unwrap_or(0));
        }
        Ok(decoded)
    };
    store(&app, payload, source, decode).await
}
