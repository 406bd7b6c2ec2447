//! Writes questions about the passages batch by batch, for the side that needs them most, until the time is used.

use std::collections::{HashSet, VecDeque};
use std::iter::zip;

use anyhow::Result;
use ragwell_answering::text::is_row;
use ragwell_core::Call;
use ragwell_core::text::words;

use super::asking::{self, QUESTIONS_FOR_A_ROW, QUESTIONS_FOR_A_SENTENCE};
use super::dataset::Curation;
use super::duplicates::Distinct;
use super::holdout::Side;
use super::orders::Write;
use super::parts::{Parts, Round};
use super::pool::{Pool, WrittenExample};
use super::quality::Status;
use super::sources::{Source, sources};
use crate::budget::WritingProgress;
use crate::clock::Stopwatch;

/// After this many rounds on a passage, the writer mostly repeats itself. Held-out passages get as many in each run.
const ROUNDS: u32 = 3;

pub fn write(order: &Write, parts: &Parts, call: &Call) -> Result<Curation> {
    let stopwatch = Stopwatch::start(parts.clock);
    let mut writing = Writing::new(order, parts)?;
    loop {
        let progress = writing.progress(stopwatch.seconds());
        let Some(side) = writing.next_side(progress) else { break };
        let expected = progress.expected_questions().filter(|_| !order.is_held_out_only);
        let expected = expected.unwrap_or(order.gate_questions + order.validation_questions);
        call.count("writing questions", progress.accepted, expected)?;
        writing.write_batch(side, call)?;
    }
    parts.writer.release(call)?;
    Ok(writing.report)
}

/// One side's passages, and the number of accepted questions that the side has.
struct Queue {
    /// Each source comes with the rounds that it has left.
    sources: VecDeque<(Source, u32)>,
    questions: usize,
}

impl Queue {
    /// The next sources, with the rounds that each has left. Only a single source may have more than `most_sentences`.
    fn next_batch(&mut self, most_sentences: usize) -> (Vec<Source>, Vec<u32>) {
        let mut batch = Vec::new();
        let mut sentences = 0;
        while let Some((source, rounds_left)) =
            self.sources.pop_front_if(|(next, _)| sentences == 0 || sentences + next.sentences.len() <= most_sentences)
        {
            sentences += source.sentences.len();
            batch.push((source, rounds_left));
        }
        batch.into_iter().unzip()
    }
}

/// The words of an example's sentence and of its answer.
type FactKey = (Vec<String>, Vec<String>);

fn fact_key(example: &WrittenExample) -> FactKey {
    (words(&example.sentence), words(&example.answer))
}

struct Writing<'a> {
    order: &'a Write,
    parts: &'a Parts<'a>,
    pool: Pool,
    /// A side's queue is at `side as usize`.
    queues: [Queue; 3],
    /// The questions of this run and of earlier ones.
    known: Distinct,
    /// The gate's statistics take each question for new evidence, so no fact is written twice.
    gate_facts: HashSet<FactKey>,
    report: Curation,
}

impl<'a> Writing<'a> {
    fn new(order: &'a Write, parts: &'a Parts<'a>) -> Result<Self> {
        let pool = parts.records.pool()?;
        let mut queues = [Side::Training, Side::Validation, Side::Gate].map(|side| {
            let questions = pool.usable(side).filter(|one| side != Side::Training || one.id > order.newest_learned);
            Queue { sources: VecDeque::new(), questions: questions.count() }
        });
        let mut usable = sources(parts)?.usable;
        usable.sort_by_key(|source| !source.is_fresh);
        for source in usable {
            let side = source.side;
            let rounds_left = if side == Side::Training { ROUNDS.saturating_sub(source.rounds) } else { ROUNDS };
            if rounds_left > 0 {
                queues[side as usize].sources.push_back((source, rounds_left));
            }
        }
        let mut known = Distinct::default();
        for one in pool.examples.iter().filter(|one| !one.stored.example.of_picture) {
            known.insert(&one.stored.example.question);
        }
        let gate_facts = pool.usable(Side::Gate).map(|one| fact_key(&one.example)).collect();
        Ok(Self { order, parts, pool, queues, known, gate_facts, report: Curation::default() })
    }

