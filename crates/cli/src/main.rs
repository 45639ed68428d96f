//! The `groundtrack` command. Most commands are clients of the HTTP API, which runs in this process when
//! no server has the data folder.

mod arguments;
mod client;
mod commands;
mod folder;
mod output;
mod store;

use std::io;
use std::process::ExitCode;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long work that a stop has orphaned, such as a compaction, may go on. Cutting it short is safe.
const EXIT_WAIT: Duration = Duration::from_secs(5);

fn main() -> ExitCode {
    let arguments = arguments::parse();
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(commands::run(arguments));
        runtime.shutdown_timeout(EXIT_WAIT);
        outcome
    });
    outcome.unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    // A reader such as `head` has seen enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {}", output::printable(&format!("{error:#}")));
    if error.is::<client::BadUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}
