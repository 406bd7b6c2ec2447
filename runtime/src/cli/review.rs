//! `data`: the examples that `improve` wrote.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgGroup, Subcommand};
use ragwell_actors::notebook::{ExampleInfo, Judgement};
use ragwell_task::quality::Status;
use ragwell_task::text::one_line;
use serde_json::json;

use super::commands::Program;
use super::conversation::read_line;
use super::output::warn;
use super::wording::count;

#[derive(Subcommand)]
pub enum DataAction {
    /// Show each example with its source and quality
    List {
        /// Only those that are accepted, doubtful or rejected
        #[arg(long, value_parser = status)]
        status: Option<Status>,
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
}

fn status(name: &str) -> Result<Status, &'static str> {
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
                let judgement = match (&question, &answer) {
                    (None, None) if reject => Judgement::Reject,
                    (None, None) => Judgement::Accept,
                    _ => Judgement::Fix { question, answer },
                };
                self.ragwell.review(id, judgement)?;
                self.output.result(json!({ "reviewed": 1 }), "Recorded.")
            }
            DataAction::Export { file } => {
                let (rows, mut lines) = (self.ragwell.export_examples()?, Vec::new());
                anyhow::ensure!(!rows.is_empty(), "there are no examples yet; `ragwell improve` writes them");
                for row in &rows {
                    writeln!(lines, "{}", serde_json::to_string(row)?)?;
                }
                std::fs::write(&file, lines).with_context(|| format!("cannot write {}", file.display()))?;
                self.output.result(
                    json!({ "exported": rows.len() }),
                    &format!("Wrote {} to {}.", count(rows.len(), "row"), file.display()),
                )
            }
        }
    }

    fn list_examples(&self, wanted: Option<Status>) -> Result<()> {
        let mut examples = self.ragwell.examples()?;
        let [accepted, doubtful, rejected] = [Status::Accepted, Status::Doubtful, Status::Rejected]
            .map(|status| examples.iter().filter(|one| one.status == status).count());
        let summary = match examples.len() {
            0 => "There are no examples yet. `ragwell improve` writes them.".into(),
            _ => format!("{accepted} accepted, {doubtful} doubtful, {rejected} rejected."),
        };
        examples.retain(|one| wanted.is_none_or(|wanted| one.status == wanted));
        let words: String = examples.iter().map(|one| describe(one) + "\n").chain([summary]).collect();
        self.output.result(
            json!({ "examples": examples, "accepted": accepted, "doubtful": doubtful, "rejected": rejected }),
            &words,
        )
    }

    fn review_doubtful(&self) -> Result<()> {
        let doubtful: Vec<_> =
            self.ragwell.examples()?.into_iter().filter(|one| one.status == Status::Doubtful).collect();
        let typed = |prompt: &str| {
            write!(std::io::stderr(), "{prompt} ")?;
            read_line()
        };
        let change = |prompt| anyhow::Ok(typed(prompt)?.filter(|text| !text.is_empty()));
        let mut reviewed = 0;
        'examples: for example in &doubtful {
            warn(&format!("\n{}", describe(example)));
            let judgement = loop {
                match typed("[a]ccept, [f]ix, [r]eject, [s]kip or [q]uit?")?.map(|key| key.to_lowercase()).as_deref() {
                    Some("a" | "accept") => break Judgement::Accept,
                    Some("r" | "reject") => break Judgement::Reject,
                    Some("f" | "fix") => {
                        match (change("Question (Enter keeps it):")?, change("Answer (Enter keeps it):")?) {
                            (None, None) => {}
                            (question, answer) => break Judgement::Fix { question, answer },
                        }
                    }
                    Some("s" | "skip") => continue 'examples,
                    Some("q" | "quit") | None => break 'examples,
                    Some(_) => {}
                }
            };
            self.ragwell.review(example.id, judgement)?;
            reviewed += 1;
        }
        let left = doubtful.len() - reviewed;
        self.output.result(
            json!({ "reviewed": reviewed, "doubtful": left }),
            &format!("{reviewed} reviewed, {left} still doubtful."),
        )
    }
}
