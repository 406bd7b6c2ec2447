//! Picks the reply to a question that passages answer: the model's if it holds up, or else a quotation, or none.

use std::ops::Range;

use anyhow::Result;
use ragwell_core::text::words;

use super::offer::{Case, Offer};
use super::{ordering, phrase, prose, quotation, verdict};
use crate::candidate::Form;
use crate::citations::Citation;
use crate::draft::Reply;
use crate::plan::Kind;
use crate::refusal;
use crate::reply::Answer;
use crate::tables::is_row;
use crate::text::{keys, sentence_spans, share, word_count};

/// A quotation takes the place of the model's reply only if it is this much surer.
const QUOTING_MARGIN: f64 = 0.15;
/// A wrong yes does more harm than a wrong no, so a yes has to be this much surer.
const YES_MARGIN: f64 = 0.05;
/// A question in a conversation leaves much unsaid, so its yes or no has to be this sure. Otherwise the passage is
/// quoted alone.
const SURE_VERDICT: f64 = 0.75;
/// The length of a reply that gives an answer with its conditions.
const CONTEXT_WORDS: usize = 72;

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

    offers.retain(|offer| offer.candidate.confidence >= least);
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
        Form::Yes => offer.candidate.confidence - YES_MARGIN,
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
    let mut answer = Answer { truncated, ..given(best) };
    let Some(cited) = answer.citations.first().filter(|_| case.plan.wants_context() && !answer.quoted) else {
        return answer;
    };
    let context = with_following(cited, CONTEXT_WORDS.saturating_sub(word_count(&opening)));
    let longer = format!("{opening}.\n{context}");
    if !is_row(context) && words(context) != words(&opening) {
        answer.answer = longer;
    }
    answer
}

/// The cited sentence and those after it, which are where its conditions stand, in about so many words.
fn with_following(cited: &Citation, budget: usize) -> &str {
    let Some(start) = cited.passage.find(&cited.quote) else { return &cited.quote };
    let rest = &cited.passage[start..];
    let is_prose = |span: &Range<usize>| !is_row(&rest[span.clone()]) && !rest[span.clone()].ends_with('?');
    let fitting =
        sentence_spans(rest).into_iter().take_while(|span| is_prose(span) && word_count(&rest[..span.end]) <= budget);
    &rest[..fitting.last().map_or(0, |span| span.end).max(cited.quote.len())]
}
