//! Puts each labelled row on its side, and makes the training side's rows into examples.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use ragwell_core::example::{Example, Origin};
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::text::words;
use ragwell_core::{Call, Context, Modality, Passage, Question, Style};

use super::dataset::Dataset;
use super::drafts::{self, Draft};
use super::encoding::ExampleEncoder;
use super::holdout::{HeldOutGrams, Side, marks, side_of};
use super::parts::Parts;
use super::served::Served;
use super::sharing::{Bundler, may_share};
use crate::clock::Stopwatch;

/// The most distractors that a row borrows from the rows before it.
const BORROWED: usize = 4;
/// The most examples for early stopping.
const VALIDATION_EXAMPLES: usize = 48;

pub struct Row {
    pub number: usize,
    pub origin: Origin,
    pub question: Question,
    pub candidates: Vec<Passage>,
    /// Whether its example may have the prompt of a verified reply.
    pub is_served: bool,
    /// Empty until [`sort`] takes the row.
    pub images: Vec<PromptImage>,
}

#[derive(Clone)]
pub struct Sorted {
    /// The dataset has no examples for `context` yet.
    pub dataset: Dataset,
    /// The training side's questions, in the order that they came.
    pub questions: Vec<(Origin, Question)>,
}

/// Takes rows for `seconds`. `None` stands for a row that is too long.
pub fn sort(
    mut rows: impl ExactSizeIterator<Item = Result<Option<Row>>>,
    modality: Modality,
    excluded: &[String],
    seconds: f64,
    parts: &Parts,
    call: &Call,
) -> Result<Sorted> {
    let total = rows.len();
    let encoder = ExampleEncoder::load(modality, parts, call)?;
    let mut sorter = Sorter::new(parts, &encoder, excluded);
    let mut stopwatch: Option<Stopwatch> = None;
    while stopwatch.as_ref().is_none_or(|stopwatch| stopwatch.seconds() <= seconds) {
        call.count("preparing examples", total - rows.len(), total)?;
        let Some(row) = rows.next() else { break };
        match row? {
            Some(mut row) => {
                row.images = prepare_images(&row.question.images, modality, parts, call)?;
                sorter.take(row, call)?;
            }
            None => sorter.dataset.counts.too_long += 1,
        }
        // The clock starts after the first row, which also pays for loading the models.
        stopwatch.get_or_insert_with(|| Stopwatch::start(parts.clock));
    }
    let sorted = sorter.finish(rows.len());
    let counts = &sorted.dataset.counts;
    ensure!(
        counts.training > 0,
        "none of the {total} rows can be trained on: {} are longer than the limit of {} tokens, {} are held out or \
         overlap with those, and {} were not reached; raise `train.max_tokens` or --budget, or give more rows about \
         more passages",
        counts.too_long,
        encoder.max_tokens,
        counts.held_out + counts.overlapping,
        counts.not_reached
    );
    Ok(sorted)
}

/// Only a training row's images are encoded here. The gate encodes the held-out ones, as far as it gets.
fn prepare_images(images: &[Image], modality: Modality, parts: &Parts, call: &Call) -> Result<Vec<PromptImage>> {
    let Some(first) = images.first() else { return Ok(Vec::new()) };
    if side_of(&first.id()) == Side::Training {
        for image in images {
            parts.student.encode_image(image, call)?;
        }
    }
    parts.answering.model.prompt_images(modality, images, call)
}

/// The text that puts a row on its side. All questions about a passage or an image share it, as do a chat's turns.
fn deciding_text(question: &Question, passage: Option<&Passage>) -> String {
    if let Some(image) = question.images.first() {
        return image.id();
    }
    if let Some(passage) = passage {
        return passage.text.clone();
    }
    let opening = question.turns().into_iter().find(|turn| turn.role == "user");
    opening.map(|turn| turn.content).unwrap_or_default()
}

struct Drafted {
    bundle: usize,
    example: Example,
    question: Question,
}

struct Sorter<'a> {
    parts: &'a Parts<'a>,
    encoder: &'a ExampleEncoder,
    dataset: Dataset,
    held_out: HeldOutGrams,
    /// The words of each held-out row's last mark, with the row's deciding text.
    distinct: HashSet<(Option<Vec<String>>, String)>,
    /// The passages of the latest training rows, newest first. They are compared by their text, since a copy under
    /// another heading is no distractor.
    lent: Vec<Passage>,
    /// The style of each file's last answer.
    styles: HashMap<usize, Style>,
    bundler: Bundler,
    drafted: Vec<Drafted>,
}

impl<'a> Sorter<'a> {
    fn new(parts: &'a Parts<'a>, encoder: &'a ExampleEncoder, excluded: &[String]) -> Self {
        Self {
            parts,
            encoder,
            dataset: Dataset::default(),
            held_out: HeldOutGrams::of(excluded),
            distinct: HashSet::new(),
            lent: Vec::new(),
            styles: HashMap::new(),
            bundler: Bundler::default(),
            drafted: Vec::new(),
        }
    }

    fn take(&mut self, mut row: Row, call: &Call) -> Result<()> {
        let right = drafts::right_passage(&row.question, &row.candidates);
        let deciding = right.or_else(|| drafts::closest_passage(&row.question, &row.candidates));
        let deciding = deciding.map(|index| row.candidates[index].clone());
        let text = deciding_text(&row.question, deciding.as_ref());
        if side_of(&text) != Side::Training {
            return self.hold_out(row, text);
        }
        // Borrowed distractors become contexts, and must not keep the row from sharing.
        let shares = may_share(&row.question);
        if !row.question.images.is_empty() {
            return self.train_on(row, shares);
        }
        if let Some(example) = self.served(&row, call)? {
            let example = Example { origin: row.origin, ..example };
            self.drafted.push(Drafted { bundle: self.bundler.alone(), example, question: row.question });
            return Ok(());
        }
        if (right.is_some() || row.question.answers.is_empty()) && row.question.contexts.len() == 1 {
            self.borrow_distractors(&mut row, &text);
        }
        if let Some(passage) = deciding {
            self.lent.retain(|one| one.text != passage.text);
            self.lent.insert(0, passage);
            self.lent.truncate(BORROWED + 1);
        }
        self.train_on(row, shares)
    }

