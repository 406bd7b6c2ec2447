//! `ask` and `chat`.

use std::collections::VecDeque;
use std::io::{BufRead, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::arguments::Manner;
use super::commands::Program;
use super::output::{Closed, warn};
use super::{interrupt, wording};
use crate::{Answer, Error, ErrorKind, Question};

/// Small models lose their way in more.
const EXCHANGES_KEPT: usize = 3;
const MAX_INPUT_BYTES: u64 = 1 << 20;

impl Manner {
    fn question(&self, text: &str) -> Question {
        Question { adapter: self.adapter.clone(), source: self.source.clone(), ..Question::new(text).style(self.style) }
    }
}

impl Program<'_> {
    pub fn ask(&self, words: &[String], manner: &Manner) -> Result<()> {
        let mut text = words.join(" ");
        if text == "-" || (words.is_empty() && !std::io::stdin().is_terminal()) {
            text = read_input(|input, text| input.read_to_string(text))?;
        }
        self.answer(&manner.question(&text)).map(drop)
    }

    pub fn chat(&self, manner: &Manner) -> Result<ExitCode> {
        let (typed, mut exchanges, mut status) = (std::io::stdin().is_terminal(), VecDeque::new(), ExitCode::SUCCESS);
        if typed {
            warn("Ask about your documents. /new starts afresh; /quit or Ctrl-D ends.");
        }
        loop {
            if typed {
                write!(std::io::stderr(), "\n> ")?;
            }
            let line = read_input(|input, text| input.read_line(text))?;
            match line.trim() {
                _ if line.is_empty() => return Ok(status),
                "/quit" | "/exit" => return Ok(status),
                "/new" => exchanges.clear(),
                "" => {}
                text => {
                    let after = |question: Question, (asked, said): &(String, String)| question.after(asked, said);
                    match self.answer(&exchanges.iter().fold(manner.question(text), after)) {
                        Ok(answer) => exchanges.push_back((text.into(), answer.answer)),
                        Err(error) if error.is::<Closed>() || (!typed && is_cancelled(&error)) => return Err(error),
                        Err(error) => {
                            self.output.fail(&error);
                            status = ExitCode::from(u8::from(!typed));
                        }
                    }
                    exchanges.drain(..exchanges.len().saturating_sub(EXCHANGES_KEPT));
                }
            }
        }
    }

    fn answer(&self, question: &Question) -> Result<Answer> {
        let answer = interrupt::allow(self.ragwell, |ragwell| ragwell.ask(question))?;
        self.output.answer(&answer, &wording::sources(&answer))?;
        Ok(answer)
    }
}

fn is_cancelled(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(Error::kind) == Some(ErrorKind::Cancelled)
}

fn read_input(read: impl FnOnce(&mut dyn BufRead, &mut String) -> std::io::Result<usize>) -> Result<String> {
    let mut text = String::new();
    let length = read(&mut std::io::stdin().lock().take(MAX_INPUT_BYTES + 1), &mut text)
        .context("cannot read the question from standard input; send it as UTF-8")?;
    ensure!(length as u64 <= MAX_INPUT_BYTES, "the question is over the limit of {MAX_INPUT_BYTES} bytes; shorten it");
    Ok(text)
}
