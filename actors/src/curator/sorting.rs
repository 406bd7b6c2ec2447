//! Puts each labelled row on its side, and makes the training side's rows into examples.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_task::Passage;
use ragwell_task::examples::{self, Draft, Example, Mix, Origin};
use ragwell_task::holdout::{HeldOutGrams, Side, marks, side_of};
use ragwell_task::images::{Image, Sight};
use ragwell_task::questions::{Context, Question};
use ragwell_task::sharing::{Bundler, may_share};
use ragwell_task::style::Style;
use ragwell_task::text::words;
use ragwell_weights::tokenizer::ChatTokenizer;

use super::{Curator, Dataset, VALIDATION_EXAMPLES};

const BORROWED: usize = 4;

pub struct Row {
    pub number: usize,
    pub origin: Origin,
    pub question: Question,
    pub candidates: Vec<Passage>,
    pub images: Vec<Sight>,
}

#[derive(Clone)]
pub struct Sorted {
    /// With no examples for `context` yet.
    pub dataset: Dataset,
    /// The training side's, in the order that they came.
    pub questions: Vec<(Origin, Question)>,
}

pub struct Sorter<'a> {
    curator: &'a Curator,
    tokenizer: &'a ChatTokenizer,
    pub dataset: Dataset,
    held_out: HeldOutGrams,
    distinct: HashSet<(Option<Vec<String>>, String)>,
    /// The newest first.
    lent: Vec<Passage>,
    /// For each file, of its last answer.
    styles: HashMap<usize, Style>,
    bundler: Bundler,
    /// Each with its bundle's number.
    drafted: Vec<(usize, Example, Question)>,
}

/// The text that puts a row on its side, so that all questions about a passage or an image, and all turns of a chat, share one.
fn deciding_text(question: &Question, passage: Option<&Passage>) -> String {
    let opening = || question.turns().into_iter().find(|turn| turn.role == "user").map(|turn| turn.content);
    let image = question.images.first().map(Image::id);
    image.or(passage.map(|passage| passage.text.clone())).or_else(opening).unwrap_or_default()
}

impl<'a> Sorter<'a> {
    pub fn new(curator: &'a Curator, tokenizer: &'a ChatTokenizer, excluded: &[String]) -> Self {
        let (dataset, mut held_out, distinct, lent, styles, bundler, drafted): (_, HeldOutGrams, _, _, _, _, _) =
            Default::default();
        excluded.iter().for_each(|mark| held_out.insert(mark));
        Self { curator, tokenizer, dataset, held_out, distinct, lent, styles, bundler, drafted }
    }

    pub fn take(&mut self, mut row: Row) -> Result<()> {
        let Row { question, candidates, .. } = &row;
        let right = examples::right_passage(question, candidates);
        let deciding = right.or_else(|| examples::closest_passage(question, candidates)).map(|n| candidates[n].clone());
        let text = deciding_text(question, deciding.as_ref());
        if side_of(&text) != Side::Training {
            return self.hold_out(row, text);
        }
        let shares = may_share(question);
        if !question.images.is_empty() {
            return self.train_on(row, shares);
        }
        if (right.is_some() || question.answers.is_empty()) && question.contexts.len() == 1 {
            self.borrow_distractors(&mut row, &text);
        }
        if let Some(passage) = deciding {
            self.lent.retain(|one| one.text != passage.text);
            self.lent.insert(0, passage);
            self.lent.truncate(BORROWED + 1);
        }
        self.train_on(row, shares)
    }

    pub fn finish(mut self) -> Sorted {
        let overlaps = |(_, _, row): &mut (_, _, Question)| self.held_out.overlaps_row(row);
        self.dataset.counts.overlapping += self.drafted.extract_if(.., overlaps).count();
        let (mut bundled, questions): (Vec<_>, _) = self
            .drafted
            .into_iter()
            .map(|(bundle, example, row)| {
                let origin = example.origin;
                ((bundle, example), (origin, row))
            })
            .unzip();
        bundled.sort_by_key(|(bundle, _)| *bundle);
        let examples = bundled.into_iter().map(|(_, example)| example).collect();
        Sorted { dataset: Dataset { examples, ..self.dataset }, questions }
    }

