//! Replies on standard output: as they came, or as a table for a person.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, anyhow};
use comfy_table::presets::NOTHING;
use comfy_table::{Cell, CellAlignment, Table};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rustix::termios::tcgetwinsize;
use serde_json::{Map, Value};

/// A longer table is printed in parts, so that any track takes the same memory.
const TABLE_ROWS: usize = 1000;
/// The columns that come first.
const LEADING: [&str; 6] = ["vehicle_id", "profile.name", "distance_m", "timestamp", "longitude", "latitude"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Table,
    Verbatim,
}

impl Style {
    /// Chooses by the `--format` flag, and leaves in it the format to ask the server for.
    pub(crate) fn choose(format: &mut Option<String>) -> Self {
        if format.as_deref().map_or_else(|| io::stdout().is_terminal(), |format| format == "table") {
            *format = Some("ndjson".into());
            return Self::Table;
        }
        Self::Verbatim
    }

    pub(crate) async fn print(self, mut body: Incoming) -> Result<()> {
        let (mut out, mut pending, mut rows) = (io::stdout(), Vec::new(), Vec::new());
        while let Some(frame) = body.frame().await {
            let data = frame
                .map_err(|cause| anyhow!("the reply was cut short: {cause}"))?
                .into_data()
                .unwrap_or_default();
            if self == Self::Verbatim {
                out.write_all(&data)?;
                continue;
            }
            pending.extend_from_slice(&data);
            let complete = pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
            for row in serde_json::Deserializer::from_slice(&pending[..complete]).into_iter() {
                if rows.len() == TABLE_ROWS {
                    writeln!(out, "{}\n", table(&std::mem::take(&mut rows)))?;
                }
                rows.push(row?);
            }
            pending.drain(..complete);
        }
        match self {
            Self::Table if rows.is_empty() => eprintln!("nothing found"),
            Self::Table => writeln!(out, "{}", table(&rows))?,
            Self::Verbatim => {}
        }
        Ok(out.flush()?)
    }
}

fn table(rows: &[Map<String, Value>]) -> String {
    let rows: Vec<_> = rows.iter().map(with_profile_spread).collect();
    let text = |value: Option<&Value>| match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => printable(text),
        Some(other) => printable(&other.to_string()),
    };
    let names: Map<_, _> = rows.iter().flat_map(Map::keys).map(|name| (name.clone(), Value::Null)).collect();
    let mut names: Vec<&String> = names.keys().collect();
    names.sort_by_key(|name| LEADING.iter().position(|first| first == name).unwrap_or(LEADING.len()));

    // Rows that wrap cannot be read, so a terminal gets the columns that fit.
    let mut room = tcgetwinsize(io::stdout())
        .ok()
        .filter(|size| size.ws_col > 0)
        .map_or(usize::MAX, |size| size.ws_col.into());
    let fits = |name: &&&String| {
        let widths = rows.iter().map(|row| text(row.get(**name)).chars().count());
        room = room.saturating_sub(widths.fold(name.chars().count(), usize::max) + 2);
        room > 0
    };
    let (shown, hidden) = names.split_at(names.iter().take_while(fits).count().max(2).min(names.len()));

    let cell = |value: Option<&Value>| {
        let is_number = value.is_some_and(Value::is_number);
        Cell::new(text(value)).set_alignment(if is_number {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        })
    };
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(shown.iter().map(|name| printable(name)));
    table.add_rows(rows.iter().map(|row| shown.iter().map(|&name| cell(row.get(name))).collect::<Vec<_>>()));
    match hidden.len() {
        0 => table.trim_fmt(),
        count => {
            format!("{}\n({count} more columns do not fit; --format csv has them all)", table.trim_fmt())
        }
    }
}

/// Gives each attribute of a profile a column.
fn with_profile_spread(row: &Map<String, Value>) -> Map<String, Value> {
    let spread = |(name, value): (&String, &Value)| match value {
        Value::Object(profile) if name == "profile" => {
            profile.iter().map(|(name, value)| (format!("profile.{name}"), value.clone())).collect()
        }
        _ => vec![(name.clone(), value.clone())],
    };
    row.iter().flat_map(spread).collect()
}

/// Text from a vehicle or a file, with nothing left in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    let escape =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(escape).collect()
}
