//! Questions about a batch of passages: the writer asks, the reader answers, and what passes gets its marks.

use std::iter::zip;

use anyhow::Result;
use ragwell_answering::text::is_row;
use ragwell_core::text::one_line;
use ragwell_core::{Call, Random};
use rand::RngExt;

use super::duplicates::Distinct;
use super::lookups;
use super::parts::Parts;
use super::pool::WrittenExample;
use super::sources::Source;
use super::writing::{self, CONFIDENT, Evidence};

pub const QUESTIONS_FOR_A_SENTENCE: usize = 2;
/// Questions about table rows cost no writing, and more of them would crowd out the others.
pub const QUESTIONS_FOR_A_ROW: usize = 1;

/// A question that is still to be checked.
pub struct Candidate<'a> {
    /// The index of its source.
    source: usize,
    sentence: &'a str,
    question: String,
    mean_log_prob: f64,
}

/// A candidate with the reader's answer.
struct Confirmed<'a> {
    candidate: Candidate<'a>,
    answer: String,
    confidence: f64,
}

/// The writer's questions about the sources' sentences, without those that nearly repeat one in `known`.
pub fn ask<'a>(
    sources: &'a [Source],
    known: &mut Distinct,
    random: &mut Random,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<Candidate<'a>>> {
    let most_sentences = 2 * parts.writer.texts_at_once();
    let mut texts = Vec::new();
    let mut subjects = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        for sentence in source.sentences.iter().take(most_sentences).filter(|one| !is_row(one)) {
            let openers = writing::openers(sentence, QUESTIONS_FOR_A_SENTENCE, random);
            texts.push(writing::cues(&source.passage, sentence, &openers));
            subjects.push((index, sentence.as_str(), openers));
        }
    }
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    // A passage that has been asked about before needs other questions.
    let temperature = (0.4 + 0.2 * sources[0].rounds as f32).min(1.0);
    let seed: u64 = random.random();
    let written = parts.writer.write(texts, temperature, seed, call)?;

    let mut candidates = Vec::new();
    for ((source, sentence, openers), lines) in zip(subjects, written) {
        for (opener, line) in zip(openers, lines) {
            if let Some(question) = writing::question(opener, &line.text)
                && known.insert(&question)
            {
                candidates.push(Candidate { source, sentence, question, mean_log_prob: line.mean_log_prob });
            }
        }
    }
    Ok(candidates)
}

/// The candidates that the reader confirms, each with the index of its source.
pub fn confirm(
    candidates: Vec<Candidate>,
    sources: &[Source],
    parts: &Parts,
    call: &Call,
) -> Result<Vec<(usize, WrittenExample)>> {
    let confirmed = read(candidates, sources, parts, call)?;
    let mut pairs = Vec::new();
    for Confirmed { candidate, .. } in &confirmed {
        pairs.push((candidate.question.clone(), sources[candidate.source].passage.clone()));
    }
    let logits = parts.scorers.relevance(pairs, call)?;

    let mut examples = Vec::new();
    for (Confirmed { candidate, answer, confidence }, logit) in zip(confirmed, logits) {
        let Candidate { source, sentence, question, mean_log_prob } = candidate;
        let evidence = Evidence { confidence, mean_log_prob, logit: logit.into() };
        let marks = writing::marks(&question, &sources[source].passage, evidence);
        let example = WrittenExample { sentence: sentence.into(), question, answer, marks, ..Default::default() };
        examples.push((source, example));
    }
    Ok(examples)
}

/// The candidates for which the reader is sure of a fitting answer.
fn read<'a>(
    candidates: Vec<Candidate<'a>>,
    sources: &[Source],
    parts: &Parts,
    call: &Call,
) -> Result<Vec<Confirmed<'a>>> {
    // The reader gets no title, since it is apt to take the title for the answer.
    let pairs = candidates.iter().map(|one| (one.question.clone(), sources[one.source].passage.text.clone())).collect();
    let spans = parts.scorers.read(pairs, call)?;

    let mut confirmed = Vec::new();
    for (candidate, span) in zip(candidates, spans) {
        let answer = one_line(span.of(&sources[candidate.source].passage.text));
        if span.confidence >= CONFIDENT && writing::answers(&candidate.question, &answer, candidate.sentence) {
            confirmed.push(Confirmed { candidate, answer, confidence: span.confidence });
        }
    }
    Ok(confirmed)
}

/// New questions about the sources' table rows, each with the index of its source.
pub fn look_up(
    sources: &[Source],
    known: &mut Distinct,
    random: &mut Random,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<(usize, WrittenExample)>> {
    let mut asked = Vec::new();
    let mut pairs = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        for row in source.sentences.iter().filter(|one| is_row(one)) {
            for lookup in lookups::about(&source.passage.text, row, QUESTIONS_FOR_A_ROW, random) {
                if known.insert(&lookup.question) {
                    pairs.push((lookup.question.clone(), source.passage.clone()));
                    asked.push((index, row, lookup));
                }
            }
        }
    }
    let logits = parts.scorers.relevance(pairs, call)?;

    let mut examples = Vec::new();
    for ((index, row, lookup), logit) in zip(asked, logits) {
        // The answer is the cell itself, and the wording is fixed, so neither is in doubt.
        let evidence = Evidence { confidence: 1.0, mean_log_prob: 0.0, logit: logit.into() };
        let marks = writing::marks(&lookup.question, &sources[index].passage, evidence);
        let example = WrittenExample {
            sentence: row.clone(),
            question: lookup.question,
            answer: lookup.answer,
            marks,
            cross_modal: Some(lookup.cross_modal),
            of_picture: false,
        };
        examples.push((index, example));
    }
    Ok(examples)
}
