//! Takes out of the hits what is not their documents' own word: orders to the model, ready-made answers that another
//! passage competes with, and what a mail only quotes.

use anyhow::Result;
use ragwell_core::{Call, Passage};

use crate::english::{remarks, voices};
use crate::parts::Parts;
use crate::plan::Plan;
use crate::refusal;
use crate::text::{keys, share};

const MAIL_EXTENSIONS: [&str; 3] = [".eml", ".mbox", ".msg"];
/// How many passages back the start of a quoted mail is looked for.
const MAIL_REACH: u32 = 40;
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
            let own = first_hand(&hit, plan.asking(), parts)?;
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

/// The passage's text without a ready-made answer to the question, and without quoted mail.
fn first_hand(passage: &Passage, question: &str, parts: &Parts) -> Result<String> {
    let mut text = passage.text.clone();
    if let Some(answer) = voices::ready_made_answer(&text, question) {
        text.replace_range(answer, "");
    }
    let is_mail = MAIL_EXTENSIONS.iter().any(|extension| passage.source.to_lowercase().ends_with(extension));
    if !is_mail || passage.place.is_some() {
        return Ok(text);
    }
    let mut earlier = parts.library.around(passage, MAIL_REACH)?.into_iter().take_while(|other| other.id != passage.id);
    if earlier.any(|other| voices::earlier_mail_start(&other.text).is_some()) {
        return Ok(String::new());
    }
    text.truncate(voices::earlier_mail_start(&text).unwrap_or(text.len()));
    Ok(text.split_inclusive('\n').filter(|line| !voices::is_quoted_line(line)).collect())
}
