//! Tells a context gate how its passages stand to one another and to the conversation.

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_core::context_gate::Cues;

use super::{hops, versions};
use crate::english::names::names;
use crate::evidence::Findings;
use crate::parts::Parts;
use crate::plan::Plan;
use crate::text::{keys, share};

/// The cues of each passage. `passages` are ranked, best first.
pub fn of(passages: &[Passage], plan: &Plan, search: &Findings, parts: &Parts) -> Result<Vec<Cues>> {
    let Some(first) = passages.first() else { return Ok(Vec::new()) };
    let missing = &keys(plan.asking()) - &keys(&first.titled());
    let names = keys(&names(plan.asking()).join(" "));
    let second_hop = search.ranked.get(1).filter(|_| search.is_two_hops);
    // Passages that came with the question have no documents to compare.
    let superseded = if plan.retrieves() { versions::superseded(passages, parts)? } else { Vec::new() };
    let cues = |passage: &Passage| Cues {
        superseded: superseded.contains(&passage.source).into(),
        second_hop: second_hop.is_some_and(|second| second.id == passage.id).into(),
        linked: hops::are_linked(first, passage).into(),
        news: if missing.is_empty() { 0.0 } else { share(&missing, &keys(&passage.titled())) as f32 },
        named: if names.is_empty() { 0.0 } else { share(&names, &keys(&passage.under_headings(""))) as f32 },
        beside_first: (passage.source == first.source).into(),
        continued: (search.continued.as_ref() == Some(&passage.source)).into(),
    };
    Ok(passages.iter().map(cues).collect())
}
