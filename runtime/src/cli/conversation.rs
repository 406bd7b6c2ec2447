//! `ask` and `chat`.

use std::collections::VecDeque;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::Manner;
use super::commands::{Program, exit_code};
use super::input::{read_all, read_line};
use super::output::{Closed, warn};
use super::teaching::Rating;
use super::{interrupt, wording};
use crate::text::{is_follow_up, is_refusal, style_of_answer};
use crate::{Answer, Error, ErrorKind, Question, Style, images};

/// Small models lose their way in a longer conversation.
const EXCHANGES_KEPT: usize = 3;
const CHAT_HELP: &str =
    "After an answer: /up, /down, /correct TEXT, /withdraw, /pin [WORDS]. /new starts afresh; exit or Ctrl-D ends.";

/// A question of a chat, with its answer.
struct Exchange {
    id: String,
    question: String,
    answer: String,
    /// Whether the question means the same without the conversation and the options.
    stands_alone: bool,
    disliked: bool,
}

impl Manner {
    fn question(&self, text: &str) -> Result<Question> {
        let mut question = Question::new(text).style(self.style);
        if let Some(id) = &self.adapter {
            question = question.adapter(id);
        }
        if let Some(path) = &self.within.source {
            question = question.source(path);
        }
        if let Some(name) = &self.within.collection {
            question = question.collection(name);
        }
        for path in &self.images {
            question = question.image(images::read(path)?);
        }
        Ok(question)
    }
}

impl Program<'_> {
    pub fn ask(&self, words: &[String], manner: &Manner) -> Result<()> {
        let mut text = words.join(" ");
        if text == "-" || (words.is_empty() && !std::io::stdin().is_terminal()) {
            text = read_all()?;
        }
        let answer = self.answer(&manner.question(&text)?, manner)?;
        if std::io::stderr().is_terminal() && !self.output.is_json() {
            let id = &answer.id;
            if answer.corrected {
                warn(&format!("To take the correction back: ragwell feedback {id} withdraw"));
            } else {
                warn(&format!("To rate it: ragwell feedback {id} up|down [--correction TEXT]"));
            }
        }
        Ok(())
    }

    /// A failed turn makes the whole chat fail only if the input is not a terminal.
    pub fn chat(&self, manner: &Manner) -> Result<ExitCode> {
        let is_typed = std::io::stdin().is_terminal();
        let mut exchanges = VecDeque::new();
        let mut has_failed = false;
        if is_typed {
            warn(&format!("Ask about your documents. {CHAT_HELP}"));
        }
        loop {
            if is_typed {
                write!(std::io::stderr(), "\n> ")?;
            }
            let Some(line) = read_line()? else { break };
            if ["/quit", "/exit", "quit", "exit"].contains(&line.to_lowercase().as_str()) {
                break;
            }
            if let Err(error) = self.take_turn(&line, manner, &mut exchanges) {
                if error.is::<Closed>() || (!is_typed && is_cancelled(&error)) {
                    return Err(error);
                }
                self.output.fail(&error);
                has_failed = true;
            }
            while exchanges.len() > EXCHANGES_KEPT {
                exchanges.pop_front();
            }
        }
        Ok(exit_code(is_typed || !has_failed))
    }

    fn take_turn(&self, line: &str, manner: &Manner, exchanges: &mut VecDeque<Exchange>) -> Result<()> {
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match command_name(first).as_deref() {
            Some("new") => exchanges.clear(),
            Some("help") => warn(CHAT_HELP),
            Some(name) => self.react(name, rest.trim(), exchanges.back_mut())?,
            None if line.is_empty() => {}
            None => {
                let exchange = self.converse(line, manner, exchanges)?;
                exchanges.push_back(exchange);
            }
        }
        Ok(())
    }

    fn converse(&self, text: &str, manner: &Manner, earlier: &VecDeque<Exchange>) -> Result<Exchange> {
        let mut question = manner.question(text)?;
        for exchange in earlier {
            question = question.after(&exchange.question, &exchange.answer);
        }
        let Answer { id, answer, .. } = self.answer(&question, manner)?;
        let stands_alone =
            manner.within.is_whole_library() && manner.images.is_empty() && (earlier.is_empty() || !is_follow_up(text));
        Ok(Exchange { id, question: text.into(), answer, stands_alone, disliked: false })
    }

    /// Runs a command about the last answer.
    fn react(&self, name: &str, text: &str, last: Option<&mut Exchange>) -> Result<()> {
        let rating = match name {
            "up" => Some(Rating::Up),
            "down" | "correct" => Some(Rating::Down),
            "withdraw" => Some(Rating::Withdraw),
            "pin" => None,
            _ => bail!("`/{name}` is not a command. {CHAT_HELP}"),
        };
        let last = last.with_context(|| format!("`/{name}` is about the last answer; ask something first"))?;
        let Some(rating) = rating else { return self.pin(last, text) };
        if name == "correct" {
            self.feedback(&last.id, rating, Some(text.into()))?;
            last.answer = text.into();
        } else {
            ensure!(text.is_empty(), "`/{name}` takes no text; give the right answer with /correct");
            self.feedback(&last.id, rating, None)?;
        }
        last.disliked = name == "down";
        Ok(())
    }

    /// Without `words`, the answer itself is pinned, if it is short and was not disliked.
    fn pin(&self, exchange: &Exchange, words: &str) -> Result<()> {
        ensure!(
            exchange.stands_alone,
            "a pin is asked without the conversation, --source and --image; use `ragwell pins add QUESTION ANSWER`"
        );
        let is_short = style_of_answer(&exchange.answer) == Style::Short || is_refusal(&exchange.answer);
        ensure!(
            !words.is_empty() || (!exchange.disliked && is_short),
            "give the words that a right reply holds, as in `/pin 17:40`"
        );
        let answer = if words.is_empty() { exchange.answer.as_str() } else { words };
        let pins = self.ragwell.pin(&exchange.question, answer)?;
        self.output.result(serde_json::json!({ "pins": pins }), "Pinned.")
    }

    fn answer(&self, question: &Question, manner: &Manner) -> Result<Answer> {
        let answer = interrupt::with_switch(|cancel| self.ragwell.with_cancel(cancel).ask(question))?;
        self.output.answer(&answer, &wording::sources(&answer, !manner.within.is_whole_library()))?;
        Ok(answer)
    }
}

/// A command is a slash and letters alone, since a question may begin with a path.
fn command_name(word: &str) -> Option<String> {
    let name = word.strip_prefix('/')?;
    if name.chars().all(char::is_alphabetic) { Some(name.to_lowercase()) } else { None }
}

fn is_cancelled(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(Error::kind) == Some(ErrorKind::Cancelled)
}
