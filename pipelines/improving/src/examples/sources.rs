//! The passages and sentences that the library offers to write about.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_answering::text;
use ragwell_core::Passage;
use ragwell_core::text::words;

use super::duplicates::Distinct;
use super::holdout::{Side, side_of};
use super::parts::{Parts, StoredPassage};
use super::writing::subjects;

/// More passages than a run of many hours can write about.
const PASSAGES: u32 = 20_000;

/// A passage to write about.
pub struct Source {
    pub passage: Passage,
    pub side: Side,
    /// The sentences and table rows to ask about.
    pub sentences: Vec<String>,
    /// The rounds that the writer has spent on the passage.
    pub rounds: u32,
    /// Whether the passage came into the library after all that the writer has worked on.
    pub is_fresh: bool,
}

#[derive(Default)]
pub struct Sources {
    /// The least used passage comes first.
    pub usable: Vec<Source>,
    /// The language of each passage that the reader cannot read.
    pub foreign: Vec<&'static str>,
}

pub fn sources(parts: &Parts) -> Result<Sources> {
    let passages = without_duplicates(parts.records.passages_to_write_on(PASSAGES)?);
    let mut held_out = HashSet::new();
    for StoredPassage { passage, .. } in &passages {
        if side_of(&passage.text) != Side::Training {
            held_out.extend(subjects(&passage.text).into_iter().map(words));
        }
    }

    let newest_written = passages.iter().filter(|stored| stored.rounds > 0).map(|stored| stored.number).max();
    let mut sources = Sources::default();
    for StoredPassage { passage, rounds, number } in passages {
        if let Some(known) = &parts.settings.reader_language
            && let Some(language) = text::language(&passage.text)
            && !language.eq_ignore_ascii_case(known.trim())
        {
            sources.foreign.push(language);
            continue;
        }
        let side = side_of(&passage.text);
        // Neighbouring passages overlap, and what they share belongs to the held-out one.
        let is_free = |sentence: &&str| side != Side::Training || !held_out.contains(&words(sentence));
        let sentences: Vec<String> = subjects(&passage.text).into_iter().filter(is_free).map(String::from).collect();
        if !sentences.is_empty() {
            let is_fresh = newest_written.is_some_and(|newest| number > newest);
            sources.usable.push(Source { passage, side, sentences, rounds, is_fresh });
        }
    }
    Ok(sources)
}

/// Of two near-duplicates the older is kept, so that every run uses the same one.
fn without_duplicates(mut passages: Vec<StoredPassage>) -> Vec<StoredPassage> {
    let mut by_age: Vec<&StoredPassage> = passages.iter().collect();
    by_age.sort_by_key(|stored| stored.number);
    let mut distinct = Distinct::default();
    let mut repeated = HashSet::new();
    for stored in by_age {
        if !distinct.insert(&stored.passage.text) {
            repeated.insert(stored.number);
        }
    }
    passages.retain(|stored| !repeated.contains(&stored.number));
    passages
}
