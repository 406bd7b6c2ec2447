//! Training runs: on labelled files, or on the library itself.

use std::path::PathBuf;
use std::time::Duration;

use ragwell_core::Invalid;
use ragwell_datasets::questions;
use ragwell_improving::examples::holdout;
use ragwell_improving::{Improve, Material, RunReport, Stage};
use ragwell_team::registry::Resolve;

use super::data_file::DataFile;
use super::error::{Error, Result};
use super::handle::Ragwell;
use crate::report::{self, Experiment, Report};

const DEFAULT_BUDGET: Duration = Duration::from_secs(30 * 60);

/// A run for [`Ragwell::train`].
#[derive(Clone, Debug)]
pub struct Training {
    data: Vec<DataFile>,
    stages: Option<Vec<Stage>>,
    budget: Duration,
    exclude: Vec<PathBuf>,
}

impl Training {
    /// The settings' stages on one file, within 30 minutes.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self::mixing([DataFile::new(data)])
    }

    /// The settings' stages on several files, within 30 minutes.
    pub fn mixing(files: impl IntoIterator<Item = DataFile>) -> Self {
        Self { data: files.into_iter().collect(), stages: None, budget: DEFAULT_BUDGET, exclude: Vec::new() }
    }

    /// Sets the stages, in the order they run.
    pub fn stages(self, stages: impl IntoIterator<Item = Stage>) -> Self {
        Self { stages: Some(stages.into_iter().collect()), ..self }
    }

    /// Adds a file whose questions no example may resemble, so that they stay a fair test.
    pub fn exclude(mut self, questions: impl Into<PathBuf>) -> Self {
        self.exclude.push(questions.into());
        self
    }

    /// Bounds the whole run's wall time, the gate included.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    fn order(&self) -> Result<Improve> {
        let files = self.data.iter().map(DataFile::read).collect::<Result<_>>()?;
        order(Material::Labelled { files, stages: self.stages.clone() }, self.budget, &self.exclude)
    }
}

/// A run for [`Ragwell::improve`].
#[derive(Clone, Debug)]
pub struct Improvement {
    budget: Duration,
    exclude: Vec<PathBuf>,
    forget: bool,
    figures: bool,
}

impl Improvement {
    /// The budget bounds the whole run's wall time, the gate included.
    pub fn within(budget: Duration) -> Self {
        Self { budget, exclude: Vec::new(), forget: false, figures: false }
    }

    /// Adds a file whose questions no example may resemble, so that they stay a fair test.
    pub fn exclude(mut self, questions: impl Into<PathBuf>) -> Self {
        self.exclude.push(questions.into());
        self
    }

    /// Goes back first to an adapter whose documents have not changed at all, or to the base model.
    pub fn forget(self) -> Self {
        Self { forget: true, ..self }
    }

    /// Trains the vision model on the library's figures, whether it is its turn or not.
    pub fn figures(self) -> Self {
        Self { figures: true, ..self }
    }

    pub(crate) fn order(&self) -> Result<Improve> {
        order(Material::Library { forget: self.forget, figures: self.figures }, self.budget, &self.exclude)
    }
}

impl Ragwell {
    /// Trains an adapter, and makes it live if it passes the gate. The same call resumes a run that was stopped.
    pub fn train(&self, training: &Training) -> Result<RunReport> {
        self.send(&self.actors().improver, training.order()?)
    }

    /// Writes questions about the documents, trains on them and on the feedback, and makes the adapter live if it
    /// passes the gate. The same call resumes a run that was stopped.
    pub fn improve(&self, improvement: &Improvement) -> Result<RunReport> {
        self.send(&self.actors().improver, improvement.order()?)
    }

    /// Puts an adapter that is already there to the gate, against the live one and on questions about the documents. It
    /// goes live if it passes.
    pub fn judge_adapter(&self, id: &str, budget: Duration) -> Result<RunReport> {
        let adapter = self.send(&self.actors().registry, Resolve(Some(id.into())))?.text;
        let remedy =
            || Invalid(format!("`{id}` is no adapter of the text model; name one from `ragwell adapters list`"));
        let adapter = adapter.ok_or_else(|| Error::new(remedy().into()))?;
        self.send(&self.actors().improver, Improve::new(Material::Contest { adapter }, budget))
    }

    /// Trains the stages one after another, scores each on every test file, and writes `report.json` and `report.html`
    /// after each. Nothing goes live. What the experiment's folder already holds is not done again.
    pub fn report(&self, experiment: &Experiment) -> Result<Report> {
        report::run(&self.client, experiment).map_err(Error::new)
    }
}

/// Reads a run's budget, such as `90s`, `30m` or `2h`. The error is the remedy.
pub fn parse_budget(text: &str) -> std::result::Result<Duration, &'static str> {
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(time) if !time.is_zero() => Ok(time),
        _ => Err("give a time with its unit, like 90s, 30m or 2h"),
    }
}

fn order(material: Material, budget: Duration, exclude: &[PathBuf]) -> Result<Improve> {
    let mut order = Improve::new(material, budget);
    for file in exclude {
        let rows = questions::read(file).map_err(Error::new)?;
        order.excluded.extend(rows.iter().flat_map(holdout::marks));
    }
    Ok(order)
}
