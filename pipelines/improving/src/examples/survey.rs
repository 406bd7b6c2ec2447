//! Whether the library offers enough to write about.

use anyhow::{Result, ensure};
use ragwell_core::{Call, NoDocuments, Question, Style};

use super::holdout::{HeldOutGrams, Side};
use super::orders::{Survey, Surveyed, TooLittleText};
use super::parts::Parts;
use super::sources::{Source, Sources, sources};

/// Two sentences in three give a question, and the gate needs ten questions.
const LEAST_GATE_SENTENCES: usize = 16;
const LEAST_TRAINING_SENTENCES: usize = 50;
/// With this many sentences, chance hardly ever leaves the gate short.
const ENOUGH_SENTENCES: usize = 160;
const WORDS_IN_A_SENTENCE: usize = 18;
const PROBES: usize = 4;
const PROBE_WORDS: usize = 12;

pub fn survey(order: &Survey, parts: &Parts, call: &Call) -> Result<Surveyed> {
    ensure!(!parts.answering.library.is_empty()?, NoDocuments::at_all());
    ensure!(
        parts.records.has_trainable_documents()?,
        "no collection may be trained on: each is kept out, or some key may not read it; `ragwell collections let-in \
         NAME` allows one"
    );
    parts.scorers.require_reader()?;
    let Sources { usable, foreign } = sources(parts)?;
    if let Some(known) = &parts.settings.reader_language {
        check_language(foreign, usable.len(), known, call)?;
    }
    check_size(&usable)?;

    let rated = parts.feedback.rating_count()?;
    // Time is set aside for each of these, and would go unused for one that is excluded.
    let excluded = HeldOutGrams::of(&order.excluded);
    let asked = parts.feedback.unrated_questions(parts.settings.cream_prompts)?;
    let unrated = asked.iter().filter(|one| !excluded.overlaps(&one.question)).count();
    Ok(Surveyed { probes: usable.iter().take(PROBES).map(probe).collect(), prompts: rated + unrated })
}

/// Fails if the reader cannot read most of the passages, and leaves a note if it cannot read many.
fn check_language(mut foreign: Vec<&str>, usable: usize, known: &str, call: &Call) -> Result<()> {
    foreign.sort_unstable();
    let Some(commonest) = foreign.chunk_by(|a, b| a == b).max_by_key(|run| run.len()) else { return Ok(()) };
    if 10 * commonest.len() <= usable {
        return Ok(());
    }
    let language = commonest[0];
    ensure!(
        foreign.len() <= usable,
        "the library is mostly in {language}, and the reader that checks the questions knows only {known}; set \
         `reader` to a model that knows {language} and `reader_language` to {language}, or give labelled \
         questions to `ragwell train --data FILE`"
    );
    call.note(format!("{} passages are left out, most in {language}: the reader knows only {known}", foreign.len()))
}

fn check_size(sources: &[Source]) -> Result<()> {
    let count =
        |side: Side| sources.iter().filter(|one| one.side == side).map(|one| one.sentences.len()).sum::<usize>();
    let training = count(Side::Training);
    let gate = count(Side::Gate);
    let total = training + gate + count(Side::Validation);
    let wanted = ENOUGH_SENTENCES.max(total + ENOUGH_SENTENCES / 2);
    let wanted_words = (wanted * WORDS_IN_A_SENTENCE).next_multiple_of(100);
    ensure!(
        training >= LEAST_TRAINING_SENTENCES && gate >= LEAST_GATE_SENTENCES,
        TooLittleText(format!(
            "there is too little text to learn from: {training} sentences to train on and {gate} to judge by, where \
             {LEAST_TRAINING_SENTENCES} and {LEAST_GATE_SENTENCES} are needed; about {wanted} sentences in all, or \
             {wanted_words} words of prose, would be enough, so add more documents"
        ))
    );
    Ok(())
}

/// A question that is sure to find a passage.
fn probe(source: &Source) -> Question {
    let opening: Vec<&str> = source.sentences[0].split_whitespace().take(PROBE_WORDS).collect();
    Question { id: "probe".into(), question: opening.join(" "), style: Style::Short, ..Question::default() }
}
