//! The Evaluator scores adapters through the serving path, and gives the gate's verdict.

mod exam;
mod grading;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use ragwell_store::Store;
use ragwell_task::gate::{self, Decision, LOOKS, Paired, Verdict};
use ragwell_task::metrics::{Outcome, Scores, summarise};
use ragwell_task::prompt;
use ragwell_task::questions::Question;
use serde::{Deserialize, Serialize};

pub use exam::{Evaluate, EvaluateReader, Evaluation, Prediction};

use crate::retriever::{BenchSearch, EvaluateRetrieval, RetrievalScores, SearchReport};
use crate::supervision::{Call, Handle, Request};
use crate::team::Desk;
use crate::{Environment, Lineup, Modality, passages};

/// Replies with everything besides the question and the adapter that an answer depends on.
#[derive(Serialize, Deserialize)]
pub struct Circumstances(pub Modality);

/// Scores as many of the questions as the time allows, and remembers the outcomes.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub questions: Vec<Question>,
    pub lineup: Lineup,
    pub seconds: f64,
    /// For the progress report.
    pub task: String,
}

#[derive(Serialize, Deserialize)]
pub struct Judge {
    pub questions: Vec<Question>,
    pub pins: Vec<Question>,
    /// The questions that the first look takes, which a short budget makes fewer.
    pub first_look: usize,
    pub modality: Modality,
    pub live: Option<String>,
    pub candidate: String,
    pub seconds: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Scored {
    pub outcomes: Vec<Outcome>,
    pub answers: Vec<String>,
    /// What each answer took when it was first given.
    pub seconds: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub before: Scores,
    pub after: Scores,
    pub samples: Vec<Sample>,
}

/// A held-out question with both answers, for a person to compare.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub question: String,
    pub expected: Vec<String>,
    pub before: String,
    pub after: String,
}

/// An outcome, with the seconds that it took and its answer.
type Graded = (Outcome, f64, String);

/// The first questions, not the most flattering ones.
const SAMPLES: usize = 12;

impl Request for Circumstances {
    type Reply = String;
}

impl Request for Score {
    type Reply = Scored;
}

impl Request for Judge {
    type Reply = Judgement;
}

pub struct Evaluator {
    environment: Arc<Environment>,
    store: Store,
    desk: Desk,
}

impl Evaluator {
    pub(crate) fn new((environment, desk): (Arc<Environment>, Desk)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, desk })
    }

    fn remembered(&self, key: &str) -> Result<Option<Graded>> {
        Ok(self.store.cached_outcome(key)?.map(|cached| serde_json::from_str(&cached)).transpose()?)
    }

    /// Each question comes with the key that it is remembered by. They share the time that they took.
    fn grade_together(
        &self,
        wave: &[&(String, &Question)],
        lineup: &Lineup,
        call: &Call,
    ) -> Result<Vec<(String, Graded)>> {
        let (asked, desk) = (Instant::now(), &self.desk);
        let revision = self.store.revision()?;
        let replies = grading::together(wave, |(_, question)| desk.grade(question, lineup, call))?;
        let seconds = asked.elapsed().as_secs_f64() / wave.len() as f64;
        let mut all = Vec::new();
        for ((key, _), (answer, outcome)) in wave.iter().zip(replies) {
            let graded = (outcome, seconds, answer.answer);
            self.store.cache_outcome(key, &serde_json::to_string(&graded)?, revision)?;
            all.push((key.clone(), graded));
        }
        Ok(all)
    }

    fn circumstances(&self, modality: Modality, call: &Call) -> Result<String> {
        let environment = self.environment.of(modality, call)?;
        let (settings, base) = (&environment.settings, environment.base(call)?);
        let models = (
            &base.hash,
            settings.quantization,
            settings.generator,
            settings.device,
            &settings.embedder,
            &settings.reranker,
            &settings.entailment,
            &settings.image_encoder,
            (&settings.vision.model, &settings.vision.projector, settings.vision.size),
        );
        let limits = (settings.context_tokens, settings.retrieval, settings.answer);
        let probe = gate::anchors().swap_remove(0);
        let request = passages::request(&probe, probe.style, settings);
        let wording = prompt::build(&*environment.encoder(call)?, request, &passages::given(&probe))?.ids;
        Ok(serde_json::to_string(&(crate::BUILD, self.store.revision()?, models, limits, wording))?)
    }
}

impl Handle<Circumstances> for Evaluator {
    fn handle(&mut self, Circumstances(modality): Circumstances, call: &Call) -> Result<String> {
        self.circumstances(modality, call)
    }
}

// These two search with a Retriever of their own, so that the one that answers stays free.
impl Handle<EvaluateRetrieval> for Evaluator {
    fn handle(&mut self, exam: EvaluateRetrieval, call: &Call) -> Result<RetrievalScores> {
        exam.run(&self.environment, call)
    }
}

