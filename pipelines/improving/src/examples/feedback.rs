//! Examples from what people asked, rated and corrected.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_answering::english::style;
use ragwell_answering::gather::training;
use ragwell_answering::tables::has_rows;
use ragwell_core::example::Example;
use ragwell_core::{Call, Passage, Priority, Question, Scope, Style, prompt};
use rand::seq::SliceRandom;

use super::holdout::{HeldOutGrams, Side, side_of};
use super::parts::{Parts, Provenance, Rating};
use super::served::Served;
use super::writing::CONFIDENT;

/// All the feedback on one question.
pub struct Rated {
    /// With the liked answer as its label, and in that answer's style.
    pub question: Question,
    /// The style that it was answered in.
    pub asked_style: Style,
    /// Those that were shown, with the one that the rating rests on first.
    pub passages: Vec<Passage>,
    /// As many of them as a prompt of whole passages takes, in any order.
    pub whole_passages: Vec<Passage>,
    /// A passage of the table that the answer was drawn from, if it was.
    table: Option<Passage>,
    pub is_from_one_prompt: bool,
    /// The correction, or else the newest answer that was liked.
    pub liked: Option<String>,
    pub disliked: Option<String>,
}

impl Rated {
    /// `None` if the example is too long to train on, or if the answer was computed and no query is meant.
    pub fn example(&self, served: Served, call: &Call) -> Result<Option<Example>> {
        let asked = Question { style: self.asked_style, ..self.question.clone() };
        let answers = [self.liked.as_deref(), self.disliked.as_deref()];
        if let Some(table) = &self.table {
            let example = served.rated_query(&asked, table, answers, call)?;
            // To be taught in words what was computed would be to learn guessing.
            if example.is_some() || !self.is_from_one_prompt {
                return Ok(example);
            }
        }
        if let Some(example) = served.rated(&asked, &self.passages, answers, call)? {
            return Ok(Some(example));
        }
        // A person's answer is learned in any case, then with whole passages.
        let encoder = served.encoder;
        let disliked = encoder.answer(self.disliked.as_deref())?;
        let example = encoder.example(&self.question, &self.whole_passages, &[], self.liked.as_deref())?;
        Ok(example.map(|example| Example { preferred: self.liked.is_some(), disliked, ..example }))
    }
}

/// A question that nobody rated, as an example without a target.
pub struct Unlabelled {
    pub example: Example,
    /// Whether the question is fit for self-training. A phrase is fit only if there is a sure answer to compare.
    pub is_checkable: bool,
}

