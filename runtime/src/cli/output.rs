//! Results go to standard output, as words or as JSON; everything else goes to standard error.

use std::io::{ErrorKind, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde::Serialize;

use super::progress::Meter;
use crate::{Answer, Progress};

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

#[derive(Clone)]
pub struct Output {
    json: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    meter: Meter,
    /// Whether an answer has begun on standard output.
    streaming: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, state: Arc::default() }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn progress(&self, progress: Progress) {
        let mut state = self.state();
        match progress {
            Progress::Text(_) if self.json => {}
            Progress::Text(piece) => {
                let piece = if state.streaming { &piece } else { piece.trim_start() };
                state.meter.clear();
                state.streaming |= !piece.is_empty();
                // A failure shows again when the answer's end is printed.
                let _ = print(&inert(piece));
            }
            Progress::Note(note) => {
                state.meter.clear();
                warn(&note);
            }
            other => state.meter.show(&other),
        }
    }

    pub fn result(&self, value: impl Serialize, words: &str) -> Result<()> {
        self.state().meter.clear();
        print(&format!("{}\n", if self.json { serde_json::to_string(&value)? } else { inert(words.trim_end()) }))
    }

    /// `rest` follows the answer's text, which may have been streamed already.
    pub fn answer(&self, answer: &Answer, rest: &str) -> Result<()> {
        let streamed = std::mem::take(&mut self.state().streaming);
        self.result(answer, &format!("{}\n{rest}", if streamed { "" } else { &answer.answer }))
    }

    pub fn fail(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        let mut state = self.state();
        state.meter.clear();
        if std::mem::take(&mut state.streaming) {
            let _ = print("\n");
        }
        if self.json {
            let _ = print(&format!("{}\n", serde_json::json!({ "error": message })));
        }
        warn(&format!("error: {message}"));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A line on standard error. If that is closed, there is nowhere left to say so.
pub fn warn(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}

pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        other => Ok(other?),
    }
}

/// Replaces control characters. A document, a file's name or a model could otherwise send commands to the terminal.
fn inert(text: &str) -> String {
    text.replace('\r', "").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}
