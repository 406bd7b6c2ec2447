//! The program's start and end, and the commands that do not open the library.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;
use tracing_subscriber::EnvFilter;

use super::arguments::{Arguments, Command, Options};
use super::commands::Program;
use super::output::{self, Output};
use super::wording::count;
use super::{candle_threads, interrupt, opening};
use crate::program::{self, WorkerRole};
use crate::{Error, ErrorKind, admin, http};

const WRONG_USAGE: u8 = 2;
/// NATS's own lines are off, because ragwell says in its own words what has become of a connection.
const DEFAULT_LOG_FILTER: &str = "warn,async_nats=off";

/// Reads the command line, and runs its command.
pub fn main() -> ExitCode {
    candle_threads::keep_to_the_calling_thread();
    start_logging();
    match program::serve_as_child() {
        Some(Ok(())) => return ExitCode::SUCCESS,
        Some(Err(error)) => {
            tracing::error!("{error}");
            return ExitCode::FAILURE;
        }
        None => {}
    }
    let arguments = Arguments::read();
    let output = Output::new(arguments.options.json);
    run(arguments, &output).unwrap_or_else(|error| report_failure(&error, &output))
}

fn start_logging() {
    let filter = EnvFilter::try_from_env("RAGWELL_LOG").unwrap_or_else(|_| EnvFilter::new(DEFAULT_LOG_FILTER));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
}

fn report_failure(error: &anyhow::Error, output: &Output) -> ExitCode {
    // A reader such as `head` has all that it wanted.
    if error.is::<output::Closed>() {
        return ExitCode::SUCCESS;
    }
    output.fail(error);
    let is_wrong_setting = error.downcast_ref().map(Error::kind) == Some(ErrorKind::Config);
    if is_wrong_setting || error.is::<opening::WrongUsage>() { ExitCode::from(WRONG_USAGE) } else { ExitCode::FAILURE }
}

fn run(Arguments { options, command }: Arguments, output: &Output) -> Result<ExitCode> {
    if !matches!(command, Command::Manual { .. }) {
        program::keep_files_private();
    }
    match command {
        Command::Completions { shell } => print_completions(shell)?,
        Command::Manual { folder } => write_manual(&folder, output)?,
        Command::Restore { file, replace } => restore(&options.data_dir()?, &file, replace, output)?,
        Command::Serve { listen } => serve(&options, listen, output)?,
        Command::Worker { roles } => work(&options, &roles, output)?,
        command => return run_on_library(&options, command, output),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_on_library(options: &Options, command: Command, output: &Output) -> Result<ExitCode> {
    let (ragwell, config) = opening::open(options, &command)?;
    let listener = output.clone();
    let ragwell = ragwell.with_progress(move |progress| listener.progress(progress));
    interrupt::install()?;
    Program { ragwell: &ragwell, config: &config, output }.run(command)
}

fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "ragwell", &mut script);
    output::print(&String::from_utf8(script)?)
}

fn write_manual(folder: &Path, output: &Output) -> Result<()> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
    written.with_context(|| format!("cannot write to {}", folder.display()))?;
    output.result(json!({ "manual": folder }), &format!("Wrote the pages to {}.", folder.display()))
}

fn restore(data_dir: &Path, file: &Path, replace: bool, output: &Output) -> Result<()> {
    let restored = admin::restore(file, data_dir, replace)?;
    let mut words =
        format!("Restored {} and {}.", count(restored.documents, "document"), count(restored.adapters, "adapter"));
    if let Some(folder) = &restored.replaced {
        words += &format!("\nWhat was there is in {}.", folder.display());
    }
    output.result(json!(restored), &words)
}

fn serve(options: &Options, listen: Option<String>, output: &Output) -> Result<()> {
    let data_dir = options.data_dir()?;
    let mut config = options.configure(&data_dir)?;
    if let Some(address) = listen {
        config = config.set("serve.listen", address)?;
    }
    let config = program::with_own_parser(&config)?;
    interrupt::install()?;
    let announce = |url: &str| {
        // The daemon serves whether or not anybody reads this.
        let _ = output.result(json!({ "listening": url }), &format!("Listening on {url}"));
    };
    interrupt::with_switch(|stopping| http::serve(&data_dir, &config, stopping, announce))
}

fn work(options: &Options, roles: &[WorkerRole], output: &Output) -> Result<()> {
    let data_dir = options.data_dir()?;
    let config = options.configure(&data_dir)?;
    interrupt::install()?;
    let announce = |name: &str, url: &str| {
        // The worker works whether or not anybody reads this.
        let _ = output.result(json!({ "worker": name, "cluster": url }), &format!("Joined {url} as {name}"));
    };
    Ok(interrupt::with_switch(|stopping| program::work(&data_dir, &config, roles, stopping, announce))?)
}
