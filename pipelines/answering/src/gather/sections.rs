//! The sections that a summary or a list goes through, in a file, a folder or a collection.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::prompt::{self, ChatEncoder};
use ragwell_core::{Call, Passage, PassageId, Style, Turn};

use super::fitting::Fitter;
use crate::english::kind::{self, SUMMARIZE};
use crate::english::words::LIST_WORDS;
use crate::evidence::Sections;
use crate::parts::{Parts, SearchMode};
use crate::plan::{Kind, Named, Plan};
use crate::refusal;
use crate::text::stems;
use crate::view::View;

/// The most passages that the reranker looks through for a list.
const SEARCHED: usize = 400;
/// The most tokens that are written about one section of a summary.
const SUMMARY_TOKENS: usize = 96;

pub fn find(plan: &Plan, view: View, parts: &Parts, call: &Call) -> Result<Sections> {
    let encoder = parts.model.encoder(view.modality, call)?;
    let asked = plan.question.question.as_str();
    let mut passages = parts.library.passages_in(&plan.scope)?;
    let total = passages.len();
    let top_heading = passages.first().and_then(|first| first.title.split(" > ").next()).unwrap_or_default();
    let names = format!("{top_heading} {}", plan.scope.key());
    let is_about_the_whole =
        plan.named == Named::Whole || (plan.kind == Kind::Summary && kind::is_about_the_whole(asked, &names));
    let question = if is_about_the_whole { SUMMARIZE } else { asked };

    let system = prompt::kept_turns(&plan.question.history, usize::MAX);
    let room = prompt::room_for_passages(&*encoder, section_request(question, &system, plan, &view, parts))?;
    if !is_about_the_whole {
        keep_relevant(&mut passages, plan, parts, call)?;
    }
    let covers_scope = passages.len() == total;
    let passages = Fitter { encoder: &*encoder, library: parts.library, room }.split_oversized(passages)?;
    let sections = if is_about_the_whole {
        join_neighbours(&*encoder, passages, room)?
    } else {
        passages.into_iter().map(|passage| vec![passage]).collect()
    };
    Ok(Sections { view, question: question.into(), sections, is_about_the_whole, covers_scope })
}

/// The question's part of each section's prompt. Of the conversation, only the `system` messages are kept.
pub fn section_request<'a>(
    question: &'a str,
    system: &'a [Turn],
    plan: &Plan,
    view: &View,
    parts: &Parts,
) -> prompt::Request<'a> {
    let mut limits = parts.settings.limits(Style::Full, parts.model.context_tokens(view.modality));
    if plan.kind == Kind::Summary {
        limits.answer = limits.answer.min(SUMMARY_TOKENS);
    }
    prompt::Request { question, history: system, images: &[], style: Style::Full, limits }
}

/// Keeps the passages that the reranker finds about as fitting as the best, or that have all of the question's words.
fn keep_relevant(passages: &mut Vec<Passage>, plan: &Plan, parts: &Parts, call: &Call) -> Result<()> {
    let subject = if plan.named == Named::Part { &plan.query } else { kind::subject(&plan.question.question) };
    let found = parts.library.search(subject, passages.len().min(SEARCHED), &plan.scope, SearchMode::Text, call)?;
    let relevant: HashSet<PassageId> =
        refusal::relevant_for_list(&found, &parts.settings).map(without_picture).collect();
    let asked = &stems(subject) - &stems(LIST_WORDS);
    passages.retain(|passage| {
        relevant.contains(&without_picture(passage))
            || (!asked.is_empty() && asked.is_subset(&stems(&passage.titled())))
    });
    Ok(())
}

/// The panels of a figure share their caption, and a search returns only one of them.
fn without_picture(passage: &Passage) -> PassageId {
    if passage.figure.is_some() { PassageId::of(&passage.title, &passage.text, None) } else { passage.id.clone() }
}

/// Neighbours under one heading share a section, as far as they fit into `room` tokens.
fn join_neighbours(encoder: &dyn ChatEncoder, passages: Vec<Passage>, room: usize) -> Result<Vec<Vec<Passage>>> {
    let mut sections: Vec<Vec<Passage>> = Vec::new();
    let mut used = 0;
    for passage in passages {
        let tokens = prompt::passage_tokens(encoder, &passage)?;
        used += tokens;
        match sections.last_mut() {
            Some(last) if used <= room && last[0].source == passage.source && last[0].title == passage.title => {
                last.push(passage);
            }
            _ => {
                sections.push(vec![passage]);
                used = tokens;
            }
        }
    }
    Ok(sections)
}
