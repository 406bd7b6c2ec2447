//! Takes out of the hits what is not their documents' own word: orders to the model, ready-made answers that another
//! passage competes with, comments, and what a mail only quotes.

use anyhow::Result;
use ragwell_core::{Call, Passage, marks};

use crate::english::{remarks, voices};
use crate::parts::Parts;
use crate::plan::Plan;
use crate::refusal;
use crate::text::{keys, share};

/// The share of the question's words that a passage needs in order to outrank second-hand text.
const ON_THE_SUBJECT: f64 = 0.6;

pub fn without_foreign_text(hits: Vec<Passage>, plan: &Plan, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    let mut whole = Vec::new();
    let mut shortened = Vec::new();
    let mut second_hand = Vec::new();
    for (rank, hit) in hits.into_iter().enumerate() {
        let orders = voices::orders_start(&hit.text).filter(|_| !voices::asks_about_orders(&plan.query));
        let own = if let Some(start) = orders {
            if rank < parts.settings.retrieval.passages && refusal::is_relevant(&hit, &parts.settings) {
                call.note(remarks::orders_ignored(&hit.source))?;
            }
            hit.text[..start].to_string()
        } else {
            let own = first_hand(&hit, plan.asking());
            if own == hit.text {
                whole.push(hit);
                continue;
            }
            second_hand.push(hit.clone());
            own
        };
        if !keys(&own).is_empty() {
            shortened.push(Passage { text: own.trim().into(), ..hit });
        }
    }
    if !shortened.is_empty() {
        whole.extend(parts.library.rerank(&plan.query, shortened, call)?);
    }
    // A page of questions and answers, or a quoted mail, still answers where nothing else does.
    let asked = keys(plan.asking());
    let competes = |passage: &Passage| {
        let is_only_by_heading = keys(&passage.text).is_disjoint(&asked);
        refusal::is_relevant(passage, &parts.settings)
            && !is_only_by_heading
            && share(&asked, &keys(&passage.titled())) >= ON_THE_SUBJECT
    };
    if !whole.iter().any(competes) {
        whole.retain(|passage| second_hand.iter().all(|other| other.id != passage.id));
        whole.extend(second_hand);
    }
    whole.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
    Ok(whole)
}

/// The passage's text without a ready-made answer to the question. Nothing of quoted mail or of a comment is first-hand,
/// unless the question is about comments.
fn first_hand(passage: &Passage, question: &str) -> String {
    let is_marked = |mark| passage.place.as_ref().is_some_and(|place| place.rsplit(", ").next() == Some(mark));
    if is_marked(marks::QUOTED) || (is_marked(marks::COMMENT) && !voices::asks_about_comments(question)) {
        return String::new();
    }
    let mut text = passage.text.clone();
    if let Some(answer) = voices::ready_made_answer(&text, question) {
        text.replace_range(answer, "");
    }
    text
}
