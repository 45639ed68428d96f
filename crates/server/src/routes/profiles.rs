//! Vehicles' profiles, one at a time or from a table.

use std::sync::Arc;

use axum::extract::{Extension, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use groundtrack_formats::read;
use groundtrack_model::limits::PROFILE_BYTES_MAX;
use groundtrack_model::{Profile, ProfileError, Scope, check_vehicle_id};

use super::schemas;
use super::telemetry::IngestReport;
use crate::app::App;
use crate::body::Payload;
use crate::params::{Nothing, Params, VehicleId};
use crate::problem::{PROBLEM_JSON, Problem};

fn reply(profile: &Profile) -> Response {
    ([(CONTENT_TYPE, "application/json")], profile.json().to_owned()).into_response()
}

/// Get a vehicle's profile
#[utoipa::path(
    get, path = "/v1/vehicles/{id}/profile", tag = "profiles", operation_id = "get_profile",
    params(("id" = String, Path, description = "The vehicle")),
    responses((status = 200, description = "Its profile", body = schemas::Profile)),
)]
pub(super) async fn get(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    VehicleId(id): VehicleId,
    _: Params<Nothing>,
) -> Result<Response, Problem> {
    let missing = || Problem::new(StatusCode::NOT_FOUND, format!("vehicle {id:?} has no profile"));
    app.fleet.profile(&scope, &id).as_ref().map(reply).ok_or_else(missing)
}

/// Replace a vehicle's profile
///
/// The vehicle need not have sent a reading yet.
#[utoipa::path(
    put, path = "/v1/vehicles/{id}/profile", tag = "profiles", operation_id = "put_profile",
    params(("id" = String, Path, description = "The vehicle")), request_body = schemas::Profile,
    responses((status = 200, description = "The profile is durable", body = schemas::Profile)),
)]
pub(super) async fn put(
    State(app): State<Arc<App>>,
    VehicleId(id): VehicleId,
    _: Params<Nothing>,
    payload: Payload,
) -> Result<Response, Problem> {
    check_vehicle_id(&id).map_err(Problem::bad_request)?;
    let shared = Arc::clone(&app);
    let replace = move || {
        let content = payload.content()?;
        // Room for white space, which the stored profile does not keep.
        if content.len() > 4 * PROFILE_BYTES_MAX {
            return Err(Problem::bad_request(ProfileError::TooLong));
        }
        let not_an_object = |cause| Problem::bad_request(format!("a profile is a JSON object: {cause}"));
        let profile = Profile::new(serde_json::from_slice(&content).map_err(not_an_object)?)
            .map_err(Problem::bad_request)?;
        let response = reply(&profile);
        shared.fleet.set_profiles(vec![(id, Some(profile))])?;
        Ok(response)
    };
    app.upkeep.run(replace).await
}

/// Remove a vehicle's profile
#[utoipa::path(
    delete, path = "/v1/vehicles/{id}/profile", tag = "profiles", operation_id = "delete_profile",
    params(("id" = String, Path, description = "The vehicle")),
    responses((status = 204, description = "It has no profile now")),
)]
pub(super) async fn delete(
    State(app): State<Arc<App>>,
    VehicleId(id): VehicleId,
    _: Params<Nothing>,
) -> Result<StatusCode, Problem> {
    check_vehicle_id(&id).map_err(Problem::bad_request)?;
    let shared = Arc::clone(&app);
    app.upkeep.run(move || shared.fleet.set_profiles(vec![(id, None)])).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace profiles from a table
///
/// It has a `vehicle_id` column, and one for each attribute. Vehicles that it does not name keep theirs.
#[utoipa::path(
    post, path = "/v1/profiles", tag = "profiles", operation_id = "load_profiles",
    request_body(content = String, content_type = "text/csv"),
    responses(
        (status = 200, description = "All are durable", body = IngestReport),
        (status = 400, description = "Some rows were refused, and the rest are durable", body = IngestReport, content_type = PROBLEM_JSON),
    ),
)]
pub(super) async fn load(
    State(app): State<Arc<App>>,
    _: Params<Nothing>,
    payload: Payload,
) -> Result<IngestReport, Problem> {
    if payload.media_type.as_deref().is_some_and(|media_type| media_type != "text/csv") {
        return Err(payload.unsupported("text/csv"));
    }
    let shared = Arc::clone(&app);
    let load = move || {
        let table = read::profiles(&payload.content()?).map_err(Problem::bad_request)?;
        let report = IngestReport::new(table.profiles.len(), table.refused, &table.refusals);
        shared
            .fleet
            .set_profiles(table.profiles.into_iter().map(|(id, profile)| (id, Some(profile))).collect())?;
        Ok(report)
    };
    app.upkeep.run(load).await
}
