//! The routes. Each is declared once, and that declaration makes both the router and the OpenAPI document.

mod influx;
mod operations;
mod profiles;
mod rejected;
mod schemas;
pub(crate) mod telemetry;
pub(crate) mod track;
pub(crate) mod vehicles;

use std::sync::Arc;

use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Info, OpenApi, Ref};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::problem::{PROBLEM_JSON, Problem};

pub(crate) fn router() -> Router<Arc<App>> {
    let (router, mut document) = OpenApiRouter::new()
        .routes(routes!(telemetry::ingest))
        .routes(routes!(influx::write_v1))
        .routes(routes!(influx::write_v2))
        .routes(routes!(influx::write_v3))
        .routes(routes!(influx::ping))
        .routes(routes!(influx::query))
        .routes(routes!(vehicles::states))
        .routes(routes!(vehicles::state))
        .routes(routes!(vehicles::signals))
        .routes(routes!(track::track))
        .routes(routes!(profiles::get, profiles::put, profiles::delete))
        .routes(routes!(profiles::load))
        .routes(routes!(rejected::rejected))
        .routes(routes!(operations::health))
        .routes(routes!(operations::metrics))
        .routes(routes!(operations::compact))
        .routes(routes!(operations::check))
        .routes(routes!(operations::create_token, operations::revoke_token))
        .split_for_parts();
    complete(&mut document);
    let document = Arc::new(document);
    router
        .route("/openapi.json", get(async move || Json(&*document).into_response()))
        .fallback(async |uri: Uri| {
            Problem::new(
                StatusCode::NOT_FOUND,
                format!("there is no route {}; /openapi.json lists them", uri.path()),
            )
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
        })
}

/// Adds what holds for every route.
fn complete(document: &mut OpenApi) {
    document.info = Info::new("Groundtrack", env!("CARGO_PKG_VERSION"));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert(Problem::name().into(), Problem::schema());
    // A server on loopback needs no token until one is made.
    document.security =
        Some(vec![SecurityRequirement::new("token", [""; 0]), SecurityRequirement::default()]);
    let problem = Content::new(Some(Ref::from_schema_name(Problem::name())));
    let failure =
        openapi::Response::builder().description("The request failed").content(PROBLEM_JSON, problem).build();
    for (_, item) in document.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1/")) {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
}

/// The guard's refusal, in the shape that the path's clients expect.
pub(crate) fn refuse(path: &str, problem: Problem) -> Response {
    if influx::PATHS.contains(&path) {
        influx::Failure::from(problem).into_response()
    } else {
        problem.into_response()
    }
}
