//! The gate's looks: the live adapter and the candidate answer more and more questions, until the verdict is clear.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::{AdapterSet, Call, Modality, Question, Request};
use ragwell_datasets::metrics::{Scores, summarise};
use serde::{Deserialize, Serialize};

use super::cached::{Score, Scored, score};
use super::parts::Parts;
use crate::budget::{CANDIDATE_SHARE, LIVE_SHARE};
use crate::change::Paired;
use crate::clock::Stopwatch;
use crate::gate::{self, LOOKS};
use crate::verdict::{Decision, Look, Verdict};

/// The samples are the first questions, not the most flattering ones.
const SAMPLES: usize = 12;

/// Asks for the gate's verdict on a candidate.
#[derive(Serialize, Deserialize)]
pub struct Judge {
    /// The held-out questions.
    pub questions: Vec<Question>,
    pub pins: Vec<Question>,
    /// The number of questions for the first look, which a short budget makes smaller.
    pub first_look: usize,
    pub modality: Modality,
    pub live: Option<String>,
    pub candidate: String,
    pub seconds: f64,
}

impl Request for Judge {
    type Reply = Judgement;
}

#[derive(Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub before: Scores,
    pub after: Scores,
    pub samples: Vec<Sample>,
}

/// A held-out question with both answers, for a person to compare.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Sample {
    /// The question.
    pub question: String,
    /// The right answers; none if the right reply is a refusal.
    pub expected: Vec<String>,
    /// The answer of the adapter that was live.
    pub before: String,
    /// The new adapter's answer.
    pub after: String,
}

pub fn judge(order: &Judge, parts: &Parts, call: &Call) -> Result<Judgement> {
    let comparer = Comparer { order, parts, call, stopwatch: Stopwatch::start(parts.clock) };
    let anchors = gate::anchors();
    let on_pins = comparer.compare(&order.pins, "pinned")?;
    let on_anchors = comparer.compare(&anchors, "anchor")?;
    let is_complete = on_pins.count() == order.pins.len() && on_anchors.count() == anchors.len();

    let look = |count: usize| -> Result<Judgement> {
        let questions = &order.questions[..count.min(order.questions.len())];
        let on_held_out = comparer.compare(questions, "held-out")?;
        let verdict = Verdict::of_look(&Look {
            pins: &order.pins,
            on_pins: on_pins.paired(),
            on_anchors: on_anchors.paired(),
            on_held_out: on_held_out.paired(),
            is_complete,
        });
        Ok(on_held_out.into_judgement(verdict, questions))
    };
    for count in [order.first_look, LOOKS[1]] {
        let judgement = look(count)?;
        let has_run_out = judgement.after.count < count;
        if judgement.verdict.decision() != Decision::Inconclusive || has_run_out {
            return Ok(judgement);
        }
    }
    look(LOOKS[2])
}

struct Comparer<'a> {
    order: &'a Judge,
    parts: &'a Parts<'a>,
    call: &'a Call,
    stopwatch: Stopwatch<'a>,
}

impl Comparer<'_> {
    /// Both adapters answer as many of the questions as there is time for.
    fn compare(&self, questions: &[Question], set: &str) -> Result<Comparison> {
        let task = format!("gate: live model on {set} questions");
        let mut live = self.score(questions, self.order.live.clone(), LIVE_SHARE, task)?;
        let answered = &questions[..live.outcomes.len()];
        let task = format!("gate: candidate on {set} questions");
        let candidate = self.score(answered, Some(self.order.candidate.clone()), CANDIDATE_SHARE, task)?;
        live.outcomes.truncate(candidate.outcomes.len());
        Ok(Comparison { live, candidate })
    }

    fn score(&self, questions: &[Question], adapter: Option<String>, share: f64, task: String) -> Result<Scored> {
        let order = Score {
            questions: questions.to_vec(),
            adapter_set: AdapterSet::only(self.order.modality, adapter),
            seconds: share * (self.order.seconds - self.stopwatch.seconds()),
            task,
        };
        score(&order, self.parts, self.call)
    }
}

struct Comparison {
    live: Scored,
    candidate: Scored,
}

impl Comparison {
    /// The number of questions that both adapters answered.
    fn count(&self) -> usize {
        self.candidate.outcomes.len()
    }

    fn paired(&self) -> Paired<'_> {
        Paired { live: &self.live.outcomes, candidate: &self.candidate.outcomes }
    }

    fn into_judgement(self, verdict: Verdict, questions: &[Question]) -> Judgement {
        let mut samples = Vec::new();
        let answers = zip(self.live.answers, self.candidate.answers);
        for (asked, (before, after)) in zip(questions, answers).take(SAMPLES) {
            samples.push(Sample { question: asked.question.clone(), expected: asked.answers.clone(), before, after });
        }
        let before = summarise(&self.live.outcomes);
        let after = summarise(&self.candidate.outcomes);
        Judgement { verdict, before, after, samples }
    }
}
