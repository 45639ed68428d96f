//! Figures for Prometheus. No label holds anything that a client chose.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::http::{Method, Request, StatusCode};
use groundtrack_fleet::Fleet;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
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
    requests: Family<Labels, Histogram>,
    /// Those of the services underneath.
    others: Registry,
}

impl Metrics {
    pub(crate) fn new(others: Registry) -> Self {
        let requests =
            Family::new_with_constructor((|| Histogram::new(exponential_buckets(1e-4, 4.0, 9))) as fn() -> _);
        Self { requests, others }
    }

    pub(crate) fn observe(&self, activity: Activity, status: StatusCode, time: Duration) {
        let labels = ([("activity", activity.0)], [("status", status.as_u16())]);
        self.requests.get_or_create(&labels).observe(time.as_secs_f64());
    }

    pub(crate) fn render(&self, fleet: &Fleet) -> Result<String, fmt::Error> {
        let (mut all, store) = (Registry::with_prefix("groundtrack"), fleet.statistics());
        all.register("request_seconds", "Time until a reply starts", self.requests.clone());
        let counters = [
            ("readings_accepted", "Readings acknowledged", store.accepted),
            ("readings_rejected", "Readings refused as invalid", store.refused),
            ("readings_implausible", "Readings stored, but dated over a day ahead", store.implausible),
            ("log_commits", "Syncs of the log", store.commits),
            ("seals", "Times that recent readings were sealed", store.seals),
            ("merges", "Merges of blocks", store.merges),
        ];
        let gauges = [
            ("vehicles", "Vehicles that have sent a reading", store.vehicles),
            ("recent_bytes", "Memory held by readings not yet sealed", store.recent_bytes),
            ("blocks", "The most blocks that may still be merged in a partition", store.blocks),
            ("partitions", "Partitions of the log", store.partitions),
            ("partitions_owned", "Partitions that this node seals and merges", store.partitions_owned),
            ("writable", "1 while writes can be acknowledged", fleet.health().is_ok().into()),
        ];
        for (name, help, value) in counters {
            all.register(name, help, ConstCounter::new(value));
        }
        for (name, help, value) in gauges {
            all.register(name, help, ConstGauge::new(value as i64));
        }
        let (seconds, records) =
            (Family::<_, Gauge<f64, AtomicU64>>::default(), Family::<_, Gauge>::default());
        for (reader, lag) in [("live", store.live_lag), ("seal", store.seal_lag)] {
            seconds.get_or_create(&[("reader", reader)]).set(lag.time.as_secs_f64());
            records.get_or_create(&[("reader", reader)]).set(lag.records as i64);
        }
        all.register("lag_seconds", "How long a reader has been behind the log", seconds);
        all.register("lag_records", "Records of the log that a reader has yet to apply", records);

        let mut page = String::new();
        [&all, &self.others]
            .into_iter()
            .try_for_each(|registry| text::encode_registry(&mut page, registry))?;
        text::encode_eof(&mut page).map(|()| page)
    }
}
