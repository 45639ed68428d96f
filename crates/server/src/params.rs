//! Reading parameters. Every error names the parameter, and an unknown one is an error.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequestParts, Path};
use axum::http::Uri;
use axum::http::request::Parts;
use groundtrack_formats::write::Format;
use groundtrack_model::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::problem::Problem;

/// A route's query string.
pub(crate) struct Params<T>(pub(crate) T);

/// For routes that take no parameters.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        from_query(&parts.uri).map(Self)
    }
}

pub(crate) fn from_query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(|error| {
        let cause = error.inner().to_string();
        // These two already name the parameter.
        let is_named = cause.starts_with("unknown field") || cause.starts_with("duplicate field");
        Problem::bad_request(if is_named { cause.replace("field", "parameter") } else { error.to_string() })
    })
}

/// The vehicle in a route's path.
pub(crate) struct VehicleId(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for VehicleId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        Ok(Self(Path::from_request_parts(parts, state).await?.0))
    }
}

pub(crate) fn parse_with<T, E: Display>(
    name: &str,
    text: Option<&str>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Problem> {
    text.map(parse).transpose().map_err(|cause| {
        let shown: String = text.unwrap_or_default().chars().take(80).collect();
        Problem::bad_request(format!("{name}={shown}: {cause}"))
    })
}

pub(crate) fn parse<T: FromStr<Err: Display>>(name: &str, text: Option<&str>) -> Result<Option<T>, Problem> {
    parse_with(name, text, str::parse)
}

pub(crate) fn time(name: &str, text: Option<&str>) -> Result<Option<Timestamp>, Problem> {
    let now = Timestamp::now();
    // The plus of an offset arrives as a space unless the client escapes it.
    let with_plus = |text: &str| text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    parse_with(name, text, |text| {
        let repaired = || Timestamp::parse_bound(&with_plus(text)?, now).ok();
        Timestamp::parse_bound(text, now).or_else(|error| repaired().ok_or(error))
    })
}

pub(crate) fn format(text: Option<&str>) -> Result<Format, Problem> {
    Ok(parse("format", text)?.unwrap_or(Format::Json))
}

pub(crate) fn list<T: for<'a> From<&'a str>>(text: Option<&str>) -> Option<Vec<T>> {
    text.map(|text| text.split(',').filter(|item| !item.is_empty()).map(T::from).collect())
}

/// The size of a page.
pub(crate) fn limit(limit: Option<usize>, max: usize) -> Result<usize, Problem> {
    let problem = || Problem::bad_request(format!("limit must be from 1 to {max}; follow `next` for more"));
    Some(limit.unwrap_or(1000)).filter(|limit| (1..=max).contains(limit)).ok_or_else(problem)
}

/// The same request, with one parameter set.
pub(crate) fn link_with(uri: &Uri, name: &str, value: &str) -> String {
    let others =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(own, _)| own != name);
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair(name, value)
        .finish();
    format!("{}?{query}", uri.path())
}
