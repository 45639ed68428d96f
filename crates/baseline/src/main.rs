//! The parts of `bench/cluster` that need a native client: the textbook design, and scans with no server.
//!
//! Each command works on one namespace, and prints its result as JSON.

mod library;
mod scan;
mod tables;
mod textbook;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use groundtrack_cluster::{Cluster, Options};
use serde_json::{Value, json};

use self::textbook::Textbook;

/// The same as the product's, so that neither side gains by it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    cluster: Options,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make the textbook table
    Create {
        /// Encode and compress its blocks
        #[arg(long)]
        packed: bool,
    },
    /// Write to the textbook table, and print the seconds that it took
    Load {
        /// The names of the columns after the vehicle and the time
        #[arg(long, required = true, value_delimiter = ',')]
        signals: Vec<String>,
        /// CSV with no header and no quotes. Times are in milliseconds
        files: Vec<PathBuf>,
    },
    /// Print a vehicle's readings in the textbook table
    Track { vehicle: String },
    /// Decode all of a vehicle's readings several times, and print each time's seconds and digest
    Scan {
        design: Design,
        vehicle: String,
        #[arg(long, default_value_t = 1)]
        runs: usize,
    },
    /// Flush and major-compact the namespace's tables, and print their names
    Compact,
    /// Delete the namespace's tables and topics
    Delete,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Design {
    Textbook,
    Groundtrack,
}

fn main() -> Result<()> {
    println!("{}", run(Arguments::parse())?);
    Ok(())
}

fn run(Arguments { command, cluster: options }: Arguments) -> Result<Value> {
    let cluster = Cluster::connect(&options)?;
    let hbase = cluster.hbase().context("name HBase with --hbase")?;
    let textbook = Textbook(hbase.client().table(&options.namespace.name("textbook")));
    let all_tables = || hbase.tables().into_iter().chain([textbook.0.clone()]);
    Ok(match command {
        Command::Create { packed } => json!(textbook.create(hbase.client().servers()?.len(), packed)?),
        Command::Load { signals, files } => json!(textbook.load(&signals, &files)?.as_secs_f64()),
        Command::Track { vehicle } => json!(textbook.track(&vehicle)?),
        Command::Scan { design: Design::Textbook, vehicle, runs } => {
            json!(scan::time(runs, || textbook.digest(&vehicle))?)
        }
        Command::Scan { design: Design::Groundtrack, vehicle, runs } => {
            let fleet = library::open(&cluster)?;
            json!(scan::time(runs, || library::digest(&fleet, &vehicle))?)
        }
        Command::Compact => json!(tables::compact(all_tables())?),
        Command::Delete => {
            if let Some(kafka) = cluster.kafka() {
                kafka.delete_topics()?;
            }
            json!(tables::delete(all_tables())?)
        }
    })
}
