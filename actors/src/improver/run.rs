//! One run's steps: the baseline, each stage, then the gate, all within one budget.

use std::time::Instant;

use anyhow::Result;
use ragwell_store::{AdapterRecord, Learned, OpenRun, Standing, Store};
use ragwell_task::examples::Example;
use ragwell_task::gate::{self, Decision, LOOKS, Paired, Verdict};
use ragwell_task::metrics::{Scores, summarise};
use ragwell_task::questions::Question;
use ragwell_training::Broken;
use ragwell_weights::base::BaseModel;
use serde::{Deserialize, Serialize};

use super::{RunReport, StageReport, Team};
use crate::curator::Dataset;
use crate::evaluator::{Judge, Judgement, Score, Scored};
use crate::settings::Settings;
use crate::supervision::Call;
use crate::trainer::{Stage, Train};
use crate::{Lineup, Modality};

/// Of the budget, at most, for the live model's first answers, and for looks of the gate beyond its first.
const BASELINE_SHARE: f64 = 0.25;
pub const GATE_SHARE: f64 = 0.3;
/// For one stage's answers to the validation questions, beyond the first fifty.
const VALIDATION_SHARE: f64 = 0.02;
/// Kept back for loading models and writing files.
const SPARE_SECONDS: f64 = 3.0;

/// Saved after each stage. Within a stage, the trainer's checkpoint takes over.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    pub stages: Vec<StageReport>,
    /// The result of the last stage that was kept.
    pub candidate: Option<String>,
    /// Every stage's result.
    pub made: Vec<String>,
}

impl State {
    pub fn of(run: &OpenRun) -> serde_json::Result<Self> {
        run.state.as_deref().map_or(Ok(Self::default()), serde_json::from_str)
    }

    /// For a run that is given up, whose state need not be readable.
    pub fn made_by(run: &OpenRun) -> Vec<String> {
        Self::of(run).map(|state| state.made).unwrap_or_default()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Schedule {
    /// Each with its weight in the sharing of time.
    pub stages: Vec<(Stage, f64)>,
    /// The held-out questions that time is kept back for in any case.
    pub first_look: usize,
}

impl Schedule {
    pub fn of(stages: &[Stage], settings: &Settings, first_look: usize) -> Self {
        Self { stages: stages.iter().map(|&stage| (stage, settings.share(stage))).collect(), first_look }
    }

    /// Of the stages' time, from 0 to 1.
    pub fn part_of(&self, stage: Stage) -> f64 {
        let own = self.stages.iter().find(|one| one.0 == stage).map_or(0.0, |one| one.1);
        own / self.stages.iter().map(|(_, weight)| weight).sum::<f64>()
    }
}

pub struct Run<'a> {
    pub id: String,
    pub state: State,
    pub store: &'a Store,
    pub team: &'a Team,
    pub call: &'a Call,
    pub modality: Modality,
    pub base: &'a BaseModel,
    pub live: Option<String>,
    pub parent: Option<String>,
    pub dataset: Dataset,
    pub pins: Vec<Question>,
    pub schedule: Schedule,
    pub began: Instant,
    pub budget: f64,
    pub is_trial: bool,
}

/// The live model's first answers.
#[derive(Default)]
struct Baseline {
    scores: Scores,
    anchor_seconds: f64,
    answer_seconds: f64,
    /// Questions of the gate's first look that it had no time for.
    unanswered: usize,
}

impl Run<'_> {
    pub fn complete(&mut self) -> Result<RunReport> {
        self.save()?;
        let baseline = if self.is_trial { Baseline::default() } else { self.baseline()? };
        let affordable = (VALIDATION_SHARE * self.budget / baseline.answer_seconds.max(1e-3)) as usize;
        self.dataset.validation.truncate(affordable.clamp(LOOKS[0], LOOKS[2]));
        for position in self.state.stages.len()..self.schedule.stages.len() {
            let ahead = &self.schedule.stages[position..];
            let share = ahead[0].1 / ahead.iter().map(|(_, weight)| weight).sum::<f64>();
            let seconds = share * (self.seconds_left() - self.reserve(&baseline, position));
            let report = self.stage(position, seconds)?;
            self.state.stages.push(report);
            self.save()?;
        }
        self.store.set_run_position(&self.id, "gate", 0)?;
        let revision = self.store.revision()?;
        let reason = match self.state.candidate.clone() {
            Some(_) if self.is_trial => "made for a report, and not put to the gate".into(),
            Some(candidate) => {
                let (questions, pins, live) = (self.dataset.gate.clone(), self.pins.clone(), self.live.clone());
                let (first_look, seconds) = (self.schedule.first_look, self.seconds_left());
                let judge = Judge { questions, pins, first_look, modality: self.modality, live, candidate, seconds };
                return self.finish(self.team.evaluator.call(judge, self.call)?, revision);
            }
            None => {
                let cause = |stage: &StageReport| {
                    Some(format!("`{}` took no step, because {}", stage.name, stage.note.as_ref()?))
                };
                format!("nothing to judge: {}", self.state.stages.iter().find_map(cause).unwrap_or_default())
            }
        };
        let verdict = Verdict { decision: Decision::Inconclusive, reason };
        self.finish(
            Judgement { verdict, before: baseline.scores.clone(), after: baseline.scores, samples: Vec::new() },
            revision,
        )
    }