impl Handle<BenchSearch> for Evaluator {
    fn handle(&mut self, bench: BenchSearch, call: &Call) -> Result<SearchReport> {
        bench.run(&self.environment, call)
    }
}

impl Handle<Score> for Evaluator {
    fn handle(&mut self, Score { questions, lineup, seconds, task }: Score, call: &Call) -> Result<Scored> {
        let (start, circumstances, mut scored) =
            (Instant::now(), self.circumstances(lineup.only.unwrap_or_default(), call)?, Scored::default());
        let keyed = |question| {
            Ok((ragwell_task::digest(serde_json::to_string(&(&circumstances, &lineup, question))?), question))
        };
        let (questions, mut fresh) = (questions.iter().map(keyed).collect::<Result<Vec<_>>>()?, HashMap::new());
        for (index, (key, _)) in questions.iter().enumerate() {
            let mut known = fresh.get(key).cloned().map_or_else(|| self.remembered(key), |one| Ok(Some(one)))?;
            let (left, each) = (seconds - start.elapsed().as_secs_f64(), scored.seconds.last().copied().unwrap_or(0.0));
            if known.is_none() && each < left {
                call.count(&task, index, questions.len())?;
                // The first answer also loads the models, and is timed alone.
                let most = if fresh.is_empty() { 1 } else { self.width(&lineup, call)?.min((left / each) as usize) };
                let is_new = |(key, _): &&(String, _)| !matches!(self.store.cached_outcome(key), Ok(Some(_)));
                let wave = [&questions[index]].into_iter().chain(questions[index + 1..].iter().filter(is_new));
                fresh.extend(self.grade_together(&Vec::from_iter(wave.take(most.max(1))), &lineup, call)?);
                known = Some(fresh[key].clone());
            }
            let Some((outcome, took, answer)) = known else { break };
            scored.outcomes.push(outcome);
            scored.seconds.push(took);
            scored.answers.push(answer);
        }
        Ok(scored)
    }
}

impl Handle<Judge> for Evaluator {
    fn handle(&mut self, order: Judge, call: &Call) -> Result<Judgement> {
        let (start, Judge { questions, pins, first_look, modality, live, candidate, seconds }) =
            (Instant::now(), order);
        // Both adapters' outcomes, on as many of the questions as there is time for.
        let mut pair = |questions: &[Question], name: &str| -> Result<[Scored; 2]> {
            let mut score = |questions: &[Question], adapter, share: f64, who: &str| {
                let (seconds, task) =
                    (share * (seconds - start.elapsed().as_secs_f64()), format!("gate: {who} on {name} questions"));
                self.handle(
                    Score { questions: questions.into(), lineup: Lineup::only(modality, adapter), seconds, task },
                    call,
                )
            };
            let mut before = score(questions, live.clone(), 0.5, "live model")?;
            let after = score(&questions[..before.outcomes.len()], Some(candidate.clone()), 1.0, "candidate")?;
            before.outcomes.truncate(after.outcomes.len());
            Ok([before, after])
        };
        let [live_pins, candidate_pins] = pair(&pins, "pinned")?.map(|scored| scored.outcomes);
        let veto = gate::broken_pin(&pins, Paired { live: &live_pins, candidate: &candidate_pins });
        let all_anchors = gate::anchors();
        let [live_anchors, candidate_anchors] = pair(&all_anchors, "anchor")?.map(|scored| scored.outcomes);
        let anchors = Paired { live: &live_anchors, candidate: &candidate_anchors };
        let mut looks = [first_look, LOOKS[1], LOOKS[2]].into_iter().peekable();
        loop {
            let look = looks.next().unwrap_or_default();
            let [Scored { outcomes: before, answers: old, .. }, Scored { outcomes: after, answers: new, .. }] =
                pair(&questions[..look.min(questions.len())], "held-out")?;
            let mut verdict =
                veto.clone().unwrap_or_else(|| gate::judge(Paired { live: &before, candidate: &after }, anchors));
            if verdict.decision == Decision::Promoted
                && candidate_anchors.len() + candidate_pins.len() < all_anchors.len() + pins.len()
            {
                let reason = "inconclusive: the budget ran out before the anchor and pinned questions were answered; give a larger --budget";
                verdict = Verdict { decision: Decision::Inconclusive, reason: reason.into() };
            }
            if verdict.decision != Decision::Inconclusive || after.len() < look || looks.peek().is_none() {
                let sample = |(Question { question, answers: expected, .. }, (before, after))| Sample {
                    question,
                    expected,
                    before,
                    after,
                };
                let samples = questions.into_iter().zip(old.into_iter().zip(new)).take(SAMPLES).map(sample).collect();
                return Ok(Judgement { verdict, before: summarise(&before), after: summarise(&after), samples });
            }
        }
    }
}
