//! Narrows the passages to the sentences that bear on the question. A small model reads a few sentences better than a
//! page, and in a fraction of the time. The less sure the reader is, the more sentences stay.

use std::collections::BTreeSet;

use anyhow::Result;
use ragwell_core::{Call, Passage};

use crate::cells;
use crate::english::ranges;
use crate::evidence::{Findings, Focus, Sentence};
use crate::parts::Parts;
use crate::plan::{Kind, Plan};
use crate::rarity::Rarity;
use crate::tables::spelled_rows;
use crate::text::{is_headline, is_row, leaned_on, sentences, word_count};

/// The words that the model reads where the reader has found an answer, and otherwise.
const WORDS_IF_SURE: usize = 45;
const WORDS_IN_DOUBT: usize = 100;
/// No reader helps with a yes or a no, and the clause that decides it is often in other words than the question.
const WORDS_FOR_A_VERDICT: usize = 250;
const SURE: f64 = 0.5;
/// In relevance, what a link or a heading loses beside a sentence.
const HEADLINE: f32 = 4.0;
/// In relevance, what a sentence gains by having all of the question's rare words.
const RARE_WORDS: f32 = 10.0;
/// A long text that comes with a question is cut into many passages, of which the best are enough.
const MAX_PASSAGES: usize = 8;
/// The most rows of tables that are weighed.
const ROWS: usize = 4;
/// A yes or a no is often decided in a passage that ranks a little lower, among clauses that sound alike.
const PASSAGES_FOR_A_VERDICT: usize = 5;

pub fn find(plan: &Plan, chosen: &[Passage], search: &Findings, parts: &Parts, call: &Call) -> Result<Focus> {
    let is_verdict = plan.kind == Kind::YesOrNo;
    let rarity = is_verdict.then(|| Rarity::among(&search.ranked, plan.asking()));
    let mut passages: Vec<Passage> = chosen.iter().take(MAX_PASSAGES).cloned().collect();
    if let Some(rarity) = rarity.as_ref().filter(|_| !search.is_two_hops && plan.retrieves()) {
        widen(&mut passages, &search.ranked, rarity, parts.settings.retrieval.margin);
    }
    let text = passages.iter().map(Passage::titled).collect::<Vec<_>>().join("\n");
    let readings =
        if is_verdict { None } else { parts.judge.read(vec![(plan.asking().into(), text.clone())], call)? };
    let reading = readings.and_then(|mut readings| readings.pop());
    let span = reading.as_ref().map_or("", |reading| reading.best.of(&text)).to_string();
    let sentences = ranked_sentences(plan, &passages, rarity.as_ref(), parts, call)?;

    let is_sure = !search.is_two_hops && reading.as_ref().is_some_and(|reading| reading.best.confidence >= SURE);
    let budget = if is_sure { WORDS_IF_SURE } else { WORDS_IN_DOUBT };
    let with_span = sentences.iter().find(|sentence| !span.is_empty() && sentence.text.contains(&span));
    // Each passage of two hops has a part of the answer, and its opening says what it is about.
    let of_each = (0..passages.len()).filter(|_| search.is_two_hops).flat_map(|index| {
        let own = || sentences.iter().filter(move |sentence| sentence.passage == index);
        own().next().into_iter().chain(own().min_by_key(|sentence| sentence.position))
    });
    let needed: Vec<&Sentence> = sentences.first().into_iter().chain(with_span).chain(of_each).collect();
    let within = |budget: usize| -> Vec<Passage> {
        let kept = best_places(&needed, &sentences, budget);
        let narrow = |(index, passage)| narrowed(plan, passage, |position| kept.contains(&(index, position)));
        passages.iter().enumerate().filter_map(narrow).collect()
    };
    let best = within(budget);
    let premise = best.iter().map(Passage::titled).collect::<Vec<_>>().join(" ");
    let narrowed = if is_verdict { within(WORDS_FOR_A_VERDICT) } else { best };
    Ok(Focus { narrowed, premise, passages, sentences, reading, span })
}

/// The passage and the position of each `needed` sentence, and of the best others that `budget` words have room for.
fn best_places(needed: &[&Sentence], ranked: &[Sentence], budget: usize) -> BTreeSet<(usize, usize)> {
    let mut kept = BTreeSet::new();
    let mut words = 0;
    for (rank, sentence) in needed.iter().copied().chain(ranked).enumerate() {
        let length = word_count(&sentence.text);
        if (rank < needed.len() || words + length <= budget) && kept.insert((sentence.passage, sentence.position)) {
            words += length;
        }
    }
    kept
}

/// Adds the next best hits, and the hit with the sentence that has the most of the question's rare words.
fn widen(passages: &mut Vec<Passage>, ranked: &[Passage], rarity: &Rarity, margin: f32) {
    let Some(best) = passages.first().cloned() else { return };
    let is_close = |hit: &&Passage| hit.log_odds() >= best.log_odds() - margin;
    let coverage =
        |hit: &&Passage| sentences(&hit.text).into_iter().map(|one| rarity.coverage(one)).fold(0.0, f64::max);
    let may_decide = ranked.iter().rev().filter(|hit| is_close(hit) || hit.source == best.source);
    let with_rare_words = may_decide.max_by(|a, b| coverage(a).total_cmp(&coverage(b)));
    for hit in with_rare_words.into_iter().chain(ranked.iter().filter(is_close)) {
        if passages.len() < PASSAGES_FOR_A_VERDICT && passages.iter().all(|known| known.id != hit.id) {
            passages.push(hit.clone());
        }
    }
}

fn ranked_sentences(
    plan: &Plan,
    passages: &[Passage],
    rarity: Option<&Rarity>,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<Sentence>> {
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
        sentence.relevance
            + 0.3 * passages[sentence.passage].log_odds()
            + RARE_WORDS * rarity.map_or(0.0, |rarity| rarity.coverage(&sentence.text)) as f32
            - HEADLINE * f32::from(is_headline(&sentence.text))
    };
    let mut scored: Vec<(f32, Sentence)> = all.into_iter().map(|sentence| (score(&sentence), sentence)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(scored.into_iter().map(|(_, sentence)| sentence).collect())
}

/// The passage with only its kept sentences and those that they lean on, and with its rows spelled out.
fn narrowed(plan: &Plan, passage: &Passage, is_kept: impl Fn(usize) -> bool) -> Option<Passage> {
    let all = sentences(&passage.text);
    let needed: BTreeSet<usize> =
        (0..all.len()).filter(|&at| is_kept(at)).flat_map(|at| leaned_on(&all, at).into_iter().chain([at])).collect();
    let readable =
        |at: usize| match is_row(all[at]).then(|| cells::narrowed_row(plan.asking(), passage, all[at])).flatten() {
            Some(row) => format!("\n{row}"),
            None if plan.kind == Kind::YesOrNo => ranges::applied(plan.asking(), all[at]),
            None => all[at].into(),
        };
    let kept: Vec<String> = needed.into_iter().map(readable).collect();
    (!kept.is_empty()).then(|| Passage { text: kept.join(" "), ..passage.clone() })
}