    fn questions(&self, side: Side) -> usize {
        self.queues[side as usize].questions
    }

    fn progress(&self, seconds_spent: f64) -> WritingProgress {
        WritingProgress {
            seconds: self.order.seconds,
            seconds_to_learn_one: self.order.seconds_to_learn_one,
            max_questions: self.parts.settings.max_questions,
            seconds_spent,
            accepted: self.order.accepted_before + self.report.accepted,
            to_learn: self.questions(Side::Training),
        }
    }

    /// The first side that wants more questions and has passages left. `None` ends the writing.
    fn next_side(&self, progress: WritingProgress) -> Option<Side> {
        let order = self.order;
        let is_in_time = progress.is_in_time();
        let is_early = progress.has_time_for_held_out();
        // However many questions the gate has, it needs some about new documents.
        let has_fresh = self.queues[Side::Gate as usize].sources.front().is_some_and(|(next, _)| next.is_fresh);
        let wants_fresh = has_fresh && self.report.accepted < order.least_gate_questions;
        let wants = [
            (Side::Gate, self.questions(Side::Gate) < order.least_gate_questions && is_in_time),
            (Side::Gate, order.is_held_out_only && wants_fresh && is_early),
            (Side::Validation, self.questions(Side::Validation) < order.validation_questions && is_early),
            (Side::Gate, self.questions(Side::Gate) < order.gate_questions && is_early),
            (Side::Training, !order.is_held_out_only && progress.has_time_to_learn_more()),
        ];
        for (side, wants_more) in wants {
            if wants_more && !self.queues[side as usize].sources.is_empty() {
                return Some(side);
            }
        }
        None
    }

    fn write_batch(&mut self, side: Side, call: &Call) -> Result<()> {
        let parts = self.parts;
        let most_sentences = parts.writer.copies(call)? * parts.writer.texts_at_once();
        let (batch, rounds_left) = self.queues[side as usize].next_batch(most_sentences);
        for sentence in batch.iter().flat_map(|source| &source.sentences) {
            self.report.written += if is_row(sentence) { QUESTIONS_FOR_A_ROW } else { QUESTIONS_FOR_A_SENTENCE };
        }

        let mut random = parts.random(&batch[0].passage.text, batch[0].rounds.into());
        let candidates = asking::ask(&batch, &mut self.known, &mut random, parts, call)?;
        let about_tables = asking::look_up(&batch, &mut self.known, &mut random, parts, call)?;
        let mut examples = asking::confirm(candidates, &batch, parts, call)?;
        examples.extend(about_tables);
        self.store(side, &batch, examples)?;

        for (mut source, rounds_left) in zip(batch, rounds_left) {
            if rounds_left > 1 {
                source.rounds += 1;
                source.is_fresh = false;
                self.queues[side as usize].sources.push_back((source, rounds_left - 1));
            }
        }
        Ok(())
    }

    /// Each example comes with the index of its source in `batch`.
    fn store(&mut self, side: Side, batch: &[Source], examples: Vec<(usize, WrittenExample)>) -> Result<()> {
        let mut rounds: Vec<Round> =
            batch.iter().map(|source| Round { passage: source.passage.clone(), examples: Vec::new() }).collect();
        for (source, example) in examples {
            if self.pool.status_of(&example) == Status::Accepted {
                if side == Side::Gate && !self.gate_facts.insert(fact_key(&example)) {
                    continue;
                }
                self.queues[side as usize].questions += 1;
                self.report.accepted += 1;
            }
            rounds[source].examples.push(example);
        }
        self.parts.records.put_rounds(rounds, false)
    }
}
