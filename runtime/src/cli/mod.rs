//! The `ragwell` program.

mod arguments;
mod candle_threads;
mod commands;
mod conversation;
mod interrupt;
mod listings;
mod measurements;
mod output;
mod progress;
mod review;
mod teaching;
mod wording;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use tracing_subscriber::EnvFilter;

use crate::{Config, Error, ErrorKind, Ragwell};
use arguments::{Arguments, Options};
use commands::Program;
use output::Output;

const WRONG_USAGE: u8 = 2;

/// Reads the command line, and runs its command.
pub fn main() -> ExitCode {
    candle_threads::keep_to_the_calling_thread();
    if let Some(served) = ragwell_actors::serve_as_child() {
        return ExitCode::from(u8::from(served.is_err()));
    }
    let arguments = Arguments::read();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_env("RAGWELL_LOG").unwrap_or_else(|_| EnvFilter::new("warn")))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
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
    let data_dir = options
        .data_dir
        .clone()
        .or_else(|| Some(dirs::data_dir()?.join("ragwell")))
        .context("this user has no home folder; give --data-dir")?;
    let config = configure(options, data_dir.join("ragwell.toml"))?;
    let listener = output.clone();
    let ragwell = Ragwell::open(data_dir, &with_own_parser(config.clone())?)?
        .with_progress(move |progress| listener.progress(progress));
    interrupt::install()?;
    Program { ragwell: &ragwell, config: &config, output }.run(command)
}

/// The link names this very program even after an upgrade has replaced its file.
fn with_own_parser(config: Config) -> crate::Result<Config> {
    if config.settings()?.parsing.program.is_empty() {
        config.set("parsing.program", "/proc/self/exe")
    } else {
        Ok(config)
    }
}

fn configure(options: Options, beside_the_data: PathBuf) -> crate::Result<Config> {
    let chosen = options.config.or(Some(beside_the_data).filter(|file| file.exists()));
    let config = chosen.map(Config::load).transpose()?.unwrap_or_default();
    let flags = [
        ("model", options.model),
        ("seed", options.seed.map(|seed| seed.to_string())),
        ("threads", options.threads.map(|threads| threads.to_string())),
    ];
    let flags = flags.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
    options.set.into_iter().chain(flags).try_fold(config, |config, (key, value)| config.set(&key, value))
}
