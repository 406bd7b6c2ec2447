//! The written examples and the feedback on their sides, with nothing to train on that gives a held-out question away.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_answering::gather::training;
use ragwell_core::prompt::passage_tokens;
use ragwell_core::{Call, Passage, Question, Random};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::encoding::ExampleEncoder;
use super::feedback::{self, Rated};
use super::holdout::{HeldOutGrams, Side, side_of};
use super::lessons::{self, Fact, Lesson, Topic};
use super::parts::Parts;
use super::pool::{Pool, StoredExample};
use super::quiz::{self, Taught};
use super::rules::rules;
use crate::gate::LOOKS;

/// The spare passages that are retrieved for a lesson, to choose its distractors from.
const NEIGHBOURS: usize = 8;
/// The facts that are drawn for a lesson, to choose its refusals from.
const STRANGERS: usize = 16;

#[derive(Default)]
pub struct Split {
    /// The training side's passages, with their questions.
    pub topics: Vec<Topic>,
    /// Each topic's index by its passage's text, so that copies under other headings are one topic.
    places: HashMap<String, usize>,
    pub rated: Vec<Rated>,
    /// The ids of the examples that a person accepted.
    pub reviewed: HashSet<i64>,
    pub gate: Vec<Question>,
    pub validation: Vec<Question>,
    pub held_out: HeldOutGrams,
    /// The number of training examples that were dropped for resembling a held-out one.
    pub overlapping: usize,
}

impl Split {
    /// `excluded` has the marks of questions that no example may resemble.
    pub fn new(pool: &Pool, excluded: &[String], parts: &Parts, call: &Call) -> Result<Self> {
        let mut held_out = HeldOutGrams::of(excluded);
        let mut rated = feedback::rated(parts)?;
        rated.retain(|one| !held_out.overlaps(&one.question.question));

        // A person's example is always trained on, so here it is the held-out question that gives way.
        let taught = Taught::by(&rated);
        let mut gate = quiz::questions(pool, Side::Gate, &taught, parts)?;
        let mut validation = quiz::questions(pool, Side::Validation, &taught, parts)?;
        let mut rules = rules(pool, parts)?;
        for (side, questions, most) in
            [(Side::Gate, &mut gate, LOOKS[2]), (Side::Validation, &mut validation, LOOKS[0])]
        {
            let mut rows = Vec::from_iter(rules.extract_if(.., |rule| rule.side == side).map(|rule| rule.row));
            rows.retain(|row| !taught.questions.overlaps(&row.question));
            rows.truncate(most.saturating_sub(questions.len()));
            questions.extend(rows);
            quiz::scope_ambiguous(questions, parts, call)?;
        }
        for one in gate.iter().chain(&validation) {
            held_out.insert(&one.question);
        }
        for question in parts.feedback.pinned_questions()? {
            held_out.insert(&question);
        }

        let mut split = Self { rated, gate, validation, held_out, ..Self::default() };
        let judged: HashSet<&str> = pool.usable(Side::Gate).map(|one| one.example.sentence.as_str()).collect();
        for one in pool.usable(Side::Training) {
            if split.held_out.overlaps(&one.example.question) || judged.contains(one.example.sentence.as_str()) {
                split.overlapping += 1;
            } else {
                split.add_fact(one);
            }
        }
        Ok(split)
    }

    fn add_fact(&mut self, stored: &StoredExample) {
        if stored.review.is_some() {
            self.reviewed.insert(stored.id);
        }
        let place = *self.places.entry(stored.passage.text.clone()).or_insert(self.topics.len());
        if place == self.topics.len() {
            self.topics.push(Topic { passage: stored.passage.clone(), facts: Vec::new() });
        }
        self.topics[place].facts.push(stored.fact());
    }

    /// A lesson on one of the topics, with distractors and refusals from the training side.
    pub fn lesson(
        &self,
        own: &Topic,
        encoder: &ExampleEncoder,
        random: &mut Random,
        parts: &Parts,
        call: &Call,
    ) -> Result<Lesson> {
        let mut topics = vec![own.clone()];
        let wanted = random.random_range(1..=parts.answering.settings.retrieval.passages);
        if wanted > 1 {
            topics.extend(self.distractors(own, wanted, encoder, parts, call)?);
        }
        Ok(lessons::lesson(&topics, &self.strangers(random), parts.mix(), random))
    }

    /// Facts of any topics.
    fn strangers(&self, random: &mut Random) -> Vec<&Fact> {
        (0..STRANGERS).filter_map(|_| self.topics.choose(random)?.facts.choose(random)).collect()
    }

    /// The topics that bring a lesson up to `wanted` passages, as far as the prompt has room.
    fn distractors(
        &self,
        own: &Topic,
        wanted: usize,
        encoder: &ExampleEncoder,
        parts: &Parts,
        call: &Call,
    ) -> Result<Vec<Topic>> {
        let scope = parts.records.training_scope()?;
        let query = &own.facts[0].question;
        let mut neighbours = training::neighbours(query, NEIGHBOURS + wanted, &scope, parts.answering, call)?;
        let gives_away = |passage: &Passage| own.facts.iter().any(|fact| passage.text.contains(&fact.sentence));
        neighbours.retain(|passage| side_of(&passage.text) == Side::Training && !gives_away(passage));
        // A passage with questions of its own teaches more for the same tokens.
        neighbours.sort_by_key(|passage| !self.places.contains_key(&passage.text));

        let room = parts.answering.settings.retrieval.passage_tokens;
        let mut used = passage_tokens(encoder.chat_encoder(), &own.passage)?;
        let mut distractors = Vec::new();
        for passage in neighbours {
            let tokens = passage_tokens(encoder.chat_encoder(), &passage)?;
            if distractors.len() < wanted - 1 && used + tokens <= room {
                used += tokens;
                let facts = self.places.get(&passage.text).map(|&place| self.topics[place].facts.clone());
                distractors.push(Topic { passage, facts: facts.unwrap_or_default() });
            }
        }
        Ok(distractors)
    }
}
