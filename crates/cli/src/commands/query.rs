//! `groundtrack vehicles` and `groundtrack track`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use groundtrack_formats::read::Piece;
use groundtrack_server::{TrackParams, VehiclesParams};
use hyper::Method;
use hyper::header::LINK;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::import::{load_files, print_total};
use super::{Summary, status};
use crate::arguments::StoreArguments;
use crate::client::Client;
use crate::output::{Style, printable};
use crate::store::Missing;

#[derive(clap::Args)]
pub(crate) struct Vehicles {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    params: VehiclesParams,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Load profiles from a table that has a vehicle column, and others such as name, plate, model and groups
    Register {
        /// The table, or - for standard input
        file: PathBuf,
        /// How to print the result
        #[arg(long, value_enum, default_value = "text")]
        format: Summary,
    },
}

impl Vehicles {
    pub(super) async fn run(mut self, store: &StoreArguments) -> Result<ExitCode> {
        if let Some(Action::Register { file, format }) = self.action {
            return register(store, file, format).await;
        }
        let style = Style::choose(&mut self.params.format);
        let client = Client::connect(store, Missing::Fail).await?;
        let (reply, body) = client.call(Method::GET, "/v1/vehicles", &self.params).await?.into_parts();
        style.print(body).await?;
        let next = reply.headers.get(LINK).and_then(|link| link.to_str().ok()?.split(['?', '>']).nth(1));
        if let Some(VehiclesParams { after: Some(after), .. }) =
            next.and_then(|next| serde_urlencoded::from_str(next).ok())
        {
            eprintln!(
                "there are more; raise --limit, or go on with --after '{}'",
                printable(&after).replace('\'', r"'\''")
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn register(store: &StoreArguments, file: PathBuf, format: Summary) -> Result<ExitCode> {
    let client = Client::connect(store, Missing::Create).await?;
    let send = async |_: &Path, piece: Piece| {
        let mut report = client.load("/v1/profiles", (), "text/csv", piece.body).await?;
        report.errors.iter_mut().for_each(|error| error.line += piece.line_offset);
        Ok(report)
    };
    let (total, is_complete) = load_files(&[file], send).await;
    print_total(&total, format, "profiles")?;
    Ok(status(is_complete && total.rejected == 0))
}

#[derive(clap::Args)]
pub(crate) struct Track {
    /// The vehicle
    id: String,
    #[command(flatten)]
    params: TrackParams,
}

impl Track {
    pub(super) async fn run(mut self, store: &StoreArguments) -> Result<ExitCode> {
        let style = Style::choose(&mut self.params.format);
        let client = Client::connect(store, Missing::Fail).await?;
        let path = format!("/v1/vehicles/{}/track", utf8_percent_encode(&self.id, NON_ALPHANUMERIC));
        style.print(client.call(Method::GET, &path, &self.params).await?.into_body()).await?;
        Ok(ExitCode::SUCCESS)
    }
}
