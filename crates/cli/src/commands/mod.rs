//! The commands.

mod import;
mod migrate;
mod operations;
mod plan;
mod query;
mod serve;
mod simulate;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::arguments::Arguments;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the server
    Serve(serve::Serve),
    /// Load readings from CSV or NDJSON files, gzipped or not
    Import(import::Import),
    /// Show where vehicles are now
    Vehicles(query::Vehicles),
    /// Show where one vehicle has been
    Track(query::Track),
    /// Send a seeded, simulated fleet to the store, a Kafka topic or standard output
    Simulate(simulate::Simulate),
    /// Read everything that is stored, and report damage
    Check(operations::Check),
    /// Seal and merge everything now, and give back the space
    Compact,
    /// Make or end the admin token
    Token(operations::Token),
    /// Copy the data folder, or a table in HBase, into a cluster, and verify the copy
    Migrate(migrate::Migrate),
    /// Size a cluster, and compare row keys on a sample
    Plan(plan::Plan),
}

pub(crate) async fn run(Arguments { command, store }: Arguments) -> Result<ExitCode> {
    match command {
        Command::Serve(serve) => serve.run(&store).await,
        Command::Import(import) => import.run(&store).await,
        Command::Vehicles(vehicles) => vehicles.run(&store).await,
        Command::Track(track) => track.run(&store).await,
        Command::Simulate(simulate) => simulate.run(&store).await,
        Command::Check(check) => check.run(&store).await,
        Command::Compact => operations::compact(&store).await,
        Command::Token(token) => token.run(&store).await,
        Command::Migrate(migrate) => tokio::task::block_in_place(|| migrate.run(&store)),
        Command::Plan(plan) => plan.run(),
    }
}

/// For commands whose result is a few figures.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Summary {
    /// A sentence
    // One variable sets the format of every command, so the formats of the others must pass here too.
    #[value(aliases = ["table", "csv", "geojson", "gpx"])]
    Text,
    /// As the route replies
    #[value(alias = "ndjson")]
    Json,
}

fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
