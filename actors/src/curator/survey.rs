//! What the library offers to write about, and whether that is enough.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ragwell_store::StoredChunk;
use ragwell_task::duplicates::Distinct;
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::questions::Question;
use ragwell_task::style::Style;
use ragwell_task::text::{self, words};
use ragwell_task::writing::subjects;
use serde::{Deserialize, Serialize};

use super::Curator;
use crate::supervision::{Call, Handle, Request};
use crate::{NoDocuments, Progress};

/// More than a run of many hours can write about.
const PASSAGES: u32 = 20_000;
/// Two in three give a question, and the gate needs ten.
const LEAST_GATE_SENTENCES: usize = 16;
const LEAST_TRAINING_SENTENCES: usize = 50;
/// With this many, chance hardly ever leaves the gate short.
const ENOUGH_SENTENCES: usize = 160;
const WORDS_IN_A_SENTENCE: usize = 18;

/// Fails if the library is too small, or in a language that the reader does not know.
#[derive(Serialize, Deserialize)]
pub struct Survey;

#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    /// Questions that find passages, to time the answers with.
    pub probes: Vec<Question>,
    /// People's questions, rated or not.
    pub prompts: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooLittleText(String);

impl Request for Survey {
    type Reply = Surveyed;
}

/// A passage to write about.
pub struct Source {
    pub stored: StoredChunk,
    pub side: Side,
    pub sentences: Vec<String>,
    pub rounds: u32,
}

#[derive(Default)]
pub struct Sources {
    /// The least used first.
    pub usable: Vec<Source>,
    /// The language of each passage that the reader cannot read.
    foreign: Vec<&'static str>,
}

impl Curator {
    pub(super) fn sources(&self) -> Result<Sources> {
        let (mut found, known) =
            (self.store.passages_to_write_on(PASSAGES)?, self.environment.settings.reader_language.trim());
        // In an order that no run changes, so that it is always the same one of two near-duplicates that is used.
        let mut by_age: Vec<&StoredChunk> = found.iter().map(|(stored, _)| stored).collect();
        by_age.sort_by_key(|stored| stored.id);
        let (mut distinct, mut repeated, mut held_out) = (Distinct::default(), HashSet::new(), HashSet::new());
        for stored in by_age {
            if !distinct.insert(&stored.chunk.text) {
                repeated.insert(stored.id);
            } else if side_of(&stored.chunk.text) != Side::Training {
                held_out.extend(subjects(&stored.chunk.text).into_iter().map(words));
            }
        }
        found.retain(|(stored, _)| !repeated.contains(&stored.id));
        let mut sources = Sources::default();
        for (stored, rounds) in found {
            let (passage, side) = (&stored.chunk.text, side_of(&stored.chunk.text));
            if let Some(language) =
                text::language(passage).filter(|name| !known.is_empty() && !name.eq_ignore_ascii_case(known))
            {
                sources.foreign.push(language);
                continue;
            }
            // Neighbouring passages overlap, and what they share belongs to the held-out one.
            let is_free = |sentence: &&str| side != Side::Training || !held_out.contains(&words(sentence));
            let sentences: Vec<String> = subjects(passage).into_iter().filter(is_free).map(String::from).collect();
            if !sentences.is_empty() {
                sources.usable.push(Source { stored, side, sentences, rounds });
            }
        }
        Ok(sources)
    }
}

impl Handle<Survey> for Curator {
    fn handle(&mut self, _: Survey, call: &Call) -> Result<Surveyed> {
        ensure!(!self.store.is_empty()?, NoDocuments::at_all());
        let mut collections = self.store.collection_records()?;
        collections.retain(|one| one.documents > 0);
        ensure!(
            collections.iter().any(|one| one.training),
            "no collection may be trained on: each is kept out, or some key may not read it; `ragwell collections let-in NAME` \
             allows one"
        );
        self.environment.require_reader()?;
        let (Sources { usable, mut foreign }, settings) = (self.sources()?, &self.environment.settings);
        let count = |side| usable.iter().filter(|one| one.side == side).map(|one| one.sentences.len()).sum::<usize>();
        let (training, gate) = (count(Side::Training), count(Side::Gate));
        let is_enough = training >= LEAST_TRAINING_SENTENCES && gate >= LEAST_GATE_SENTENCES;
        foreign.sort_unstable();
        if let Some(commonest) =
            foreign.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).filter(|run| 10 * run.len() > usable.len())
        {
            let (language, known) = (commonest[0], &settings.reader_language);
            ensure!(
                foreign.len() <= usable.len(),
                "the library is mostly in {language}, and the reader that checks the questions knows only {known}; set \
                 `reader` to a model that knows {language} and `reader_language` to {language}, or give labelled \
                 questions to `ragwell train --data FILE`"
            );
            let note =
                format!("{} passages are left out, most in {language}: the reader knows only {known}", foreign.len());
            call.report(Progress::Note(note))?;
        }
        let total = training + gate + count(Side::Validation);
        let wanted = ENOUGH_SENTENCES.max(total + ENOUGH_SENTENCES / 2);
        ensure!(
            is_enough,
            TooLittleText(format!(
                "there is too little text to learn from: {training} sentences to train on and {gate} to judge by, where \
             {LEAST_TRAINING_SENTENCES} and {LEAST_GATE_SENTENCES} are needed; about {wanted} sentences in all, or {} words \
             of prose, would be enough, so add more documents",
                (wanted * WORDS_IN_A_SENTENCE).next_multiple_of(100)
            ))
        );
        let probe = |source: &Source| {
            let opening: Vec<&str> = source.sentences[0].split_whitespace().take(12).collect();
            Question { id: "probe".into(), question: opening.join(" "), style: Style::Short, ..Question::default() }
        };
        let prompts = self.store.ratings()?.len() + self.store.unrated_questions(settings.cream.prompts as u32)?.len();
        Ok(Surveyed { probes: usable.iter().take(4).map(probe).collect(), prompts })
    }
}
