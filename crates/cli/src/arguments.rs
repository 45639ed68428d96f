//! The command line. A flag's value comes from the line itself, else from its `GROUNDTRACK_*` variable,
//! else from the config file.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Args, CommandFactory, FromArgMatches, Parser};
use groundtrack_fleet::Settings;

use crate::commands::Command;

/// A store for what was where, and when
#[derive(Parser)]
#[command(name = "groundtrack", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) store: StoreArguments,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Store")]
pub(crate) struct StoreArguments {
    /// The data folder. If a server has it open, the command talks to that server
    #[arg(long, global = true, value_name = "DIR", default_value = "groundtrack-data")]
    pub(crate) data: PathBuf,
    /// A server to talk to instead, such as `http://127.0.0.1:7470`
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// That server's token. Prefer the variable, since other users can see a command line
    #[arg(long, global = true, hide_env_values = true, hide_default_value = true)]
    pub(crate) token: Option<String>,
    /// A TOML file whose keys are the names of flags
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many values a signal of a reading keeps, the current one included [default: all]
    #[arg(long, global = true, value_name = "COUNT")]
    versions_max: Option<NonZero<usize>>,
    /// Recent readings are sealed at this many MiB of memory
    #[arg(long, global = true, value_name = "MIB", default_value_t = (Settings::default().recent_bytes >> 20) as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    recent_mib: u16,
    #[command(flatten)]
    pub(crate) cluster: groundtrack_cluster::Options,
}

impl StoreArguments {
    pub(crate) fn settings(&self) -> Settings {
        let versions_max = self.versions_max.map_or(Settings::default().versions_max, NonZero::get);
        Settings { recent_bytes: usize::from(self.recent_mib) << 20, versions_max, outlet: None }
    }

    /// The arguments of a store that is to be copied, and so must drop nothing.
    pub(crate) fn to_copy(&self, cluster: groundtrack_cluster::Options) -> Self {
        Self { cluster, versions_max: None, ..self.clone() }
    }

    /// What tells one store in HBase from another.
    pub(crate) fn tables(&self) -> Option<String> {
        (!self.cluster.hbase.is_empty()).then(|| self.cluster.namespace.name(&self.cluster.hbase.join(",")))
    }
}

/// Reads the arguments, or exits with status 2.
pub(crate) fn parse() -> Arguments {
    let mut command = map_flags(Arguments::command(), &mut with_variable);
    let early = command.clone().ignore_errors(true).try_get_matches();
    if let Some(path) = early.as_ref().ok().and_then(|matches| matches.get_one::<PathBuf>("config")) {
        let fail =
            |error| command.error(ErrorKind::InvalidValue, format!("{}: {error:#}", path.display())).exit();
        command = with_defaults(Arguments::command(), path).unwrap_or_else(fail);
    }
    let matches = command.get_matches();
    let mut arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // These flags name the same thing, so the usual order holds between them too.
    if matches.value_source("data").max(matches.value_source("hbase")) > matches.value_source("server") {
        arguments.store.server = None;
    }
    // To these two commands, a folder is not an alternative to a cluster.
    let has_both = matches!(arguments.command, Command::Serve(_) | Command::Migrate(_));
    if !has_both && matches.value_source("data") > matches.value_source("hbase") {
        arguments.store.cluster.hbase.clear();
    }
    if arguments.store.cluster.publish == Some(true) && arguments.store.cluster.kafka.is_empty() {
        Arguments::command().error(ErrorKind::MissingRequiredArgument, "--publish needs --kafka").exit();
    }
    // A format in a variable or the file is meant for queries, and must not turn storing into printing.
    if let (Command::Simulate(simulate), Some((_, flags))) = (&mut arguments.command, matches.subcommand()) {
        simulate.stdout |= flags.value_source("format") == Some(ValueSource::CommandLine);
        // Likewise, brokers are the destination only where they are the one place that the line names.
        let is_typed = |flag| matches.value_source(flag) == Some(ValueSource::CommandLine);
        if is_typed("kafka") && !["hbase", "server", "data"].into_iter().any(is_typed) {
            simulate.topic.get_or_insert_default();
        }
    }
    arguments
}

/// Changes every flag of a command and of its subcommands.
fn map_flags(command: clap::Command, change: &mut dyn FnMut(Arg, &str) -> Arg) -> clap::Command {
    let command = command.mut_args(|flag| match flag.get_long().map(String::from) {
        Some(name) => change(flag, &name),
        None => flag,
    });
    command.mut_subcommands(|subcommand| map_flags(subcommand, change))
}

fn with_variable(flag: Arg, name: &str) -> Arg {
    let flag = flag.env(format!("GROUNDTRACK_{}", name.to_uppercase().replace('-', "_")));
    if matches!(flag.get_action(), ArgAction::SetTrue) {
        flag.value_parser(BoolishValueParser::new())
    } else {
        flag
    }
}

fn with_defaults(command: clap::Command, path: &Path) -> Result<clap::Command> {
    let table: toml::Table = std::fs::read_to_string(path).context("cannot read the file")?.parse()?;
    let text = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let texts = |value: &toml::Value| {
        value.as_array().map_or_else(|| vec![text(value)], |all| all.iter().map(text).collect())
    };
    let defaults: BTreeMap<String, Vec<String>> =
        table.iter().map(|(key, value)| (key.replace('_', "-"), texts(value))).collect();
    let mut unknown: BTreeSet<&str> = defaults.keys().map(String::as_str).collect();
    let command = map_flags(command, &mut |flag, name| {
        unknown.remove(name);
        let flag = with_variable(flag, name);
        if let Some(values) = defaults.get(name) { flag.default_value(values.join(",")) } else { flag }
    });
    if let Some(key) = unknown.first() {
        bail!("`{key}` is not the name of a flag");
    }
    Ok(command)
}
