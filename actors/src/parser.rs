//! The Parser turns one file into sections. It runs libraries on files from anywhere, so it has a process of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use ragwell_documents::{Document, Format, Reading, Tesseract};
use serde::{Deserialize, Serialize};

use crate::supervision::child::{Child, Lost};
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Progress};

pub const NAME: &str = "parser";
/// On top of `parsing.seconds`, since a file's typed text is read in one step.
const SECONDS_PER_MEBIBYTE: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct Parse {
    pub path: PathBuf,
    pub format: Format,
    pub tesseract: Option<Tesseract>,
    /// Files and folders that a web page's pictures are not read from: other collections', and removed ones.
    pub off_limits: Vec<PathBuf>,
    /// Reported after each slow step.
    pub progress: Progress,
}

impl Request for Parse {
    /// The error is the file's own.
    type Reply = Result<Document, String>;
}

pub struct Parser;

impl Handle<Parse> for Parser {
    fn handle(&mut self, parse: Parse, call: &Call) -> Result<Result<Document, String>> {
        let reading = Reading {
            tesseract: parse.tesseract.as_ref(),
            off_limits: &parse.off_limits,
            tick: &|| call.report(parse.progress.clone()),
        };
        let document = reading.read(&parse.path, parse.format);
        call.check()?;
        Ok(document.map_err(|error| format!("{error:#}")))
    }
}

/// The Parser, wherever the settings put it.
pub struct PlacedParser {
    environment: Arc<Environment>,
    child: Option<Child>,
}

impl PlacedParser {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { environment, child: None })
    }
}

impl Handle<Parse> for PlacedParser {
    fn handle(&mut self, parse: Parse, call: &Call) -> Result<Result<Document, String>> {
        let settings = &self.environment.settings.parsing;
        if settings.program.is_empty() {
            return Parser.handle(parse, call);
        }
        let idle = self.child.take().and_then(|mut child| child.is_alive().then_some(child));
        let mut child =
            match idle {
                Some(child) => child,
                None => Child::start(settings.program.as_ref(), NAME, settings.memory_mb << 20, call).with_context(
                    || format!("cannot start `{}` to read files; check `parsing.program`", settings.program),
                )?,
            };
        let mebibytes = parse.path.metadata().map_or(0, |file| file.len() >> 20);
        let patience = Duration::from_secs(settings.seconds + SECONDS_PER_MEBIBYTE * mebibytes);
        match child.ask(&parse, patience, call).map_err(anyhow::Error::downcast) {
            Ok(reply) => {
                self.child = Some(child);
                reply
            }
            Err(Ok(Lost::Hung(seconds))) => Ok(Err(format!(
                "reading it made no progress for {seconds} seconds; save it again, or raise `parsing.seconds`"
            ))),
            Err(Ok(Lost::Died(status))) => Ok(Err(format!(
                "it crashed its reader or needed over {} MB ({status}); save it again, split it, or raise `parsing.memory_mb`",
                settings.memory_mb
            ))),
            Err(Err(error)) => Err(error),
        }
    }
}
