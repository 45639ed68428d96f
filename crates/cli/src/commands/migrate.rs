//! `groundtrack migrate`. It holds two stores at once, so unlike other commands it is no client of the API.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytes;
use groundtrack_cluster::migrate::{self, Layout, Report, Textbook};
use groundtrack_cluster::{Cluster, Namespace, Options, Role};
use groundtrack_fleet::{self as fleet, Fleet};
use groundtrack_model::Batch;
use groundtrack_storage::{self as storage, Storage};
use indicatif::{HumanCount, ProgressBar};
use serde::Serialize;

use super::{Summary, status};
use crate::arguments::StoreArguments;
use crate::client::BadUsage;
use crate::output::printable;
use crate::store::{self, Missing, Opened};

#[derive(clap::Args)]
pub(crate) struct Migrate {
    /// Copy this HBase table, which has a row for each reading, and not the data folder
    #[arg(long, value_name = "TABLE", requires = "layout", conflicts_with = "from_namespace")]
    from_table: Option<String>,
    /// How that table's row keys are made
    #[arg(long, value_enum, requires = "from_table")]
    layout: Option<Layout>,
    /// The vehicles whose hashes the keys hold, one on each line. Needed unless a column names the vehicle
    #[arg(long, value_name = "FILE", requires = "from_table")]
    vehicle_ids: Option<PathBuf>,
    /// Copy the store of this namespace, or "" for none, and not the data folder
    #[arg(long, value_name = "NAME")]
    from_namespace: Option<Namespace>,
    /// The HBase that has that table or namespace [default: --hbase]
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    from_hbase: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Summary,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    report: Report,
    profiles: usize,
    refused: u64,
}

impl Migrate {
    pub(super) fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        if store.cluster.hbase.is_empty() {
            bail!(BadUsage(
                "name the cluster to move into with --hbase, and with --kafka if it has that".into()
            ));
        }
        let mut from = Options {
            publish: store.cluster.publish.filter(|publishes| !publishes),
            ..store.cluster.clone()
        };
        if !self.from_hbase.is_empty() {
            from.hbase.clone_from(&self.from_hbase);
        }
        // The source is opened first, so that a mistake in naming it leaves no tables behind.
        let outcome = match (self.from_table.as_deref().zip(self.layout), self.from_namespace) {
            (Some((table, layout)), _) => {
                copy_table(&from, table, layout, self.vehicle_ids.as_deref(), store)
            }
            (None, Some(namespace)) if namespace == from.namespace && self.from_hbase.is_empty() => {
                bail!(BadUsage("--from-namespace and --namespace name the same store".into()))
            }
            (None, Some(namespace)) => copy_store(Options { namespace, ..from }, store),
            (None, None) => copy_store(Options { hbase: Vec::new(), ..from }, store),
        }?;

        let Outcome { report: Report { rows, verified, missing, incomplete }, profiles, refused } = &outcome;
        if self.format == Summary::Json {
            writeln!(io::stdout(), "{}", serde_json::to_string(&outcome)?)?;
        } else {
            writeln!(
                io::stdout(),
                "copied {rows} rows and {profiles} profiles, and refused {refused} rows; verified {verified} values, and {missing} are missing"
            )?;
        }
        if *missing > 0 {
            eprintln!(
                "error: values are missing from {incomplete:?}; --versions-max drops those that later writes replaced"
            );
        }
        Ok(status(missing + refused == 0))
    }
}

fn open(store: &StoreArguments, missing: Missing) -> Result<(Fleet, Storage)> {
    let Opened { storage, settings, .. } = store::open(store, Role::Guest, missing)?;
    let fleet = Fleet::open(storage.clone(), settings)?;
    fleet.catch_up()?;
    Ok((fleet, storage))
}

fn copy_store(cluster: Options, store: &StoreArguments) -> Result<Outcome> {
    let source = open(&store.to_copy(cluster), Missing::Fail);
    let (source, source_storage) = source.map_err(|error| {
        let is_busy = matches!(error.downcast_ref(), Some(storage::Error::InUse(_)));
        error.context(if is_busy {
            "the store to copy must have its server stopped"
        } else {
            "cannot open the store to copy"
        })
    })?;
    let (target, target_storage) = open(store, Missing::Create)?;
    groundtrack_server::copy_token(&*source_storage.control, &*target_storage.control)?;
    let profiles = migrate::copy_profiles(&source, &target)?;
    Ok(Outcome { report: copy(migrate::writes_of(&source), &target)?, profiles, refused: 0 })
}

fn copy_table(
    from: &Options,
    table: &str,
    layout: Layout,
    vehicle_ids: Option<&Path>,
    store: &StoreArguments,
) -> Result<Outcome> {
    let mut ids = String::new();
    if let Some(path) = vehicle_ids {
        let read =
            std::fs::File::open(path).and_then(|file| DecodeReaderBytes::new(file).read_to_string(&mut ids));
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    let ids = ids.split(['\r', '\n']).map(|id| id.trim().to_owned());
    let cluster = Cluster::connect(from)?;
    let mut rows =
        Textbook::open(&cluster.hbase().context("there is no HBase")?.client().table(table), layout, ids)?;
    let report = copy(&mut rows, &open(store, Missing::Create)?.0)?;
    for refusal in &rows.examples {
        eprintln!("row {}: {}", refusal.input.escape_ascii(), printable(&refusal.reason));
    }
    Ok(Outcome { report, profiles: 0, refused: rows.refused })
}

fn copy(batches: impl Iterator<Item = fleet::Result<Batch>>, target: &Fleet) -> Result<Report> {
    let spinner = ProgressBar::new_spinner();
    let show = |report: &Report| {
        spinner.set_message(format!(
            "copied {} rows, and verified {} values",
            HumanCount(report.rows),
            HumanCount(report.verified)
        ));
    };
    let report = migrate::copy(batches, target, show);
    spinner.finish_and_clear();
    report.context("the copy is incomplete, and running this again is safe")
}
