//! `ask` and `chat`.

use std::collections::VecDeque;
use std::io::{BufRead, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use ragwell_actors::Picture;
use ragwell_task::follow_up::leans_back;
use ragwell_task::prompt::is_refusal;
use ragwell_task::style::{self, Style};

use super::arguments::Manner;
use super::commands::Program;
use super::output::{Closed, warn};
use super::teaching::Rating;
use super::{interrupt, wording};
use crate::{Answer, Error, ErrorKind, Question};

/// Small models lose their way in more.
const EXCHANGES_KEPT: usize = 3;
const MAX_INPUT_BYTES: u64 = 1 << 20;
const CHAT_HELP: &str =
    "After an answer: /up, /down, /correct TEXT, /withdraw, /pin [WORDS]. /new starts afresh; /quit or Ctrl-D ends.";

struct Exchange {
    id: String,
    asked: String,
    said: String,
    stands_alone: bool,
    disliked: bool,
}

impl Manner {
    fn question(&self, text: &str) -> Result<Question> {
        let question = Question {
            adapter: self.adapter.clone(),
            scope: self.within.scope(),
            ..Question::new(text).style(self.style)
        };
        self.images.iter().try_fold(question, |question, path| Ok(question.image(Picture::read(path)?.0)))
    }
}

impl Program<'_> {
    pub fn ask(&self, words: &[String], manner: &Manner) -> Result<()> {
        let mut text = words.join(" ");
        if text == "-" || (words.is_empty() && !std::io::stdin().is_terminal()) {
            text = read_input(|input, text| input.read_to_string(text))?;
        }
        let answer = self.answer(&manner.question(&text)?)?;
        if std::io::stderr().is_terminal() && !self.output.is_json() {
            let id = &answer.id;
            warn(&match answer.corrected {
                true => format!("To take the correction back: ragwell feedback {id} withdraw"),
                false => format!("To rate it: ragwell feedback {id} up|down [--correction TEXT]"),
            });
        }
        Ok(())
    }

    pub fn chat(&self, manner: &Manner) -> Result<ExitCode> {
        let (typed, mut exchanges, mut status) = (std::io::stdin().is_terminal(), VecDeque::new(), ExitCode::SUCCESS);
        if typed {
            warn(&format!("Ask about your documents. {CHAT_HELP}"));
        }
        loop {
            if typed {
                write!(std::io::stderr(), "\n> ")?;
            }
            let Some(line) = read_line()?.filter(|line| !["/quit", "/exit"].contains(&line.to_lowercase().as_str()))
            else {
                return Ok(status);
            };
            match self.take_turn(&line, manner, &mut exchanges) {
                Ok(()) => {}
                Err(error) if error.is::<Closed>() || (!typed && is_cancelled(&error)) => return Err(error),
                Err(error) => {
                    self.output.fail(&error);
                    status = ExitCode::from(u8::from(!typed));
                }
            }
            exchanges.drain(..exchanges.len().saturating_sub(EXCHANGES_KEPT));
        }
    }

    fn take_turn(&self, line: &str, manner: &Manner, exchanges: &mut VecDeque<Exchange>) -> Result<()> {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // A question may begin with a path.
        match first.strip_prefix('/').filter(|name| name.chars().all(char::is_alphabetic)).map(str::to_lowercase) {
            Some(name) if name == "new" => exchanges.clear(),
            Some(name) if name == "help" => warn(CHAT_HELP),
            Some(name) => self.react(&name, rest.trim(), exchanges.back_mut())?,
            None if line.is_empty() => {}
            None => {
                let after = |question: Question, earlier: &Exchange| question.after(&earlier.asked, &earlier.said);
                let Answer { id, answer, .. } = self.answer(&exchanges.iter().fold(manner.question(line)?, after))?;
                let stands_alone = manner.within.scope().is_whole()
                    && manner.images.is_empty()
                    && (exchanges.is_empty() || !leans_back(line));
                exchanges.push_back(Exchange { id, asked: line.into(), said: answer, stands_alone, disliked: false });
            }
        }
        Ok(())
    }

    /// A command about the last answer.
    fn react(&self, name: &str, text: &str, last: Option<&mut Exchange>) -> Result<()> {
        let rating = match name {
            "up" => Some(Rating::Up),
            "down" | "correct" => Some(Rating::Down),
            "withdraw" => Some(Rating::Withdraw),
            "pin" => None,
            _ => bail!("`/{name}` is not a command. {CHAT_HELP}"),
        };
        let last = last.with_context(|| format!("`/{name}` is about the last answer; ask something first"))?;
        let Some(rating) = rating else {
            ensure!(
                last.stands_alone,
                "a pin is asked without the conversation, --source and --image; use `ragwell pins add QUESTION ANSWER`"
            );
            ensure!(
                !text.is_empty()
                    || (!last.disliked && (style::of_answer(&last.said) == Style::Short || is_refusal(&last.said))),
                "give the words that a right reply holds, as in `/pin 17:40`"
            );
            let pins = self.ragwell.pin(&last.asked, if text.is_empty() { &last.said } else { text })?;
            return self.output.result(serde_json::json!({ "pins": pins }), "Pinned.");
        };
        let correction = (name == "correct").then(|| text.to_string());
        ensure!(
            correction.is_some() || text.is_empty(),
            "`/{name}` takes no text; give the right answer with /correct"
        );
        self.feedback(&last.id, rating, correction.clone())?;
        last.disliked = name == "down";
        last.said = correction.unwrap_or(std::mem::take(&mut last.said));
        Ok(())
    }

    fn answer(&self, question: &Question) -> Result<Answer> {
        let answer = interrupt::allow(self.ragwell, |ragwell| ragwell.ask(question))?;
        self.output.answer(&answer, &wording::sources(&answer, !question.scope.is_whole()))?;
        Ok(answer)
    }
}

/// Trimmed; `None` at the end of the input.
pub fn read_line() -> Result<Option<String>> {
    let line = read_input(|input, text| input.read_line(text))?;
    Ok((!line.is_empty()).then(|| line.trim().into()))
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
