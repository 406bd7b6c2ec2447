//! The Parser turns one file into sections. It runs libraries on files from anywhere, so it has a process of its own.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use ragwell_core::{Call, Request};
use ragwell_documents::{Document, MarkedPage, Reading, marked_page};
use ragwell_search::ingest::Parse;
use ragwell_supervision::Handle;
use ragwell_supervision::child::{Child, Lost, Program};
use serde::{Deserialize, Serialize};

use crate::originals::as_it_was_read;

/// The actor's name, and the role of its child process.
pub const NAME: &str = "parser";
/// The same for the Parser that draws pages, which must not wait behind an ingest.
pub const VIEWER: &str = "viewer";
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
            ocr_follows: parse.ocr_follows,
            languages: &parse.languages,
            off_limits: &parse.off_limits,
            tick: &|| call.report(parse.progress.clone()),
        };
        let document = reading.read(&parse.path, parse.format);
        call.check()?;
        Ok(document.map_err(|error| format!("{error:#}")))
    }
}

/// Asks for a PDF's page as a picture.
#[derive(Serialize, Deserialize)]
pub struct DrawPage {
    pub path: PathBuf,
    /// Of the bytes that the library read. No other file is drawn.
    pub hash: String,
    pub page: u32,
    pub quote: String,
}

impl Request for DrawPage {
    /// The error says what is wrong with the file.
    type Reply = Result<MarkedPage, String>;
}

impl Handle<DrawPage> for FileReader {
    fn handle(
        &mut self,
        DrawPage { path, hash, page, quote }: DrawPage,
        _: &Call,
    ) -> Result<Result<MarkedPage, String>> {
        let drawn = as_it_was_read(&path, &hash).and_then(|file| marked_page(read_all(file)?, page, &quote));
        Ok(drawn.map_err(|error| format!("{error:#}")))
    }
}

fn read_all(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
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
    fn take_child(&mut self, path: &Path, role: &str, call: &Call) -> Result<Child> {
        if let Some(mut child) = self.idle_child.take()
            && child.is_alive()
        {
            return Ok(child);
        }
        let program = Program { path: path.into(), name: "ragwell", version: env!("CARGO_PKG_VERSION") };
        Child::start(&program, role, self.parts.memory_mb << 20, call)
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

    fn in_child<T, M: Request<Reply = Result<T, String>>>(
        &mut self,
        role: &str,
        file: PathBuf,
        message: M,
        call: &Call,
    ) -> Result<M::Reply>
    where
        FileReader: Handle<M>,
    {
        let Some(program) = self.parts.program.clone() else { return FileReader.handle(message, call) };
        let mut child = self.take_child(&program, role, call)?;
        let mebibytes = file.metadata().map_or(0, |file| file.len() >> 20);
        let timeout = Duration::from_secs(self.parts.seconds + SECONDS_PER_MEBIBYTE * mebibytes);
        match child.ask(&message, timeout, call) {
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

impl Handle<Parse> for Parser {
    fn handle(&mut self, parse: Parse, call: &Call) -> Result<Result<Document, String>> {
        self.in_child(NAME, parse.path.clone(), parse, call)
    }
}

impl Handle<DrawPage> for Parser {
    fn handle(&mut self, draw: DrawPage, call: &Call) -> Result<Result<MarkedPage, String>> {
        self.in_child(VIEWER, draw.path.clone(), draw, call)
    }
}
