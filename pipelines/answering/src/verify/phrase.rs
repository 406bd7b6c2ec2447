//! Weighs the model's short answer, and the sentence in which the reader finds another.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::text::{one_line, words};
use ragwell_core::{Passage, Style, mean};

use super::confidence::logit;
use super::offer::{Case, Offer, Signals, standalone};
use crate::candidate::{Flaw, Form};
use crate::cells::{self, Cell};
use crate::citations::{self, Place};
use crate::english::comparing::{self, Options};
use crate::english::computing::{asks_for_a_number, operations};
use crate::english::words::is_yes_or_no;
use crate::english::{statement, writing};
use crate::evidence::Focus;
use crate::plan::Kind;
use crate::tables::has_rows;
use crate::text::{containment, has_digit, is_row, keys, share, stems, word_count};

/// A longer sentence is quoted from the clause that has the answer.
const QUOTED_WORDS: usize = 36;
/// In log-odds of entailment. A small model leans to the option that it has read last.
const OVERRULING: f64 = 1.0;

/// The model's phrase first, if it wrote one.
pub fn offers(case: &Case, focus: &Focus, phrase: Option<&str>) -> Result<Vec<Offer>> {
    let shown = &case.draft.shown;
    let Focus { reading, span, .. } = focus;
    let span = span.as_str();
    let asked = keys(case.plan.asking());
    let agrees = |phrase: &str| {
        let [own, other] =
            [phrase, span].map(|text| Some(&keys(text) - &asked).filter(|news| !news.is_empty()).unwrap_or(keys(text)));
        containment(&own, &other) >= 0.67
    };

    let mut offers = Vec::new();
    if let Some(phrase) = phrase {
        let option = better_option(case, focus, phrase)?;
        let phrase = option.as_deref().unwrap_or(phrase);
        let (mut signals, flaw, place) = weigh(case, focus, phrase)?;
        let log_probabilities: Vec<f64> = case.draft.log_probabilities.iter().copied().map(f64::from).collect();
        signals.set("model_mean", mean(&log_probabilities).max(-3.0));
        // A still less likely token is mostly a choice among wordings.
        signals.set("model_least", log_probabilities.iter().copied().fold(0.0, f64::min).max(-1.0));
        if let Some(reading) = &reading {
            signals.set("reader_agrees", agrees(phrase));
            signals.set(
                "reader_agreement",
                if agrees(phrase) { reading.best.confidence } else { -reading.best.confidence },
            );
        }
        let mut cited = citations::cite(case.plan.asking(), phrase, shown);
        if let Some(place) = place.filter(|_| cited.len() <= 1) {
            cited.clear();
            citations::add(&mut cited, place, phrase);
        }
        // An option alone gives no reason.
        let reason = place.filter(|_| option.is_some() && case.plan.question.style != Style::Short);
        let text = reason.map_or(phrase.into(), |place| format!("{phrase}. {}", one_line(place.quote)));
        offers.push(signals.offer(Form::Phrase, text, flaw, cited));
    }
    let is_covered = offers.first().is_some_and(|offer| offer.candidate.flaw.is_none()) && phrase.is_some_and(agrees);
    if !span.is_empty() && !is_covered && case.plan.kind != Kind::Choice {
        let (signals, flaw, place) = weigh(case, focus, span)?;
        if let Some(place) = place.filter(|place| !is_row(place.quote)) {
            let quote = clause_with(span, place.quote);
            let mut cited = Vec::new();
            citations::add(&mut cited, place, quote);
            offers.push(signals.offer(Form::Sentence, quote.into(), flaw, cited));
        }
    }
    // Both passages of two hops are needed to follow the answer.
    for offer in offers.iter_mut().filter(|_| case.evidence.search.is_two_hops) {
        let uncited = shown.iter().filter(|passage| offer.citations.iter().all(|cited| cited.source != passage.source));
        let others: Vec<_> = uncited.map(|passage| citations::closest(case.plan.asking(), passage)).collect();
        offer.citations.extend(others);
    }
    Ok(offers)
}

/// For a question with options, the one that the model names, unless the other is far better entailed.
fn better_option(case: &Case, focus: &Focus, phrase: &str) -> Result<Option<String>> {
    let Some(Options { sides, rest }) = comparing::options(case.plan.asking()) else { return Ok(None) };
    let Some(named) = comparing::chosen(&sides, phrase) else { return Ok(None) };
    let pairs = sides.iter().map(|side| (focus.premise.clone(), statement::with_answer(&rest, side))).collect();
    let inferences = case.parts.judge.infer(pairs, case.call)?;
    let is_overruled =
        inferences.is_some_and(|both| logit(both[1 - named].entails) > logit(both[named].entails) + OVERRULING);
    Ok(sides.into_iter().nth(if is_overruled { 1 - named } else { named }))
}

