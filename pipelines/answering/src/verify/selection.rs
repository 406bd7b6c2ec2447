//! Picks the reply to a question that passages answer: the model's if it holds up, or else a quotation, or none.

use anyhow::Result;

use super::offer::{Case, Offer};
use super::{ordering, phrase, prose, quotation, verdict};
use crate::candidate::Form;
use crate::draft::Reply;
use crate::english::words::is_yes_or_no;
use crate::extent::{self, PROSE_WORDS};
use crate::plan::Kind;
use crate::refusal;
use crate::reply::Answer;
use crate::text::{is_row, keys, share, word_count};

/// The reader's sentence has to be this much surer than the model's reply, and than the least confidence.
const QUOTING_MARGIN: f64 = 0.15;
/// A question in a conversation leaves much unsaid, so its yes or no has to be this sure. Otherwise the passage is
/// quoted alone.
const SURE_VERDICT: f64 = 0.75;
/// A shorter reply picks the answer out of its sentence, and is worth reading before it.
const RESTATED_WORDS: usize = 14;

/// The answer's text is empty if no reply is sure enough.
pub fn select(case: &Case) -> Result<Answer> {
    let Case { evidence, draft, parts, .. } = *case;
    let least = parts.settings.answer.min_confidence;
    let reply = refusal::accepted(draft).first().copied();
    let excerpt = evidence.excerpt.as_ref().map(|excerpt| quotation::offer(case, excerpt)).transpose()?;
    let is_prose = evidence.focus.is_none() && !evidence.is_only_quoted;
    let mut offers = match (&evidence.focus, draft.yes) {
        (Some(focus), Some(model_yes)) => verdict::offers(case, focus, model_yes)?,
        (Some(focus), None) => phrase::offers(case, focus, reply.map(|reply| reply.text.as_str()))?,
        (None, _) => Vec::new(),
    };
    let candidates = offers.iter().chain(&excerpt).map(|offer| offer.candidate.clone()).collect();

    let margin = |offer: &Offer| if offer.candidate.form == Form::Sentence { QUOTING_MARGIN } else { 0.0 };
    offers.retain(|offer| offer.candidate.confidence >= least + margin(offer));
    let is_relevant = excerpt.as_ref().map(|offer| offer.candidate.confidence);
    let excerpt = excerpt.filter(|offer| offer.candidate.confidence >= least);

    let mut answer = if is_prose {
        from_prose(case, reply, is_relevant, excerpt)?
    } else if let Some(ordered) = ordering::settle(case)?.filter(|ordered| ordered.support >= least) {
        ordered
    } else {
        from_offers(case, offers, excerpt)
    };
    answer.partial = answer.quoted && evidence.excerpt.as_ref().is_some_and(|excerpt| excerpt.is_cut);
    Ok(Answer { candidates, ..answer })
}

fn given(Offer { candidate, citations }: Offer) -> Answer {
    let quoted = matches!(candidate.form, Form::Sentence | Form::Excerpt);
    Answer { answer: candidate.text, quoted, citations, support: candidate.confidence, ..Answer::default() }
}

/// `is_relevant` is the chance that the passages answer the question at all, where that was weighed.
fn from_prose(case: &Case, reply: Option<&Reply>, is_relevant: Option<f64>, excerpt: Option<Offer>) -> Result<Answer> {
    let Case { plan, draft, parts, call, .. } = *case;
    let is_off_the_subject = is_relevant.is_some_and(|chance| chance < parts.settings.answer.min_confidence);
    let Some(reply) = reply.filter(|_| !is_off_the_subject) else { return Ok(Answer::default()) };
    let shown: Vec<_> = draft.shown.iter().collect();
    if plan.kind == Kind::Summary && plan.retrieves() && case.other_subject(&shown, "")?.is_some() {
        return Ok(Answer::default());
    }
    let written = prose::guarded(plan, &plan.question.question, reply, draft.truncated, parts, call)?;
    // Steps with one missing are worse than the document's own.
    let has_list = case.evidence.excerpt.as_ref().is_some_and(|excerpt| excerpt.has_list);
    let is_incomplete = |offer: &Offer| {
        let lacks_items =
            has_list && (written.withheld > 0 || share(&keys(&offer.candidate.text), &keys(&written.answer)) < 0.8);
        written.answer.is_empty() || draft.truncated || lacks_items
    };
    Ok(match excerpt.filter(is_incomplete) {
        Some(offer) => given(offer),
        None => {
            Answer { support: written.support.min(is_relevant.unwrap_or(1.0)), truncated: draft.truncated, ..written }
        }
    })
}

fn from_offers(case: &Case, mut offers: Vec<Offer>, excerpt: Option<Offer>) -> Answer {
    let is_verdict = |offer: &Offer| matches!(offer.candidate.form, Form::Yes | Form::No);
    if excerpt.is_some() {
        let is_cut_list = case.draft.truncated && case.plan.kind == Kind::List;
        offers.retain(|offer| !is_cut_list && offer.candidate.form != Form::Sentence);
    }
    offers.retain(|offer| {
        !is_verdict(offer) || !case.plan.is_in_conversation() || offer.candidate.confidence >= SURE_VERDICT
    });
    let worth = |offer: &Offer| match offer.candidate.form {
        Form::Sentence => offer.candidate.confidence - QUOTING_MARGIN,
        _ => offer.candidate.confidence,
    };
    let Some(best) = offers.into_iter().max_by(|a, b| worth(a).total_cmp(&worth(b))) else {
        return excerpt.map(given).unwrap_or_default();
    };
    let truncated = case.draft.truncated && best.candidate.form == Form::Phrase;
    let opening = if is_verdict(&best) {
        best.candidate.text.split(' ').next().unwrap_or_default()
    } else {
        &best.candidate.text
    };
    let opening = opening.trim_end_matches('.').to_string();
    let answer = Answer { truncated, ..given(best) };
    if case.plan.wants_context() && !answer.quoted { with_conditions(answer, &opening) } else { answer }
}

/// Adds the cited sentence and those after it, which are where its conditions stand, to the answer's `opening`.
fn with_conditions(answer: Answer, opening: &str) -> Answer {
    let Some(cited) = answer.citations.first().filter(|cited| !is_row(&cited.quote)) else { return answer };
    let from_quote = cited.passage.find(&cited.quote).map_or(cited.quote.as_str(), |start| &cited.passage[start..]);
    // The reader is spared the same long sentence twice.
    let is_restated = word_count(opening) >= RESTATED_WORDS && share(&keys(opening), &keys(&cited.quote)) >= 0.8;
    if is_restated {
        return Answer { answer: extent::opening(from_quote, PROSE_WORDS).into(), quoted: true, ..answer };
    }
    let context = extent::opening(from_quote, PROSE_WORDS.saturating_sub(word_count(opening)));
    match context.split_once(opening) {
        Some(("", _)) if !is_yes_or_no(&opening.to_lowercase()) => Answer { answer: context.into(), ..answer },
        _ => Answer { answer: format!("{opening}.\n{context}"), ..answer },
    }
}
