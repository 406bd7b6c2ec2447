//! The passages for a question that one prompt answers.

use anyhow::Result;
use ragwell_core::context_gate::{Choice, CutOff};
use ragwell_core::{Call, Passage, prompt};

use super::fitting::Fitter;
use crate::parts::{Parts, SearchMode};
use crate::plan::Plan;
use crate::refusal;
use crate::settings::Chooser;
use crate::text::{share, stems};
use crate::view::View;

/// Under this relevance, a passage more likely than not misses the question.
const WEAK: f32 = 0.0;

/// Best first; empty if nothing in the library bears on the question.
pub fn choose(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    let retrieval = parts.settings.retrieval;
    if !plan.question.images.is_empty() {
        return beside_images(plan, view, parts, call);
    }
    if retrieval.chooser == Chooser::Gate
        && !plan.summarizes_its_contexts()
        && let Some(adapter) = &view.adapter
        && let Some(gate) = parts.model.context_gate(adapter)?
    {
        return Ok(gate_candidates(plan, view, parts, call)?.shown(Some(&gate)));
    }
    ranked(plan, view, retrieval.cut_off(), parts, call)
}

/// An image may be all that the question is about, so only passages that bear on it strongly are added.
fn beside_images(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    if plan.retrieves() && parts.library.is_empty()? {
        return Ok(Vec::new());
    }
    let mut passages = ranked(plan, view, parts.settings.retrieval.cut_off(), parts, call)?;
    if plan.retrieves() {
        passages.retain(|passage| passage.log_odds() >= WEAK);
    }
    Ok(passages)
}

/// The passages that a context gate chooses from.
pub fn gate_candidates(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<Choice> {
    let retrieval = parts.settings.retrieval;
    let wide = CutOff { passages: retrieval.gate_candidates.max(retrieval.passages), ..CutOff::NONE };
    let mut passages = ranked(plan, view, wide, parts, call)?;
    // A lone passage that came with the question needs no order, but the gate reads its relevance.
    if passages.first().is_some_and(|first| first.relevance.is_none()) {
        passages = parts.library.rerank(&plan.query, passages, call)?;
    }
    let cut_off = if plan.retrieves() { retrieval.cut_off() } else { CutOff::NONE };
    parts.library.embed(&plan.query, passages, cut_off, call)
}

/// The given or retrieved passages, each small enough for the prompt. `cut_off` applies to retrieved ones.
fn ranked(plan: &Plan, view: &View, cut_off: CutOff, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    let encoder = parts.model.encoder(view.modality, call)?;
    let room = prompt::room_for_passages(&*encoder, view.prompt_request(plan, parts))?;
    let fitter = Fitter { encoder: &*encoder, library: parts.library, room };
    let mut found =
        if plan.retrieves() { retrieve(plan, cut_off, parts, call)? } else { plan.question.given_passages() };
    // A text that came to be summarized is read from its start.
    if plan.summarizes_its_contexts() {
        return fitter.split_oversized(found);
    }

    let other_rows = fitter.narrow_tables(&mut found, &plan.query)?;
    let found_count = found.len();
    let mut passages = fitter.split_oversized(found)?;
    let is_in_order = plan.retrieves() && passages.len() <= found_count;
    if passages.len() > 1 && !is_in_order {
        passages = parts.library.rerank(&plan.query, passages, call)?;
    }
    // A table's other rows rank under everything else, so that they are counted as left out.
    let relevance = Some(passages.last().map_or(0.0, Passage::log_odds) - 1.0);
    for rows in fitter.split_oversized(other_rows)? {
        passages.push(Passage { relevance, ..rows });
    }
    Ok(passages)
}

/// A question in a conversation that finds little may mean more than it says, so it is tried with the earlier ones.
fn retrieve(plan: &Plan, cut_off: CutOff, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    let search = |query: &str| {
        let found = parts.library.search(query, cut_off.passages, &plan.scope, SearchMode::Text, call)?;
        let is_relevant = found.first().is_some_and(|best| refusal::is_relevant(best, &parts.settings));
        anyhow::Ok(if is_relevant { cut_off.apply(found) } else { Vec::new() })
    };
    let found = search(&plan.query)?;
    let is_weak = found.first().is_none_or(|best| best.log_odds() < WEAK);
    if is_weak && let Some(longer) = &plan.query_in_context {
        // The earlier question would find its own passage again, whatever this one is about.
        let again = search(longer)?;
        if again.first().is_some_and(|best| share(&stems(&plan.query), &stems(&best.titled())) >= 0.5) {
            return Ok(again);
        }
    }
    Ok(found)
}
