//! Errors as RFC 9457 problems, and the one place where a failure gets its status.

use std::fmt::Display;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use groundtrack_fleet as fleet;
use groundtrack_storage as storage;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const PROBLEM_JSON: &str = "application/problem+json";

/// Why a request failed.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    /// The name of the status.
    title: &'static str,
    /// The HTTP status.
    pub(crate) status: u16,
    /// The cause and, where there is one, the fix.
    pub(crate) detail: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Display) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.to_string(),
        }
    }

    pub(crate) fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn unknown_vehicle(id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("no vehicle {id:?} has sent a reading"))
    }

    /// A response with this problem's status and headers, and a body of any shape.
    pub(crate) fn respond_with(&self, content_type: &'static str, body: impl Serialize) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, content_type)], Json(body)).into_response();
        response.headers_mut().extend(match status {
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            _ => None,
        });
        response
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        self.respond_with(PROBLEM_JSON, &self)
    }
}

impl From<storage::Error> for Problem {
    fn from(error: storage::Error) -> Self {
        // Clients keep their readings and try again after a 503.
        if matches!(
            error,
            storage::Error::DiskFull(_)
                | storage::Error::Halted(_)
                | storage::Error::Replaced
                | storage::Error::Unavailable { .. }
        ) {
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, error);
        }
        tracing::error!("a request failed: {error}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl From<fleet::Error> for Problem {
    fn from(error: fleet::Error) -> Self {
        match error {
            fleet::Error::Overloaded | fleet::Error::Stopping | fleet::Error::Superseded => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
            }
            fleet::Error::Storage(error) => error.into(),
        }
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}
