//! The part of a section that answers a question about steps or reasons: its best sentence with those that follow, and
//! never a part of a list.

use anyhow::Result;
use ragwell_core::{Call, Passage};

use crate::english::voices::orders_start;
use crate::english::words::is_step_heading;
use crate::evidence::{Excerpt, Findings};
use crate::extent::{self, PROSE_WORDS};
use crate::parts::Parts;
use crate::plan::Plan;
use crate::rarity::Rarity;
use crate::text::{is_headline, keys, list_item, sentences, share, word_count};

/// The passages whose sentences are weighed.
const PASSAGES: usize = 5;
/// How many passages a section is followed for, on each side.
const REACH: u32 = 8;
/// One side of a comparison gets its best sentence, and whatever fits into this.
const SIDE_WORDS: usize = 12;
/// Shorter lines are headings and menus.
const MIN_SENTENCE_WORDS: usize = 3;

pub fn find(plan: &Plan, search: &Findings, parts: &Parts, call: &Call) -> Result<Option<Excerpt>> {
    let Some((found, sentence)) = best_sentence(plan, search, parts, call)? else { return Ok(None) };
    let passages = section_of(found, parts)?;
    let text = joined(&passages);
    let own_start = text.find(found.text.trim()).unwrap_or(0);
    let start = text[own_start..].find(&sentence.text).map_or(own_start, |offset| own_start + offset);
    let start = if is_headed_by(plan.asking(), found) && !plan.is_in_conversation() { 0 } else { start };
    let has_steps = passages.iter().any(|passage| passage.title != found.title);
    let budget = if plan.side.is_some() { SIDE_WORDS } else { PROSE_WORDS };
    let list = if has_steps { Some(0..text.len()) } else { extent::list_near(&text, start, budget) };
    let has_list = list.is_some();
    let (span, is_cut) = match list {
        Some(list) => extent::within_limit(&text, list),
        None => (extent::prose_around(&text, start, budget), false),
    };
    Ok(Some(Excerpt {
        text: text[span].into(),
        passages,
        found: found.clone(),
        sentence_relevance: sentence.log_odds(),
        has_list,
        is_cut,
    }))
}

/// Whether the passage's own heading is what the question asks about, so that the answer begins where the section does.
fn is_headed_by(question: &str, passage: &Passage) -> bool {
    let Some((above, heading)) = passage.title.rsplit_once(" > ") else { return false };
    let subject = &keys(question) - &keys(&format!("{} {above} {}", passage.label, passage.source));
    !subject.is_empty() && subject.is_subset(&keys(heading))
}

/// The sentence comes as a passage of its own, with its relevance.
fn best_sentence<'a>(
    plan: &Plan,
    search: &'a Findings,
    parts: &Parts,
    call: &Call,
) -> Result<Option<(&'a Passage, Passage)>> {
    let hits = &search.ranked[..search.ranked.len().min(PASSAGES)];
    let least = hits.first().map_or(0.0, Passage::log_odds) - 2.0 * parts.settings.retrieval.margin;
    let asked = keys(plan.asking());
    let rarity = Rarity::among(hits, plan.asking());
    let replies = plan.question.history.iter().filter(|turn| turn.role == "assistant");
    let told = replies.flat_map(|turn| keys(&turn.content)).collect();
    let mut best: Option<(f64, &Passage, Passage)> = None;
    for (rank, passage) in hits.iter().enumerate().filter(|(_, passage)| passage.log_odds() >= least) {
        let all = sentences(&passage.text);
        let says_something = |sentence: &&str| word_count(sentence) >= MIN_SENTENCE_WORDS && !sentence.ends_with('?');
        let as_passage = |sentence: &str| Passage { text: sentence.into(), ..passage.clone() };
        let own = all.iter().copied().filter(says_something).map(as_passage).collect();
        let by_heading = share(&asked, &keys(passage.title.rsplit(" > ").next().unwrap_or_default()));
        let is_continued = search.continued.as_ref() == Some(&passage.source);
        // The weights are rounded from a conditional logit on conversations; docs/figures.md names the data.
        let of_passage = 0.15 * f64::from(passage.log_odds()) - 0.75 * (rank as f64).ln_1p()
            + 2.5 * f64::from(is_continued)
            + 2.0 * by_heading;
        for sentence in parts.library.rerank(&plan.query, own, call)? {
            let position = all.iter().position(|own| *own == sentence.text).unwrap_or(0);
            // A heading is a good start only if something is said under it.
            let is_in_a_menu = is_headline(all[position]) && all.get(position + 1).is_none_or(|next| is_headline(next));
            let score = of_passage + 0.27 * f64::from(sentence.log_odds()) + 2.0 * rarity.coverage(&sentence.text)
                - (0.3 + 0.5 * by_heading) * (position as f64).ln_1p()
                - 0.6 * share(&(&keys(&sentence.text) - &asked), &told)
                - 2.5 * f64::from(is_in_a_menu);
            if best.as_ref().is_none_or(|(highest, ..)| score > *highest) {
                best = Some((score, passage, sentence));
            }
        }
    }
    Ok(best.map(|(_, passage, sentence)| (passage, sentence)))
}

/// The passage with its neighbours under the same heading. Where that heading is one of several numbered steps, the
/// others belong to it too.
fn section_of(found: &Passage, parts: &Parts) -> Result<Vec<Passage>> {
    let mut around = parts.library.around(found, REACH)?;
    // A passage that has lost some of its text has neighbours with more of that sort.
    let Some(at) = around.iter().position(|passage| passage.id == found.id && passage.text == found.text) else {
        return Ok(vec![found.clone()]);
    };
    let parent_of_step = |passage: &Passage| {
        let (parent, heading) = passage.title.rsplit_once(" > ")?;
        is_step_heading(heading).then(|| parent.to_string())
    };
    let parent = parent_of_step(found);
    let belongs = |passage: &&Passage| {
        let is_sibling = passage.title == found.title || (parent.is_some() && parent_of_step(passage) == parent);
        is_sibling && passage.figure.is_none() && orders_start(&passage.text).is_none()
    };
    let before = around[..at].iter().rev().take_while(belongs).count();
    let after = around[at + 1..].iter().take_while(belongs).count();
    around[at] = found.clone();
    Ok(around.drain(at - before..=at + after).collect())
}

/// The passages' text without their overlaps, and with their headings if those differ.
fn joined(passages: &[Passage]) -> String {
    let has_headings = passages.iter().any(|passage| passage.title != passages[0].title);
    let mut text = String::new();
    let mut title = None;
    for passage in passages {
        let own = passage.text.trim();
        if has_headings && title.replace(&passage.title) != Some(&passage.title) {
            text += &format!("\n\n{}\n{own}", passage.title.rsplit(" > ").next().unwrap_or_default());
            continue;
        }
        let overlaps =
            |&end: &usize| own.is_char_boundary(end) && text.ends_with(&own[..end]) && word_count(&own[..end]) > 1;
        match (1..=own.len()).rfind(overlaps) {
            Some(end) => text += &own[end..],
            None if list_item(own).is_some() || own.starts_with(char::is_lowercase) => text += &format!("\n{own}"),
            None => text += &format!("\n\n{own}"),
        }
    }
    text.trim().into()
}