    /// Drops the examples that resemble a held-out row, and puts the examples of each bundle together.
    fn finish(self, not_reached: usize) -> Sorted {
        let mut dataset = self.dataset;
        let mut bundled = Vec::new();
        let mut questions = Vec::new();
        for Drafted { bundle, example, question } in self.drafted {
            if self.held_out.overlaps_row(&question) {
                dataset.counts.overlapping += 1;
                continue;
            }
            questions.push((example.origin, question));
            bundled.push((bundle, example));
        }
        bundled.sort_by_key(|(bundle, _)| *bundle);
        dataset.examples = bundled.into_iter().map(|(_, example)| example).collect();
        dataset.counts.training = dataset.examples.len();
        dataset.counts.held_out = dataset.gate.len() + dataset.validation.len();
        dataset.counts.not_reached = not_reached;
        Sorted { dataset, questions }
    }

    fn hold_out(&mut self, row: Row, text: String) -> Result<()> {
        let side = side_of(&text);
        let marks = marks(&row.question);
        // The gate's statistics take each question for new evidence.
        if !self.distinct.insert((marks.last().map(|mark| words(mark)), text)) {
            self.dataset.counts.overlapping += 1;
            return Ok(());
        }
        for mark in &marks {
            self.held_out.insert(mark);
        }
        if side == Side::Gate {
            self.dataset.gate.push(row.question);
            return Ok(());
        }
        if self.dataset.validation_examples.len() < VALIDATION_EXAMPLES {
            let example = self.example(&row, self.draft(&row))?;
            self.dataset.validation_examples.extend(example);
        }
        self.dataset.validation.push(row.question);
        Ok(())
    }

    /// Gives a row that brings only its own passage the passages of the training rows before it.
    fn borrow_distractors(&self, row: &mut Row, own_text: &str) {
        // `context` shows all the contexts that fit, so every other row keeps just its own.
        let adds_contexts = self.drafted.len().is_multiple_of(2);
        for passage in self.lent.iter().filter(|one| one.text != own_text).take(BORROWED) {
            row.candidates.push(passage.clone());
            if adds_contexts {
                row.question.contexts.push(Context { title: passage.title.clone(), text: passage.text.clone() });
            }
        }
    }

    fn train_on(&mut self, mut row: Row, shares: bool) -> Result<()> {
        let file = row.origin.file;
        let is_answerable = !row.question.answers.is_empty();
        // An unanswerable row takes the style of the row before it, so that the style is no hint.
        if !is_answerable && row.question.style == Style::Auto {
            row.question.style = self.styles.get(&file).copied().unwrap_or_default();
        }
        let mut draft = self.draft(&row);
        let bundle = if !shares {
            self.bundler.alone()
        } else if row.question.images.is_empty() {
            self.bundler.place(file, &row.question.answers, &mut draft)
        } else {
            self.bundler.place_by_images(file, &row.question.images)
        };
        let Some(mut example) = self.example(&row, draft)? else {
            self.dataset.counts.too_long += 1;
            return Ok(());
        };
        if is_answerable {
            self.styles.insert(file, example.style);
        }
        example.origin = row.origin;
        self.drafted.push(Drafted { bundle, example, question: row.question });
        Ok(())
    }

    /// `None` also for the rows whose draft withholds the answer or changes its style, so that those lessons stay.
    fn served(&self, row: &Row, call: &Call) -> Result<Option<Example>> {
        let question = &row.question;
        if !row.is_served
            || question.is_chat
            || question.rejected.is_some()
            || self.draft(row).references != question.answers
        {
            return Ok(None);
        }
        let example = Served { encoder: self.encoder, parts: self.parts }.labelled(question, call)?;
        // An answer that no passage spells out, such as a count, is in the labeller's own words and not missing.
        let is_own_wording = !question.answers.is_empty()
            && question.evidence.is_empty()
            && drafts::right_passage(question, &row.candidates).is_none();
        Ok(example.filter(|example| !(is_own_wording && example.is_refusal())))
    }

    fn draft(&self, row: &Row) -> Draft {
        let mut mix = self.parts.mix();
        // A person preferred this very answer, so it is not varied.
        if row.question.rejected.is_some() {
            mix.refusals = 0.0;
            mix.full_answers = 0.0;
        }
        drafts::draft(&row.question, &row.candidates, mix, &mut self.parts.random("example", row.number as u64))
    }

    /// `None` if the example is too long to train on.
    fn example(&self, row: &Row, draft: Draft) -> Result<Option<Example>> {
        let disliked = self.encoder.answer(row.question.rejected.as_deref())?;
        let example = if row.question.is_chat {
            self.encoder.chat(&row.question, &row.images)?
        } else {
            let question = Question { style: draft.style, answers: draft.references, ..row.question.clone() };
            self.encoder.example(&question, &draft.passages, &row.images, Some(&draft.target))?
        };
        let Some(example) = example else { return Ok(None) };
        if example.prompt.len() + disliked.as_ref().map_or(0, Vec::len) > self.encoder.max_tokens {
            return Ok(None);
        }
        Ok(Some(Example { preferred: disliked.is_some(), disliked, ..example }))
    }
}
