//! Shapes that the writers produce directly, described for the OpenAPI document.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

/// What a vehicle measured at one time. Every key but the first two is a signal.
#[derive(Serialize, ToSchema)]
pub(super) struct Reading {
    #[schema(example = "bus-7")]
    vehicle_id: String,
    /// RFC 3339 in UTC. Coming in, it can have any offset or be an epoch number.
    #[schema(example = "2024-05-01T12:30:00Z")]
    timestamp: Value,
    #[serde(flatten)]
    signals: HashMap<String, Value>,
}

/// A vehicle's newest value of each signal, and its newest valid position.
#[derive(Serialize, ToSchema)]
pub(super) struct State {
    #[serde(flatten)]
    reading: Reading,
    /// When the position was measured.
    position_timestamp: Option<String>,
    /// When the vehicle last sent anything, however old.
    received_at: String,
    /// The distance from `near`.
    distance_m: Option<f64>,
    profile: Option<Profile>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct States {
    vehicles: Vec<State>,
    /// The next page, if there is one.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Readings {
    readings: Vec<Reading>,
}

/// What an operator says about a vehicle.
#[derive(Serialize, ToSchema)]
pub(super) struct Profile {
    name: Option<String>,
    groups: Option<Vec<String>>,
    #[serde(flatten)]
    attributes: HashMap<String, Value>,
}
