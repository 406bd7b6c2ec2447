//! How well the passages support an answer, sentence by sentence, by entailment and by overlap.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, ensure};
use ragwell_core::grader::SUPPORTED;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::text::{one_line, words};
use ragwell_core::{Call, Inference, Passage, Question, Style};
use serde::{Deserialize, Serialize};

use crate::cells;
use crate::english::words::{FRAMING, NUMBERED_PARTS, clauses, is_negated, is_yes_or_no};
use crate::english::{statement, style};
use crate::parts::Judge;
use crate::tables::{has_rows, spelled_rows};
use crate::text::{content_words, has_digit, is_row, keys, leaned_on, sentences, share, stems};

/// The most sentences of the passages that one claim is checked against.
const EVIDENCE: usize = 4;
/// How many sentences decide the support of a whole answer.
const WEAKEST: usize = 3;
const ROWS_AT_ONCE: usize = 16;
/// The limits on one row of a file. Each sentence of its answer is compared with each sentence of its contexts.
const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_CONTEXT_BYTES: usize = 1 << 20;

/// How well an answer's passages bear it out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Checked {
    /// The row's id.
    pub id: String,
    /// How well the passages support every sentence, from 0 to 1.
    pub support: f64,
    /// The sentences that the passages probably do not support.
    pub unsupported: Vec<String>,
}

/// Checks several answers, each given as its [`claims`], with one request to the judge.
pub fn check(answers: Vec<Vec<Claim>>, judge: &dyn Judge, call: &Call) -> Result<Vec<Checked>> {
    let all = of_each(answers.concat(), judge, call)?;
    let mut rest = &all[..];
    let mut results = Vec::new();
    for claims in answers {
        let supports = rest.split_off(..claims.len()).unwrap_or_default();
        let failed = claims.into_iter().zip(supports).filter(|(_, support)| **support < SUPPORTED);
        let unsupported = failed.map(|(claim, _)| claim.sentence).collect();
        results.push(Checked { support: of_whole(supports), unsupported, ..Checked::default() });
    }
    Ok(results)
}

/// The product over the weakest sentences. Over all of them, any text would fail that is long enough.
fn of_whole(supports: &[f64]) -> f64 {
    let mut supports = supports.to_vec();
    supports.sort_by(f64::total_cmp);
    supports.iter().take(WEAKEST).product()
}

/// Each claim's support.
pub(crate) fn of_each(claims: Vec<Claim>, judge: &dyn Judge, call: &Call) -> Result<Vec<f64>> {
    let pairs = claims.iter().map(|claim| (claim.premise.clone(), claim.statement.clone())).collect();
    let mut inferences = judge.infer(pairs, call)?.into_iter().flatten();
    Ok(claims.iter().map(|claim| claim.support(inferences.next())).collect())
}

/// Checks answers from elsewhere, each given as a row with one answer and its contexts.
pub fn check_rows(rows: &[Question], judge: &dyn Judge, call: &Call) -> Result<Vec<Checked>> {
    for row in rows {
        let longest = row.answers.concat().len().max(row.question.len());
        let contexts: usize = row.contexts.iter().map(|context| context.text.len()).sum();
        ensure!(
            longest <= MAX_ANSWER_BYTES && contexts <= MAX_CONTEXT_BYTES,
            "row `{}` is over the limits of 64 KiB for a question or an answer and 1 MiB for the contexts; split it",
            row.id
        );
    }
    let mut results = Vec::new();
    for batch in rows.chunks(ROWS_AT_ONCE) {
        call.count("checking answers", results.len(), rows.len())?;
        let answers = batch.iter().map(|row| claims(&row.question, &row.answers.concat(), &row.given_passages()));
        for (row, checked) in batch.iter().zip(check(answers.collect(), judge, call)?) {
            results.push(Checked { id: row.id.clone(), ..checked });
        }
    }
    Ok(results)
}

/// A sentence of an answer, with the evidence for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    /// The sentence, verbatim.
    pub sentence: String,
    pub premise: String,
    /// What the premise should entail.
    pub statement: String,
    /// The share of its words that are nowhere in the passages or the question, and their number.
    missing: f64,
    missing_count: usize,
    /// The share of its words that are not in the premise.
    scattered: f64,
    /// Whether it has a number or a name that the premise lacks.
    stray_detail: bool,
    /// Whether it takes a number from another row or column of a table than its words point to.
    misplaced: bool,
    /// Whether it is negated and its closest sentence is not, or the reverse.
    flipped: bool,
}

struct Source {
    text: String,
    /// How many sentences back the one stands that it needs in order to be understood.
    leans_back: Option<usize>,
    stems: HashSet<String>,
}

