//! Replies on standard output: as they came, or as a table for a person.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, anyhow};
use comfy_table::presets::NOTHING;
use comfy_table::{Cell, CellAlignment, Table};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Map, Value};

/// A longer table is printed in parts, so that any track takes the same memory.
const TABLE_ROWS: usize = 1000;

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
    let columns: Map<_, _> =
        rows.iter().flat_map(Map::keys).map(|name| (name.clone(), Value::Null)).collect();
    let cell = |value: Option<&Value>| match value {
        None | Some(Value::Null) => Cell::new(""),
        Some(Value::Number(number)) => Cell::new(number).set_alignment(CellAlignment::Right),
        Some(Value::String(text)) => Cell::new(printable(text)),
        Some(other) => Cell::new(printable(&other.to_string())),
    };
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(columns.keys().map(|name| printable(name)));
    table.add_rows(rows.iter().map(|row| columns.keys().map(|name| cell(row.get(name))).collect::<Vec<_>>()));
    table.trim_fmt()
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
