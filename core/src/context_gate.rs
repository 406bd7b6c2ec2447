//! The context gate, which orders and drops a question's passages: `α_k = σ(W·[q; c_k; q⊙c_k; r_k] + b + V·cues_k)`.

use std::iter::zip;

use serde::{Deserialize, Serialize};

use crate::passage::Passage;

/// Where the searches overruled the reranker, scores are equal. Without a step between them, the gate's first update
/// would scramble that order.
const TIE_STEP: f32 = 0.5;
/// An update moves every weight about equally. At this size, one cue is learned as fast as a whole vector.
const CUE_SCALE: f32 = 10.0;
const CUE_COUNT: usize = 7;

/// What the reranker cannot see, since it reads one passage at a time. Each cue is from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cues {
    /// A later version of its document is among the passages.
    pub superseded: f32,
    /// The second search found it.
    pub second_hop: f32,
    /// It names what the first passage is about, or the other way round.
    pub linked: f32,
    /// Its share of the question's words that the first passage lacks.
    pub news: f32,
    /// The share of the question's names that its headings have.
    pub named: f32,
    /// It is from the first passage's document.
    pub beside_first: f32,
    /// It is from the document that the conversation has been about.
    pub continued: f32,
}

impl Cues {
    fn features(self) -> [f32; CUE_COUNT] {
        let Self { superseded, second_hop, linked, news, named, beside_first, continued } = self;
        [superseded, second_hop, linked, news, named, beside_first, continued].map(|cue| CUE_SCALE * cue)
    }
}

/// Paused runs of format 1 hold it as a list of the first two fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offered {
    pub passage: Passage,
    pub vector: Vec<f32>,
    #[serde(default)]
    pub cues: Cues,
}

impl Offered {
    pub fn new(passage: Passage, vector: Vec<f32>) -> Self {
        Self { passage, vector, cues: Cues::default() }
    }
}

/// The passages that a question could be shown, with what the gate sees of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The hash of the embedder that made the vectors.
    pub embedder: String,
    pub query: Vec<f32>,
    /// In the search's order.
    pub passages: Vec<Offered>,
    pub cut_off: CutOff,
}

impl Choice {
    /// Best first. Without a gate that fits, the reranker's order stands.
    pub fn shown(&self, gate: Option<&ContextGate>) -> Vec<Passage> {
        self.cut_off.apply(match gate.filter(|gate| gate.fits(self)) {
            Some(gate) => gate.rank(self),
            None => self.offered().cloned().collect(),
        })
    }

    pub fn offered(&self) -> impl Iterator<Item = &Passage> {
        self.passages.iter().map(|one| &one.passage)
    }

    /// What `W`, `b` and `V` are multiplied with.
    pub fn features(&self, index: usize) -> impl Iterator<Item = f32> {
        let Offered { passage, vector, cues } = &self.passages[index];
        let products = zip(&self.query, vector).map(|(a, b)| a * b);
        let tied = self.offered().take(index).filter(|above| above.log_odds() == passage.log_odds()).count();
        let relevance = passage.log_odds() - TIE_STEP * tied as f32;
        self.query.iter().chain(vector).copied().chain(products).chain([relevance, 1.0]).chain(cues.features())
    }

    pub fn cosines(&self) -> Vec<f64> {
        let cosine = |one: &Offered| zip(&self.query, &one.vector).map(|(a, b)| f64::from(a * b)).sum();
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
    /// `W`, `b` and `V`. A gate of format 1 has no `V`.
    pub weights: Vec<f32>,
}

impl ContextGate {
    /// An untrained gate ranks as the reranker does.
    pub fn untrained(choice: &Choice) -> Self {
        Self {
            embedder: choice.embedder.clone(),
            weights: [vec![0.0; 3 * choice.query.len()], vec![1.0, 0.0], vec![0.0; CUE_COUNT]].concat(),
        }
    }

    pub fn fits(&self, choice: &Choice) -> bool {
        self.embedder == choice.embedder && self.weights.len() >= 3 * choice.query.len() + 2
    }

    pub fn logits(&self, choice: &Choice) -> Vec<f64> {
        let logit = |index| zip(&self.weights, choice.features(index)).map(|(a, b)| f64::from(a * b)).sum();
        (0..choice.passages.len()).map(logit).collect()
    }

    /// Best first, each with the gate's logit as its relevance and α as its weight.
    fn rank(&self, choice: &Choice) -> Vec<Passage> {
        let weighed = |(passage, logit): (&Passage, f64)| Passage {
            relevance: Some(logit as f32),
            weight: Some(sigmoid(logit) as f32),
            ..passage.clone()
        };
        let mut ranked = Vec::from_iter(zip(choice.offered(), self.logits(choice)).map(weighed));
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
            Offered::new(Passage { text: text.into(), relevance: Some(score), ..Passage::default() }, vector.into())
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

    #[test]
    fn a_passage_that_was_stored_without_cues_has_none() {
        let stored = serde_json::to_string(&(Passage::default(), [0.5])).unwrap();
        assert_eq!(serde_json::from_str::<Offered>(&stored).unwrap(), Offered::new(Passage::default(), vec![0.5]));
    }
}