/// Leaves out what rests on an edited passage, or on none at all: the model is never asked without passages.
pub fn rated(parts: &Parts) -> Result<Vec<Rated>> {
    let mut groups: Vec<Vec<Rating>> = Vec::new();
    let mut places = HashMap::new();
    for rating in parts.feedback.current_ratings(&|provenance| may_learn_rating(provenance, parts))? {
        // The same words may be another question in another collection.
        let collection = parts.feedback.collection_of(&rating.basis.source)?;
        let place = *places.entry((rating.key.clone(), collection)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(rating);
    }
    let combined = groups.iter().enumerate().map(|(index, ratings)| combine(ratings, index, parts));
    let mut rated: Vec<Rated> = combined.collect::<Result<_>>()?;
    rated.retain(|one| one.is_from_one_prompt || one.table.is_some());
    Ok(rated)
}

fn may_learn_rating(provenance: &Provenance, parts: &Parts) -> Result<bool> {
    for collection in provenance.collections {
        if !parts.feedback.may_train_on(collection)? {
            return Ok(false);
        }
    }
    let mut sources = parts.feedback.sources_shown(provenance.answer_id)?;
    sources.push(provenance.source.into());
    may_learn_question(provenance.has_history, &sources, parts)
}

/// `sources` are the documents that the question is answered from.
fn may_learn_question(has_history: bool, sources: &[String], parts: &Parts) -> Result<bool> {
    // An earlier turn may hold an answer from any collection.
    if has_history && parts.records.training_scope()?.allowed.is_some() {
        return Ok(false);
    }
    for source in sources {
        if !parts.feedback.may_learn_from(source)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `ratings` are of one question, newest first.
fn combine(ratings: &[Rating], index: usize, parts: &Parts) -> Result<Rated> {
    let corrected = ratings.iter().find(|one| one.correction.is_some());
    let lead = corrected.or(newest_standing(ratings, true)).unwrap_or(&ratings[0]);
    let mut liked = lead.correction.clone();
    if liked.is_none() && lead.liked {
        liked = lead.answer.clone();
    }
    let disliked = newest_standing(ratings, false).and_then(|one| one.answer.clone());
    let disliked = disliked.filter(|answer| Some(answer) != liked.as_ref());

    let mut question = Question { id: lead.answer_id.clone(), ..lead.question.clone() };
    if let Some(answer) = &liked
        && !prompt::is_refusal(answer)
    {
        question.style = style::of_answer(answer);
        question.answers = vec![answer.clone()];
    }
    let mut passages = parts.feedback.passages_shown(&lead.answer_id)?;
    // A correction is filed under any passage that has its words, which for a number may be an unrelated one.
    let table = passages.first().filter(|first| has_rows(&first.text)).cloned();
    // Passages are compared by their text, so that a copy of the basis under another heading goes too.
    passages.retain(|passage| passage.text != lead.basis.text);
    passages.insert(0, Passage { priority: Priority::Subject, ..lead.basis.clone() });
    let mut whole_passages: Vec<Passage> =
        passages.iter().take(parts.answering.settings.retrieval.passages).cloned().collect();
    whole_passages.shuffle(&mut parts.random("rated", index as u64));
    Ok(Rated {
        question,
        asked_style: lead.question.style,
        passages,
        whole_passages,
        table,
        is_from_one_prompt: lead.is_from_one_prompt,
        liked,
        disliked,
    })
}

/// The newest rating with this thumb that no newer rating of the same answer overrules.
fn newest_standing(ratings: &[Rating], liked: bool) -> Option<&Rating> {
    for (index, rating) in ratings.iter().enumerate() {
        if rating.liked == liked && ratings[..index].iter().all(|newer| newer.answer != rating.answer) {
            return Some(rating);
        }
    }
    None
}

/// Examples from at most `limit` of the newest unrated questions. `adapter` is the one that they will train.
pub fn unlabelled(
    limit: usize,
    held_out: &HeldOutGrams,
    adapter: Option<&str>,
    served: Served,
    call: &Call,
) -> Result<Vec<Unlabelled>> {
    let questions = served.parts.feedback.unrated_questions(limit)?;
    let total = questions.len();
    let mut examples = Vec::new();
    for (done, question) in questions.into_iter().enumerate() {
        if !held_out.overlaps(&question.question) {
            call.count("preparing your questions", done, total)?;
            examples.extend(unlabelled_example(question, adapter, served, call)?);
        }
    }
    Ok(examples)
}

/// `None` if the question is too long, or if its passages must not be trained on.
fn unlabelled_example(
    mut question: Question,
    adapter: Option<&str>,
    served: Served,
    call: &Call,
) -> Result<Option<Unlabelled>> {
    let Served { encoder, parts } = served;
    if !encoder.has_room_for_passages(&question, &[]) {
        return Ok(None);
    }
    let shown = training::shown(&question, &Scope::default(), parts.answering, call)?;
    let Some(best) = shown.first() else { return Ok(None) };
    let sources: Vec<String> = shown.iter().map(|passage| passage.source.clone()).collect();
    let has_history = !question.history.is_empty();
    if side_of(&best.text) != Side::Training || !may_learn_question(has_history, &sources, parts)? {
        return Ok(None);
    }
    if let Some(example) = served.unlabelled(&question, &shown, adapter, call)? {
        return Ok(Some(Unlabelled { is_checkable: !example.references.is_empty(), example }));
    }
    if question.style == Style::Short {
        for span in parts.scorers.read(vec![(question.question.clone(), best.text.clone())], call)? {
            if span.confidence >= CONFIDENT {
                question.answers.push(span.of(&best.text).into());
            }
        }
    }
    let is_checkable = question.style != Style::Short || !question.answers.is_empty();
    let example = encoder.example(&question, &shown, &[], None)?;
    Ok(example.map(|example| Unlabelled { example, is_checkable }))
}
