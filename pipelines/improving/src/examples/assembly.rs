//! Puts a run's data together from the written examples and the feedback.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ragwell_answering::settings::Book;
use ragwell_core::example::{Example, Origin};
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{Call, Modality, Passage, Question, Random};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::choices::choices;
use super::dataset::{Curation, Dataset};
use super::encoding::ExampleEncoder;
use super::feedback::{self, Unlabelled};
use super::lessons::{Fact, Topic};
use super::orders::{Assemble, HoldOut};
use super::parts::Parts;
use super::served::{self, Served};
use super::split::Split;
use super::variants::Variants;
use crate::budget::{self, UNLABELLED_TOKENS};

/// The share of lessons in which a number is changed.
const CHANGED_NUMBERS: f64 = 0.5;
/// Every third lesson is an old one, as long as there are both kinds.
const REPLAY_EVERY: usize = 3;
/// The most facts of a passage that are also asked as another kind of question.
const VARIED_FACTS: usize = 6;
/// The share of rows that are trained on whether the starting adapter knows them or not. On its mistakes alone, it would
/// unlearn the rest.
const REHEARSED: f64 = 0.35;

/// A dataset that has only the held-out questions.
pub fn hold_out(order: &HoldOut, parts: &Parts, call: &Call) -> Result<Dataset> {
    let pool = parts.records.pool()?;
    let Split { gate, rated, .. } = Split::new(&pool, &order.excluded, parts, call)?;
    let curation = Curation { doubtful: pool.doubtful(), rated: rated.len(), ..order.written.clone() };
    let mut dataset = Dataset { gate, curation: Some(curation), ..Dataset::default() };
    dataset.counts.held_out = dataset.gate.len();
    Ok(dataset)
}

pub fn assemble(order: &Assemble, parts: &Parts, call: &Call) -> Result<Dataset> {
    let encoder = ExampleEncoder::load(Modality::Text, parts, call)?;
    let pool = parts.records.pool()?;
    let split = Split::new(&pool, &order.excluded, parts, call)?;
    let mut random = parts.random("lessons", order.newest_learned as u64);

    let mut assembly = Assembly {
        order,
        parts,
        encoder: &encoder,
        split: &split,
        dataset: Dataset::default(),
        report: Curation { doubtful: pool.doubtful(), ..order.written.clone() },
        tokens: 0,
    };
    assembly.add_rated(call)?;
    assembly.add_unlabelled(call)?;
    assembly.add_lessons(&mut random, call)?;
    let Assembly { mut dataset, report, .. } = assembly;
    ensure!(
        !dataset.examples.is_empty(),
        "there is nothing to train on: {} of {} questions passed the checks, and {} examples are over the token \
         limits; add documents with more prose, accept some with `ragwell data review`, or raise `train.max_tokens` or \
         --budget",
        report.accepted,
        report.written,
        dataset.counts.too_long
    );

    let questions = shuffled_questions(&split.topics, &mut random);
    dataset.choices = choices(questions, order.choosing_seconds, &encoder, parts, call)?;
    dataset.counts.training = dataset.examples.len();
    dataset.counts.overlapping = split.overlapping;
    dataset.counts.held_out = split.gate.len() + split.validation.len();
    dataset.gate = split.gate;
    dataset.validation = split.validation;
    dataset.curation = Some(report);
    dataset.newest_example = pool.examples.last().map_or(0, |one| one.stored.id);
    Ok(dataset)
}

struct Assembly<'a> {
    order: &'a Assemble,
    parts: &'a Parts<'a>,
    encoder: &'a ExampleEncoder,
    split: &'a Split,
    dataset: Dataset,
    report: Curation,
    /// The tokens that the examples so far take to train on.
    tokens: usize,
}

