//! Questions from the documents: the writer asks, the reader answers, and what passes is scored and stored.

use std::collections::{HashSet, VecDeque};
use std::iter::zip;
use std::time::Instant;

use anyhow::Result;
use ragwell_store::Example;
use ragwell_task::duplicates::Distinct;
use ragwell_task::holdout::Side;
use ragwell_task::quality::Status;
use ragwell_task::text::{one_line, words};
use ragwell_task::writing::{self, CONFIDENT, Evidence};
use ragwell_task::{Passage, Random, lookups, tables};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::survey::Source;
use super::{Curation, Curator};
use crate::checker::Read;
use crate::cluster::{Part, Role};
use crate::pool::Pool;
use crate::retriever::Relevance;
use crate::supervision::{Call, Handle, Request};
use crate::writer::{Continue, TEXTS_AT_ONCE};
use crate::{Release, passages};

pub(super) const QUESTIONS_FOR_A_SENTENCE: usize = 2;
/// They cost no writing, and would crowd out the others.
const QUESTIONS_FOR_A_ROW: usize = 1;
/// After this many rounds on a passage, the writer mostly repeats itself. Held-out passages get as many in each run.
const ROUNDS: u32 = 3;
/// Of the time for writing and training, at most.
const WRITING_SHARE: f64 = 0.5;
/// Of the time for writing, at most, once the gate has its least number of questions.
const HELD_OUT_SHARE: f64 = 0.3;

/// Writes until the new examples would take the rest of the time to learn.
#[derive(Serialize, Deserialize)]
pub struct Write {
    /// For writing and training together.
    pub seconds: f64,
    pub seconds_to_learn_one: f64,
    /// Examples with higher ids count as new.
    pub newest_learned: i64,
    pub least_gate_questions: usize,
    pub gate_questions: usize,
    pub validation_questions: usize,
}

impl Request for Write {
    type Reply = Curation;
}

/// One side's passages, and the accepted questions that it has.
struct Queue {
    /// Each with the rounds that it has left.
    sources: VecDeque<(Source, u32)>,
    questions: usize,
}

/// A question that is still to be checked.
pub(super) struct Candidate<'a> {
    source: usize,
    sentence: &'a str,
    pub question: String,
    mean_log_prob: f64,
}

impl Queue {
    fn next_batch(&mut self, most: usize) -> Vec<(Source, u32)> {
        let (mut batch, mut sentences) = (Vec::new(), 0);
        while let Some(next) =
            self.sources.pop_front_if(|(next, _)| sentences == 0 || sentences + next.sentences.len() <= most)
        {
            sentences += next.0.sentences.len();
            batch.push(next);
        }
        batch
    }
}

