//! Accepting connections, and stopping cleanly.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Request;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulConnection, GracefulShutdown};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower_service::Service;

use crate::metrics::Activity;
use crate::{Server, body, routes};

/// More wait in the system's queue.
const CONNECTIONS_MAX: usize = 20_000;
/// A connection that sends no request for this long is closed.
const IDLE_MAX: Duration = Duration::from_mins(2);
/// So is one whose client takes nothing of a reply for this long.
#[cfg(target_os = "linux")]
const UNREAD_MAX: Duration = Duration::from_mins(5);
/// How long a stop waits for the requests under way.
const STOP_WAIT: Duration = Duration::from_secs(5);
const TOKEN_RELOAD: Duration = Duration::from_secs(1);

impl Server {
    /// Serves until `stop` resolves, and then finishes the requests under way.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (connections, room) = (GracefulShutdown::new(), Arc::new(Semaphore::new(CONNECTIONS_MAX)));
        let mut stop = pin!(async {
            tokio::select! { () = stop => {}, () = self.follow_token(), if self.0.app.tokens.is_shared => {} }
        });
        loop {
            let next = async { (Arc::clone(&room).acquire_owned().await, listener.accept().await) };
            match tokio::select! { next = next => next, () = &mut stop => break } {
                (permit, Ok((socket, _))) => {
                    // These fail only if the client has gone, which the connection finds by itself.
                    drop(socket.set_nodelay(true));
                    #[cfg(target_os = "linux")]
                    let _ =
                        rustix::net::sockopt::set_tcp_user_timeout(&socket, UNREAD_MAX.as_millis() as u32);
                    let connection = connections.watch(self.connection(socket));
                    tokio::spawn(async move { drop((connection.await, permit)) });
                }
                (_, Err(error)) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        if tokio::time::timeout(STOP_WAIT, connections.shutdown()).await.is_err() {
            tracing::warn!("closing connections that are still busy");
        }
    }

    /// Takes in what other nodes do to the token, without end.
    async fn follow_token(&self) {
        loop {
            tokio::time::sleep(TOKEN_RELOAD).await;
            let app = Arc::clone(&self.0.app);
            // While the control store is out of reach, the last token that was read holds.
            drop(tokio::task::spawn_blocking(move || app.tokens.reload()).await);
        }
    }

    /// Serves one connection, which need not be a socket.
    pub fn connection<Io: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        &self,
        io: Io,
    ) -> impl GracefulConnection<Error = hyper::Error> + Send + use<Io> {
        let server = self.clone();
        let service = service_fn(move |request| server.clone().respond(request));
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_MAX)
            .serve_connection(TokioIo::new(io), service)
    }

    async fn respond(self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let (started, activity) = (Instant::now(), Activity::of(&request));
        let mut request = request.map(Body::new);
        let response = match self.0.guard.admit(&request, &self.0.app.tokens) {
            Ok(scope) => {
                request.extensions_mut().insert(scope);
                self.0.app.replies.charge(self.0.router.clone().call(request).await?)
            }
            Err(problem) => {
                let response = routes::refuse(request.uri().path(), problem);
                body::discard(request.into_body()).await;
                response
            }
        };
        self.0.app.metrics.observe(activity, response.status(), started.elapsed());
        Ok(response)
    }
}