impl Assembly<'_> {
    fn add_rated(&mut self, call: &Call) -> Result<()> {
        let served = Served { encoder: self.encoder, parts: self.parts };
        for (done, rated) in self.split.rated.iter().enumerate() {
            call.count("preparing your feedback", done, self.split.rated.len())?;
            let Some(example) = rated.example(served, call)? else {
                self.dataset.counts.too_long += usize::from(rated.is_from_one_prompt);
                continue;
            };
            if example.preferred {
                self.dataset.examples.push(example.clone());
            }
            self.dataset.prompts.push(example);
        }
        self.report.rated = self.dataset.prompts.len();
        self.tokens += self.parts.student.training_tokens(&self.dataset.examples);
        Ok(())
    }

    fn add_unlabelled(&mut self, call: &Call) -> Result<()> {
        let limit = budget::unlabelled_questions(self.order.tokens, self.parts.settings.cream_prompts);
        let served = Served { encoder: self.encoder, parts: self.parts };
        let adapter = self.order.start.as_deref();
        let unlabelled = feedback::unlabelled(limit, &self.split.held_out, adapter, served, call)?;
        self.report.asked = unlabelled.len();
        for Unlabelled { example, is_checkable } in unlabelled {
            if is_checkable {
                self.tokens += UNLABELLED_TOKENS;
                self.dataset.examples.push(example.clone());
            }
            self.dataset.prompts.push(example);
        }
        Ok(())
    }

    fn add_lessons(&mut self, random: &mut Random, call: &Call) -> Result<()> {
        let split = self.split;
        let newest_learned = self.order.newest_learned;
        let topics = in_learning_order(split, newest_learned, random);
        let mut variants = Variants::new(self.parts.answering.library);
        let least = self.dataset.examples.len() + self.report.rated.div_ceil(2);
        for (done, topic) in topics.iter().enumerate() {
            // However much feedback there is, it is not trained on alone.
            if self.tokens > self.order.tokens && self.dataset.examples.len() >= least {
                self.dataset.counts.not_reached += topic.facts.len();
                continue;
            }
            call.count("preparing examples", done, topics.len())?;
            let first = self.dataset.examples.len();
            let mut lesson = split.lesson(topic, self.encoder, random, self.parts, call)?;
            if random.random_bool(CHANGED_NUMBERS) {
                lesson.change_a_number(random);
            }
            for row in &lesson.rows {
                self.add_row(row, &lesson.passages, random, call)?;
            }
            if self.parts.answering.settings.guards_replies() {
                let siblings: Vec<&Fact> = topic.facts.iter().collect();
                let mut asked = HashSet::new();
                for fact in topic.facts.iter().take(VARIED_FACTS) {
                    let row = variants.of(fact, &topic.passage, &siblings, random)?;
                    let row = row.filter(|row| asked.insert((row.question.clone(), row.answers.clone())));
                    let Some(row) = row.filter(|row| !split.held_out.overlaps(&row.question)) else { continue };
                    self.add_row(&row, std::slice::from_ref(&topic.passage), random, call)?;
                }
            }
            self.tokens += self.parts.student.training_tokens(&self.dataset.examples[first..]);
            let new = topic.facts.iter().filter(|fact| fact.id > newest_learned).count();
            self.report.new += new;
            self.report.replayed += topic.facts.len() - new;
        }
        Ok(())
    }

    /// A row without contexts or a scope of its own is asked of `passages`. Most rows that the starting adapter gets right
    /// are left out, so that the time goes to where it is wrong.
    fn add_row(&mut self, row: &Question, passages: &[Passage], random: &mut Random, call: &Call) -> Result<()> {
        let served = Served { encoder: self.encoder, parts: self.parts };
        let needs_passages = row.contexts.is_empty() && !row.is_scoped;
        let asked = if needs_passages { served::about(row, passages) } else { row.clone() };
        // A computed answer is taught as its query, and never as words.
        let example = served.labelled(&asked, call)?.filter(|example| !row.is_scoped || !example.checked.is_empty());
        let Some(example) = example else {
            return if needs_passages && row.evidence.is_empty() { self.add_whole(row, passages) } else { Ok(()) };
        };
        if let Some(adapter) = &self.order.start
            && !random.random_bool(REHEARSED)
        {
            // Reading a prompt takes half as long as training on it.
            self.tokens += example.prompt.len() / 2;
            if served.is_known(&example, adapter, call)? {
                return Ok(());
            }
        }
        self.dataset.examples.push(Example { passages: passages.into(), ..example });
        Ok(())
    }

    /// With whole passages, as unverified replies have them. A row counts as too long unless its prompt holds them all.
    fn add_whole(&mut self, row: &Question, passages: &[Passage]) -> Result<()> {
        let is_closed_book = self.parts.answering.settings.retrieval.book == Book::Closed;
        let target = row.answers.first().map_or(REFUSAL, String::as_str);
        match self.encoder.example(row, passages, &[], Some(target))? {
            Some(example) if is_closed_book || example.passages.len() == passages.len() => {
                self.dataset.examples.push(example);
            }
            _ => self.dataset.counts.too_long += 1,
        }
        Ok(())
    }
}

/// New and reviewed topics, with old ones among them.
fn in_learning_order<'a>(split: &'a Split, newest_learned: i64, random: &mut Random) -> Vec<&'a Topic> {
    let mut shuffled: Vec<&Topic> = split.topics.iter().collect();
    shuffled.shuffle(random);
    let comes_first = |fact: &Fact| fact.id > newest_learned || split.reviewed.contains(&fact.id);
    let (mut new, mut old): (Vec<&Topic>, Vec<&Topic>) =
        shuffled.into_iter().partition(|topic| topic.facts.iter().any(comes_first));

    let mut ordered: Vec<&Topic> = Vec::new();
    for turn in 1..=split.topics.len() {
        let replays = new.is_empty() || (turn.is_multiple_of(REPLAY_EVERY) && !old.is_empty());
        ordered.extend(if replays { old.pop() } else { new.pop() });
    }
    ordered
}

/// Every fact as a labelled question.
fn shuffled_questions(topics: &[Topic], random: &mut Random) -> Vec<(Origin, Question)> {
    let mut questions = Vec::new();
    for Fact { question, answer, .. } in topics.iter().flat_map(|topic| &topic.facts) {
        let question = Question { question: question.clone(), answers: vec![answer.clone()], ..Question::default() };
        questions.push((Origin::default(), question));
    }
    questions.shuffle(random);
    questions
}
