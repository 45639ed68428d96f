//! Figures for Prometheus. No label holds anything that a client chose.

use std::fmt;
use std::time::Duration;

use axum::http::{Method, Request, StatusCode};
use groundtrack_fleet::Fleet;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The kind of a request, as a label.
#[derive(Clone, Copy)]
pub(crate) struct Activity(&'static str);

impl Activity {
    pub(crate) fn of<B>(request: &Request<B>) -> Self {
        let path = request.uri().path();
        Self(match *request.method() {
            Method::POST if path == "/v1/telemetry" || path.contains("/write") => "ingest",
            Method::GET if path.ends_with("/track") => "track",
            Method::GET if path.starts_with("/v1/vehicles") => "state",
            _ => "other",
        })
    }
}

type Labels = ([(&'static str, &'static str); 1], [(&'static str, u16); 1]);

pub(crate) struct Metrics {
    pub(crate) accepted: Counter,
    pub(crate) rejected: Counter,
    requests: Family<Labels, Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let requests =
            Family::new_with_constructor((|| Histogram::new(exponential_buckets(1e-4, 4.0, 9))) as fn() -> _);
        Self { accepted: Counter::default(), rejected: Counter::default(), requests }
    }

    pub(crate) fn observe(&self, activity: Activity, status: StatusCode, time: Duration) {
        let labels = ([("activity", activity.0)], [("status", status.as_u16())]);
        self.requests.get_or_create(&labels).observe(time.as_secs_f64());
    }

    pub(crate) fn render(&self, fleet: &Fleet) -> Result<String, fmt::Error> {
        let (mut all, store) = (Registry::with_prefix("groundtrack"), fleet.statistics());
        all.register("readings_accepted", "Readings acknowledged", self.accepted.clone());
        all.register("readings_rejected", "Readings refused as invalid", self.rejected.clone());
        all.register("request_seconds", "Time until a reply starts", self.requests.clone());
        let counters = [
            ("readings_implausible", "Readings stored, but dated over a day ahead", store.implausible),
            ("log_commits", "Syncs of the log", store.commits),
            ("seals", "Times that recent readings were sealed", store.seals),
            ("merges", "Merges of blocks", store.merges),
        ];
        let gauges = [
            ("vehicles", "Vehicles that have sent a reading", store.vehicles),
            ("recent_bytes", "Memory held by readings not yet sealed", store.recent_bytes),
            ("blocks", "Blocks that may still be merged", store.blocks),
            ("writable", "1 while writes can be acknowledged", fleet.health().is_ok().into()),
        ];
        for (name, help, value) in counters {
            all.register(name, help, ConstCounter::new(value));
        }
        for (name, help, value) in gauges {
            all.register(name, help, ConstGauge::new(value as i64));
        }
        let mut page = String::new();
        text::encode(&mut page, &all).map(|()| page)
    }
}
