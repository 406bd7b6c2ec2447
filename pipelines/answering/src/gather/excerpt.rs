//! The part of a section that answers a question about steps or reasons: its best sentence with those that follow, and
//! never a part of a list.

use std::ops::Range;

use anyhow::Result;
use ragwell_core::{Call, Passage};

use crate::english::voices::orders_start;
use crate::english::words::{is_step_heading, points_back};
use crate::evidence::Excerpt;
use crate::parts::Parts;
use crate::plan::Plan;
use crate::tables::is_row;
use crate::text::{is_headline, keys, list_item, sentence_spans, share, word_count};

/// The passages whose sentences are weighed.
const PASSAGES: usize = 3;
/// How many passages a section is followed for, on each side.
const REACH: u32 = 8;
const PROSE_WORDS: usize = 72;
/// One side of a comparison gets its best sentence, and whatever fits into this.
const SIDE_WORDS: usize = 12;
const LIST_WORDS: usize = 600;
/// Shorter lines are headings and menus.
const MIN_SENTENCE_WORDS: usize = 3;
/// In relevance, what a headline loses beside a sentence.
const HEADLINE: f32 = 2.0;

/// `ranked` has the best passage first.
pub fn find(plan: &Plan, ranked: &[Passage], parts: &Parts, call: &Call) -> Result<Option<Excerpt>> {
    let Some((found, sentence)) = best_sentence(plan, ranked, parts, call)? else { return Ok(None) };
    let passages = section_of(found, parts)?;
    let text = joined(&passages);
    let own_start = text.find(found.text.trim()).unwrap_or(0);
    let start = text[own_start..].find(&sentence.text).map_or(own_start, |offset| own_start + offset);
    let start = if is_headed_by(plan.asking(), found) && !plan.is_in_conversation() { 0 } else { start };
    let has_steps = passages.iter().any(|passage| passage.title != found.title);
    let budget = if plan.side.is_some() { SIDE_WORDS } else { PROSE_WORDS };
    let list = if has_steps { Some(0..text.len()) } else { list_near(&text, start, budget) };
    let has_list = list.is_some();
    let (span, is_cut) = match list {
        Some(list) => within_limit(&text, list),
        None => (prose_from(&text, start, budget), false),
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
    ranked: &'a [Passage],
    parts: &Parts,
    call: &Call,
) -> Result<Option<(&'a Passage, Passage)>> {
    let least = ranked.first().map_or(0.0, Passage::log_odds) - parts.settings.retrieval.margin;
    let mut best: Option<(f32, &Passage, Passage)> = None;
    for passage in ranked.iter().take(PASSAGES).filter(|passage| passage.log_odds() >= least) {
        let all: Vec<&str> = sentence_spans(&passage.text).into_iter().map(|span| &passage.text[span]).collect();
        let says_something = |sentence: &&str| word_count(sentence) >= MIN_SENTENCE_WORDS && !sentence.ends_with('?');
        let as_passage = |sentence: &str| Passage { text: sentence.into(), ..passage.clone() };
        let sentences = all.iter().copied().filter(says_something).map(as_passage).collect();
        // A heading that is the question is answered from its first sentence on.
        let heading = keys(passage.title.rsplit(" > ").next().unwrap_or_default());
        let by_heading = share(&keys(plan.asking()), &heading) as f32;
        for sentence in parts.library.rerank(&plan.query, sentences, call)? {
            let position = all.iter().position(|own| *own == sentence.text).unwrap_or(0);
            let lateness = (0.1 + by_heading) * (position as f32).ln_1p();
            let score = passage.log_odds() + 0.5 * sentence.log_odds()
                - lateness
                - HEADLINE * f32::from(is_headline(&sentence.text));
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

/// The whole list that the sentence at `start` is in or leads to, with the sentence that introduces it.
fn list_near(text: &str, start: usize, budget: usize) -> Option<Range<usize>> {
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        lines.extend((!line.trim().is_empty()).then_some(offset..offset + line.trim_end().len()));
        offset += line.len();
    }
    // Numbered clauses are paragraphs, each of which stands alone.
    let is_item =
        |line: &Range<usize>| list_item(&text[line.clone()]).is_some_and(|item| word_count(item) <= budget.max(40));
    let belongs = |at: usize| {
        let is_wrapped = at > 0
            && text[lines[at - 1].end..lines[at].start].matches('\n').count() == 1
            && text[lines[at].clone()].starts_with(|c: char| c.is_lowercase() || c.is_whitespace());
        is_item(&lines[at]) || is_wrapped
    };
    let own = lines.iter().rposition(|line| line.start <= start)?;
    let is_near = |&at: &usize| at == own || word_count(&text[start..lines[at].start]) <= budget / 2;
    let item = (own..lines.len()).take_while(is_near).find(|&at| is_item(&lines[at]))?;
    let first = (0..=item).rev().take_while(|&at| belongs(at)).filter(|&at| is_item(&lines[at])).last()?;
    let last = (item..lines.len()).take_while(|&at| belongs(at)).last()?;
    let introduction =
        sentence_spans(&text[..lines[first].start]).pop().filter(|span| text[span.clone()].ends_with(':'));
    let from = introduction.map_or(lines[first].start, |span| span.start).min(start);
    (last > first).then_some(from..lines[last].end)
}

/// Ends a list that is too long after a whole line, and says so.
fn within_limit(text: &str, list: Range<usize>) -> (Range<usize>, bool) {
    let mut end = list.start;
    let mut count = 0;
    for line in text[list.clone()].split_inclusive('\n') {
        count += word_count(line);
        if count > LIST_WORDS && end > list.start {
            return (list.start..list.start + text[list.start..end].trim_end().len(), true);
        }
        end += line.len();
    }
    (list, false)
}

/// The sentence at `start` and as many of its neighbours as fit, the later ones first. A table's row stands alone.
fn prose_from(text: &str, start: usize, budget: usize) -> Range<usize> {
    let spans = sentence_spans(text);
    let own = spans.iter().rposition(|span| span.start <= start).unwrap_or(0);
    let sentence = |at: usize| &text[spans[at].clone()];
    let is_prose = |at: usize| !is_row(sentence(at)) && !sentence(at).ends_with('?');
    let fits = |first: usize, last: usize| word_count(&text[spans[first].start..spans[last].end]) <= budget;
    let mut first = own;
    let mut last = own;
    if !is_prose(own) {
        return spans[own].clone();
    }
    if own > 0 && points_back(sentence(own)) && is_prose(own - 1) && fits(own - 1, own) {
        first -= 1;
    }
    while last + 1 < spans.len() && is_prose(last + 1) && fits(first, last + 1) {
        last += 1;
    }
    while first > 0
        && is_prose(first - 1)
        && fits(first - 1, last)
        && !text[spans[first - 1].end..spans[first].start].contains("\n\n")
    {
        first -= 1;
    }
    spans[first].start..spans[last].end
}
