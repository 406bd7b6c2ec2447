//! A report's contents: a row for each stage, with its scores on each test file and their means.

use std::collections::BTreeMap;
use std::iter::zip;
use std::path::Path;
use std::time::Duration;

use ragwell_answering::english::kind::{self, Kind};
use ragwell_core::Question;
use ragwell_datasets::estimate::{self, Estimate};
use ragwell_improving::{Evaluation, RunReport, Stage};
use ragwell_team::settings::Settings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The result of an experiment.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The wall time that the stages had together.
    pub budget_seconds: f64,
    /// The metric that the gains are of: `f1`, or `worth` for verified replies.
    pub measure: &'static str,
    /// The test files.
    pub sets: Vec<TestSet>,
    /// A row for the starting point, and one for each stage.
    pub rows: Vec<Row>,
    /// The settings that decide the results.
    #[schemars(with = "Value")]
    settings: Settings,
}

/// A file of test questions.
#[derive(Serialize, JsonSchema)]
pub struct TestSet {
    /// The file's name with its folder's, since so many files are called `test`.
    pub name: String,
    /// The number of questions that were asked.
    pub count: usize,
    /// Whether every question asks for a summary. Such a set stays out of the means.
    pub is_summaries: bool,
    #[serde(skip)]
    pub(super) questions: Vec<Question>,
}

/// The scores at the starting point, or after a stage.
#[derive(Serialize, JsonSchema)]
pub struct Row {
    /// The starting adapter's id, `base`, or the stage's name after a plus sign.
    pub name: String,
    /// The adapter that was scored; `None` for the base model.
    pub adapter: Option<String>,
    /// Each test set's metrics, in the order of the report's sets.
    pub sets: Vec<BTreeMap<String, Estimate>>,
    /// For each metric that all question sets have, the mean of the sets' means.
    pub mean: BTreeMap<String, Estimate>,
    /// The paired change of the measure's mean from the row before.
    pub gain: Option<Estimate>,
    /// The paired change of the measure's mean from the first row.
    pub total_gain: Option<Estimate>,
    /// The answers that the stage sampled for each step.
    pub samples_per_step: Option<f64>,
    /// The stage's run; `None` in the first row.
    pub training: Option<Trained>,
    /// Each question's value of the measure, for each set that counts in the means.
    #[serde(skip)]
    values: Vec<Vec<f64>>,
}

/// One stage's run.
#[derive(Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trained {
    /// The run's own report.
    #[serde(flatten)]
    pub report: RunReport,
    /// The run's wall time, with the preparing of its examples.
    pub seconds: f64,
    /// What each step measured.
    pub steps: Vec<Value>,
}

impl TestSet {
    pub(super) fn new(path: &Path, questions: Vec<Question>) -> Self {
        let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
        let name = path.strip_prefix(above).unwrap_or(path).with_extension("").display().to_string();
        let is_summaries = questions.iter().all(|row| kind::of(&row.question) == Kind::Summary);
        Self { name, count: questions.len(), is_summaries, questions }
    }
}

impl Report {
    /// The measure as a heading.
    pub fn measure_name(&self) -> &'static str {
        if self.measure == "f1" { "F1" } else { self.measure }
    }

    pub(super) fn new(settings: &Settings, budget: Duration, sets: Vec<TestSet>, measure: &'static str) -> Self {
        Self { budget_seconds: budget.as_secs_f64(), measure, sets, rows: Vec::new(), settings: settings.deciding() }
    }

    pub(super) fn add(
        &mut self,
        name: String,
        adapter: Option<String>,
        training: Option<Trained>,
        scores: Vec<Evaluation>,
    ) {
        let mut counted = Vec::new();
        for (set, evaluation) in zip(&self.sets, &scores) {
            if !set.is_summaries {
                counted.push(evaluation);
            }
        }
        let mean = means(&counted);
        let values = values_of(self.measure, &counted);
        let gain = self.rows.last().and_then(|before| paired_gain(&values, &before.values));
        let total_gain = self.rows.first().and_then(|first| paired_gain(&values, &first.values));
        let samples_per_step = training.as_ref().and_then(Trained::samples_per_step);
        let sets = scores.into_iter().map(|evaluation| evaluation.metrics).collect();
        self.rows.push(Row { name, adapter, sets, mean, gain, total_gain, samples_per_step, training, values });
    }
}

impl Trained {
    pub(super) fn stage(&self) -> Stage {
        self.report.stages[0].name
    }

    fn samples_per_step(&self) -> Option<f64> {
        let samples = self.steps.last()?["samples"].as_f64()?;
        Some(samples / self.steps.len() as f64)
    }
}

/// Each question's value of a metric, for each set.
fn values_of(metric: &str, sets: &[&Evaluation]) -> Vec<Vec<f64>> {
    let mut values = Vec::new();
    for set in sets {
        values.push(set.predictions.iter().filter_map(|prediction| prediction.metrics.get(metric)).copied().collect());
    }
    values
}

fn means(sets: &[&Evaluation]) -> BTreeMap<String, Estimate> {
    let mut means = BTreeMap::new();
    let Some(first) = sets.first() else { return means };
    for metric in first.metrics.keys() {
        if let Some(mean) = mean_of(&values_of(metric, sets)) {
            means.insert(metric.clone(), mean);
        }
    }
    means
}

fn paired_gain(now: &[Vec<f64>], before: &[Vec<f64>]) -> Option<Estimate> {
    let mut changes: Vec<Vec<f64>> = Vec::new();
    for (now, before) in zip(now, before) {
        changes.push(zip(now, before).map(|(now, before)| now - before).collect());
    }
    mean_of(&changes)
}

/// The mean of the sets' means; `None` unless every set has values.
fn mean_of(sets: &[Vec<f64>]) -> Option<Estimate> {
    if sets.is_empty() || sets.iter().any(Vec::is_empty) {
        return None;
    }
    let sets: Vec<&[f64]> = sets.iter().map(Vec::as_slice).collect();
    Some(estimate::of_sets(&sets))
}