/// A claim for each sentence of the answer that claims something.
pub fn claims(question: &str, answer: &str, passages: &[Passage]) -> Vec<Claim> {
    let sources: Vec<Source> = passages.iter().flat_map(sources_in).collect();
    let asked = stems(question);
    let framing = stems(FRAMING);
    let known: HashSet<String> = sources.iter().flat_map(|source| &source.stems).cloned().collect();
    let parts = sentences(answer);
    let is_phrase = parts.len() == 1 && style::of_answer(answer.trim()) == Style::Short;
    let claim = |sentence: &str| {
        let bare = without_marker(sentence);
        let is_verdict = content_words(bare).iter().all(|word| is_yes_or_no(word));
        let said = match stems(bare) {
            _ if is_phrase && is_verdict => asked.clone(),
            said if is_phrase => said,
            said => &said - &framing,
        };
        if !is_phrase && (said.is_empty() || is_verdict || (bare.ends_with(':') && said.is_subset(&asked))) {
            return None;
        }
        let evidence = evidence(&said, &asked, &sources, if is_phrase { 1 } else { EVIDENCE });
        let near: HashSet<String> = evidence.iter().flat_map(|&index| &sources[index].stems).cloned().collect();
        // The question's words are fair in a sentence, but a phrase has to come from the passages.
        let excused = |word: &&String| !is_phrase && asked.contains(*word);
        let lacking = |among: &HashSet<String>| said.difference(among).filter(|word| !excused(word)).count();
        let closest = evidence.first().map(|&index| &sources[index]).filter(|one| share(&said, &one.stems) >= 0.7);
        let leaned_on = evidence.iter().filter_map(|&index| sources[index].leans_back.map(|back| index - back));
        let in_order: BTreeSet<usize> = evidence.iter().copied().chain(leaned_on).collect();
        Some(Claim {
            sentence: sentence.into(),
            premise: in_order.iter().map(|&index| sources[index].text.as_str()).collect::<Vec<_>>().join(" "),
            statement: if is_phrase { of_phrase(question, bare) } else { one_line(bare) },
            missing: if said.is_empty() { 1.0 } else { lacking(&known) as f64 / said.len() as f64 },
            missing_count: lacking(&known),
            scattered: lacking(&near) as f64 / said.len().max(1) as f64,
            stray_detail: details(bare).difference(&near).any(|word| said.contains(word) && !excused(&word)),
            misplaced: has_misplaced_number(question, bare, passages),
            flipped: !is_phrase && closest.is_some_and(|closest| is_negated(&closest.text) != is_negated(bare)),
        })
    };
    parts.into_iter().filter(|sentence| words(sentence) != words(REFUSAL)).filter_map(claim).collect()
}

fn sources_in(passage: &Passage) -> Vec<Source> {
    let rows = spelled_rows(&passage.text);
    let all = sentences(&passage.text);
    let source = |(index, sentence): (usize, &str)| {
        let text = rows.get(sentence).cloned().unwrap_or_else(|| one_line(sentence));
        let leans_back = leaned_on(&all, index).map(|earlier| index - earlier);
        Source { stems: stems(&passage.under_headings(&text)), leans_back, text }
    };
    all.iter().copied().enumerate().map(source).collect()
}

fn of_phrase(question: &str, phrase: &str) -> String {
    match &words(phrase)[..] {
        [yes] if yes == "yes" => statement::of_yes(question),
        [no] if no == "no" => statement::of_no(question),
        _ => statement::with_answer(question, phrase),
    }
}

/// Whether a number that only a table has is put to the wrong row or column. Each clause has its own.
fn has_misplaced_number(question: &str, sentence: &str, passages: &[Passage]) -> bool {
    let tables: Vec<&Passage> = passages.iter().filter(|passage| has_rows(&passage.text)).collect();
    if tables.is_empty() {
        return false;
    }
    let prose = passages.iter().flat_map(|passage| passage.text.lines().filter(|line| !is_row(line)));
    let in_prose: HashSet<String> = prose.flat_map(keys).collect();
    let clauses = clauses(sentence);
    let is_misplaced = |clause: &str, number: &String| {
        let others = words(clause).into_iter().filter(|word| word != number).collect::<Vec<_>>().join(" ");
        let has_own_subject = clauses.len() > 1 || keys(&others).len() > 1;
        let subject = if has_own_subject { others } else { format!("{question} {others}") };
        let cell = cells::find(&subject, number, &tables);
        cell.is_some_and(|cell| cell.is_misplaced() && cell.is_row_named)
    };
    let is_from_a_table = |number: &&String| {
        has_digit(number) && keys(number).is_disjoint(&in_prose) && keys(number).is_disjoint(&keys(question))
    };
    clauses.iter().any(|clause| words(clause).iter().filter(is_from_a_table).any(|number| is_misplaced(clause, number)))
}

/// The sentence without a list's bullet or number, and without a pointer such as "(Passage 2)".
fn without_marker(sentence: &str) -> &str {
    let rest = sentence.trim_start_matches(['*', '-', '•', '#', ' ']);
    let unnumbered = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_item = (1..=2).contains(&(rest.len() - unnumbered.len()));
    unnumbered
        .strip_prefix(['.', ')'])
        .filter(|after| is_item && !after.starts_with(|c: char| !c.is_whitespace()))
        .unwrap_or(rest)
        .trim()
}

