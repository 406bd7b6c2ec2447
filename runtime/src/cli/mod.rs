//! The `ragwell` program.

mod administration;
mod arguments;
mod candle_threads;
mod commands;
mod conversation;
mod interrupt;
mod listings;
mod measurements;
mod opening;
mod output;
mod progress;
mod recipe;
mod review;
mod teaching;
mod wording;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use ragwell_actors::cluster::{self, Role};
use ragwell_actors::{Store, doorway};
use serde_json::json;
use tracing_subscriber::EnvFilter;

use crate::{Error, ErrorKind, daemon};
use arguments::{Arguments, Command, Options};
use commands::Program;
use output::Output;

const WRONG_USAGE: u8 = 2;
/// ragwell says in its own words what has become of a connection.
const LOGGED: &str = "warn,async_nats=off";

/// Reads the command line, and runs its command.
pub fn main() -> ExitCode {
    candle_threads::keep_to_the_calling_thread();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("RAGWELL_LOG").unwrap_or_else(|_| EnvFilter::new(LOGGED)))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    if let Some(served) = ragwell_actors::serve_as_child() {
        return ExitCode::from(u8::from(served.inspect_err(|error| tracing::error!("{error:#}")).is_err()));
    }
    let arguments = Arguments::read();
    let output = Output::new(arguments.options.json);
    run(arguments, &output).unwrap_or_else(|error| {
        // A reader such as `head` has all that it wanted.
        if error.is::<output::Closed>() {
            return ExitCode::SUCCESS;
        }
        output.fail(&error);
        match error.downcast_ref().map(Error::kind) {
            Some(ErrorKind::Config) => ExitCode::from(WRONG_USAGE),
            _ => ExitCode::FAILURE,
        }
    })
}

fn run(Arguments { options, command }: Arguments, output: &Output) -> Result<ExitCode> {
    if !matches!(command, Command::Manual { .. }) {
        ragwell_actors::keep_files_private();
    }
    match command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "ragwell", &mut script);
            output::print(&String::from_utf8(script)?)
        }
        Command::Manual { folder } => {
            let written =
                std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder));
            written.with_context(|| format!("cannot write to {}", folder.display()))?;
            output.result(json!({ "manual": folder }), &format!("Wrote the pages to {}.", folder.display()))
        }
        Command::Restore { file, replace } => restore(&options.data_dir()?, &file, replace, output),
        Command::Serve { listen } => serve(&options, listen, output),
        Command::Worker { roles } => work(&options, &roles, output),
        command => {
            let ((ragwell, config), listener) = (opening::open(&options, &command)?, output.clone());
            let ragwell = ragwell.with_progress(move |progress| listener.progress(progress));
            interrupt::install()?;
            return Program { ragwell: &ragwell, config: &config, output }.run(command);
        }
    }
    .map(|()| ExitCode::SUCCESS)
}

fn serve(options: &Options, listen: Option<String>, output: &Output) -> Result<()> {
    let data_dir = options.data_dir()?;
    let config =
        listen.into_iter().try_fold(options.configure(&data_dir)?, |config, at| config.set("serve.listen", at))?;
    let config = opening::with_own_parser(&config)?;
    interrupt::install()?;
    // The daemon serves whether or not anybody reads this.
    let announce = |url: &str| drop(output.result(json!({ "listening": url }), &format!("Listening on {url}")));
    interrupt::with_switch(|stopping| daemon::serve(&data_dir, &config, opening::PROGRAM.as_ref(), stopping, announce))
}

fn work(options: &Options, roles: &[Role], output: &Output) -> Result<()> {
    // Only its settings are read from the data folder.
    let data_dir = options.data_dir()?;
    let environment = options.configure(&data_dir)?.environment(&data_dir)?;
    let (url, roles) = (environment.settings.cluster.url.clone(), if roles.is_empty() { &Role::ALL } else { roles });
    let alone =
        "a worker needs a NATS server; give --set cluster.url=nats://HOST:4222, or the coordinator's settings file";
    ensure!(!url.is_empty(), Error::config(anyhow::anyhow!(alone)));
    interrupt::install()?;
    let announce =
        |name: &str| drop(output.result(json!({ "worker": name, "cluster": url }), &format!("Joined {url} as {name}")));
    interrupt::with_switch(|stopping| cluster::work(environment, roles, stopping, announce))
}

fn restore(data_dir: &Path, file: &Path, replace: bool, output: &Output) -> Result<()> {
    ensure!(doorway::dial(data_dir)?.is_none(), "a daemon is running on {}; stop it first", data_dir.display());
    let (store, replaced) =
        Store::restore(file, data_dir, replace).with_context(|| format!("cannot restore {}", file.display()))?;
    let (documents, adapters) = (store.documents()?.len(), store.adapters()?.len());
    let words =
        format!("Restored {} and {}.", wording::count(documents, "document"), wording::count(adapters, "adapter"));
    let words =
        replaced.iter().fold(words, |words, folder| format!("{words}\nWhat was there is in {}.", folder.display()));
    output.result(json!({ "documents": documents, "adapters": adapters, "replaced": replaced }), &words)
}
