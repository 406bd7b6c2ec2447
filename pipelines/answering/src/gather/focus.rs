//! Narrows the passages to the sentences that bear on the question. A small model reads a few sentences better than a
//! page, and in a fraction of the time. The less sure the reader is, the more sentences stay.

use std::collections::BTreeSet;

use anyhow::Result;
use ragwell_core::{Call, Passage};

use crate::cells;
use crate::english::ranges;
use crate::english::words::points_back;
use crate::evidence::{Findings, Focus, Sentence};
use crate::parts::Parts;
use crate::plan::{Kind, Plan};
use crate::tables::{is_row, spelled_rows};
use crate::text::{is_headline, sentences, word_count};

/// The words that the model reads where the reader has found an answer, and otherwise.
const WORDS_IF_SURE: usize = 45;
const WORDS_IN_DOUBT: usize = 100;
const SURE: f64 = 0.5;
/// In relevance, what a link or a heading loses beside a sentence.
const HEADLINE: f32 = 4.0;
/// A long text that comes with a question is cut into many passages, of which the best are enough.
const MAX_PASSAGES: usize = 8;
/// The most rows of tables that are weighed.
const ROWS: usize = 4;
/// A yes or a no is often decided in a passage that ranks a little lower, among clauses that sound alike.
const PASSAGES_FOR_A_VERDICT: usize = 4;

pub fn find(plan: &Plan, chosen: &[Passage], search: &Findings, parts: &Parts, call: &Call) -> Result<Focus> {
    let is_verdict = plan.kind == Kind::YesOrNo;
    let mut passages: Vec<Passage> = chosen.iter().take(MAX_PASSAGES).cloned().collect();
    if is_verdict && !search.is_two_hops && plan.retrieves() {
        let least = chosen.first().map_or(f32::MAX, Passage::log_odds) - parts.settings.retrieval.margin;
        let others = search
            .ranked
            .iter()
            .filter(|other| other.log_odds() >= least && chosen.iter().all(|known| known.id != other.id));
        passages.extend(others.take(PASSAGES_FOR_A_VERDICT.saturating_sub(chosen.len())).cloned());
    }
    let text = passages.iter().map(Passage::titled).collect::<Vec<_>>().join("\n");
    let readings =
        if is_verdict { None } else { parts.judge.read(vec![(plan.asking().into(), text.clone())], call)? };
    let reading = readings.and_then(|mut readings| readings.pop());
    let span = reading.as_ref().map_or("", |reading| reading.best.of(&text)).to_string();
    let sentences = ranked_sentences(plan, &passages, parts, call)?;

    let is_sure = !search.is_two_hops && reading.as_ref().is_some_and(|reading| reading.best.confidence >= SURE);
    let budget = if is_sure { WORDS_IF_SURE } else { WORDS_IN_DOUBT };
    let with_span = sentences.iter().find(|sentence| !span.is_empty() && sentence.text.contains(&span));
    // Each passage of two hops has a part of the answer, and its opening says what it is about.
    let of_each = (0..passages.len()).filter(|_| search.is_two_hops).flat_map(|index| {
        let own = || sentences.iter().filter(move |sentence| sentence.passage == index);
        own().next().into_iter().chain(own().min_by_key(|sentence| sentence.position))
    });
    let needed: Vec<&Sentence> = sentences.first().into_iter().chain(with_span).chain(of_each).collect();
    let mut kept = BTreeSet::new();
    let mut words = 0;
    for (rank, sentence) in needed.iter().copied().chain(&sentences).enumerate() {
        let length = word_count(&sentence.text);
        if (rank < needed.len() || words + length <= budget) && kept.insert((sentence.passage, sentence.position)) {
            words += length;
        }
    }
    let narrowed = passages
        .iter()
        .enumerate()
        .filter_map(|(index, passage)| narrowed(plan, passage, |position| kept.contains(&(index, position))));
    Ok(Focus { narrowed: narrowed.collect(), passages, sentences, reading, span })
}

fn ranked_sentences(plan: &Plan, passages: &[Passage], parts: &Parts, call: &Call) -> Result<Vec<Sentence>> {
    let rows = cells::likeliest_rows(plan.asking(), &passages.iter().collect::<Vec<_>>(), ROWS);
    let mut all: Vec<Sentence> = Vec::new();
    let mut alone = Vec::new();
    for (index, passage) in passages.iter().enumerate() {
        let spelled = spelled_rows(&passage.text);
        for (position, text) in sentences(&passage.text).into_iter().enumerate() {
            let says_something =
                if is_row(text) { rows.contains(&text) } else { word_count(text) > 0 && !text.ends_with('?') };
            // Passages overlap, so a sentence may come twice.
            if says_something
                && all.iter().all(|known| known.text != text || passages[known.passage].source != passage.source)
            {
                let readable = spelled.get(text).map_or(text, String::as_str);
                alone.push(Passage { text: readable.into(), ..passage.clone() });
                all.push(Sentence { passage: index, position, text: text.into(), relevance: 0.0 });
            }
        }
    }
    for ranked in parts.library.rerank(&plan.query, alone.clone(), call)? {
        if let Some(at) =
            alone.iter().position(|one| one.id == ranked.id && one.source == ranked.source && one.text == ranked.text)
        {
            all[at].relevance = ranked.log_odds();
        }
    }
    // A sentence often has the answer and leaves the subject to its passage.
    let score = |sentence: &Sentence| {
        sentence.relevance + 0.3 * passages[sentence.passage].log_odds()
            - HEADLINE * f32::from(is_headline(&sentence.text))
    };
    all.sort_by(|a, b| score(b).total_cmp(&score(a)));
    Ok(all)
}

/// The passage with only its kept sentences and those that they lean on, and with its rows spelled out.
fn narrowed(plan: &Plan, passage: &Passage, is_kept: impl Fn(usize) -> bool) -> Option<Passage> {
    let all = sentences(&passage.text);
    let is_leaned_on =
        |at: usize| is_kept(at + 1) && !is_row(all[at]) && (points_back(all[at + 1]) || all[at].ends_with(':'));
    let readable =
        |at: usize| match is_row(all[at]).then(|| cells::narrowed_row(plan.asking(), passage, all[at])).flatten() {
            Some(row) => format!("\n{row}"),
            None if plan.kind == Kind::YesOrNo => ranges::applied(plan.asking(), all[at]),
            None => all[at].into(),
        };
    let kept: Vec<String> = (0..all.len()).filter(|&at| is_kept(at) || is_leaned_on(at)).map(readable).collect();
    (!kept.is_empty()).then(|| Passage { text: kept.join(" "), ..passage.clone() })
}
