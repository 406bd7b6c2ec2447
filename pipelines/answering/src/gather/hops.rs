//! The second passage, for a question that no single one answers: the other side of a comparison, or a passage about
//! something that the first one only names.

use anyhow::Result;
use ragwell_core::text::holds_phrase;
use ragwell_core::{Call, Passage};

use crate::citations;
use crate::english::names::names;
use crate::parts::{Parts, SearchMode};
use crate::plan::{Kind, Plan};
use crate::text::{keys, share};

/// With no more than this share of the question's words missing, the first passage is taken to answer alone.
const COVERED: f64 = 0.1;
const SEARCHED: usize = 6;

/// `others` are hits of the first search that are no longer in `ranked`.
pub fn second(
    plan: &Plan,
    ranked: &[Passage],
    others: &[Passage],
    parts: &Parts,
    call: &Call,
) -> Result<Option<Passage>> {
    let first = &ranked[0];
    let question = plan.asking();
    let asked = keys(question);
    let said = keys(&first.titled());
    let missing = &asked - &said;
    let first_subject = subject(first);
    let is_own = |name: &String| keys(name).is_subset(&keys(&first.under_headings("")));
    let other_names: Vec<String> = names(question).into_iter().filter(|name| !is_own(name)).collect();
    let is_one_file = plan.scope.source.as_ref().is_some_and(|path| path.as_os_str() == first.source.as_str());
    if is_one_file || (share(&asked, &missing) <= COVERED && other_names.is_empty()) {
        return Ok(None);
    }

    let mut leads = names(citations::closest(question, first).quote.as_str());
    // A question that names the first passage's file says where to look.
    let names_the_file = !keys(&names(question).join(" ")).is_disjoint(&keys(&first.label));
    leads.retain(|name| !names_the_file && keys(name).is_disjoint(&asked));
    let unanswered = question.split_whitespace().filter(|word| !keys(word).is_disjoint(&missing));
    let query = leads.iter().map(String::as_str).chain(unanswered).collect::<Vec<_>>().join(" ");
    let mut pool: Vec<Passage> = ranked.iter().chain(others).cloned().collect();
    if !query.is_empty() {
        let mut found = parts.library.search(&query, SEARCHED, &plan.scope, SearchMode::WithoutReranking, call)?;
        found.retain(|hit| hit.source != first.source && pool.iter().all(|known| known.id != hit.id));
        pool.extend(parts.library.rerank(&plan.query, found, call)?);
    }

    let score = |passage: &Passage| {
        let own = keys(&passage.titled());
        let own_subject = subject(passage);
        let is_about = |name: &String| keys(name).is_subset(&keys(&passage.under_headings("")));
        let has_a_missing_name =
            other_names.iter().any(|name| !keys(name).is_subset(&said) && keys(name).is_subset(&own));
        let is_other_side = other_names.iter().any(is_about) || (has_a_missing_name && plan.kind != Kind::Fact);
        let follows_a_lead =
            leads.iter().any(|lead| holds_phrase(&passage.titled(), lead)) && !is_like(own_subject, first_subject);
        let news = share(&missing, &own);
        let link = if are_linked(first, passage) { 4.0 } else { 1.5 * f64::from(follows_a_lead) };
        let is_second = passage.source != first.source && (is_other_side || (link > 0.0 && news > 0.0));
        let side = 2.0 * f64::from(has_a_missing_name) + 3.0 * f64::from(other_names.iter().any(is_about));
        is_second.then(|| 0.3 * f64::from(passage.log_odds()) + 4.0 * news + link + side)
    };
    let best =
        pool.into_iter().filter_map(|passage| Some((score(&passage)?, passage))).max_by(|a, b| a.0.total_cmp(&b.0));
    // The first document's own next passage is the better second, unless the other one has more of the question.
    let rival =
        ranked.get(1).filter(|next| next.source == first.source).map(|next| share(&missing, &keys(&next.titled())));
    Ok(best
        .map(|(_, passage)| passage)
        .filter(|passage| rival.is_none_or(|rival| share(&missing, &keys(&passage.titled())) > rival)))
}

/// Whether they are about different things, and one names what the other is about.
pub fn are_linked(one: &Passage, other: &Passage) -> bool {
    subject(one) != subject(other)
        && (holds_phrase(&one.text, subject(other)) || holds_phrase(&other.text, subject(one)))
}

/// The document's title without a remark in brackets; empty if it has none.
fn subject(passage: &Passage) -> &str {
    let title = passage.title.split(" > ").next().unwrap_or_default();
    title.split([',', '(']).next().unwrap_or_default().trim()
}

/// Two documents of one sort, such as two leases, share names by chance.
fn is_like(one: &str, other: &str) -> bool {
    !keys(one).is_disjoint(&keys(other))
}
