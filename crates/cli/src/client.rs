//! A client of the API, over a socket or inside this process.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use groundtrack_cluster::Role;
use groundtrack_server::{Exposure, IngestReport, Server};
use groundtrack_storage as storage;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::arguments::StoreArguments;
use crate::folder::Note;
use crate::store::{self, Missing, Opened};

/// How long to wait for a server that is starting, or a command that is finishing, in the same folder.
const FOLDER_WAIT: Duration = Duration::from_secs(10);
/// How long to keep sending to a server that answers 503.
const OVERLOAD_WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(100);

/// The flags were wrong, as opposed to the work having failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadUsage(pub(crate) String);

pub(crate) struct Client {
    target: Target,
    token: Option<String>,
}

enum Target {
    /// `host` may have a port, and `prefix` is the path that a proxy serves the API under.
    Remote {
        host: String,
        prefix: String,
    },
    InProcess(Server),
}

impl Client {
    pub(crate) async fn connect(store: &StoreArguments, missing: Missing) -> Result<Self> {
        if let Some(url) = &store.server {
            return Ok(Self { target: remote(url)?, token: store.token.clone() });
        }
        let (tables, deadline) = (store.tables(), Instant::now() + FOLDER_WAIT);
        loop {
            if let Some(note) =
                Note::read(&store.data).filter(|note| tables.is_none() || note.tables == tables)
            {
                return Ok(Self { target: remote(&note.address.to_string())?, token: Some(note.token) });
            }
            match store::open(store, Role::Guest, missing) {
                Err(storage::Error::InUse(_)) if Instant::now() < deadline => tokio::time::sleep(PAUSE).await,
                opened => {
                    let Opened { cluster, storage, settings } = opened?;
                    let server = Server::open(storage, settings, &Exposure::default(), cluster.registry())?;
                    // A command that only reads expects to find what the one before it wrote.
                    if missing == Missing::Fail {
                        server.fleet().catch_up()?;
                    }
                    return Ok(Self {
                        token: Some(server.owner_token().into()),
                        target: Target::InProcess(server),
                    });
                }
            }
        }
    }

    /// Sends a request, again if the server is overloaded. Every write of the API is safe to repeat.
    async fn send(
        &self,
        method: Method,
        path: &str,
        content: Option<(&str, Bytes)>,
    ) -> Result<Response<Incoming>> {
        let (host, prefix) = match &self.target {
            Target::Remote { host, prefix } => (host.as_str(), prefix.as_str()),
            Target::InProcess(_) => ("localhost", ""),
        };
        let mut request = Request::builder().method(method).uri(format!("{prefix}{path}")).header(HOST, host);
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
        }
        if let Some((media_type, _)) = content {
            request = request.header(CONTENT_TYPE, media_type);
        }
        let request = request.body(Full::new(content.map(|(_, bytes)| bytes).unwrap_or_default()))?;
        let deadline = Instant::now() + OVERLOAD_WAIT;
        loop {
            let response = self
                .attempt(request.clone())
                .await
                .map_err(|cause| anyhow!("cannot reach {host}: {cause:#}"))?;
            if response.status() != StatusCode::SERVICE_UNAVAILABLE || Instant::now() >= deadline {
                return Ok(response);
            }
            tokio::time::sleep(5 * PAUSE).await;
        }
    }

    async fn attempt(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>> {
        match &self.target {
            Target::Remote { host, .. } => exchange(TcpStream::connect(host).await?, request).await,
            Target::InProcess(server) => {
                let (ours, theirs) = tokio::io::duplex(1 << 20);
                tokio::spawn(server.connection(theirs));
                exchange(ours, request).await
            }
        }
    }

    /// A request with no body. Its reply has succeeded, and is still to be read.
    pub(crate) async fn call(
        &self,
        method: Method,
        path: &str,
        params: impl Serialize,
    ) -> Result<Response<Incoming>> {
        let response = self.send(method, &with_query(path, params)?, None).await?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::BAD_REQUEST => {
                Err(BadUsage(detail(response.status(), &collect(response).await?)).into())
            }
            status => bail!(detail(status, &collect(response).await?)),
        }
    }

    pub(crate) async fn call_for<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        params: impl Serialize,
    ) -> Result<T> {
        let body = collect(self.call(method, path, params).await?).await?;
        serde_json::from_slice(&body).context("the reply is not Groundtrack's")
    }

    /// Posts rows. That some are refused is for the report to say, and is no error.
    pub(crate) async fn load(
        &self,
        path: &str,
        params: impl Serialize,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<IngestReport> {
        let response =
            self.send(Method::POST, &with_query(path, params)?, Some((media_type, body.into()))).await?;
        let (status, body) = (response.status(), collect(response).await?);
        serde_json::from_slice(&body).map_err(|_| anyhow!(detail(status, &body)))
    }
}

fn remote(url: &str) -> Result<Target> {
    let usage = || BadUsage(format!("--server must be like http://127.0.0.1:7470, and is {url:?}"));
    let uri: Uri = url.parse().map_err(|_| usage())?;
    let host =
        uri.host().filter(|_| uri.scheme_str().is_none_or(|scheme| scheme == "http")).ok_or_else(usage)?;
    Ok(Target::Remote {
        host: format!("{host}:{}", uri.port_u16().unwrap_or(80)),
        prefix: uri.path().trim_end_matches('/').into(),
    })
}

fn with_query(path: &str, params: impl Serialize) -> Result<String> {
    Ok(format!("{path}?{}", serde_urlencoded::to_string(params)?))
}

async fn exchange(
    io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(io)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}

async fn collect(response: Response<Incoming>) -> Result<Bytes> {
    Ok(response
        .into_body()
        .collect()
        .await
        .map_err(|cause| anyhow!("the reply was cut short: {cause}"))?
        .to_bytes())
}

fn detail(status: StatusCode, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }
    match serde_json::from_slice(body) {
        Ok(Problem { detail }) if status == StatusCode::UNAUTHORIZED => {
            format!("{detail} (set GROUNDTRACK_TOKEN)")
        }
        Ok(Problem { detail }) => detail,
        Err(_) => format!("the server answered {status}"),
    }
}
