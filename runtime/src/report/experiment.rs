//! Trains and scores the stages of an experiment.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ragwell_core::{AdapterSet, Modality, digest};
use ragwell_datasets::{estimate, questions};
use ragwell_improving::examples::holdout;
use ragwell_improving::examples::orders::Rows;
use ragwell_improving::settings::StageShares;
use ragwell_improving::{Evaluation, Improve, Material, Stage, Trial};
use ragwell_team::clerk::RunDetail;
use ragwell_team::evaluator::{Circumstances, Evaluate};
use ragwell_team::registry::{Manage, Resolve};
use ragwell_weights::files::write_bytes;
use serde::Serialize;

use super::cells::Cells;
use super::page;
use super::table::{Report, TestSet, Trained};
use crate::DataFile;
use crate::api::client::Client;

const WORTH: &str = "worth";

/// What [`Ragwell::report`](crate::Ragwell::report) trains and scores.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The files to train on.
    pub data: Vec<DataFile>,
    /// The files to score each stage on. Nothing that resembles their questions is trained on.
    pub tests: Vec<PathBuf>,
    /// The stages, in the order they run.
    pub stages: Vec<Stage>,
    /// The wall time of all the stages together; scoring comes on top.
    pub budget: Duration,
    /// The most questions to take from each test file, evenly spaced.
    pub limit: usize,
    /// The adapter to start from, or `base`.
    pub start: String,
    /// Whether to train on the prompts that `ask` sends, and compare its verified replies by worth. Otherwise the
    /// model's own replies to whole passages are compared by F1, as in the papers.
    pub verified: bool,
    /// The folder for the report and its finished pieces of work.
    pub folder: PathBuf,
}

struct Reporter<'a> {
    client: &'a Client,
    folder: &'a Path,
    cells: Cells,
    files: Vec<Rows>,
    /// The marks of the test questions.
    excluded: Vec<String>,
    /// The model that is trained, and answers every question.
    modality: Modality,
    is_verified: bool,
}

/// Writes the report after each row. What the folder already holds is not done again.
pub(crate) fn run(client: &Client, experiment: &Experiment) -> Result<Report> {
    let Experiment { stages, budget, folder, .. } = experiment;
    let mut sets = Vec::new();
    let mut excluded = Vec::new();
    for path in &experiment.tests {
        let questions = questions::read(path)?;
        excluded.extend(questions.iter().flat_map(holdout::marks));
        sets.push(TestSet::new(path, evenly_spaced(&questions, experiment.limit)));
    }
    let files: Vec<Rows> = experiment.data.iter().map(DataFile::read).collect::<crate::Result<_>>()?;
    let has_images = files.iter().flat_map(|file| &file.questions).any(|row| !row.images.is_empty());
    let modality = if has_images { Modality::Image } else { Modality::Text };
    let mut adapter = starting_adapter(client, experiment, modality)?;
    let is_verified = experiment.verified;
    let reporter = Reporter { client, folder, cells: Cells::open(folder)?, files, excluded, modality, is_verified };
    let plan = reporter.plan_digest(experiment)?;

    let settings = client.settings();
    let shares = StageShares {
        sft: settings.sft.share,
        context: settings.context.share,
        dapo: settings.dapo.share,
        cream: settings.cream.share,
    };
    let mut report = Report::new(settings, *budget, sets, if is_verified { WORTH } else { "f1" });
    reporter.add_row(&mut report, adapter.clone().unwrap_or("base".into()), &adapter, None)?;
    let mut seconds_left = budget.as_secs_f64();
    for (position, &stage) in stages.iter().enumerate() {
        let shares_ahead: f64 = stages[position..].iter().map(|&stage| shares.of(stage)).sum();
        let seconds = seconds_left.max(0.0) * shares.of(stage) / shares_ahead;
        let trained = reporter.trained(stage, &adapter, seconds, &(&plan, position, &adapter))?;
        seconds_left -= trained.seconds.min(seconds);
        adapter = trained.report.adapter.clone().or(adapter);
        reporter.add_row(&mut report, format!("+{stage}"), &adapter, Some(trained))?;
    }
    Ok(report)
}

/// `None` is the base model.
fn starting_adapter(client: &Client, experiment: &Experiment, modality: Modality) -> Result<Option<String>> {
    let start = client.send(&client.actors.registry, Resolve(Some(experiment.start.clone())))?;
    ensure!(
        start.only != Some(Modality::Image) || modality == Modality::Image,
        "--from names the vision model, and the data has no images; start from `base` or the text model's adapter"
    );
    let adapter = start.adapter(modality);
    ensure!(
        adapter.is_some() || experiment.stages.first() != Some(&Stage::Cream),
        "`cream` needs an adapter to start from; put `sft` before it, or give --from ID"
    );
    Ok(adapter)
}

