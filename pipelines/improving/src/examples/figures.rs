//! Questions about figures: the vision model says what one shows, the writer asks about that and the caption, and the
//! image encoder marks how well each statement fits the picture.

use std::cmp::Reverse;
use std::iter::zip;

use anyhow::{Result, ensure};
use ragwell_answering::english::writing::DESCRIBE;
use ragwell_answering::text::sentences;
use ragwell_answering::{Asker, Request};
use ragwell_core::example::Origin;
use ragwell_core::generation::Decoding;
use ragwell_core::images::Image;
use ragwell_core::{AdapterSet, Broken, Call, Context, Modality, Passage, Question, Style};

use super::asking::{self, QUESTIONS_FOR_A_SENTENCE};
use super::dataset::{Curation, Dataset};
use super::duplicates::Distinct;
use super::holdout::{Side, side_of};
use super::orders::{AssembleFigures, WriteOnFigures};
use super::parts::{Parts, Round, StoredPassage};
use super::pool::{Pool, StoredExample, WrittenExample};
use super::quality::Status;
use super::sorting::{Row, sort};
use super::sources::Source;
use super::writing;
use crate::clock::Stopwatch;
use crate::gate::MIN_QUESTIONS;

const DESCRIPTION_TOKENS: usize = 96;
/// The most sentences of the caption and the description. Further on, a small model invents more than it sees.
const SENTENCES: usize = 5;
const FIGURES: u32 = 5000;
const ROUNDS: u32 = 2;

pub fn write_on_figures(order: &WriteOnFigures, parts: &Parts, call: &Call) -> Result<Curation> {
    let stopwatch = Stopwatch::start(parts.clock);
    let pool = parts.records.pool()?;
    let mut figures = parts.records.figures_to_write_on(FIGURES)?;
    figures.retain(|figure| figure.rounds < ROUNDS);
    let total = figures.len();

    let mut report = Curation::default();
    for (done, StoredPassage { passage: figure, rounds, .. }) in figures.into_iter().enumerate() {
        let has_enough = parts.settings.max_questions.is_some_and(|most| report.accepted >= most);
        if stopwatch.seconds() >= order.seconds || has_enough {
            break;
        }
        call.count("writing questions about figures", done, total)?;
        let statements = statements(&figure, parts, call)?;
        report.written += QUESTIONS_FOR_A_SENTENCE * statements.len();
        let examples = write_on(&figure, statements, rounds, &pool, parts, call)?;
        report.accepted += examples.iter().filter(|example| pool.status_of(example) == Status::Accepted).count();
        parts.records.put_rounds(vec![Round { passage: figure, examples }], true)?;
    }
    parts.writer.release(call)?;
    Ok(report)
}

/// The caption, and what the base model sees. An adapter's own mistakes would come back as lessons.
fn statements(figure: &Passage, parts: &Parts, call: &Call) -> Result<Vec<String>> {
    let request = Request {
        question: Question {
            question: DESCRIBE.into(),
            images: images_of(figure),
            is_chat: true,
            ..Default::default()
        },
        adapter_set: AdapterSet::only(Modality::Image, None),
        asker: Asker::Evaluator,
        decoding: Decoding { max_tokens: Some(DESCRIPTION_TOKENS), ..Decoding::default() },
        ..Request::default()
    };
    let description = ragwell_answering::answer(&request, parts.answering, call)?.answer;
    let caption = writing::subjects(&figure.text).into_iter().take(1);
    let is_whole = |sentence: &&str| sentence.ends_with('.') && !writing::subjects(sentence).is_empty();

    let mut distinct = Distinct::default();
    let mut statements: Vec<String> = Vec::new();
    for sentence in caption.chain(sentences(&description).into_iter().filter(is_whole)) {
        if statements.len() < SENTENCES && distinct.insert(sentence) {
            statements.push(sentence.into());
        }
    }
    Ok(statements)
}

