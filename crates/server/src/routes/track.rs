//! A vehicle's history, streamed a window at a time. A slow client holds no thread.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Extension, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use groundtrack_fleet::{self as fleet, Track, TrackQuery};
use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::signal::{ALTITUDE, LATITUDE, LONGITUDE, TIMESTAMP, VEHICLE_ID};
use groundtrack_model::{Batch, Scope, TimeRange, Timestamp, parse_duration};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::IntoParams;

use super::schemas::Readings;
use crate::app::{App, Pool};
use crate::params::{self, Params, VehicleId};
use crate::problem::Problem;

/// The parameters of `GET /v1/vehicles/{id}/track`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TrackParams {
    /// From this time, date or age, such as -30d
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    pub from: Option<String>,
    /// Up to, but not including, this time, date or age
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    pub to: Option<String>,
    /// Only these signals, separated by commas, and only readings that have one of them
    #[arg(long)]
    pub signals: Option<String>,
    /// Only the first moment of each such period, such as 10s or 5m
    #[arg(long, value_name = "PERIOD")]
    pub every: Option<String>,
    /// Also list the values that later writes replaced: true, or =N for the last N, from 2 up
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "COUNT")]
    pub versions: Option<String>,
    /// json, ndjson, csv, geojson or gpx
    #[arg(long, help = "table, json, ndjson, csv, geojson or gpx [default: table on a terminal, else json]")]
    pub format: Option<String>,
}

impl TrackParams {
    fn query(&self, vehicle: String, format: Format) -> Result<TrackQuery, Problem> {
        let from = params::time("from", self.from.as_deref())?.unwrap_or(Timestamp::MIN);
        let to = params::time("to", self.to.as_deref())?.unwrap_or(Timestamp::MAX);
        if from > to {
            return Err(Problem::bad_request(format!("from ({from}) is after to ({to})")));
        }
        let geometry: &[&str] = match format {
            Format::GeoJson => &[LONGITUDE, LATITUDE],
            Format::Gpx => &[LONGITUDE, LATITUDE, ALTITUDE],
            _ => &[],
        };
        let with_geometry = |signals: Vec<String>| {
            signals.into_iter().chain(geometry.iter().map(|&name| name.into())).collect()
        };
        let versions = params::parse_with("versions", self.versions.as_deref(), |text| match text {
            "" | "true" | "True" | "all" | "1" => Ok(usize::MAX),
            "false" | "False" => Ok(1),
            count => count.parse().map_err(|_| "is not true, false or a count"),
        })?;
        Ok(TrackQuery {
            vehicle,
            range: TimeRange { from, to },
            signals: params::list(self.signals.as_deref()).map(with_geometry),
            every: params::parse_with("every", self.every.as_deref(), parse_duration)?,
            // On a map, a period is stood for by its first position.
            fixes_only: !geometry.is_empty() && self.every.is_some(),
            versions: versions.unwrap_or(1),
        })
    }
}

/// A reply in the making.
struct Export {
    track: Track,
    writer: Writer,
}

/// Some of a reply, and the rest if there is more.
type Piece = (Vec<u8>, Option<Export>);

impl Export {
    /// Reads the next window while the last is written and the one before is sent.
    /// An error breaks the connection, so that no client takes a part for the whole.
    async fn send(self, readers: Pool, pieces: mpsc::Sender<fleet::Result<Vec<u8>>>) {
        let Self { mut track, mut writer } = self;
        let mut window = Batch::default();
        loop {
            let reading = readers.run(move || (track.next(), track));
            let writing = readers.run(move || {
                let mut bytes = Vec::new();
                writer.write(&window, &mut bytes);
                (bytes, writer)
            });
            let (next, mut bytes);
            ((next, track), (bytes, writer)) = tokio::join!(reading, writing);
            match next {
                Some(Ok(next)) => window = next,
                Some(Err(error)) => {
                    tracing::error!("a track was cut short: {error}");
                    return drop(pieces.send(Err(error)).await);
                }
                None => {
                    writer.finish(None, &mut bytes);
                    return drop(pieces.send(Ok(bytes)).await);
                }
            }
            if pieces.send(Ok(bytes)).await.is_err() {
                return;
            }
        }
    }
}

/// Reads the first window before any status goes out. Most tracks end within it.
fn first_piece(
    app: &App,
    scope: &Scope,
    query: &TrackQuery,
    format: Format,
    mut columns: Columns,
) -> Result<Piece, Problem> {
    let open =
        || app.fleet.track(scope, query.clone()).ok_or_else(|| Problem::unknown_vehicle(&query.vehicle));
    // Signals have no schema, so only reading the track tells which columns it has.
    if format == Format::Csv && (query.signals.is_none() || query.versions > 1) {
        for batch in open()? {
            columns.add_from(&batch?);
        }
    }
    let mut bytes = Vec::new();
    let (mut track, mut writer) = (open()?, Writer::start(format, "readings", columns, &mut bytes));
    writer.write(&track.next().transpose()?.unwrap_or_default(), &mut bytes);
    if !track.is_finished() {
        return Ok((bytes, Some(Export { track, writer })));
    }
    writer.finish(None, &mut bytes);
    Ok((bytes, None))
}

/// Get a vehicle's readings
///
/// In time order, and always whole.
#[utoipa::path(
    get, path = "/v1/vehicles/{id}/track", tag = "vehicles",
    params(("id" = String, Path, description = "The vehicle"), TrackParams),
    responses((status = 200, description = "The readings", content(
        (Readings = "application/json"), (String = "application/x-ndjson"), (String = "text/csv"),
        (serde_json::Value = "application/geo+json"), (String = "application/gpx+xml"),
    ))),
)]
pub(super) async fn track(
    State(app): State<Arc<App>>,
    Extension(scope): Extension<Scope>,
    VehicleId(id): VehicleId,
    Params(params): Params<TrackParams>,
) -> Result<Response, Problem> {
    let format = params::format(params.format.as_deref())?;
    let query = params.query(id, format)?;
    let mut columns = Columns::default();
    let named = params::list::<String>(params.signals.as_deref()).unwrap_or_default();
    named
        .iter()
        .filter(|name| ![VEHICLE_ID, TIMESTAMP].contains(&name.as_str()))
        .for_each(|name| columns.add(name));

    let shared = Arc::clone(&app);
    let body = match app.historians.run(move || first_piece(&shared, &scope, &query, format, columns)).await?
    {
        (whole, None) => Body::from(whole),
        (first, Some(rest)) => {
            let (sender, mut pieces) = mpsc::channel(2);
            tokio::spawn(rest.send(app.historians.clone(), sender));
            let mut first = Some(Ok(first));
            Body::from_stream(stream::poll_fn(move |context| match first.take() {
                None => pieces.poll_recv(context),
                first => first.into(),
            }))
        }
    };
    Ok(([(CONTENT_TYPE, format.content_type())], body).into_response())
}
