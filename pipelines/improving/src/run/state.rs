//! A run, and the states that it goes through.

use anyhow::Result;
use ragwell_core::{AdapterSet, Call, Modality, Question};
use ragwell_datasets::metrics::Scores;

use super::saved::Saved;
use crate::budget::{AnswerTimes, Plan, Schedule, Time};
use crate::clock::Stopwatch;
use crate::examples::dataset::{Curation, Dataset};
use crate::order::Trial;
use crate::parts::Parts;
use crate::records::Base;
use crate::report::RunReport;
use crate::scoring::{Score, Scored};

/// The state itself is not stored. The one that a stopped run resumes in follows from what is:
///
/// - Without a dataset, the run begins in its first state again. The questions that it wrote are in the library.
/// - With a dataset, it begins in `Assembled`, where the live model's answers come from the cache. It then goes on to
///   `Training` with the first stage that has no report, or to `Judging` if every stage has one.
pub(crate) enum State {
    /// The first state of a run on the library's text.
    Writing(Plan),
    /// The first state of a run that only puts this adapter to the gate.
    Contesting(String),
    /// The first state of a run on the library's figures.
    WritingOnFigures,
    Assembling(Plan, Written),
    AssemblingFigures(Written),
    /// The examples are made, and fit into memory. It is the first state of a run on labelled rows.
    Assembled(Box<Dataset>, Schedule),
    /// The first stage without a report is next.
    Training(Box<Training>),
    Judging(Box<Training>),
    /// The live model got so many of the held-out questions right that nothing is trained.
    NothingToGain(Box<Training>, usize),
    Done(Box<RunReport>),
}

pub(crate) struct Written {
    pub counts: Curation,
    /// Written examples with higher ids are new to the adapter that the run goes on from.
    pub newest_learned: i64,
}

/// What the stages and the gate work with.
pub(crate) struct Training {
    pub dataset: Dataset,
    pub schedule: Schedule,
    pub pins: Vec<Question>,
    pub baseline: Baseline,
}

/// The live model's first answers.
#[derive(Default)]
pub(crate) struct Baseline {
    pub scores: Scores,
    pub times: AnswerTimes,
}

impl State {
    /// `Training` while a stage has no report, and then `Judging`.
    pub fn next_stage(training: Box<Training>, saved: &Saved) -> Self {
        let has_next = saved.stages.len() < training.schedule.stages.len();
        if has_next { Self::Training(training) } else { Self::Judging(training) }
    }
}

/// What is settled before a run is opened, and stays so. `None` in place of an adapter is the base model.
pub(crate) struct Setup<'a> {
    /// Whether the examples are about text or about images.
    pub modality: Modality,
    /// Whether the model that is trained is the text model, which may also be the one that sees.
    pub trains_text_model: bool,
    pub base: Base,
    /// The adapter to beat.
    pub live: Option<String>,
    /// The adapter to go on from.
    pub parent: Option<String>,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    pub trial: Option<Trial>,
    /// Whether the candidate is an adapter that was there before the run.
    pub is_contest: bool,
    pub fingerprint: String,
    pub budget: f64,
    pub stopwatch: Stopwatch<'a>,
}

impl Setup<'_> {
    pub fn is_trial(&self) -> bool {
        self.trial.is_some()
    }

    pub fn time(&self) -> Time {
        Time { budget: self.budget, spent: self.stopwatch.seconds() }
    }
}

/// A run that has its record in the database.
pub(crate) struct Run<'a> {
    pub id: String,
    pub setup: Setup<'a>,
    pub saved: Saved,
    pub parts: &'a Parts<'a>,
}

impl Run<'_> {
    pub fn save(&self) -> Result<()> {
        self.parts.runs.save_state(&self.id, &serde_json::to_string(&self.saved)?)
    }

    pub fn score(
        &self,
        questions: &[Question],
        adapter: Option<&str>,
        seconds: f64,
        task: &str,
        call: &Call,
    ) -> Result<Scored> {
        let adapter_set = AdapterSet::only(self.setup.modality, adapter.map(String::from));
        self.parts.scorer.score(Score { questions: questions.to_vec(), adapter_set, seconds, task: task.into() }, call)
    }
}
