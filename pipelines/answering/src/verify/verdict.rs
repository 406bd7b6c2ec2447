//! Weighs "Yes" and "No", each with the sentence that would decide it.

use anyhow::Result;
use ragwell_core::text::one_line;
use ragwell_core::{Inference, Passage, Style};

use super::confidence::logit;
use super::offer::{Case, Offer, standalone};
use crate::candidate::{Flaw, Form};
use crate::citations::{self, Citation, Place};
use crate::english::names::names;
use crate::english::words::is_negated;
use crate::english::{comparing, ranges, remarks, statement};
use crate::evidence::Focus;
use crate::tables::spelled_rows;
use crate::text::{is_row, keys, list_item};

/// How many of the best sentences may decide.
const SENTENCES: usize = 3;
/// A sentence with this much chance of saying the opposite cannot follow a yes or a no.
const OPPOSITE: f64 = 0.9;

/// `model_yes` is the model's log-odds of yes.
pub fn offers(case: &Case, focus: &Focus, model_yes: f64) -> Result<Vec<Offer>> {
    let question = case.plan.asking();
    let shown = &case.draft.shown;
    let best = focus.sentences.iter().take(SENTENCES);
    let places: Vec<Place> =
        best.map(|sentence| Place { passage: &focus.passages[sentence.passage], quote: &sentence.text }).collect();
    let Some(&closest) = places.first() else { return Ok(Vec::new()) };
    let is_two_hops = case.evidence.search.is_two_hops;
    let statement = statement::of_yes(question);
    let premises = places.iter().map(|place| ranges::applied(question, &standalone(*place)));
    let mut pairs: Vec<(String, String)> = premises.map(|premise| (premise, statement.clone())).collect();
    pairs.push((focus.premise.clone(), statement));
    let mut inferences = case.parts.judge.infer(pairs, case.call)?;

    let mut signals = case.match_signals(shown, &standalone(closest))?;
    signals.set("model_yes", model_yes.clamp(-6.0, 6.0));
    signals.set("sentence_relevance", focus.sentences[0].relevance);
    signals.set("negation_differs", is_negated(closest.quote) != is_negated(question));
    signals.set("table", is_row(closest.quote));
    if let Some(inferences) = &mut inferences
        && let Some(of_whole) = inferences.pop()
    {
        let most = |chance: fn(&Inference) -> f64| logit(inferences.iter().map(chance).fold(0.0, f64::max));
        signals.set("entailment_for", most(|inference| inference.entails));
        signals.set("entailment_against", most(|inference| inference.contradicts));
        signals.set("entailment_first_for", logit(inferences[0].entails));
        signals.set("entailment_first_against", logit(inferences[0].contradicts));
        signals.set("entailment_whole_for", logit(of_whole.entails));
        signals.set("entailment_whole_against", logit(of_whole.contradicts));
    }

    let of_both = of_both_sides(case)?;
    if let Some(both) = &of_both {
        let entails = logit(both.iter().map(|(_, inference)| inference.entails).fold(1.0, f64::min));
        let contradicts = logit(both.iter().map(|(_, inference)| inference.contradicts).fold(0.0, f64::max));
        for premise in ["", "_first", "_whole"] {
            signals.set(&format!("entailment{premise}_for"), entails);
            signals.set(&format!("entailment{premise}_against"), contradicts);
        }
    }

    let mut offers = Vec::new();
    for (form, word, sign) in [(Form::Yes, remarks::YES, 1.0), (Form::No, remarks::NO, -1.0)] {
        let agreement =
            |at: usize| inferences.as_ref().map_or(0.0, |all| sign * (all[at].entails - all[at].contradicts));
        // The more relevant sentence decides, unless another agrees clearly better.
        let worth = |&at: &usize| agreement(at) - 0.2 * at as f64;
        let at = (0..places.len()).max_by(|a, b| worth(a).total_cmp(&worth(b))).unwrap_or(0);
        let weaker_side = of_both.iter().flatten().min_by(|a, b| a.1.entails.total_cmp(&b.1.entails));
        let place = weaker_side.map_or(places[at], |(place, _)| *place);
        let drawn_on: Vec<&Passage> = shown.iter().chain([place.passage]).collect();
        // A sentence that says nothing either way is no way around the most relevant one.
        let is_opposed = agreement(at) < -OPPOSITE || (agreement(0) < -OPPOSITE && agreement(at) < 0.5);
        let is_contradicted = !is_two_hops && of_both.is_none() && is_opposed;
        let flaw = case.other_subject(&drawn_on, &standalone(place))?.or(is_contradicted.then_some(Flaw::Contradicted));
        let mut cited = Vec::new();
        citations::add(&mut cited, place, word);
        for other in shown.iter().filter(|other| is_two_hops && has_other_name(question, other, place.passage)) {
            cited.push(citations::closest(question, other));
        }
        let readable = |cited: &Citation| {
            let quote = cited.quote.as_str();
            spelled_rows(&cited.passage).remove(quote).unwrap_or(list_item(quote).unwrap_or(quote).into())
        };
        let quotes = cited.iter().map(readable).filter(|_| case.plan.question.style != Style::Short);
        let text = [word.into()].into_iter().chain(quotes).collect::<Vec<_>>().join(" ");
        offers.push(signals.clone().offer(form, one_line(&text), flaw, cited));
    }
    Ok(offers)
}

/// Whether `other` is about someone whom the question names and the deciding passage is not about.
fn has_other_name(question: &str, other: &Passage, deciding: &Passage) -> bool {
    let is_about = |passage: &Passage, name: &str| keys(name).is_subset(&keys(&passage.under_headings("")));
    let has = |passage: &Passage, name: &str| keys(name).is_subset(&keys(&passage.titled()));
    names(question)
        .iter()
        .any(|name| (is_about(other, name) && !is_about(deciding, name)) || (has(other, name) && !has(deciding, name)))
}

/// For "Are Tern and Skua both ferries?", each side's sentence and whether its passage says yes. The entailment model
/// does poorly with both at once.
fn of_both_sides<'a>(case: &'a Case) -> Result<Option<Vec<(Place<'a>, Inference)>>> {
    let Some(joint) = comparing::joint(case.plan.asking()).filter(|joint| !joint.asks_if_same) else { return Ok(None) };
    let mut places = Vec::new();
    let mut pairs = Vec::new();
    for (side, question) in joint.sides.iter().zip(&joint.questions) {
        let Some(passage) = case.about(side) else { return Ok(None) };
        places.push(Place { passage, quote: citations::closest_sentence(question, passage) });
        pairs.push((passage.titled(), statement::of_yes(question)));
    }
    Ok(case.parts.judge.infer(pairs, case.call)?.map(|inferences| places.into_iter().zip(inferences).collect()))
}
