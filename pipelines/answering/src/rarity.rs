//! Weighs a question's words by how few of the sentences at hand have them. In a contract, every clause speaks of "the
//! receiving party", and the reranker rewards that; "solicit" is what finds the clause.

use std::collections::{HashMap, HashSet};

use ragwell_core::Passage;

use crate::text::{keys, sentences};

pub struct Rarity {
    /// The inverse document frequency of each of the question's keys, with sentences for documents.
    weights: HashMap<String, f64>,
    total: f64,
}

impl Rarity {
    pub fn among(passages: &[Passage], question: &str) -> Self {
        let all: Vec<HashSet<String>> =
            passages.iter().flat_map(|passage| sentences(&passage.text)).map(keys).collect();
        let weighed = |key: String| {
            let holders = all.iter().filter(|own| own.contains(&key)).count();
            (key, ((all.len() + 2) as f64 / (holders + 1) as f64).ln())
        };
        let weights: HashMap<String, f64> = keys(question).into_iter().map(weighed).collect();
        Self { total: sum(weights.values().copied()), weights }
    }

    /// The share of the question's weight that the text has, from 0 to 1.
    pub fn coverage(&self, text: &str) -> f64 {
        sum(keys(text).iter().filter_map(|key| self.weights.get(key).copied())) / self.total.max(f64::EPSILON)
    }
}

/// Adds in a fixed order, so that sentences with the same words tie exactly.
fn sum(weights: impl Iterator<Item = f64>) -> f64 {
    let mut weights: Vec<f64> = weights.collect();
    weights.sort_by(f64::total_cmp);
    weights.into_iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_rare_word_outweighs_two_that_every_sentence_has() {
        let text = "The tenant pays rent. The tenant insures the flat. The tenant cleans the flat. The tenant heats \
            the flat. No subletting.";
        let rarity =
            Rarity::among(&[Passage { text: text.into(), ..Passage::default() }], "May a tenant sublet the flat?");
        assert!(rarity.coverage("No subletting.") > rarity.coverage("The tenant cleans the flat."));
        assert_eq!([rarity.coverage("A tenant sublets a flat"), rarity.coverage("Tea")], [1.0, 0.0]);
    }
}