impl Curator {
    pub(super) fn ask_about<'a>(
        &self,
        sources: &[&'a Source],
        shown: &[Passage],
        random: &mut Random,
        call: &Call,
    ) -> Result<Vec<Candidate<'a>>> {
        let (mut texts, mut subjects) = (Vec::new(), Vec::new());
        for (index, source) in sources.iter().enumerate() {
            for sentence in source.sentences.iter().take(2 * TEXTS_AT_ONCE).filter(|one| !tables::is_row(one)) {
                let openers = writing::openers(sentence, QUESTIONS_FOR_A_SENTENCE, random);
                texts.push(writing::cues(&shown[index], sentence, &openers));
                subjects.push((index, sentence.as_str(), openers));
            }
        }
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        // A passage that has been asked about before needs other questions.
        let temperature = (0.4 + 0.2 * sources[0].rounds as f32).min(1.0);
        let written = self.team.writer.call(Continue { texts, temperature, seed: random.random() }, call)?;
        let mut candidates = Vec::new();
        for ((source, sentence, openers), lines) in zip(subjects, written) {
            candidates.extend(zip(openers, lines).filter_map(|(opener, line)| {
                Some(Candidate {
                    source,
                    sentence,
                    question: writing::question(opener, &line.text)?,
                    mean_log_prob: line.mean_log_prob,
                })
            }));
        }
        Ok(candidates)
    }

    /// The candidates that the reader confirms, each with the index of its source.
    pub(super) fn confirm(
        &self,
        candidates: Vec<Candidate>,
        shown: &[Passage],
        call: &Call,
    ) -> Result<Vec<(usize, Example)>> {
        // Without the title, which the reader is apt to take for the answer.
        let pairs = candidates.iter().map(|one| (one.question.clone(), shown[one.source].text.clone())).collect();
        let confirmed: Vec<_> = zip(candidates, self.team.checker.call(Read(pairs), call)?)
            .map(|(one, span)| (one_line(span.of(&shown[one.source].text)), span.confidence, one))
            .filter(|(answer, confidence, one)| {
                *confidence >= CONFIDENT && writing::answers(&one.question, answer, one.sentence)
            })
            .collect();
        let pairs = confirmed.iter().map(|(.., one)| (one.question.clone(), shown[one.source].clone())).collect();
        let example = |((answer, confidence, one), logit): ((String, f64, Candidate), f32)| {
            let evidence = Evidence { confidence, mean_log_prob: one.mean_log_prob, logit: logit.into() };
            let marks = writing::marks(&one.question, &shown[one.source], evidence);
            (
                one.source,
                Example { sentence: one.sentence.into(), question: one.question, answer, marks, ..Example::default() },
            )
        };
        let logits = self.team.retriever.call(Relevance(pairs), call)?;
        Ok(zip(confirmed, logits).map(example).collect())
    }

    /// Questions about the sources' table rows, each with the index of its source.
    fn look_up(
        &self,
        sources: &[&Source],
        shown: &[Passage],
        distinct: &mut Distinct,
        random: &mut Random,
        call: &Call,
    ) -> Result<Vec<(usize, Example)>> {
        let mut asked = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            for row in source.sentences.iter().filter(|one| tables::is_row(one)) {
                let about = lookups::about(&shown[index].text, row, QUESTIONS_FOR_A_ROW, random);
                asked.extend(
                    about.into_iter().filter(|one| distinct.insert(&one.question)).map(|one| (index, row, one)),
                );
            }
        }
        let pairs = asked.iter().map(|(index, _, one)| (one.question.clone(), shown[*index].clone())).collect();
        let example = |((index, row, one), logit): ((usize, &String, lookups::Lookup), f32)| {
            // The answer is the cell itself, and the wording is fixed, so neither is in doubt.
            let marks = writing::marks(
                &one.question,
                &shown[index],
                Evidence { confidence: 1.0, mean_log_prob: 0.0, logit: logit.into() },
            );
            let lookups::Lookup { question, answer, cross_modal } = one;
            (
                index,
                Example {
                    sentence: row.clone(),
                    question,
                    answer,
                    marks,
                    cross_modal: Some(cross_modal),
                    of_picture: false,
                },
            )
        };
        Ok(zip(asked, self.team.retriever.call(Relevance(pairs), call)?).map(example).collect())
    }

    fn write(&self, order: &Write, call: &Call) -> Result<Curation> {
        let (start, pool, mut report) = (Instant::now(), Pool::load(&self.store)?, Curation::default());
        let mut queues = [Side::Training, Side::Validation, Side::Gate].map(|side| {
            let counts = |id| side != Side::Training || id > order.newest_learned;
            Queue { sources: VecDeque::new(), questions: pool.usable(side).filter(|one| counts(one.id)).count() }
        });
        for source in self.sources()?.usable {
            let left = if source.side == Side::Training { ROUNDS.saturating_sub(source.rounds) } else { ROUNDS };
            queues[source.side as usize].sources.extend((left > 0).then_some((source, left)));
        }
        let mut distinct = Distinct::default();
        pool.examples
            .iter()
            .filter(|one| !one.stored.example.of_picture)
            .for_each(|one| _ = distinct.insert(&one.stored.example.question));
        // The gate's statistics take each question for new evidence, so no two may ask for the same fact.
        let fact = |example: &Example| (words(&example.sentence), words(&example.answer));
        let mut gate_facts: HashSet<_> = pool.usable(Side::Gate).map(|one| fact(&one.example)).collect();
        let most = Some(self.environment.settings.train.questions).filter(|&most| most > 0).unwrap_or(usize::MAX);

        loop {
            let (spent, [training, validation, gate]) = (start.elapsed().as_secs_f64(), &queues);
            let (limit, learning) =
                (WRITING_SHARE * order.seconds, training.questions as f64 * order.seconds_to_learn_one);
            let used = (spent / limit).max(report.accepted as f64 / most as f64);
            let is_early = used < HELD_OUT_SHARE;
            let wants = [
                (Side::Gate, gate.questions < order.least_gate_questions && used < 1.0),
                (Side::Validation, validation.questions < order.validation_questions && is_early),
                (Side::Gate, gate.questions < order.gate_questions && is_early),
                (Side::Training, spent + learning < order.seconds && used < 1.0),
            ];
            let Some((side, _)) =
                wants.into_iter().find(|&(side, wanted)| wanted && !queues[side as usize].sources.is_empty())
            else {
                return Ok(report);
            };
            let done = used.max((spent + learning) / order.seconds).max(1e-3);
            let expected = if report.accepted == 0 {
                order.gate_questions
            } else {
                (report.accepted as f64 / done.min(1.0)) as usize
            };
            call.count("writing questions", report.accepted, expected)?;

            let queue = &mut queues[side as usize];
            let writers = self.environment.cluster.crew(Role::Writer, Part::Writer, call)?.map_or(1, |crew| crew.size);
            let batch = queue.next_batch(writers * TEXTS_AT_ONCE);
            let sources: Vec<&Source> = batch.iter().map(|(source, _)| source).collect();
            let shown: Vec<Passage> = sources.iter().map(|source| passages::stored(source.stored.clone())).collect();
            let mut random =
                ragwell_task::random(self.environment.settings.seed, &shown[0].text, sources[0].rounds.into());
            let mut candidates = self.ask_about(&sources, &shown, &mut random, call)?;
            let count = |one: &String| if tables::is_row(one) { QUESTIONS_FOR_A_ROW } else { QUESTIONS_FOR_A_SENTENCE };
            report.written += sources.iter().flat_map(|source| &source.sentences).map(count).sum::<usize>();
            candidates.retain(|one| distinct.insert(&one.question));

            let mut rounds: Vec<_> = sources.iter().map(|source| (&source.stored.chunk, Vec::new())).collect();
            let of_tables = self.look_up(&sources, &shown, &mut distinct, &mut random, call)?;
            for (source, example) in self.confirm(candidates, &shown, call)?.into_iter().chain(of_tables) {
                let is_accepted = pool.status_of(&example) == Status::Accepted;
                if side == Side::Gate && is_accepted && !gate_facts.insert(fact(&example)) {
                    continue;
                }
                queue.questions += usize::from(is_accepted);
                report.accepted += usize::from(is_accepted);
                rounds[source].1.push(example);
            }
            self.store.put_examples(&rounds, false)?;
            let again = batch.into_iter().filter(|(_, left)| *left > 1);
            queue
                .sources
                .extend(again.map(|(source, left)| (Source { rounds: source.rounds + 1, ..source }, left - 1)));
        }
    }
}

impl Handle<Write> for Curator {
    fn handle(&mut self, order: Write, call: &Call) -> Result<Curation> {
        let report = self.write(&order, call)?;
        self.team.writer.call(Release, call)?;
        Ok(report)
    }
}
