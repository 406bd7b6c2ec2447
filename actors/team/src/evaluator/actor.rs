//! The Evaluator's messages.

use anyhow::Result;
use ragwell_core::{Call, Modality, Request};
use ragwell_improving::clock::SystemClock;
use ragwell_improving::scoring::{self, Evaluate, EvaluateReader, Evaluation, Judge, Judgement, Score, Scored};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::cache::StoredCache;
use super::parts::EvaluatorParts;
use super::reader::CheckerReader;
use crate::answerer::Connected;

/// Replies with one digest of everything that an answer depends on, besides the question and the adapter.
#[derive(Serialize, Deserialize)]
pub struct Circumstances(pub Modality);

impl Request for Circumstances {
    type Reply = String;
}

pub struct Evaluator {
    parts: EvaluatorParts,
    answering: Connected,
}

impl Evaluator {
    pub fn new(parts: EvaluatorParts) -> Result<Self> {
        Ok(Self { answering: Connected::new(parts.answering.clone())?, parts })
    }

    fn with_parts<T>(&self, work: impl FnOnce(&scoring::Parts) -> T) -> T {
        work(&scoring::Parts {
            serving: &self.parts,
            cache: &StoredCache { parts: &self.parts, store: &self.answering.store },
            clock: &SystemClock::default(),
        })
    }
}

impl Handle<Circumstances> for Evaluator {
    fn handle(&mut self, Circumstances(modality): Circumstances, call: &Call) -> Result<String> {
        self.with_parts(|parts| parts.cache.circumstances(modality, call))
    }
}

impl Handle<Score> for Evaluator {
    fn handle(&mut self, order: Score, call: &Call) -> Result<Scored> {
        self.with_parts(|parts| scoring::score(&order, parts, call))
    }
}

impl Handle<Judge> for Evaluator {
    fn handle(&mut self, order: Judge, call: &Call) -> Result<Judgement> {
        self.with_parts(|parts| scoring::judge(&order, parts, call))
    }
}

impl Handle<Evaluate> for Evaluator {
    fn handle(&mut self, order: Evaluate, call: &Call) -> Result<Evaluation> {
        scoring::evaluate(&order, &self.parts, &self.parts, call)
    }
}

impl Handle<EvaluateReader> for Evaluator {
    fn handle(&mut self, EvaluateReader(questions): EvaluateReader, call: &Call) -> Result<Evaluation> {
        scoring::evaluate_reader(&questions, &CheckerReader(&self.answering), call)
    }
}
