//! The gate's looks: the live adapter and the candidate answer more and more questions, until the verdict is clear.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::{AdapterSet, Call, Modality, Question, Request};
use ragwell_datasets::metrics::Scores;
use serde::{Deserialize, Serialize};

use super::cached::{Score, Scored, score};
use super::parts::Parts;
use crate::budget::{CANDIDATE_SHARE, LIVE_SHARE};
use crate::change::Paired;
use crate::clock::Stopwatch;
use crate::gate::{self, LOOKS};
use crate::grade;
use crate::report::Outcomes;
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
    pub outcomes: Option<Outcomes>,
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

    let mut counts = [order.first_look, LOOKS[1], LOOKS[2]].into_iter().peekable();
    loop {
        let count = counts.next().unwrap_or_default();
        let questions = &order.questions[..count.min(order.questions.len())];
        let on_held_out = comparer.compare(questions, "held-out")?;
        let has_run_out = on_held_out.count() < count || count == order.questions.len();
        let is_last = has_run_out || counts.peek().is_none();
        let verdict = Verdict::of_look(&Look {
            pins: &order.pins,
            on_pins: on_pins.paired(),
            on_anchors: on_anchors.paired(),
            on_held_out: on_held_out.paired(),
            is_complete,
            is_last,
        });
        if verdict.decision() != Decision::Inconclusive || is_last {
            return Ok(on_held_out.into_judgement(verdict, questions));
        }
    }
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
        let answered = &questions[..live.grades.len()];
        let task = format!("gate: candidate on {set} questions");
        let candidate = self.score(answered, Some(self.order.candidate.clone()), CANDIDATE_SHARE, task)?;
        live.grades.truncate(candidate.grades.len());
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
        self.candidate.grades.len()
    }

    fn paired(&self) -> Paired<'_> {
        Paired { live: &self.live.grades, candidate: &self.candidate.grades }
    }

    fn into_judgement(self, verdict: Verdict, questions: &[Question]) -> Judgement {
        let count = self.count();
        let mut samples = Vec::new();
        let answers = zip(self.live.answers, self.candidate.answers);
        for (asked, (before, after)) in zip(questions, answers).take(SAMPLES) {
            samples.push(Sample { question: asked.question.clone(), expected: asked.answers.clone(), before, after });
        }
        let before = grade::scores(&self.live.grades);
        let after = grade::scores(&self.candidate.grades);
        let outcomes =
            Outcomes { before: grade::shares(&self.live.grades), after: grade::shares(&self.candidate.grades) };
        Judgement { verdict, before, after, outcomes: (count > 0).then_some(outcomes), samples }
    }
}
