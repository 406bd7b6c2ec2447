//! `data`: the examples that `improve` wrote.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{ArgGroup, Subcommand};
use serde_json::json;

use super::commands::Program;
use super::input::read_line;
use super::output::warn;
use super::wording::count;
use crate::review::{ExampleInfo, ExampleStatus, Judgement};
use crate::text::one_line;

#[derive(Subcommand)]
pub enum DataAction {
    /// Show each example with its source and quality
    List {
        /// Only those that are accepted, doubtful or rejected
        #[arg(long, value_parser = status)]
        status: Option<ExampleStatus>,
    },
    /// Go through the doubtful examples, or judge the one with this ID
    #[command(group = ArgGroup::new("verdict").multiple(true).requires("id"))]
    Review {
        #[arg(requires = "verdict")]
        id: Option<i64>,
        /// Train on it, whatever its score
        #[arg(long, group = "verdict", conflicts_with = "reject")]
        accept: bool,
        /// Never use it
        #[arg(long, group = "verdict", conflicts_with_all = ["question", "answer"])]
        reject: bool,
        /// Accept it with this question
        #[arg(long, group = "verdict", value_name = "TEXT")]
        question: Option<String>,
        /// Accept it with this answer
        #[arg(long, group = "verdict", value_name = "TEXT", allow_hyphen_values = true)]
        answer: Option<String>,
    },
    /// Write the examples with their passages, as JSON Lines that `train` and `eval` read
    Export { file: PathBuf },
    /// Write labelled questions as chats: the prompt that `ask` would give the model, and the reply to learn
    Chats { questions: PathBuf, file: PathBuf },
}

fn status(name: &str) -> Result<ExampleStatus, &'static str> {
    serde_json::from_value(name.to_lowercase().into()).map_err(|_| "use accepted, doubtful or rejected")
}

fn describe(example: &ExampleInfo) -> String {
    let ExampleInfo { id, question, answer, source, quote, quality, .. } = example;
    let state = format!("{:?}, {:?}{}", example.status, example.side, if example.retired { ", retired" } else { "" })
        .to_lowercase();
    format!("{id}. {question}\n   {answer}\n   \"{}\"\n   {source} (quality {quality:.1}, {state})\n", one_line(quote))
}

impl Program<'_> {
    pub fn data(&self, action: DataAction) -> Result<()> {
        match action {
            DataAction::List { status } => self.list_examples(status),
            DataAction::Review { id: None, .. } => self.review_doubtful(),
            DataAction::Review { id: Some(id), reject, question, answer, .. } => {
                let judgement = if question.is_some() || answer.is_some() {
                    Judgement::Fix { question, answer }
                } else if reject {
                    Judgement::Reject
                } else {
                    Judgement::Accept
                };
                self.ragwell.review_example(id, judgement)?;
                self.output.result(json!({ "reviewed": 1 }), "Recorded.")
            }
            DataAction::Export { file } => {
                let rows = self.ragwell.export_examples()?;
                anyhow::ensure!(!rows.is_empty(), "there are no examples yet; `ragwell improve` writes them");
                self.write_rows(&rows, &file)
            }
            DataAction::Chats { questions, file } => {
                let is_input =
                    file.canonicalize().is_ok_and(|file| questions.canonicalize().is_ok_and(|own| own == file));
                anyhow::ensure!(!is_input, "{} holds the questions; name another file to write", file.display());
                self.write_rows(&self.ragwell.example_chats(&questions)?, &file)
            }
        }
    }

    fn write_rows(&self, rows: &[impl serde::Serialize], file: &Path) -> Result<()> {
        let mut lines = Vec::new();
        for row in rows {
            writeln!(lines, "{}", serde_json::to_string(row)?)?;
        }
        std::fs::write(file, lines).with_context(|| format!("cannot write {}", file.display()))?;
        let words = format!("Wrote {} to {}.", count(rows.len(), "row"), file.display());
        self.output.result(json!({ "exported": rows.len() }), &words)
    }

    fn list_examples(&self, wanted: Option<ExampleStatus>) -> Result<()> {
        let mut examples = self.ragwell.examples()?;
        let number_of = |status: ExampleStatus| examples.iter().filter(|example| example.status == status).count();
        let accepted = number_of(ExampleStatus::Accepted);
        let doubtful = number_of(ExampleStatus::Doubtful);
        let rejected = number_of(ExampleStatus::Rejected);
        let summary = if examples.is_empty() {
            "There are no examples yet. `ragwell improve` writes them.".into()
        } else {
            format!("{accepted} accepted, {doubtful} doubtful, {rejected} rejected.")
        };
        examples.retain(|example| wanted.is_none_or(|wanted| example.status == wanted));
        let listed: String = examples.iter().map(|example| describe(example) + "\n").collect();
        let value = json!({ "examples": examples, "accepted": accepted, "doubtful": doubtful, "rejected": rejected });
        self.output.result(value, &format!("{listed}{summary}"))
    }

    fn review_doubtful(&self) -> Result<()> {
        let mut doubtful = self.ragwell.examples()?;
        doubtful.retain(|example| example.status == ExampleStatus::Doubtful);
        let mut reviewed = 0;
        for example in &doubtful {
            warn(&format!("\n{}", describe(example)));
            match ask_for_decision()? {
                Decision::Judge(judgement) => {
                    self.ragwell.review_example(example.id, judgement)?;
                    reviewed += 1;
                }
                Decision::Skip => {}
                Decision::Quit => break,
            }
        }
        let left = doubtful.len() - reviewed;
        let words = format!("{reviewed} reviewed, {left} still doubtful.");
        self.output.result(json!({ "reviewed": reviewed, "doubtful": left }), &words)
    }
}

/// What a person does with a doubtful example.
enum Decision {
    Judge(Judgement),
    Skip,
    Quit,
}

/// Asks until the person has decided. The end of the input quits.
fn ask_for_decision() -> Result<Decision> {
    loop {
        let Some(key) = prompt("[a]ccept, [f]ix, [r]eject, [s]kip or [q]uit?")? else { return Ok(Decision::Quit) };
        match key.to_lowercase().as_str() {
            "a" | "accept" => return Ok(Decision::Judge(Judgement::Accept)),
            "r" | "reject" => return Ok(Decision::Judge(Judgement::Reject)),
            "f" | "fix" => {
                let question = prompt("Question (Enter keeps it):")?.filter(|text| !text.is_empty());
                let answer = prompt("Answer (Enter keeps it):")?.filter(|text| !text.is_empty());
                if question.is_some() || answer.is_some() {
                    return Ok(Decision::Judge(Judgement::Fix { question, answer }));
                }
            }
            "s" | "skip" => return Ok(Decision::Skip),
            "q" | "quit" => return Ok(Decision::Quit),
            _ => {}
        }
    }
}

fn prompt(text: &str) -> Result<Option<String>> {
    write!(std::io::stderr(), "{text} ")?;
    read_line()
}
