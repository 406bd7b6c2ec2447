//! The context gate, which orders and drops a question's passages: `α_k = σ(W·[q; c_k; q⊙c_k; r_k] + b)`.

use std::iter::zip;

use serde::{Deserialize, Serialize};

use crate::passage::Passage;

/// Where the searches overruled the reranker, scores are equal. Without a step between them, the gate's first update
/// would scramble that order.
const TIE_STEP: f32 = 0.5;

/// The passages that a question could be shown, with what the gate sees of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The hash of the embedder that made the vectors.
    pub embedder: String,
    pub query: Vec<f32>,
    /// The ranked passages, each with its vector.
    pub passages: Vec<(Passage, Vec<f32>)>,
    pub cut_off: CutOff,
}

impl Choice {
    /// Best first. Without a gate that fits, the reranker's order stands.
    pub fn shown(&self, gate: Option<&ContextGate>) -> Vec<Passage> {
        self.cut_off.apply(match gate.filter(|gate| gate.fits(self)) {
            Some(gate) => gate.rank(self),
            None => self.passages.iter().map(|(passage, _)| passage.clone()).collect(),
        })
    }

    /// What `W` and `b` are multiplied with.
    pub fn features(&self, index: usize) -> impl Iterator<Item = f32> {
        let (passage, vector) = &self.passages[index];
        let products = zip(&self.query, vector).map(|(a, b)| a * b);
        let tied = self.passages[..index].iter().filter(|(above, _)| above.log_odds() == passage.log_odds()).count();
        let relevance = passage.log_odds() - TIE_STEP * tied as f32;
        self.query.iter().chain(vector).copied().chain(products).chain([relevance, 1.0])
    }

    pub fn cosines(&self) -> Vec<f64> {
        let cosine = |(_, vector): &(_, Vec<f32>)| zip(&self.query, vector).map(|(a, b)| f64::from(a * b)).sum();
        self.passages.iter().map(cosine).collect()
    }
}

/// How many of the ranked passages are shown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CutOff {
    pub passages: usize,
    /// A passage that scores this far under the best one is dropped.
    pub margin: f32,
}

impl CutOff {
    /// Only the prompt's room limits the passages that came with a question.
    pub const NONE: Self = Self { passages: usize::MAX, margin: f32::MAX };

    pub fn apply(self, mut ranked: Vec<Passage>) -> Vec<Passage> {
        let best = ranked.first().map_or(f32::MIN, Passage::log_odds);
        ranked.truncate(self.passages);
        ranked.retain(|passage| passage.log_odds() >= best - self.margin);
        ranked
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextGate {
    /// The hash of the embedder that the gate was trained with. With any other, the gate is not used.
    pub embedder: String,
    /// `W`, then `b`.
    pub weights: Vec<f32>,
}

impl ContextGate {
    /// An untrained gate ranks as the reranker does.
    pub fn untrained(choice: &Choice) -> Self {
        Self {
            embedder: choice.embedder.clone(),
            weights: [vec![0.0; 3 * choice.query.len()], vec![1.0, 0.0]].concat(),
        }
    }

    pub fn fits(&self, choice: &Choice) -> bool {
        self.embedder == choice.embedder && self.weights.len() == 3 * choice.query.len() + 2
    }

    pub fn logits(&self, choice: &Choice) -> Vec<f64> {
        let logit = |index| zip(&self.weights, choice.features(index)).map(|(a, b)| f64::from(a * b)).sum();
        (0..choice.passages.len()).map(logit).collect()
    }

    /// Best first, each with the gate's logit as its relevance and α as its weight.
    fn rank(&self, choice: &Choice) -> Vec<Passage> {
        let weighed = |((passage, _), logit): (&(Passage, _), f64)| Passage {
            relevance: Some(logit as f32),
            weight: Some(sigmoid(logit) as f32),
            ..passage.clone()
        };
        let mut ranked = Vec::from_iter(zip(&choice.passages, self.logits(choice)).map(weighed));
        ranked.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
        ranked
    }
}

pub fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_starts_as_the_reranker_and_its_weights_reorder_and_drop() {
        let passage = |(text, score, vector): (&str, f32, [f32; 2])| {
            (Passage { text: text.into(), relevance: Some(score), ..Passage::default() }, vector.into())
        };
        let passages = [("a", 2.0, [1.0, 0.0]), ("b", 0.0, [0.0, 1.0]), ("c", -9.0, [1.0, 0.0])].map(passage).into();
        let choice = Choice {
            embedder: "e".into(),
            query: vec![0.6, 0.8],
            passages,
            cut_off: CutOff { passages: 3, margin: 5.0 },
        };
        let mut gate = ContextGate::untrained(&choice);
        let shown = |gate: &ContextGate| choice.shown(Some(gate));
        let texts = |gate: &ContextGate| String::from_iter(shown(gate).into_iter().map(|passage| passage.text));
        assert_eq!((texts(&gate).as_str(), shown(&gate)[1].weight), ("ab", Some(0.5)));
        gate.weights = vec![1.0, 0.0, 0.0, 2.0, 0.0, 10.0, 1.0, -0.5];
        assert!((gate.logits(&choice)[1] - (0.6 + 2.0 + 8.0 - 0.5)).abs() < 1e-6 && texts(&gate) == "b");
        assert_eq!(texts(&ContextGate { embedder: "another".into(), ..gate }), "ab");
    }
}
