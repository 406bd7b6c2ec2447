//! One run's steps: the baseline, each stage, then the gate, all within one budget.

use std::time::Instant;

use anyhow::Result;
use ragwell_store::{AdapterRecord, Standing, Store};
use ragwell_task::gate::{self, Decision, LOOKS, Paired, Verdict};
use ragwell_task::metrics::{Scores, summarise};
use ragwell_task::questions::Question;
use ragwell_weights::base::BaseModel;
use serde::{Deserialize, Serialize};

use super::{RunReport, StageReport, Team};
use crate::curator::Dataset;
use crate::evaluator::{Judge, Judgement, Score, Scored};
use crate::supervision::Call;
use crate::trainer::{Stage, Train};

/// Of the budget, at most, for the live model's first answers, and for looks of the gate beyond its first.
const BASELINE_SHARE: f64 = 0.25;
const GATE_SHARE: f64 = 0.3;
/// Kept back for loading models and writing files.
const SPARE_SECONDS: f64 = 3.0;

/// Saved after each stage. Within a stage, the trainer's checkpoint takes over.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// The rows that were prepared.
    pub rows: usize,
    pub stages: Vec<StageReport>,
    /// The result of the last stage that was kept.
    pub candidate: Option<String>,
    /// Every stage's result.
    pub made: Vec<String>,
}

pub struct Run<'a> {
    pub id: String,
    pub state: State,
    pub store: &'a Store,
    pub team: &'a Team,
    pub call: &'a Call,
    pub base: &'a BaseModel,
    pub live: Option<String>,
    pub parent: Option<String>,
    pub dataset: Dataset,
    pub stages: &'a [Stage],
    pub began: Instant,
    pub budget: f64,
}

/// The live model's first answers.
struct Baseline {
    scores: Scores,
    answer_seconds: f64,
    /// Questions of the gate's first look that it had no time for.
    unanswered: usize,
}