fn weigh<'a>(case: &'a Case, focus: &Focus, answer: &str) -> Result<(Signals, Option<Flaw>, Option<Place<'a>>)> {
    let question = case.plan.asking();
    let shown = &case.draft.shown;
    let options = comparing::options(question);
    let without_options = options.as_ref().map_or(question, |options| &options.rest);
    let Some(mut place) = citations::source_of(without_options, answer, shown) else {
        return Ok((Signals::default(), Some(Flaw::NoSource), None));
    };
    let same_document =
        shown.iter().chain(&case.evidence.search.ranked).filter(|passage| passage.source == place.passage.source);
    let cell = is_row(place.quote).then(|| cells::find(question, answer, &same_document.collect::<Vec<_>>()));
    if let Some(Some(cell)) = &cell {
        place = cell.place;
    }
    let is_two_hops = case.evidence.search.is_two_hops;
    let cited = standalone(place);
    let premise = if cell.is_some() { cited.clone() } else { focus.premise.clone() };
    let news = &keys(answer) - &keys(question);
    let mut signals = case.match_signals(shown, &cited)?;
    signals.set("in_quote", if news.is_empty() { 1.0 } else { share(&news, &keys(&cited)) });
    signals.set("answer_length", (word_count(answer) as f64).ln_1p());
    signals.set("choice", case.plan.kind == Kind::Choice);
    signals.set("in_context", case.plan.wants_context());
    signals.set("table", cell.is_some());
    signals.set("computing", !operations(question).is_empty() && shown.iter().any(|passage| has_rows(&passage.text)));
    if let Some(Some(cell)) = &cell {
        signals.set("row_fit", cell.row_fit);
        signals.set("column_fit", cell.column_fit);
        signals.set("ambiguous_row", cell.is_ambiguous);
    }
    if let Some(reading) = &focus.reading {
        signals.set_reading(reading);
    }
    let drawn_on: Vec<&Passage> = shown.iter().collect();
    let own = own_flaw(question, answer, &news, &place.passage.titled(), cell.as_ref());
    let flaw = own.or(case.other_subject(&drawn_on, if is_two_hops { &premise } else { &cited })?);
    if flaw.is_none()
        && let Some(inferences) =
            case.parts.judge.infer(vec![(premise, statement::with_answer(without_options, answer))], case.call)?
    {
        signals.set("entailment", logit(inferences[0].entails));
        signals.set("entailment_against", inferences[0].contradicts);
    }
    Ok((signals, flaw, Some(place)))
}

/// `news` are the answer's words that the question lacks. `cell` is given if the answer comes from a table.
fn own_flaw(
    question: &str,
    answer: &str,
    news: &HashSet<String>,
    source: &str,
    cell: Option<&Option<Cell>>,
) -> Option<Flaw> {
    let is_an_answer = match comparing::options(question) {
        Some(options) => options.sides.iter().any(|side| !keys(side).is_disjoint(&keys(answer))),
        None => {
            !stems(answer).is_subset(&stems(question))
                && (!asks_for_a_number(question) || writing::has_amount_or_time(answer))
        }
    };
    let is_verdict = matches!(&words(answer)[..], [word] if is_yes_or_no(word));
    let known = keys(source);
    let is_other_cell = |cell: &Cell| cell.is_misplaced() || cell.is_miscounted;
    if !is_an_answer || is_verdict {
        Some(Flaw::NoAnswer)
    } else if news.iter().any(|key| has_digit(key) && !known.contains(key) && !writing::is_spelled_in(key, source)) {
        Some(Flaw::StrayNumber)
    } else {
        cell.is_some_and(|cell| cell.as_ref().is_none_or(is_other_cell)).then_some(Flaw::OtherCell)
    }
}

/// The sentence, or if it is long the clauses around the span.
fn clause_with<'a>(span: &str, sentence: &'a str) -> &'a str {
    let Some(start) = sentence.find(span).filter(|_| word_count(sentence) > QUOTED_WORDS) else { return sentence };
    let end = start + span.len();
    let breaks =
        || sentence.match_indices([',', ';', ':']).map(|(at, _)| at).filter(|at| sentence[at + 1..].starts_with(' '));
    let mut starts = [0].into_iter().chain(breaks().map(|at| at + 2)).filter(|&at| at <= start);
    let to = breaks().find(|&at| at >= end).unwrap_or(sentence.len());
    let from = starts.clone().find(|&at| word_count(&sentence[at..to]) <= QUOTED_WORDS).or(starts.next_back());
    &sentence[from.unwrap_or(0)..to]
}
