//! The HTTP API. Every request passes the guard, and then one route turns it into a call to the store.
//!
//! The command line is a client of this same API, so the parameters of the routes are also its flags.

mod app;
mod body;
mod budget;
mod connection;
mod guard;
mod metrics;
mod params;
mod problem;
mod routes;
mod tokens;

use std::net::SocketAddr;
use std::sync::Arc;

use groundtrack_fleet::{Fleet, Settings};
use groundtrack_storage::Storage;
use prometheus_client::registry::Registry;

use self::app::App;
use self::guard::Guard;
pub use self::routes::telemetry::{IngestReport, LineError, TelemetryParams};
pub use self::routes::track::TrackParams;
pub use self::routes::vehicles::VehiclesParams;
use self::tokens::Tokens;
pub use self::tokens::copy_token;

/// How the server is reached.
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    /// Where it listens, unless it serves its own process alone.
    pub address: Option<SocketAddr>,
    /// The names that clients may call it by, besides loopback's.
    pub allowed_hosts: Vec<String>,
}

impl Exposure {
    /// A name of its own means that a proxy brings other machines to it, whatever its address.
    fn is_public(&self) -> bool {
        self.has_public_address() || !self.allowed_hosts.is_empty()
    }

    fn has_public_address(&self) -> bool {
        self.address.is_some_and(|address| !address.ip().to_canonical().is_loopback())
    }
}

/// Why the server cannot start.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum StartError {
    #[error(
        "other machines could reach this server, so it needs a token; run `groundtrack token create` first"
    )]
    PublicWithoutToken,
    #[error(transparent)]
    Fleet(#[from] groundtrack_fleet::Error),
    #[error(transparent)]
    Storage(#[from] groundtrack_storage::Error),
}

/// The API over an open store. The store closes when the last clone and connection are gone.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    app: Arc<App>,
    guard: Guard,
    router: axum::Router,
}

impl Server {
    /// Recovers the store. `metrics` are served beside its own.
    pub fn open(
        storage: Storage,
        settings: Settings,
        exposure: &Exposure,
        metrics: Registry,
    ) -> Result<Self, StartError> {
        let tokens = Tokens::load(&storage, exposure.is_public())?;
        if exposure.is_public() && !tokens.exists() {
            return Err(StartError::PublicWithoutToken);
        }
        let app = Arc::new(App::new(Fleet::open(storage, settings)?, tokens, metrics));
        let router = routes::router().with_state(Arc::clone(&app));
        Ok(Self(Arc::new(Shared { app, guard: Guard::new(exposure), router })))
    }

    /// The store, for what feeds it besides HTTP.
    pub fn fleet(&self) -> &Arc<Fleet> {
        &self.0.app.fleet
    }

    /// A token that lasts as long as this process. It is for those who can read the data folder anyway.
    pub fn owner_token(&self) -> &str {
        self.0.app.tokens.owner()
    }
}