    fn hold_out(&mut self, row: Row, text: String) -> Result<()> {
        let (side, marks) = (side_of(&text), marks(&row.question));
        // The gate's statistics take each question for new evidence.
        if !self.distinct.insert((marks.last().map(|mark| words(mark)), text)) {
            self.dataset.counts.overlapping += 1;
            return Ok(());
        }
        marks.iter().for_each(|mark| self.held_out.insert(mark));
        if side == Side::Validation && self.dataset.validation_examples.len() < VALIDATION_EXAMPLES {
            self.dataset.validation_examples.extend(self.example(&row, self.draft(&row))?);
        }
        if side == Side::Gate { &mut self.dataset.gate } else { &mut self.dataset.validation }.push(row.question);
        Ok(())
    }

    /// For a row that brings only its own passage, from the training rows before it.
    fn borrow_distractors(&self, row: &mut Row, own: &str) {
        let others = self.lent.iter().filter(|one| one.text != own).take(BORROWED);
        row.candidates.extend(others.clone().cloned());
        // For `context`, which shows all that fit, every other row stays as it came.
        let context = |one: &Passage| Context { title: one.title.clone(), text: one.text.clone() };
        row.question.contexts.extend(others.filter(|_| self.drafted.len().is_multiple_of(2)).map(context));
    }

    fn train_on(&mut self, mut row: Row, shares: bool) -> Result<()> {
        let (file, is_answerable) = (row.origin.file, !row.question.answers.is_empty());
        // An unanswerable row takes the style of the row before it, so that the style is no hint.
        if !is_answerable && row.question.style == Style::Auto {
            row.question.style = self.styles.get(&file).copied().unwrap_or_default();
        }
        let mut draft = self.draft(&row);
        let bundle = match &row.question.images[..] {
            _ if !shares => self.bundler.alone(),
            [] => self.bundler.place(file, &row.question.answers, &mut draft),
            images => self.bundler.place_by_images(file, images),
        };
        match self.example(&row, draft)? {
            Some(example) => {
                self.styles.extend(is_answerable.then_some((file, example.style)));
                self.drafted.push((bundle, Example { origin: row.origin, ..example }, row.question));
            }
            None => self.dataset.counts.too_long += 1,
        }
        Ok(())
    }

    fn draft(&self, Row { number, question, candidates, .. }: &Row) -> Draft {
        let (settings, mix) = (&self.curator.environment.settings, self.curator.environment.settings.mix());
        // A person preferred this very answer.
        let mix = if question.rejected.is_some() { Mix { refusals: 0.0, full_answers: 0.0, ..mix } } else { mix };
        examples::draft(question, candidates, mix, &mut ragwell_task::random(settings.seed, "example", *number as u64))
    }

    /// `None` if it is too long to train on.
    fn example(&self, Row { question, images, .. }: &Row, draft: Draft) -> Result<Option<Example>> {
        let Self { curator, tokenizer, .. } = *self;
        let disliked = question.rejected.as_ref().map(|answer| tokenizer.encode_answer(answer)).transpose()?;
        let example = if question.is_chat {
            curator.as_it_stands(question, images, tokenizer)?
        } else {
            let question = Question { style: draft.style, answers: draft.references, ..question.clone() };
            curator.tokenize(&question, &draft.passages, images, Some(&draft.target), tokenizer)?
        };
        let limit = curator.environment.settings.example_tokens();
        let fits = |one: &Example| one.prompt.len() + disliked.as_ref().map_or(0, Vec::len) <= limit;
        Ok(example.filter(fits).map(|example| Example { preferred: disliked.is_some(), disliked, ..example }))
    }
}