/// The sentences that hold the most of a claim's words, best first. The question breaks ties.
fn evidence(said: &HashSet<String>, asked: &HashSet<String>, sources: &[Source], most: usize) -> Vec<usize> {
    let mut wanted = said.clone();
    let mut chosen = Vec::new();
    while chosen.len() < most {
        let gain = |&index: &usize| {
            let stems = &sources[index].stems;
            wanted.intersection(stems).count() as f64 + 0.5 * share(said, stems) + 0.4 * share(asked, stems)
        };
        let useful = (0..sources.len()).rev().filter(|&index| !wanted.is_disjoint(&sources[index].stems));
        let Some(best) = useful.max_by(|a, b| gain(a).total_cmp(&gain(b))) else { break };
        wanted = &wanted - &sources[best].stems;
        chosen.push(best);
    }
    chosen
}

/// The stems of the text's numbers and names.
fn details(text: &str) -> HashSet<String> {
    let tokens: Vec<&str> = text.split_whitespace().collect();
    let is_detail = |&(index, word): &(usize, &&str)| {
        let before = index.checked_sub(1).map(|before| tokens[before].to_lowercase());
        let is_pointer = before.as_ref().is_some_and(|before| NUMBERED_PARTS.iter().any(|part| before.contains(part)));
        let is_name = before.is_some_and(|before| !before.ends_with(':')) && word.starts_with(char::is_uppercase);
        !is_pointer && (is_name || word.contains(|c: char| c.is_ascii_digit()))
    };
    tokens.iter().enumerate().filter(is_detail).flat_map(|(_, word)| stems(word)).collect()
}

impl Claim {
    /// How well the passages bear the claim out, from 0 to 1. Without an entailment model, the overlap stands in for it.
    pub fn support(&self, inference: Option<Inference>) -> f64 {
        let inference = inference.unwrap_or(Inference { entails: 1.0 - self.scattered, contradicts: 0.0 });
        // Chosen on the first halves of the data that docs/figures.md names, starting from a logistic regression.
        let doubt = 0.5 * self.missing
            + 0.7 * (self.missing_count as f64).ln_1p()
            + 1.4 * f64::from(self.stray_detail)
            + 5.0 * f64::from(self.misplaced)
            + f64::from(self.flipped)
            + 2.3 * (1.0 - inference.entails)
            + 1.8 * inference.contradicts;
        1.0 / (1.0 + (doubt - 3.8).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims_about_the_bay(question: &str, answer: &str) -> Vec<Claim> {
        let text = "The ramp is greased on Mondays. Bay 4 closes at 17:40. Bay 5 closes at 19:00.".into();
        claims(question, answer, &[Passage { text, ..Passage::default() }])
    }

    #[test]
    fn each_claim_is_paired_with_its_evidence_and_framing_claims_nothing() {
        let answer =
            "Based on the passages, here is the answer:\n\n1. Bay 5 closes at 19:00.\n2. They grease the ramp.";
        let premises: Vec<_> =
            claims_about_the_bay("What happens?", answer).into_iter().map(|one| one.premise).collect();
        assert_eq!(premises, ["Bay 5 closes at 19:00.", "The ramp is greased on Mondays."]);
    }

    #[test]
    fn a_number_from_another_row_or_column_is_unsupported_however_sure_the_model_is() {
        let text = "| Part | Stock | Weight |\n| --- | --- | --- |\n| Cleat | 40 | 3 |\n| Fender | 12 | 9 |".into();
        let table = [Passage { text, ..Passage::default() }];
        let sure = Some(Inference { entails: 1.0, contradicts: 0.0 });
        let is_supported =
            |answer| claims("What is the stock of Fender?", answer, &table)[0].support(sure) >= SUPPORTED;
        assert!(["12", "The Fender stock is 12, and the Cleat stock is 40."].into_iter().all(is_supported));
        assert!(!["40", "9", "The Fender stock is 40, and the Cleat stock is 12."].into_iter().any(is_supported));
    }

    #[test]
    fn a_long_text_is_as_good_as_its_weakest_sentences_and_a_contradicted_one_fails() {
        assert_eq!(of_whole(&[0.9; 40]), of_whole(&[0.9; 3]));
        assert!(of_whole(&[&[0.9; 40][..], &[0.3]].concat()) < 0.3);
        let contradicted = Some(Inference { entails: 0.0, contradicts: 1.0 });
        assert!(
            claims_about_the_bay("What happens?", "The ramp closes on Mondays, and bay 4 is greased.")[0]
                .support(contradicted)
                < SUPPORTED
        );
    }

    #[test]
    fn a_refusal_claims_nothing_and_excuses_nothing() {
        assert!(claims_about_the_bay("Who?", REFUSAL).is_empty());
        assert!(claims_about_the_bay("Who?", &format!("{REFUSAL} It was Ana in 1990."))[0].support(None) < SUPPORTED);
    }

    #[test]
    fn without_a_model_the_overlap_still_ranks_a_changed_detail_lower() {
        let support = |answer| claims_about_the_bay("When does bay 4 close?", answer)[0].support(None);
        assert!(support("17:40") > SUPPORTED && support("18:10") < SUPPORTED);
        for wrong in ["Bay 4 closes at 18:10.", "Bay 4 never closes at 17:40."] {
            assert!(support(wrong) < support("Bay 4 closes at 17:40."), "{wrong}");
        }
    }
}
