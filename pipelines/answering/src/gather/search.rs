//! Searches for a plan's question, and orders the hits by what the reranker cannot know: the conversation, the names in
//! the question, and which document is in force.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::{Call, Passage, Scope};
use ragwell_tables::HIDDEN_MARK;

use super::{hops, versions, voices};
use crate::english::follow_up;
use crate::english::names::names;
use crate::english::wording::asking_part;
use crate::evidence::Findings;
use crate::parts::{Parts, SearchMode};
use crate::plan::{Kind, Plan};
use crate::refusal;
use crate::text::{keys, share, stems};

/// Under this relevance, a passage more likely than not misses the question.
pub const WEAK: f32 = 0.0;
/// The hits that are weighed.
pub const HITS: usize = 10;
/// In relevance, for a passage of the document that the conversation has been about.
const CONTINUITY: f32 = 2.0;

/// No passage is ranked if even the best is too weak.
pub fn find(plan: &Plan, wanted: usize, parts: &Parts, call: &Call) -> Result<Findings> {
    let limit = wanted.max(HITS.min(parts.settings.retrieval.rerank));
    let continued = continued(plan, parts, call)?;
    let mut hits = in_conversation(plan, continued.as_deref(), limit, parts, call)?;
    // What a sheet hides is often what it has replaced.
    let is_hidden = |hit: &Passage| hit.place.as_ref().is_some_and(|place| place.ends_with(HIDDEN_MARK));
    if hits.iter().any(|hit| !is_hidden(hit) && hit.log_odds() >= WEAK) {
        hits.retain(|hit| !is_hidden(hit));
    }
    let hits = voices::without_foreign_text(hits, plan, parts, call)?;
    let (mut ranked, outdated) = versions::in_force(hits, plan, parts)?;
    let set_aside = keep_named(&mut ranked, plan, parts);
    if !ranked.first().is_some_and(|best| refusal::is_worth_reading(best, plan, &parts.settings)) {
        return Ok(Findings::default());
    }
    let may_need_two = match plan.kind {
        Kind::YesOrNo => !names(plan.asking()).is_empty(),
        kind => matches!(kind, Kind::Fact | Kind::Choice | Kind::List),
    };
    let second = if may_need_two && wanted > 1 { hops::second(plan, &ranked, &set_aside, parts, call)? } else { None };
    let is_two_hops = second.is_some();
    if let Some(second) = second {
        ranked.retain(|passage| passage.id != second.id);
        // It ranks with the first, so that no cut-off parts them.
        let relevance = Some(ranked.get(1).map_or(f32::MIN, Passage::log_odds).max(ranked[0].log_odds() - 1.0));
        ranked.insert(1, Passage { relevance, ..second });
    }
    Ok(Findings { ranked, outdated, continued, is_two_hops })
}

/// The document that the conversation has been about.
fn continued(plan: &Plan, parts: &Parts, call: &Call) -> Result<Option<String>> {
    let Some(exchange) = follow_up::last_exchange(&plan.question) else { return Ok(None) };
    let earlier = parts.library.search(&exchange, 1, &plan.scope, SearchMode::WithoutReranking, call)?;
    Ok(earlier.into_iter().next().map(|passage| passage.source))
}

/// A question in a conversation may mean more than it says.
fn in_conversation(
    plan: &Plan,
    continued: Option<&str>,
    limit: usize,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<Passage>> {
    let search = |query: &str, scope: &Scope| parts.library.search(query, limit, scope, SearchMode::Text, call);
    let mut hits = search(&plan.query, &plan.scope)?;
    let is_weak = hits.first().is_none_or(|best| best.log_odds() < WEAK);
    if is_weak && let Some(longer) = &plan.query_in_context {
        // The earlier question would find its own passage again, whatever this one is about.
        let again = search(longer, &plan.scope)?;
        if again.first().is_some_and(|best| share(&stems(&plan.query), &stems(&best.titled())) >= 0.5) {
            hits = again;
        }
    }
    let Some(source) = continued else { return Ok(hits) };
    let asking = asking_part(&plan.question.question);
    if keys(asking).len() > 1 {
        let within = Scope { source: Some(source.into()), ..plan.scope.clone() };
        hits.extend(parts.library.search(asking, 3, &within, SearchMode::Text, call)?);
    }
    for hit in hits.iter_mut().filter(|hit| hit.source == source) {
        hit.relevance = Some(hit.log_odds() + CONTINUITY);
    }
    hits.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
    let mut seen = HashSet::new();
    hits.retain(|hit| seen.insert(hit.id.clone()));
    Ok(hits)
}

/// Where some documents have a name that the question uses, those that have none of its names are about something
/// else. Returns their passages.
fn keep_named(ranked: &mut Vec<Passage>, plan: &Plan, parts: &Parts) -> Vec<Passage> {
    let asked = keys(&names(plan.asking()).join(" "));
    let least = ranked.first().map_or(0.0, Passage::log_odds) - parts.settings.retrieval.margin;
    let count = |passage: &Passage| keys(&passage.titled()).intersection(&asked).count();
    let most = ranked.iter().filter(|passage| passage.log_odds() >= least).map(count).max().unwrap_or(0);
    let named: HashSet<String> =
        ranked.iter().filter(|passage| count(passage) >= most).map(|passage| passage.source.clone()).collect();
    ranked.extract_if(.., |passage| !named.contains(&passage.source)).collect()
}
