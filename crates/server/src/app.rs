//! What the routes share.

use std::num::NonZero;
use std::sync::Arc;

use groundtrack_fleet::Fleet;
use groundtrack_model::limits::BODY_BYTES_MAX;
use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;

use crate::budget::Budget;
use crate::metrics::Metrics;
use crate::tokens::Tokens;

/// Ten full pages of states, or over a hundred tracks being streamed.
const REPLIES_BYTES: usize = 256 << 20;

pub(crate) struct App {
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) tokens: Tokens,
    pub(crate) metrics: Metrics,
    pub(crate) bodies: Budget,
    pub(crate) replies: Budget,
    /// Each kind of work has its own threads, so that none can starve another. Live state then stays
    /// readable while tracks wait for history.
    pub(crate) decoders: Pool,
    pub(crate) readers: Pool,
    pub(crate) historians: Pool,
    pub(crate) upkeep: Pool,
}

impl App {
    pub(crate) fn new(fleet: Fleet, tokens: Tokens, metrics: Registry) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let [decoders, readers, historians, upkeep] = [2 * cores, 4 * cores, 4 * cores, 4].map(Pool::new);
        Self {
            fleet: Arc::new(fleet),
            tokens,
            metrics: Metrics::new(metrics),
            bodies: Budget::new(4 * BODY_BYTES_MAX),
            replies: Budget::new(REPLIES_BYTES),
            decoders,
            readers,
            historians,
            upkeep,
        }
    }
}

/// Runs blocking work off the connections' threads, a bounded number at a time.
#[derive(Clone)]
pub(crate) struct Pool(Arc<Semaphore>);

impl Pool {
    fn new(threads: usize) -> Self {
        Self(Arc::new(Semaphore::new(threads)))
    }

    pub(crate) async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = Arc::clone(&self.0).acquire_owned().await;
        let job = tokio::task::spawn_blocking(move || (work(), permit).0);
        match job.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task too.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    /// Work of a few microseconds costs less than the trip to another thread.
    pub(crate) async fn run_unless<T: Send + 'static>(
        &self,
        is_tiny: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if is_tiny { work() } else { self.run(work).await }
    }
}