    fn save(&self) -> Result<()> {
        self.store.save_run_state(&self.id, &serde_json::to_string(&self.state)?)
    }

    fn seconds_left(&self) -> f64 {
        self.budget - self.began.elapsed().as_secs_f64() - SPARE_SECONDS
    }

    fn score(&self, questions: &[Question], adapter: &Option<String>, seconds: f64, task: &str) -> Result<Scored> {
        let (questions, lineup) = (questions.into(), Lineup::only(self.modality, adapter.clone()));
        self.team.evaluator.call(Score { questions, lineup, seconds, task: task.into() }, self.call)
    }

    /// The gate needs these answers anyway; giving them first also shows how long an answer takes.
    fn baseline(&self) -> Result<Baseline> {
        let anchors = gate::anchors();
        let questions =
            [&anchors, &self.dataset.gate[..self.schedule.first_look.min(self.dataset.gate.len())]].concat();
        let Scored { outcomes, seconds, .. } =
            self.score(&questions, &self.live, BASELINE_SHARE * self.budget, "scoring the live model")?;
        // The first answer of each kind also loads its models.
        let typical = |seconds: &[f64]| {
            let later = if seconds.len() > 1 { &seconds[1..] } else { seconds };
            later.iter().sum::<f64>() / later.len().max(1) as f64
        };
        let (of_anchors, of_held_out) = seconds.split_at(anchors.len().min(seconds.len()));
        Ok(Baseline {
            scores: summarise(outcomes.get(anchors.len()..).unwrap_or_default()),
            anchor_seconds: typical(of_anchors),
            answer_seconds: typical(if of_held_out.is_empty() { of_anchors } else { of_held_out }),
            unanswered: questions.len() - outcomes.len(),
        })
    }

    /// The seconds that judging will need once the stage at `position` has run.
    fn reserve(&self, &Baseline { anchor_seconds, answer_seconds, unanswered, .. }: &Baseline, position: usize) -> f64 {
        let [first, second] = [self.schedule.first_look, LOOKS[1]].map(|look| look.min(self.dataset.gate.len()));
        let stages = self.schedule.stages.len();
        let validations = if stages > 1 { stages - position.saturating_sub(1) } else { 0 };
        let answers = unanswered + 2 * self.pins.len() + first + validations * self.dataset.validation.len();
        let needed = anchor_seconds * gate::anchors().len() as f64 + answer_seconds * answers as f64;
        // The gain over the bare base is settled at the first look, if there is one.
        let wanted = needed + if self.live.is_some() { answer_seconds * (2 * (second - first)) as f64 } else { 0.0 };
        (wanted.min(GATE_SHARE * self.budget).max(1.1 * needed) + SPARE_SECONDS).min(0.7 * self.seconds_left())
    }

