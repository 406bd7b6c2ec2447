//! SummaC, which scores a summary by how far its sources entail it.

use anyhow::Result;
use ragwell_answering::text::sentences;
use ragwell_core::Inference;

/// SummaC leaves out shorter sentences.
const LEAST_CHARACTERS: usize = 11;
/// SummaC reads no more of the sources' sentences.
const MOST_PREMISES: usize = 100;

/// SummaC-ZS, from −1 to 1: the mean, over a summary's sentences, of the strongest entailment less the strongest
/// contradiction by a sentence of the sources. `infer` judges pairs of a premise and a statement.
pub fn summary_entailment(
    sources: &[String],
    summary: &str,
    infer: impl Fn(&[(String, String)]) -> Result<Vec<Inference>>,
) -> Result<f64> {
    let premises: Vec<&str> = sources.iter().flat_map(|source| long_sentences(source)).take(MOST_PREMISES).collect();
    let statements = long_sentences(summary);
    let mut sum = 0.0;
    for statement in &statements {
        let pairs: Vec<(String, String)> =
            premises.iter().map(|premise| (premise.to_string(), statement.to_string())).collect();
        let inferences = infer(&pairs)?;
        let entailment = inferences.iter().map(|inference| inference.entails).fold(0.0, f64::max);
        let contradiction = inferences.iter().map(|inference| inference.contradicts).fold(0.0, f64::max);
        sum += entailment - contradiction;
    }
    Ok(sum / statements.len().max(1) as f64)
}

fn long_sentences(text: &str) -> Vec<&str> {
    sentences(text).into_iter().filter(|sentence| sentence.chars().count() >= LEAST_CHARACTERS).collect()
}
