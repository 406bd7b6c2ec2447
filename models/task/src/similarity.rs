//! The two metrics that rest on an encoder: BERTScore and SummaC.

use std::iter::zip;

use anyhow::Result;

use crate::support::Inference;
use crate::text::sentences;

/// SummaC's own limits on sentences.
const LEAST_CHARACTERS: usize = 11;
const MOST_PREMISES: usize = 100;

/// A unit vector for each of a text's tokens.
#[derive(Clone, Debug, Default)]
pub struct TokenVectors {
    pub words: Vec<Vec<f32>>,
    /// As in the reference, these can be matched but need no match.
    pub special: Vec<Vec<f32>>,
}

impl TokenVectors {
    /// BERTScore's precision, without weights by rarity: the mean of each word's best cosine in `other`.
    pub fn precision(&self, other: &Self) -> f64 {
        if self.words.is_empty() || other.words.is_empty() {
            return 0.0;
        }
        let best = |word: &Vec<f32>| {
            let cosine = |candidate: &Vec<f32>| zip(word, candidate).map(|(a, b)| a * b).sum::<f32>();
            f64::from(other.words.iter().chain(&other.special).map(cosine).fold(f32::MIN, f32::max))
        };
        self.words.iter().map(best).sum::<f64>() / self.words.len() as f64
    }

    /// BERTScore's F1.
    pub fn f1(&self, other: &Self) -> f64 {
        let (precision, recall) = (self.precision(other), other.precision(self));
        if precision + recall == 0.0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) }
    }
}

/// SummaC-ZS, from −1 to 1: the mean, over a summary's sentences, of the strongest entailment less the strongest
/// contradiction by a sentence of the sources. `infer` judges premises with their statements.
pub fn summary_entailment(
    sources: &[String],
    summary: &str,
    infer: impl Fn(&[(String, String)]) -> Result<Vec<Inference>>,
) -> Result<f64> {
    let counted = |text| sentences(text).into_iter().filter(|sentence| sentence.chars().count() >= LEAST_CHARACTERS);
    let premises = Vec::from_iter(sources.iter().map(String::as_str).flat_map(counted).take(MOST_PREMISES));
    let (statements, mut sum) = (Vec::from_iter(counted(summary)), 0.0);
    for &statement in &statements {
        let against = infer(&Vec::from_iter(premises.iter().map(|&premise| (premise.into(), statement.into()))))?;
        let strongest = |chance: fn(&Inference) -> f64| against.iter().map(chance).fold(0.0, f64::max);
        sum += strongest(|one| one.entails) - strongest(|one| one.contradicts);
    }
    Ok(sum / statements.len().max(1) as f64)
}
