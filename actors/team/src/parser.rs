//! The Parser turns one file into sections. It runs libraries on files from anywhere, so it has a process of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use ragwell_core::Call;
use ragwell_documents::{Document, Reading};
use ragwell_search::ingest::Parse;
use ragwell_supervision::Handle;
use ragwell_supervision::child::{Child, Lost, Program};

/// The actor's name, and the role of its child process.
pub const NAME: &str = "parser";
/// A file gets this on top of `parsing.seconds`, since its typed text is read in one step.
const SECONDS_PER_MEBIBYTE: u64 = 2;

#[derive(Clone)]
pub struct ParserParts {
    /// `parsing.program`. Without a program, files are read in this process.
    pub program: Option<PathBuf>,
    /// `parsing.seconds`: how long reading may go without progress.
    pub seconds: u64,
    /// `parsing.memory_mb`: the child's memory limit.
    pub memory_mb: u64,
}

/// Reads files in the process that it is in. The Parser's child serves one.
pub struct FileReader;

impl Handle<Parse> for FileReader {
    fn handle(&mut self, parse: Parse, call: &Call) -> Result<Result<Document, String>> {
        let reading = Reading {
            tesseract: parse.tesseract.as_ref(),
            languages: &parse.languages,
            off_limits: &parse.off_limits,
            tick: &|| call.report(parse.progress.clone()),
        };
        let document = reading.read(&parse.path, parse.format);
        call.check()?;
        Ok(document.map_err(|error| format!("{error:#}")))
    }
}

pub struct Parser {
    parts: ParserParts,
    /// The child process, between two files.
    idle_child: Option<Child>,
}

impl Parser {
    pub fn new(parts: ParserParts) -> Result<Self> {
        Ok(Self { parts, idle_child: None })
    }

    /// The idle child, or a new one if that has died.
    fn take_child(&mut self, path: &Path, call: &Call) -> Result<Child> {
        if let Some(mut child) = self.idle_child.take()
            && child.is_alive()
        {
            return Ok(child);
        }
        let program = Program { path: path.into(), name: "ragwell", version: env!("CARGO_PKG_VERSION") };
        Child::start(&program, NAME, self.parts.memory_mb << 20, call)
            .with_context(|| format!("cannot start `{}` to read files; check `parsing.program`", path.display()))
    }

    /// The problem to report for a file that hung or crashed the child.
    fn explain(&self, lost: Lost) -> String {
        match lost {
            Lost::Hung(seconds) => {
                format!("reading it made no progress for {seconds} seconds; save it again, or raise `parsing.seconds`")
            }
            Lost::Died(status) => format!(
                "it crashed its reader or needed over {} MB ({status}); save it again, split it, or raise `parsing.memory_mb`",
                self.parts.memory_mb
            ),
        }
    }
}

impl Handle<Parse> for Parser {
    fn handle(&mut self, parse: Parse, call: &Call) -> Result<Result<Document, String>> {
        let Some(program) = self.parts.program.clone() else { return FileReader.handle(parse, call) };
        let mut child = self.take_child(&program, call)?;
        let mebibytes = parse.path.metadata().map_or(0, |file| file.len() >> 20);
        let timeout = Duration::from_secs(self.parts.seconds + SECONDS_PER_MEBIBYTE * mebibytes);
        match child.ask(&parse, timeout, call) {
            Ok(reply) => {
                self.idle_child = Some(child);
                reply
            }
            Err(error) => {
                let lost = error.downcast::<Lost>()?;
                Ok(Err(self.explain(lost)))
            }
        }
    }
}