impl Run<'_> {
    pub fn complete(&mut self) -> Result<RunReport> {
        self.save()?;
        let baseline = self.baseline()?;
        for position in self.state.stages.len()..self.stages.len() {
            let seconds =
                (self.seconds_left() - self.reserve(&baseline, position)) / (self.stages.len() - position) as f64;
            self.stage(position, seconds)?;
            self.save()?;
        }
        self.store.set_run_position(&self.id, "gate", 0)?;
        let judgement = match self.state.candidate.clone() {
            Some(candidate) => {
                let (questions, live) = (self.dataset.gate.clone(), self.live.clone());
                self.team
                    .evaluator
                    .call(Judge { questions, live, candidate, seconds: self.seconds_left() }, self.call)?
            }
            None => {
                let cause =
                    self.state.stages.iter().find_map(|stage| {
                        Some(format!("`{}` took no step, because {}", stage.name, stage.note.as_ref()?))
                    });
                let verdict = Verdict {
                    decision: Decision::Inconclusive,
                    reason: format!("nothing to judge: {}", cause.unwrap_or_default()),
                };
                Judgement { verdict, before: baseline.scores.clone(), after: baseline.scores }
            }
        };
        self.finish(judgement)
    }

    fn save(&self) -> Result<()> {
        self.store.save_run_state(&self.id, &serde_json::to_string(&self.state)?)
    }

    fn seconds_left(&self) -> f64 {
        self.budget - self.began.elapsed().as_secs_f64() - SPARE_SECONDS
    }

    fn score(&self, questions: &[Question], adapter: &Option<String>, seconds: f64, task: &str) -> Result<Scored> {
        let (questions, adapter) = (questions.into(), adapter.clone());
        self.team.evaluator.call(Score { questions, adapter, seconds, task: task.into() }, self.call)
    }

    /// The gate needs these answers anyway; giving them first also shows how long an answer takes.
    fn baseline(&self) -> Result<Baseline> {
        let anchors = gate::anchors();
        let questions = [&anchors, &self.dataset.gate[..LOOKS[0].min(self.dataset.gate.len())]].concat();
        let Scored { outcomes, seconds } =
            self.score(&questions, &self.live, BASELINE_SHARE * self.budget, "scoring the live model")?;
        // The first answer also loads the models, and held-out questions, which need retrieval, take longest.
        let typical = [anchors.len() + 1, 1, 0].into_iter().find(|&skipped| skipped < seconds.len());
        let typical = &seconds[typical.unwrap_or(0)..];
        Ok(Baseline {
            scores: summarise(outcomes.get(anchors.len()..).unwrap_or_default()),
            answer_seconds: typical.iter().sum::<f64>() / typical.len().max(1) as f64,
            unanswered: questions.len() - outcomes.len(),
        })
    }

    /// The seconds that judging will need once the stage at `position` has run.
    fn reserve(&self, &Baseline { answer_seconds, unanswered, .. }: &Baseline, position: usize) -> f64 {
        let [first, second, _] = LOOKS.map(|look| look.min(self.dataset.gate.len()));
        let validations = if self.stages.len() > 1 { self.stages.len() - position.saturating_sub(1) } else { 0 };
        let answers = unanswered + gate::anchors().len() + first + validations * self.validation().len();
        let needed = answer_seconds * answers as f64;
        let wanted = needed + answer_seconds * (2 * (second - first)) as f64;
        (wanted.min(GATE_SHARE * self.budget).max(1.1 * needed) + SPARE_SECONDS).min(0.6 * self.seconds_left())
    }

    fn validation(&self) -> &[Question] {
        &self.dataset.validation[..LOOKS[0].min(self.dataset.validation.len())]
    }

    fn stage(&mut self, position: usize, seconds: f64) -> Result<()> {
        let (stage, start) = (self.stages[position], self.state.candidate.clone().or(self.parent.clone()));
        if stage == Stage::Cream && start.is_none() {
            let note = Some("no stage before it made an adapter".into());
            self.state.stages.push(StageReport { note, ..StageReport::new(stage, Default::default()) });
            return Ok(());
        }
        self.store.set_run_position(&self.id, &stage.to_string(), 0)?;
        self.team.release_serving_models(self.call)?;
        let order =
            Train { run: self.id.clone(), position, stage, start, examples: self.dataset.examples.clone(), seconds };
        let result = self.team.trainer.call(order, self.call)?;
        let mut report = StageReport::new(stage, result.summary);
        self.state.made.extend(result.adapter.clone());
        // The first result is left to the gate.
        if report.kept
            && self.state.candidate.is_some()
            && let Some(fall) = self.harm(&result.adapter)?
        {
            (report.kept, report.note) =
                (false, Some(format!("it was undone: F1 on the validation questions fell by {fall:.1} points")));
        }
        if report.kept {
            self.state.candidate = result.adapter;
        }
        self.state.stages.push(report);
        Ok(())
    }

    /// How far F1 fell from the candidate so far to `next`, if it clearly fell.
    fn harm(&self, next: &Option<String>) -> Result<Option<f64>> {
        let seconds = 0.2 * self.seconds_left();
        let before =
            self.score(self.validation(), &self.state.candidate, seconds, "scoring the stage before")?.outcomes;
        let after = self.score(&self.validation()[..before.len()], next, seconds, "scoring the stage")?.outcomes;
        Ok(gate::harm(Paired { live: &before, candidate: &after }))
    }

    fn finish(&self, Judgement { mut verdict, before, after }: Judgement) -> Result<RunReport> {
        if verdict.decision == Decision::Promoted && self.store.live_adapter(&self.base.hash)? != self.live {
            let reason =
                "inconclusive: another adapter was made live during the run, and this one was not compared with it";
            verdict = Verdict { decision: Decision::Inconclusive, reason: reason.into() };
        }
        let record =
            self.state.candidate.clone().filter(|id| Some(id) != self.parent.as_ref()).map(|id| AdapterRecord {
                id,
                base_hash: self.base.hash.clone(),
                base_name: self.base.name.clone(),
                parent: self.parent.clone(),
                rival: self.live.clone(),
                run: Some(self.id.clone()),
                standing: match verdict.decision {
                    Decision::Promoted => Standing::Promoted,
                    Decision::Rejected => Standing::Rejected,
                    Decision::Inconclusive => Standing::Inconclusive,
                },
                reason: verdict.reason.clone(),
            });
        let report = RunReport {
            run: self.id.clone(),
            adapter: self.state.candidate.clone(),
            promoted: record.as_ref().is_some_and(|record| record.standing == Standing::Promoted),
            reason: verdict.reason,
            before,
            after,
            stages: self.state.stages.clone(),
            rows: self.dataset.counts.clone(),
        };
        self.store.finish_run(&self.id, &serde_json::to_string(&report)?, record.as_ref())?;
        Ok(report)
    }
}