impl Reporter<'_> {
    /// Everything besides the question and the adapter that an answer depends on.
    fn circumstances(&self) -> Result<(String, bool)> {
        Ok((self.client.send(&self.client.actors.evaluator, Circumstances(self.modality))?, self.is_verified))
    }

    /// A digest of all that decides what the stages learn.
    fn plan_digest(&self, experiment: &Experiment) -> Result<String> {
        let settings = self.client.settings().deciding();
        let circumstances = self.circumstances()?;
        let plan = (&self.files, &self.excluded, &experiment.stages, experiment.budget, settings, circumstances);
        Ok(digest(serde_json::to_vec(&plan)?))
    }

    fn add_row(
        &self,
        report: &mut Report,
        name: String,
        adapter: &Option<String>,
        trained: Option<Trained>,
    ) -> Result<()> {
        let mut scores = Vec::new();
        for set in &report.sets {
            let key = (self.circumstances()?, adapter, &set.questions);
            scores.push(self.cells.get("scores", &key, |_| true, || self.score(&name, adapter, set))?);
        }
        report.add(name, adapter.clone(), trained, scores);
        write(report, self.folder).with_context(|| format!("cannot write the report to {}", self.folder.display()))
    }

    fn score(&self, name: &str, adapter: &Option<String>, set: &TestSet) -> Result<Evaluation> {
        self.client.direct_call().note(format!("scoring {name} on {}", set.name))?;
        let request = Evaluate {
            questions: set.questions.clone(),
            adapter_set: AdapterSet::only(self.modality, adapter.clone()),
            is_checked: self.is_verified,
            all_metrics: !self.is_verified,
        };
        let mut evaluation = self.client.send(&self.client.actors.evaluator, request)?;
        // The report's folder is out of `remove`'s reach, so it keeps no text.
        for prediction in &mut evaluation.predictions {
            prediction.answer.clear();
            prediction.citations.clear();
            prediction.candidates.clear();
            prediction.metrics.insert(WORTH.into(), 100.0 * prediction.outcome.worth());
        }
        evaluation.metrics = estimate::of_each(evaluation.predictions.iter().map(|prediction| &prediction.metrics));
        Ok(evaluation)
    }

    /// The stage's stored run if its adapter is still in the data folder, or else a new run.
    fn trained(&self, stage: Stage, start: &Option<String>, seconds: f64, key: &impl Serialize) -> Result<Trained> {
        let known = self.client.send(&self.client.actors.registry, Manage::List)?.adapters;
        let has_its_adapter = |stored: &Trained| {
            stored.report.adapter.as_ref().is_none_or(|id| known.iter().any(|adapter| adapter.id == *id))
        };
        self.cells.get(&stage.to_string(), key, has_its_adapter, || self.train(stage, start, seconds))
    }

    fn train(&self, stage: Stage, start: &Option<String>, seconds: f64) -> Result<Trained> {
        let order = Improve {
            material: Material::Labelled { files: self.files.clone(), stages: Some(vec![stage]) },
            excluded: self.excluded.clone(),
            seconds,
            trial: Some(Trial { start: start.clone(), is_verified: self.is_verified }),
            recovering: false,
        };
        let began = Instant::now();
        let report = self.client.send(&self.client.actors.improver, order)?;
        // A run that was resumed did some of its work before this call.
        let seconds = began.elapsed().as_secs_f64().max(report.stages.iter().map(|stage| stage.seconds).sum());
        let (steps, _) = self.client.send(&self.client.actors.clerk, RunDetail(report.run.clone()))?;
        Ok(Trained { report, seconds, steps })
    }
}

/// Takes items from all over the list, because a file's first questions are often all about one article.
fn evenly_spaced<T: Clone>(items: &[T], limit: usize) -> Vec<T> {
    let count = limit.min(items.len());
    (0..count).map(|n| items[n * items.len() / count].clone()).collect()
}

fn write(report: &Report, folder: &Path) -> Result<()> {
    write_bytes(&folder.join("report.json"), &serde_json::to_vec_pretty(report)?)?;
    write_bytes(&folder.join("report.html"), page::render(report)?.as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_takes_questions_from_all_over_the_file() {
        let numbers = Vec::from_iter(0..10);
        assert_eq!([4, 99].map(|limit| super::evenly_spaced(&numbers, limit)), [vec![0, 2, 5, 7], numbers]);
    }
}
