//! `groundtrack check`, `compact` and `token`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use hyper::Method;
use serde::{Deserialize, Serialize};

use super::{Summary, status};
use crate::arguments::StoreArguments;
use crate::client::Client;
use crate::output::printable;
use crate::store::Missing;

#[derive(clap::Args)]
pub(crate) struct Check {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Summary,
}

#[derive(Deserialize, Serialize)]
struct Checked {
    blocks: u64,
    chunks: u64,
    rows: u64,
    problems: Vec<String>,
}

impl Check {
    pub(super) async fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        let client = Client::connect(store, Missing::Fail).await?;
        let checked: Checked = client.call_for(Method::POST, "/v1/check", ()).await?;
        let (Checked { blocks, chunks, rows, problems }, mut out) = (&checked, io::stdout());
        if self.format == Summary::Json {
            writeln!(out, "{}", serde_json::to_string(&checked)?)?;
        } else {
            problems.iter().try_for_each(|problem| writeln!(out, "{}", printable(problem)))?;
            let verdict = if problems.is_empty() { "no damage" } else { "DAMAGED" };
            writeln!(
                out,
                "{verdict}: checked the log, {blocks} blocks and {chunks} chunks, with {rows} sealed rows"
            )?;
        }
        Ok(status(problems.is_empty()))
    }
}

pub(super) async fn compact(store: &StoreArguments) -> Result<ExitCode> {
    Client::connect(store, Missing::Create).await?.call(Method::POST, "/v1/compact", ()).await?;
    eprintln!("sealed and merged everything");
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub(crate) struct Token {
    /// What to do
    #[arg(value_enum, default_value = "create")]
    action: TokenAction,
    /// End the token that exists, and make a new one
    #[arg(long)]
    replace: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TokenAction {
    /// Print a new token. From then on, every request needs it
    Create,
    /// End the token, so that the server needs none. Only on loopback
    Revoke,
}

impl Token {
    pub(super) async fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        #[derive(Deserialize)]
        struct Created {
            token: String,
        }
        let client = Client::connect(store, Missing::Create).await?;
        match self.action {
            TokenAction::Create => {
                let Created { token } =
                    client.call_for(Method::POST, "/v1/token", [("replace", self.replace)]).await?;
                writeln!(io::stdout(), "{token}")?;
                eprintln!(
                    "keep this token, as it is not shown again; send it as Authorization: Bearer TOKEN"
                );
            }
            TokenAction::Revoke => {
                client.call(Method::DELETE, "/v1/token", ()).await?;
                eprintln!("there is no token now");
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
