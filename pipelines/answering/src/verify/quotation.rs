//! Weighs an excerpt as the reply.

use anyhow::Result;
use ragwell_core::text::one_line;

use super::offer::{Case, Offer};
use crate::candidate::Form;
use crate::citations::{self, Citation, Place};
use crate::english::computing::asks_for_a_number;
use crate::english::follow_up::leans_back;
use crate::evidence::Excerpt;
use crate::text::{has_digit, sentences};

const PLAINLY_RELEVANT: f32 = 3.0;

pub fn offer(case: &Case, excerpt: &Excerpt) -> Result<Offer> {
    let question = case.plan.asking();
    let text = excerpt.found.under_headings(&excerpt.text);
    let mut signals = case.match_signals(std::slice::from_ref(&excerpt.found), &text)?;
    signals.set("sentence_relevance", excerpt.sentence_relevance);
    let continues = case.evidence.search.continued.as_ref().map(|source| *source == excerpt.found.source);
    // A question that stands alone, and finds a good passage, has only changed the subject.
    let is_new_subject = !leans_back(&case.plan.question.question) && excerpt.found.log_odds() >= PLAINLY_RELEVANT;
    signals.set("leaves_conversation", continues == Some(false) && !is_new_subject);
    signals.set("lacks_number", asks_for_a_number(question) && !has_digit(&excerpt.text));
    // The reader sees no conversation, and would reject a follow-up for what it leaves unsaid.
    if continues != Some(true)
        && let Some(readings) = case.parts.judge.read(vec![(question.into(), text.clone())], case.call)?
    {
        signals.set_reading(&readings[0]);
    }
    let flaw = case.other_subject(&[&excerpt.found], &text)?;
    Ok(signals.offer(Form::Excerpt, excerpt.text.clone(), flaw, cited(excerpt)))
}

/// One citation for each page that the excerpt runs through, quoting its first sentence there.
fn cited(excerpt: &Excerpt) -> Vec<Citation> {
    let mut citations: Vec<Citation> = Vec::new();
    for sentence in sentences(&excerpt.text) {
        let mut passages = [&excerpt.found].into_iter().chain(&excerpt.passages);
        let Some(passage) = passages.find(|passage| passage.text.contains(sentence)) else { continue };
        match citations.last_mut().filter(|last| last.page == passage.page && last.title == passage.title) {
            Some(last) => last.supports.push(sentence.into()),
            None => citations::add(&mut citations, Place { passage, quote: sentence }, sentence),
        }
    }
    if citations.is_empty() {
        citations.push(citations::closest(&one_line(&excerpt.text), &excerpt.found));
    }
    citations
}