fn write_on(
    figure: &Passage,
    statements: Vec<String>,
    rounds: u32,
    pool: &Pool,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<WrittenExample>> {
    // The same words about another picture are another question.
    let mut known = Distinct::default();
    for one in pool.examples.iter().filter(|one| one.stored.passage.figure == figure.figure) {
        known.insert(&one.stored.example.question);
    }
    let picture = figure.figure.as_deref().unwrap_or_default();
    let passage = Passage { text: statements.join(" "), ..Passage::default() };
    let sources = [Source { passage, side: side_of(picture), sentences: statements, rounds, is_fresh: false }];
    let candidates = asking::ask(&sources, &mut known, &mut parts.random(picture, rounds.into()), parts, call)?;
    let confirmed = asking::confirm(candidates, &sources, parts, call)?;

    let texts = confirmed.iter().map(|(_, example)| example.sentence.clone()).collect();
    let logits = parts.scorers.resemblance(picture, texts, call)?;
    let mut examples = Vec::new();
    for ((_, example), logit) in zip(confirmed, logits) {
        let cross_modal = logit.map(writing::cross_modal_mark);
        examples.push(WrittenExample { cross_modal, of_picture: true, ..example });
    }
    Ok(examples)
}

pub fn assemble_figures(order: AssembleFigures, parts: &Parts, call: &Call) -> Result<Dataset> {
    let pool = parts.records.pool()?;
    let training = pool.about_figures(Side::Training).count();
    let gate = pool.about_figures(Side::Gate).count();
    // The run is over, since resuming it would only repeat this.
    ensure!(
        training > 0 && gate >= MIN_QUESTIONS,
        Broken(format!(
            "the figures gave {training} good questions to train on and {gate} for the gate, which needs \
             {MIN_QUESTIONS}; add more pictures, accept some questions with `ragwell data review`, or give a larger \
             --budget"
        ))
    );
    let mut newest_first: Vec<&StoredExample> = Vec::new();
    for side in [Side::Gate, Side::Validation, Side::Training] {
        newest_first.extend(pool.about_figures(side));
    }
    newest_first.sort_by_key(|one| Reverse(one.id));
    let rows = newest_first.iter().enumerate().map(|(number, one)| anyhow::Ok(Some(row_of(number, one))));
    let mut dataset = sort(rows, Modality::Image, &order.excluded, order.seconds, parts, call)?.dataset;

    let unlearned = pool.about_figures(Side::Training).filter(|one| one.id > order.newest_learned).count();
    let new = unlearned.min(dataset.examples.len());
    let replayed = dataset.examples.len() - new;
    dataset.curation = Some(Curation { new, replayed, doubtful: pool.doubtful(), ..order.written });
    dataset.newest_example = newest_first.first().map_or(0, |one| one.id);
    dataset.choices = dataset.examples.clone();
    Ok(dataset)
}

fn row_of(number: usize, stored: &StoredExample) -> Row {
    let candidates = vec![stored.passage.clone()];
    Row {
        number,
        origin: Origin::default(),
        question: question_of(stored),
        candidates,
        is_served: false,
        images: Vec::new(),
    }
}

/// The question with its figure attached, as if the figure had been retrieved.
pub fn question_of(stored: &StoredExample) -> Question {
    let figure = &stored.passage;
    let mut contexts = Vec::new();
    if !figure.text.is_empty() {
        contexts.push(Context { title: figure.title.clone(), text: figure.text.clone() });
    }
    Question {
        id: stored.id.to_string(),
        question: stored.example.question.clone(),
        answers: vec![stored.example.answer.clone()],
        contexts,
        images: images_of(figure),
        style: Style::Short,
        source: Some(figure.source.clone()),
        ..Question::default()
    }
}

fn images_of(passage: &Passage) -> Vec<Image> {
    passage.figure.iter().map(|figure| Image::Figure { figure: figure.clone() }).collect()
}
