//! `groundtrack serve`.

use std::io::{self, Write};
use std::net::ToSocketAddrs;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use groundtrack_cluster::Role;
use groundtrack_fleet::{self as fleet, Fleet};
use groundtrack_server::{Exposure, Server};
use groundtrack_storage::{self as storage, embedded};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::StoreArguments;
use crate::client::BadUsage;
use crate::folder::Note;
use crate::store::{self, Missing, Opened};

/// Connections that may wait to be accepted, as when a fleet reconnects after an outage.
const BACKLOG: u32 = 4096;
const CLOSE_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// Where to listen. Port 0 picks a free one, and any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7470")]
    listen: String,
    /// Names that clients may call this server by, besides its addresses and localhost. Needs a token
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_host: Vec<String>,
}

impl Serve {
    pub(super) async fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        let address = self.listen.to_socket_addrs().ok().and_then(Iterator::min);
        let address = address.ok_or_else(|| {
            BadUsage(format!("--listen must be like 127.0.0.1:7470, and is {:?}", self.listen))
        })?;
        allow_many_connections();

        let Opened { cluster, storage, settings } = store::open(store, Role::Node, Missing::Create)?;
        if cluster.hbase().is_some() && embedded::exists(&store.data) {
            tracing::warn!(
                "the store in {} is not served with --hbase; `groundtrack migrate` copies it",
                store.data.display()
            );
        }
        let (control, exposure) = (
            Arc::clone(&storage.control),
            Exposure { address: Some(address), allowed_hosts: self.allow_host },
        );
        let server = Server::open(storage, settings, &exposure, cluster.registry())?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        let listening = socket
            .set_reuseaddr(true)
            .and_then(|()| socket.bind(address))
            .and_then(|()| socket.listen(BACKLOG));
        let listener = listening.with_context(|| format!("cannot listen on {address}"))?;
        let address = listener.local_addr()?;
        let source = cluster.consume(&control, server.fleet())?;
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

        // A full disk must not keep the server from answering reads.
        let note =
            Note { address, token: server.owner_token().into(), tables: store.tables() }.post(&store.data);
        let _note =
            note.inspect_err(|error| tracing::warn!("commands need --server to find this server: {error}"));
        writeln!(io::stdout(), "listening on http://{address}")?;
        let mut outcome = Ok(ExitCode::SUCCESS);
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                error = replacement(server.fleet()) => outcome = Err(error.into()),
            }
        };
        server.serve(listener, stop).await;
        // Closing waits for services that may never answer. Cutting it short is as safe as a kill.
        let closing = tokio::task::spawn_blocking(move || drop((source, server, cluster)));
        if tokio::time::timeout(CLOSE_WAIT, closing).await.is_err() {
            tracing::warn!("stopping with work unfinished, which the next start takes up");
        }
        outcome
    }
}

/// Waits until the node has lost its lease. Its answers would lack the new holder's writes, so it must stop.
async fn replacement(fleet: &Fleet) -> fleet::Error {
    loop {
        tokio::time::sleep(Duration::from_millis(250)).await;
        if let Err(error @ fleet::Error::Storage(storage::Error::Replaced)) = fleet.health() {
            return error;
        }
    }
}

/// Shells start programs with a limit of open files that a small fleet would reach.
fn allow_many_connections() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!("the limit of open files stays as it is: {error}");
    }
}
