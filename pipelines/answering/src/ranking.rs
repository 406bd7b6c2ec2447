//! How the evidence for a passage adds up to its rank.

use std::collections::{BTreeSet, HashSet};

use ragwell_core::Passage;
use ragwell_core::text::words;

use crate::english::words::QUESTION_WORDS;
use crate::text::{content_words, share, stems};

/// The weight of the fused score beside the reranker's logit. The reranker learned from questions and short web
/// queries, and judges a whole statement less well than the searches do.
const FUSED_WEIGHT: f32 = 10.0;
const FUSED_WEIGHT_FOR_A_STATEMENT: f32 = 40.0;
const WORDS_IN_A_SHORT_QUERY: usize = 5;
/// What a label adds to the fused score, which was computed without it.
const LABEL_BONUS: f32 = 0.15;

fn is_statement(query: &str) -> bool {
    let words = words(query);
    words.len() > WORDS_IN_A_SHORT_QUERY
        && !query.contains(['?', '？'])
        && !words[..2].iter().any(|word| QUESTION_WORDS.contains(&word.as_str()))
}

/// One list by fused score. A passage that only its document's name found stays if it has a label, and then takes the
/// place of any copy of it in another document.
pub fn with_named(mut hits: Vec<Passage>, by_name: Vec<Passage>) -> Vec<Passage> {
    for named in by_name.into_iter().filter(|passage| !passage.label.is_empty()) {
        hits.retain(|hit| hit.id != named.id);
        hits.push(named);
    }
    for hit in hits.iter_mut().filter(|hit| !hit.label.is_empty()) {
        hit.fused_score = hit.fused_score.map(|score| score + LABEL_BONUS);
    }
    hits.sort_by(|a, b| b.fused_score.unwrap_or_default().total_cmp(&a.fused_score.unwrap_or_default()));
    hits
}

/// The passages' indices in the order of the weighted sum of logit and fused score. Each comes with the best logit
/// from its place on, so that scores fall, and no threshold drops a passage whose own logit clears it.
pub fn blended(query: &str, logits: &[f32], fused: &[f32]) -> Vec<(usize, f32)> {
    let weight = if is_statement(query) { FUSED_WEIGHT_FOR_A_STATEMENT } else { FUSED_WEIGHT };
    let sum = |index: usize| logits[index] + weight * fused[index];
    let mut ranked = Vec::from_iter(logits.iter().copied().enumerate());
    ranked.sort_by(|a, b| sum(b.0).total_cmp(&sum(a.0)));
    let mut best = f32::MIN;
    for (_, score) in ranked.iter_mut().rev() {
        best = best.max(*score);
        *score = best;
    }
    ranked
}

/// Stands in for the reranker's logit, on about its scale, where there is no reranker. A passage with all of the
/// query's words clears the default threshold for a refusal, whatever the embedder makes of them.
pub fn logit_without_reranker(query: &str, passage: &str, cosine: f32) -> f32 {
    20.0 * cosine + 12.0 * share(&stems(query), &stems(passage)).powi(2) as f32 - 14.0
}

/// Puts the cosine of two pictures on about the reranker's scale: a copy gets 10, and unrelated ones near −10.
pub fn logit_of_likeness(cosine: f32) -> f32 {
    40.0 * cosine - 30.0
}

/// One ranking of those found by their words and those found by their pictures. Both scores are log-odds, so a figure
/// that is in both lists takes the better one.
pub fn merged(by_words: Vec<Passage>, by_pictures: Vec<Passage>) -> Vec<Passage> {
    let mut all = [by_words, by_pictures].concat();
    let mut seen = HashSet::new();
    all.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
    all.retain(|one| one.figure.as_ref().is_none_or(|figure| seen.insert((figure.clone(), one.text.clone()))));
    all
}

/// Lucene's BM25 with k₁ = 1.2 and b = 0.75, where the texts are the whole collection.
pub fn bm25(query: &str, texts: &[String]) -> Vec<f64> {
    let texts = Vec::from_iter(texts.iter().map(|text| words(text)));
    let count = texts.len() as f64;
    let mut scores = vec![0.0; texts.len()];
    let mean_length = texts.iter().map(Vec::len).sum::<usize>().max(1) as f64 / count;
    for word in BTreeSet::from_iter(content_words(query)) {
        let repeats = Vec::from_iter(texts.iter().map(|text| text.iter().filter(|one| **one == word).count() as f64));
        let holding = repeats.iter().filter(|&&times| times > 0.0).count() as f64;
        let rarity = ((count - holding + 0.5) / (holding + 0.5)).ln_1p();
        for (score, (times, text)) in scores.iter_mut().zip(repeats.iter().zip(&texts)) {
            *score += rarity * times / (times + 1.2 * (0.25 + 0.75 * text.len() as f64 / mean_length));
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_both_searches_find_comes_once_with_its_better_score() {
        let found = |figure: Option<&str>, score| Passage {
            figure: figure.map(Into::into),
            relevance: Some(score),
            ..Passage::default()
        };
        let by_words = vec![found(None, 3.0), found(None, 3.0), found(Some("a"), -2.0)];
        let expected = [found(Some("a"), 4.0), found(None, 3.0), found(None, 3.0), found(Some("b"), -9.0)];
        assert_eq!(merged(by_words, vec![found(Some("a"), 4.0), found(Some("b"), -9.0)]), expected);
    }

    #[test]
    fn the_searches_settle_a_near_tie_and_count_for_more_with_a_statement() {
        let scores = |query| blended(query, &[2.0, 2.5, -6.0], &[0.9, 0.5, 0.8]);
        for query in ["In which month is the boiler serviced", "boiler service", "Is the boiler serviced in March?"] {
            assert_eq!(scores(query), [(0, 2.5), (1, 2.5), (2, -6.0)], "{query}");
        }
        assert_eq!(scores("The boiler is serviced in March."), [(0, 2.5), (2, 2.5), (1, 2.5)]);
    }
}