    fn stage(&mut self, position: usize, seconds: f64) -> Result<StageReport> {
        let (stage, start) = (self.schedule.stages[position].0, self.state.candidate.clone().or(self.parent.clone()));
        let skipped =
            |note: &str| Ok(StageReport { note: Some(note.into()), ..StageReport::new(stage, Default::default()) });
        let examples = self.dataset.for_stage(stage);
        if stage == Stage::Cream && start.is_none() {
            return skipped("no stage before it made an adapter");
        } else if examples.is_empty() {
            return skipped("no example suits it");
        }
        self.store.set_run_position(&self.id, &stage.to_string(), 0)?;
        self.team.release_serving_models(self.call)?;
        let has_people_s_pairs = stage == Stage::Cream && examples.iter().any(Example::is_rated);
        let validation = if stage == Stage::Sft { self.dataset.validation_examples.clone() } else { Vec::new() };
        let order = Train {
            run: self.id.clone(),
            modality: self.modality,
            position,
            stage,
            start,
            examples,
            validation,
            seconds,
            is_total: self.is_trial,
        };
        // The first result is left to the gate, and with none the run has nothing to fall back on.
        let is_first = self.state.candidate.is_none();
        let result = match self.team.trainer.call(order, self.call) {
            Err(error) if error.is::<Broken>() && (!is_first || self.is_trial) => {
                return skipped(&format!("it was undone: {error:#}"));
            }
            other => other?,
        };
        let mut report = StageReport::new(stage, result.summary);
        self.state.made.extend(result.adapter.clone());
        if report.kept
            && !is_first
            && let Some(reason) = self.reason_to_undo(&result.adapter, has_people_s_pairs)?
        {
            let before = report.note.map(|note| note + "; ").unwrap_or_default();
            (report.kept, report.note) = (false, Some(format!("{before}it was undone: {reason}")));
        }
        if report.kept {
            self.state.candidate = result.adapter;
        }
        Ok(report)
    }

    fn reason_to_undo(&self, next: &Option<String>, may_tie: bool) -> Result<Option<String>> {
        let (questions, seconds) = (&self.dataset.validation, 0.3 * self.seconds_left());
        let before = self.score(questions, &self.state.candidate, seconds, "scoring the stage before")?.outcomes;
        let after = self.score(&questions[..before.len()], next, seconds, "scoring the stage")?.outcomes;
        Ok(gate::reason_to_undo(Paired { live: &before, candidate: &after }, may_tie))
    }

    fn learned(&self, judged: usize) -> Result<Learned> {
        let Dataset { gate, curation, newest_example, .. } = &self.dataset;
        let written = gate.iter().take(judged).filter(|_| curation.is_some() && self.state.candidate.is_some());
        Ok(Learned {
            newest_example: *newest_example,
            judged_by: written.map(|question| question.id.parse()).collect::<Result<_, _>>()?,
            ..Learned::default()
        })
    }

    fn finish(&self, Judgement { mut verdict, before, after, samples }: Judgement, revision: i64) -> Result<RunReport> {
        if verdict.decision == Decision::Promoted && self.store.live_adapter(&self.base.hash)? != self.live {
            let reason =
                "inconclusive: another adapter was made live during the run, and this one was not compared with it";
            verdict = Verdict { decision: Decision::Inconclusive, reason: reason.into() };
        }
        let learned = Learned { samples: (serde_json::to_string(&samples)?, revision), ..self.learned(after.count)? };
        if let Some(source) = self.store.run_s_lost_source(&self.id)?
            && verdict.decision == Decision::Promoted
        {
            let reason = format!("inconclusive: it learned from {source}, which left the library during the run");
            verdict = Verdict { decision: Decision::Inconclusive, reason };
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
                    Decision::Inconclusive if self.is_trial => Standing::Measured,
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
            examples: self.dataset.curation.clone(),
        };
        self.store.finish_run(&self.id, &serde_json::to_string(&report)?, record.as_ref(), &learned)?;
        Ok(report)
    }
}
