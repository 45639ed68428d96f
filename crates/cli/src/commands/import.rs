//! `groundtrack import`, and the reading of files that `vehicles register` shares.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use groundtrack_formats::read::{Piece, Pieces, Syntax};
use groundtrack_server::{IngestReport, TelemetryParams};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Summary, status};
use crate::arguments::StoreArguments;
use crate::client::Client;
use crate::output::printable;
use crate::store::Missing;

const PIECE_BYTES: usize = 4 << 20;
/// Refusals that are printed. The store keeps more.
const SHOWN_MAX: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Import {
    /// The files, or - for standard input. Where they disagree, the later line wins
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    params: TelemetryParams,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Summary,
}

impl Import {
    pub(super) async fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        let client = Client::connect(store, Missing::Create).await?;
        let send = async |path: &Path, Piece { syntax, body, line_offset }| {
            let source = path.file_name().map(|name| name.to_string_lossy().into_owned());
            let params = TelemetryParams { source, line_offset: Some(line_offset), ..self.params.clone() };
            let media_type = if syntax == Syntax::Csv { "text/csv" } else { "application/x-ndjson" };
            client.load("/v1/telemetry", params, media_type, body).await
        };
        let (total, is_complete) = load_files(&self.files, send).await;
        print_total(&total, self.format, "readings")?;
        if total.rejected > total.errors.len() {
            eprintln!("the other refused readings are kept too; a server lists them under /v1/rejected");
        }
        Ok(status(is_complete && total.rejected == 0))
    }
}

/// Sends each file piece by piece, in order. A file that fails does not stop the others.
/// Returns the sum of the reports, and whether every file was read to its end.
pub(super) async fn load_files(
    paths: &[PathBuf],
    send: impl AsyncFn(&Path, Piece) -> Result<IngestReport>,
) -> (IngestReport, bool) {
    let progress =
        ProgressBar::new(paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum());
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left, {msg}");
    progress.set_style(style.expect("the template is valid"));
    let warn = |message: String| progress.suspend(|| eprintln!("{}", printable(&message)));
    let (mut total, mut is_complete) = (IngestReport::default(), true);
    for path in paths {
        let load = async {
            for piece in read_ahead(path, &progress)? {
                let report = send(path, piece.context("cannot read the file")?).await?;
                (total.accepted, total.rejected) =
                    (total.accepted + report.accepted, total.rejected + report.rejected);
                for error in report.errors.into_iter().take(SHOWN_MAX - total.errors.len()) {
                    warn(format!("{}:{}: {}", path.display(), error.line, error.reason));
                    total.errors.push(error);
                }
                progress.set_message(format!("{} stored", total.accepted));
            }
            anyhow::Ok(())
        };
        if let Err(error) = load.await {
            warn(format!("error: {}: {error:#}", path.display()));
            is_complete = false;
        }
    }
    progress.finish_and_clear();
    (total, is_complete)
}

pub(super) fn print_total(total: &IngestReport, format: Summary, what: &str) -> Result<()> {
    let line = match format {
        Summary::Text => format!("{what}: {} stored, {} refused", total.accepted, total.rejected),
        Summary::Json => serde_json::to_string(total)?,
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// A file's pieces, each read and unpacked while the one before is being stored.
pub(super) fn read_ahead(
    path: &Path,
    progress: &ProgressBar,
) -> Result<impl Iterator<Item = io::Result<Piece>>> {
    if path.is_dir() {
        bail!("this is a folder; name the files in it");
    }
    let file: Box<dyn Read + Send> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut file = BufReader::with_capacity(1 << 16, progress.wrap_read(file));
    let is_gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let bytes: Box<dyn Read + Send> =
        if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let (sender, pieces) = sync_channel(1);
    std::thread::spawn(move || Pieces::new(text, PIECE_BYTES).try_for_each(|piece| sender.send(piece)));
    Ok(pieces.into_iter())
}
