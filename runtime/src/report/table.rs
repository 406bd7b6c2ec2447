//! A report's contents: a row for each stage, with its scores on each test file and their means.

use std::collections::BTreeMap;
use std::iter::zip;
use std::path::Path;
use std::time::Duration;

use ragwell_actors::settings::Settings;
use ragwell_task::estimate;
use ragwell_task::questions::Question;
use ragwell_task::reach::{self, Reach};
use serde::Serialize;

use super::Trained;
use crate::{Estimate, Evaluation, Stage};

#[derive(Serialize)]
pub struct Report {
    pub budget_seconds: f64,
    pub sets: Vec<TestSet>,
    pub rows: Vec<Row>,
    pub settings: Settings,
}

#[derive(Serialize)]
pub struct TestSet {
    pub name: String,
    pub count: usize,
    /// Such a set stays out of the means.
    pub is_summaries: bool,
    #[serde(skip)]
    pub questions: Vec<Question>,
}

impl TestSet {
    /// Its name has its folder's too, since so many files are called `test`.
    pub fn new(path: &Path, questions: Vec<Question>) -> Self {
        let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
        let name = path.strip_prefix(above).unwrap_or(path).with_extension("").display().to_string();
        let is_summaries = questions.iter().all(|row| reach::of(&row.question) == Reach::Summary);
        Self { name, count: questions.len(), is_summaries, questions }
    }
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub adapter: Option<String>,
    /// In the order of the report's sets.
    pub sets: Vec<BTreeMap<String, Estimate>>,
    /// Of each metric that all question sets have, the mean of the sets' means.
    pub mean: BTreeMap<String, Estimate>,
    /// The paired change of that mean for F1, from the row before and from the first.
    pub gain: Option<Estimate>,
    pub total_gain: Option<Estimate>,
    pub samples_per_step: Option<f64>,
    pub training: Option<Trained>,
    #[serde(skip)]
    f1: Vec<Vec<f64>>,
}

fn mean_of(sets: &[Vec<f64>]) -> Option<Estimate> {
    let is_whole = !sets.is_empty() && sets.iter().all(|set| !set.is_empty());
    is_whole.then(|| estimate::of_sets(&Vec::from_iter(sets.iter().map(Vec::as_slice))))
}

impl Report {
    pub fn new(settings: &Settings, budget: Duration, sets: Vec<TestSet>) -> Self {
        Self { budget_seconds: budget.as_secs_f64(), sets, rows: Vec::new(), settings: settings.deciding() }
    }

    pub fn add(&mut self, name: String, adapter: Option<String>, training: Option<Trained>, scores: Vec<Evaluation>) {
        let counted = Vec::from_iter(zip(&self.sets, &scores).filter(|(set, _)| !set.is_summaries).map(|one| one.1));
        let values = |metric: &str| {
            let of_set =
                |set: &&Evaluation| set.predictions.iter().filter_map(|one| one.metrics.get(metric)).copied().collect();
            Vec::from_iter(counted.iter().map(of_set))
        };
        let names = counted.iter().take(1).flat_map(|first| first.metrics.keys());
        let (mean, f1) =
            (names.filter_map(|name| Some((name.clone(), mean_of(&values(name))?))).collect(), values("f1"));
        let gain_over = |other: &Row| {
            let changes = |(now, before): (&Vec<f64>, &Vec<f64>)| zip(now, before).map(|(a, b)| a - b).collect();
            mean_of(&Vec::from_iter(zip(&f1, &other.f1).map(changes)))
        };
        let (gain, total_gain) = (self.rows.last().and_then(gain_over), self.rows.first().and_then(gain_over));
        let samples_per_step = training.as_ref().and_then(Trained::samples_per_step);
        let sets = scores.into_iter().map(|set| set.metrics).collect();
        self.rows.push(Row { name, adapter, sets, mean, gain, total_gain, samples_per_step, training, f1 });
    }
}

impl Trained {
    pub fn stage(&self) -> Stage {
        self.report.stages[0].name
    }

    fn samples_per_step(&self) -> Option<f64> {
        Some(self.steps.last()?["samples"].as_f64()? / self.steps.len() as f64)
    }
}
