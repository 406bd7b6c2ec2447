//! The passages for a question that one prompt answers.

use anyhow::Result;
use ragwell_core::context_gate::{Choice, CutOff};
use ragwell_core::{Call, Passage, prompt};

use super::cues;
use super::fitting::Fitter;
use super::search::{self, WEAK};
use crate::evidence::Findings;
use crate::parts::Parts;
use crate::plan::Plan;
use crate::settings::Chooser;
use crate::view::View;

pub struct Chosen {
    /// For the prompt, best first; empty if nothing in the library bears on the question.
    pub passages: Vec<Passage>,
    pub search: Findings,
}

pub fn choose(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<Chosen> {
    let retrieval = parts.settings.retrieval;
    if !plan.question.images.is_empty() {
        return Ok(Chosen { passages: beside_images(plan, view, parts, call)?, search: Findings::default() });
    }
    if retrieval.chooser == Chooser::Gate
        && !plan.summarizes_its_contexts()
        && let Some(adapter) = &view.adapter
        && let Some(gate) = parts.model.context_gate(adapter)?
    {
        let (choice, search) = gate_candidates(plan, view, parts, call)?;
        return Ok(Chosen { passages: choice.shown(Some(&gate)), search });
    }
    ranked(plan, view, retrieval.cut_off(), parts, call)
}

/// An image may be all that the question is about, so only passages that bear on it strongly are added.
fn beside_images(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    if plan.retrieves() && parts.library.is_empty()? {
        return Ok(Vec::new());
    }
    let mut passages = ranked(plan, view, parts.settings.retrieval.cut_off(), parts, call)?.passages;
    if plan.retrieves() {
        passages.retain(|passage| passage.log_odds() >= WEAK);
    }
    Ok(passages)
}

/// The passages that a context gate chooses from.
pub fn gate_candidates(plan: &Plan, view: &View, parts: &Parts, call: &Call) -> Result<(Choice, Findings)> {
    let retrieval = parts.settings.retrieval;
    let wide = CutOff { passages: retrieval.gate_candidates.max(retrieval.passages), ..CutOff::NONE };
    let Chosen { mut passages, search } = ranked(plan, view, wide, parts, call)?;
    // A lone passage that came with the question needs no order, but the gate reads its relevance.
    if passages.first().is_some_and(|first| first.relevance.is_none()) {
        passages = parts.library.rerank(&plan.query, passages, call)?;
    }
    let cut_off = if plan.retrieves() { retrieval.cut_off() } else { CutOff::NONE };
    let cues = cues::of(&passages, plan, &search, parts)?;
    let mut choice = parts.library.embed(&plan.query, passages, cut_off, call)?;
    for (offered, cues) in choice.passages.iter_mut().zip(cues) {
        offered.cues = cues;
    }
    Ok((choice, search))
}

/// The given or retrieved passages, each small enough for the prompt. `cut_off` applies to retrieved ones.
fn ranked(plan: &Plan, view: &View, cut_off: CutOff, parts: &Parts, call: &Call) -> Result<Chosen> {
    let encoder = parts.model.encoder(view.modality, call)?;
    let room = prompt::room_for_passages(&*encoder, view.prompt_request(plan, parts))?;
    let fitter = Fitter { encoder: &*encoder, library: parts.library, room };
    let mut search =
        if plan.retrieves() { search::find(plan, cut_off.passages, parts, call)? } else { Findings::default() };
    let mut found =
        if plan.retrieves() { cut_off.apply(search.ranked.clone()) } else { plan.question.given_passages() };
    // A text that came to be summarized is read from its start.
    if plan.summarizes_its_contexts() {
        return Ok(Chosen { passages: fitter.split_oversized(found)?, search });
    }

    let other_rows = fitter.narrow_tables(&mut found, &plan.query)?;
    let found_count = found.len();
    let mut passages = fitter.split_oversized(found)?;
    let is_in_order = plan.retrieves() && passages.len() <= found_count;
    if (passages.len() > 1 || plan.is_guarded) && !is_in_order {
        passages = parts.library.rerank(&plan.query, passages, call)?;
    }
    if !plan.retrieves() {
        search.ranked = passages.iter().take(search::HITS).cloned().collect();
    }
    // A table's other rows rank under everything else, so that they are counted as left out.
    let relevance = Some(passages.last().map_or(0.0, Passage::log_odds) - 1.0);
    for rows in fitter.split_oversized(other_rows)? {
        passages.push(Passage { relevance, ..rows });
    }
    Ok(Chosen { passages, search })
}
