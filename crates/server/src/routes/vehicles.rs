//! Live state.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Extension, State};
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::http::{HeaderValue, Uri};
use axum::response::{IntoResponse, Response};
use groundtrack_fleet::{Selection, StateQuery};
use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::limits::PAGE_VEHICLES_MAX;
use groundtrack_model::{Batch, Scope, signal};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::schemas;
use crate::app::App;
use crate::params::{self, Nothing, Params, VehicleId};
use crate::problem::Problem;

/// A question about no more vehicles than this is answered in well under a millisecond.
const TINY_VEHICLES: usize = 256;
/// And so is a search of the spatial index, in a fleet of this size.
const TINY_FLEET: usize = 5000;

/// The parameters of `GET /v1/vehicles`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VehiclesParams {
    /// Only these vehicles, separated by commas
    #[arg(long)]
    pub ids: Option<String>,
    /// Only vehicles in one of these groups, separated by commas
    #[arg(long)]
    pub group: Option<String>,
    /// Only vehicles whose values or profile meet a condition, such as "fuel < 10 and model = 'Vito'"
    #[arg(long = "where", value_name = "CONDITION")]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Only vehicles in the box west,south,east,north
    #[arg(long, allow_hyphen_values = true)]
    pub bbox: Option<String>,
    /// Nearest first, from longitude,latitude
    #[arg(long, allow_hyphen_values = true, value_name = "LON,LAT")]
    pub near: Option<String>,
    /// With near, only vehicles within this many metres
    #[arg(long, value_name = "METRES")]
    pub radius_m: Option<f64>,
    /// Only vehicles with a reading since this time, date or age, such as -15m
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    pub since: Option<String>,
    /// Vehicles in a page: 1,000 unless given, and at most 100,000
    #[arg(long)]
    pub limit: Option<usize>,
    /// Where the page before ended, from its link to the next
    #[arg(long, value_name = "CURSOR")]
    pub after: Option<String>,
    /// json, ndjson, csv, geojson or gpx
    #[arg(long, help = "table, json, ndjson, csv, geojson or gpx [default: table on a terminal, else json]")]
    pub format: Option<String>,
}

fn selection(ids: Option<&str>, group: Option<&str>, condition: Option<&str>) -> Result<Selection, Problem> {
    let condition = params::parse("where", condition)?;
    Ok(Selection { ids: params::list(ids), groups: params::list(group), condition, ..Selection::default() })
}

impl VehiclesParams {
    fn query(&self) -> Result<StateQuery, Problem> {
        if self.radius_m.is_some_and(|radius| radius.is_nan() || radius < 0.0 || self.near.is_none()) {
            return Err(Problem::bad_request("radius_m needs near, and must not be negative"));
        }
        Ok(StateQuery {
            selection: Selection {
                area: params::parse("bbox", self.bbox.as_deref())?,
                since: params::time("since", self.since.as_deref())?,
                ..selection(self.ids.as_deref(), self.group.as_deref(), self.condition.as_deref())?
            },
            near: params::parse("near", self.near.as_deref())?,
            radius_m: self.radius_m,
            after: params::parse("after", self.after.as_deref())?,
            limit: params::limit(self.limit, PAGE_VEHICLES_MAX)?,
        })
    }
}

fn write(states: &Batch, format: Format, next: Option<&str>) -> Vec<u8> {
    let (mut body, mut columns) = (Vec::with_capacity(512), Columns::default());
    if format == Format::Csv {
        columns.add_from(states);
    }
    let mut writer = Writer::start(format, "vehicles", columns, &mut body);
    writer.write(states, &mut body);
    writer.finish(next, &mut body);
    body
}

fn reply(format: Format, body: Vec<u8>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(format.content_type()));
    response
}

/// List live states
///
/// In the order of their ids, or by distance with `near`. If there are more, the `Link` header names the
/// next page, as does `next` in JSON.
#[utoipa::path(
    get, path = "/v1/vehicles", tag = "vehicles", params(VehiclesParams),
    responses((status = 200, description = "A page of states", body = schemas::States)),
)]
pub(super) async fn states(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    uri: Uri,
    Params(params): Params<VehiclesParams>,
) -> Result<Response, Problem> {
    let (query, format) = (params.query()?, params::format(params.format.as_deref())?);
    let Selection { ids, area, condition, .. } = &query.selection;
    let is_spatial = (area.is_some() || query.near.is_some()) && condition.is_none();
    let is_tiny = ids.as_ref().is_some_and(|ids| ids.len() <= TINY_VEHICLES)
        || (is_spatial && app.fleet.vehicle_count() <= TINY_FLEET);
    let shared = Arc::clone(&app);
    let answer = move || {
        let page = shared.fleet.states(&scope, &query);
        let next = page.next.map(|cursor| params::link_with(&uri, "after", &cursor.to_string()));
        let mut response = reply(format, write(&page.states, format, next.as_deref()));
        let link = next.and_then(|next| HeaderValue::try_from(format!("<{next}>; rel=\"next\"")).ok());
        response.headers_mut().extend(link.map(|link| (LINK, link)));
        response
    };
    Ok(app.readers.run_unless(is_tiny, answer).await)
}

/// Get one vehicle's state
#[utoipa::path(
    get, path = "/v1/vehicles/{id}", tag = "vehicles", params(("id" = String, Path, description = "The vehicle")),
    responses((status = 200, description = "Its state", body = schemas::State)),
)]
pub(super) async fn state(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    VehicleId(id): VehicleId,
    _: Params<Nothing>,
) -> Result<Response, Problem> {
    let state = app.fleet.state(&scope, &id).ok_or_else(|| Problem::unknown_vehicle(&id))?;
    Ok(reply(Format::Json, write(&state, Format::Ndjson, None)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SignalsParams {
    /// Only the signals of these vehicles, separated by commas
    ids: Option<String>,
    /// Only the signals of vehicles in one of these groups
    group: Option<String>,
    /// Only the signals of vehicles that meet a condition
    #[serde(rename = "where")]
    condition: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Signals {
    signals: Vec<Signal>,
}

#[derive(Serialize, ToSchema)]
struct Signal {
    name: String,
    /// Every type that its values have had: number, boolean, text, list or time.
    types: Vec<&'static str>,
    /// For the signals whose meaning Groundtrack knows.
    unit: Option<&'static str>,
}

/// List the signals that have been seen
#[utoipa::path(
    get, path = "/v1/signals", tag = "vehicles", params(SignalsParams),
    responses((status = 200, description = "The signals, by name", body = Signals)),
)]
pub(super) async fn signals(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    Params(params): Params<SignalsParams>,
) -> Result<Response, Problem> {
    let selection = selection(params.ids.as_deref(), params.group.as_deref(), params.condition.as_deref())?;
    let shared = Arc::clone(&app);
    let seen = app.readers.run(move || shared.fleet.signals(&scope, selection)).await;
    let describe = |seen: groundtrack_fleet::SignalInfo| Signal {
        types: seen.types().collect(),
        unit: signal::unit(&seen.name),
        name: seen.name,
    };
    Ok(Json(Signals { signals: seen.into_iter().map(describe).collect() }).into_response())
}
