//! Scoring answers and searches.

use std::path::{Path, PathBuf};

use ragwell_answering::support::Checked;
use ragwell_core::{Question, Style};
use ragwell_datasets::questions;
use ragwell_improving::Evaluation;
use ragwell_team::checker::CheckRows;
use ragwell_team::evaluator::{Evaluate, EvaluateReader};
use ragwell_team::registry::Resolve;

use super::connection::DAEMON;
use super::error::{Error, Result};
use super::handle::Ragwell;
use crate::bench::{self, RetrievalScores};

/// A file of labelled questions for [`Ragwell::evaluate`].
#[derive(Clone, Debug)]
pub struct Exam {
    file: PathBuf,
    adapter: Option<String>,
    limit: usize,
    style: Style,
    all_metrics: bool,
}

impl Exam {
    /// Puts every question of the file to the live adapter.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), adapter: None, limit: usize::MAX, style: Style::Auto, all_metrics: false }
    }

    /// Scores this adapter, or `base` for the model without one.
    pub fn adapter(self, id: impl Into<String>) -> Self {
        Self { adapter: Some(id.into()), ..self }
    }

    /// Takes only the first `count` questions.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: count, ..self }
    }

    /// Asks every question in this style. With `Auto`, a row's own style counts.
    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Adds ROUGE, BERTScore, relaxed accuracy, support, the entailment of summaries, and counts of tokens.
    pub fn all_metrics(self) -> Self {
        Self { all_metrics: true, ..self }
    }

    fn questions(&self) -> Result<Vec<Question>> {
        let mut questions = questions::read(&self.file).map_err(Error::new)?;
        questions.truncate(self.limit);
        if self.style != Style::Auto {
            for question in &mut questions {
                question.style = self.style;
            }
        }
        Ok(questions)
    }
}

impl Ragwell {
    /// Answers labelled questions as [`ask`](Self::ask) would, and scores the replies.
    pub fn evaluate(&self, exam: &Exam) -> Result<Evaluation> {
        let questions = exam.questions()?;
        let adapter_set = self.send(&self.actors().registry, Resolve(exam.adapter.clone()))?;
        self.send(
            &self.actors().evaluator,
            Evaluate { questions, adapter_set, is_checked: true, all_metrics: exam.all_metrics },
        )
    }

    /// Scores the extractive reader that teaches [`improve`](Self::improve), in place of the model.
    pub fn evaluate_reader(&self, exam: &Exam) -> Result<Evaluation> {
        self.send(&self.actors().evaluator, EvaluateReader(exam.questions()?))
    }

    /// Scores the search on the first `limit` queries of a BEIR folder.
    pub fn evaluate_retrieval(&self, folder: impl AsRef<Path>, limit: usize) -> Result<RetrievalScores> {
        let mut collection = questions::beir::read(folder.as_ref()).map_err(Error::new)?;
        collection.queries.truncate(limit);
        let call = self.client.direct_call();
        let scores = match &self.daemon {
            Some(link) => link.call(DAEMON, &bench::EvaluateRetrieval(collection), &call),
            None => bench::retrieval(self.actors(), collection, &call),
        };
        scores.map_err(Error::new)
    }

    /// Scores answers from elsewhere against their own passages. The file has lines of
    /// `{id, question, contexts, answer}`.
    pub fn check(&self, file: impl AsRef<Path>) -> Result<Vec<Checked>> {
        let rows = questions::read_answers(file.as_ref()).map_err(Error::new)?;
        self.send(&self.actors().checker, CheckRows(rows))
    }
}
