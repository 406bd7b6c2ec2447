//! Hands each command on the library to its code. A command is a call to the library, then its result as JSON or as words.

use std::process::ExitCode;

use anyhow::Result;

use super::arguments::{AdapterAction, Command};
use super::output::Output;
use super::review::DataAction;
use super::teaching::Teach;
use super::{interrupt, wording};
use crate::{Cancel, Config, Ragwell};

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub ragwell: &'a Ragwell,
    pub config: &'a Config,
    pub output: &'a Output,
}

pub fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Program<'_> {
    pub fn run(&self, command: Command) -> Result<ExitCode> {
        match command {
            // These wait for input, when a signal should end them at once.
            Command::Ask { question, manner } => self.ask(&question, &manner)?,
            Command::Chat(manner) => return self.chat(&manner),
            Command::Mcp => self.speak_mcp()?,
            Command::Teach(review @ Teach::Data { action: Some(DataAction::Review { .. }) }) => self.teach(review)?,
            other => {
                return interrupt::with_switch(|cancel| {
                    let ragwell = self.ragwell.with_cancel(cancel);
                    Program { ragwell: &ragwell, ..*self }.run_until_cancelled(other, cancel)
                });
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn run_until_cancelled(&self, command: Command, cancel: &Cancel) -> Result<ExitCode> {
        match command {
            Command::Add { paths, collection, watch: false } => return self.add(paths, collection),
            Command::Add { paths, collection, watch: true } => self.watch(paths, collection, cancel)?,
            Command::Remove { paths } => self.remove(paths)?,
            Command::Docs => self.list_documents()?,
            Command::Reindex { pictures: false } => self.reindex()?,
            Command::Reindex { pictures: true } => self.embed_pictures()?,
            Command::Search { query, image, k, within } => self.search(&query, image, k.into(), within)?,
            Command::Train(train) => self.train(train)?,
            Command::Report(compare) => self.report(compare)?,
            Command::Improve { budget, exclude, forget, figures } => self.improve(budget, exclude, forget, figures)?,
            Command::Teach(command) => self.teach(command)?,
            Command::Check { file } => self.check(&file)?,
            Command::Eval(eval) => self.evaluate(&eval)?,
            Command::Adapters { action } => self.manage_adapters(action.unwrap_or(AdapterAction::List))?,
            Command::Status => return self.status(),
            Command::Settings => self.output.result(self.config.values(), &self.config.values().to_string())?,
            Command::Bench(benchmark) => self.bench(benchmark)?,
            Command::Doctor { gpu } => return self.doctor(gpu),
            Command::Administer(command) => self.administer(command)?,
            Command::Ask { .. } | Command::Chat(_) | Command::Mcp => return self.run(command),
            Command::Serve { .. }
            | Command::Worker { .. }
            | Command::Restore { .. }
            | Command::Completions { .. }
            | Command::Manual { .. } => {
                unreachable!("these run before the library is opened")
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn status(&self) -> Result<ExitCode> {
        let status = self.ragwell.status()?;
        self.output.result(&status, &wording::status(&status))?;
        Ok(exit_code(status.cluster_error.is_none()))
    }
}
