//! `ragwell report`: trains the stages one after another, and scores the result of each on every test file.

mod cells;
mod page;
mod table;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ragwell_actors::clerk::RunDetail;
use ragwell_actors::curator::Rows;
use ragwell_actors::evaluator::{Circumstances, Evaluate};
use ragwell_actors::improver::{Improve, Material, Trial};
use ragwell_actors::registry::Resolve;
use ragwell_actors::{Lineup, Modality};
use ragwell_task::holdout::marks;
use ragwell_task::{digest, questions};
use ragwell_weights::files::write_bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use cells::Cells;
pub use table::{Report, Row, TestSet};

use crate::{DataFile, Evaluation, Progress, Ragwell, RunReport, Stage};

pub struct Experiment {
    pub data: Vec<DataFile>,
    pub tests: Vec<PathBuf>,
    pub stages: Vec<Stage>,
    /// For all the stages together; scoring is outside it.
    pub budget: Duration,
    pub limit: usize,
    pub start: String,
    pub folder: PathBuf,
}

/// One stage's run.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    #[serde(flatten)]
    pub report: RunReport,
    /// With the preparing of its examples.
    pub seconds: f64,
    pub steps: Vec<Value>,
}

struct Reporter<'a> {
    ragwell: &'a Ragwell,
    cells: Cells,
    files: Vec<Rows>,
    excluded: Vec<String>,
    /// The model that is trained, and answers every question.
    modality: Modality,
}

impl Reporter<'_> {
    fn note(&self, note: String) -> Result<()> {
        self.ragwell.direct_call().report(Progress::Note(note))
    }

    fn score(&self, name: &str, adapter: &Option<String>, set: &TestSet) -> Result<Evaluation> {
        let (ragwell, evaluator) = (self.ragwell, &self.ragwell.actors.evaluator);
        let key = (ragwell.send(evaluator, Circumstances(self.modality))?, adapter, &set.questions);
        let evaluate = || {
            self.note(format!("scoring {name} on {}", set.name))?;
            let order = Evaluate {
                questions: set.questions.clone(),
                lineup: Lineup::only(self.modality, adapter.clone()),
                all_metrics: true,
            };
            let mut evaluation = ragwell.send(evaluator, order)?;
            // The report's folder is out of `remove`'s reach, so it keeps no text.
            for prediction in &mut evaluation.predictions {
                prediction.answer.clear();
                prediction.citations.clear();
            }
            Ok(evaluation)
        };
        self.cells.get("scores", &key, |_| true, evaluate)
    }

    fn train(&self, stage: Stage, start: &Option<String>, seconds: f64, key: &impl Serialize) -> Result<Trained> {
        let (ragwell, known) = (self.ragwell, self.ragwell.adapters()?.adapters);
        let is_here = |done: &Trained| done.report.adapter.iter().all(|id| known.iter().any(|one| one.id == *id));
        self.cells.get(&stage.to_string(), key, is_here, || {
            let material = Material::Labelled { files: self.files.clone(), stages: Some(vec![stage]) };
            let (excluded, trial, began) =
                (self.excluded.clone(), Some(Trial { start: start.clone() }), Instant::now());
            let order = Improve { material, excluded, seconds, trial, recovering: false };
            let report = ragwell.send(&ragwell.actors.improver, order)?;
            // A run that was resumed did some of its work before this call.
            let seconds = began.elapsed().as_secs_f64().max(report.stages.iter().map(|stage| stage.seconds).sum());
            let (steps, _) = ragwell.send(&ragwell.actors.clerk, RunDetail(report.run.clone()))?;
            Ok(Trained { report, seconds, steps })
        })
    }
}

impl Ragwell {
    /// Writes the report after each row. What the folder already holds is not done again.
    pub(crate) fn report(&self, experiment: &Experiment) -> Result<Report> {
        let Experiment { stages, budget, folder, .. } = experiment;
        let (mut sets, mut excluded) = (Vec::new(), Vec::new());
        for path in &experiment.tests {
            let questions = questions::read(path)?;
            excluded.extend(questions.iter().flat_map(marks));
            sets.push(TestSet::new(path, evenly_spaced(&questions, experiment.limit)));
        }
        let files: Vec<Rows> = experiment.data.iter().map(DataFile::read).collect::<Result<_>>()?;
        let has_images = files.iter().flat_map(|file| &file.questions).any(|row| !row.images.is_empty());
        let modality = if has_images { Modality::Image } else { Modality::Text };
        let (settings, start) = (&self.actors.environment.settings, Resolve(Some(experiment.start.clone())));
        let start = self.send(&self.actors.registry, start)?;
        ensure!(
            start.only != Some(Modality::Image) || has_images,
            "--from names the vision model, and the data has no images; start from `base` or the text model's adapter"
        );
        let mut adapter = start.adapter(modality);
        ensure!(
            adapter.is_some() || stages.first() != Some(&Stage::Cream),
            "`cream` needs an adapter to start from; put `sft` before it, or give --from ID"
        );
        let reporter = Reporter { ragwell: self, cells: Cells::open(folder)?, files, excluded, modality };
        let circumstances = self.send(&self.actors.evaluator, Circumstances(modality))?;
        let plan = (&reporter.files, &reporter.excluded, stages, budget, settings.deciding(), circumstances);
        let plan = digest(serde_json::to_vec(&plan)?);

        let (mut report, mut left) = (Report::new(settings, *budget, sets), budget.as_secs_f64());
        let mut add_row = |name: String, adapter: &Option<String>, trained| {
            let scores = report.sets.iter().map(|set| reporter.score(&name, adapter, set)).collect::<Result<_>>()?;
            report.add(name, adapter.clone(), trained, scores);
            write(&report, folder).with_context(|| format!("cannot write the report to {}", folder.display()))
        };
        add_row(adapter.clone().unwrap_or("base".into()), &adapter, None)?;
        for (position, &stage) in stages.iter().enumerate() {
            let ahead: f64 = stages[position..].iter().map(|&stage| settings.share(stage)).sum();
            let seconds = left.max(0.0) * settings.share(stage) / ahead;
            let trained = reporter.train(stage, &adapter, seconds, &(&plan, position, &adapter))?;
            (left, adapter) = (left - trained.seconds.min(seconds), trained.report.adapter.clone().or(adapter));
            add_row(format!("+{stage}"), &adapter, Some(trained))?;
        }
        Ok(report)
    }
}

/// A file's first questions are often all about one article.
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
