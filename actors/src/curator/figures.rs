//! Questions about figures: the vision model says what one shows, the writer asks about that and the caption, and SigLIP
//! marks how well each statement fits the picture.

use std::iter::zip;
use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_store::{Example, StoredChunk, StoredExample};
use ragwell_task::duplicates::Distinct;
use ragwell_task::examples::Origin;
use ragwell_task::gate::MIN_QUESTIONS;
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::images::Image;
use ragwell_task::quality::Status;
use ragwell_task::questions::{Context, Question};
use ragwell_task::style::Style;
use ragwell_task::text::sentences;
use ragwell_task::{Passage, writing};
use ragwell_training::Broken;
use serde::{Deserialize, Serialize};

use super::sorting::Row;
use super::survey::Source;
use super::{Curation, Curator, Dataset};
use crate::answerer::{Ask, Asker};
use crate::generator::Decoding;
use crate::pool::Pool;
use crate::retriever::Resemblance;
use crate::supervision::{Call, Handle, Request};
use crate::{Lineup, Modality, Release, passages};

const DESCRIBE: &str = "Describe the image in detail.";
const DESCRIPTION_TOKENS: usize = 96;
/// Of the caption and the description. Further on, a small model invents more than it sees.
const SENTENCES: usize = 5;
const FIGURES: u32 = 5000;
const ROUNDS: u32 = 2;

/// Writes about the figures that were asked about least, until the time is over.
#[derive(Serialize, Deserialize)]
pub struct WriteOnFigures {
    pub seconds: f64,
}

/// Makes the vision model's examples from those questions.
#[derive(Serialize, Deserialize)]
pub struct AssembleFigures {
    pub excluded: Vec<String>,
    /// Examples with higher ids are new.
    pub newest_learned: i64,
    pub seconds: f64,
    pub written: Curation,
}

impl Request for WriteOnFigures {
    type Reply = Curation;
}

impl Request for AssembleFigures {
    type Reply = Dataset;
}

/// With its figure attached, as if it had been retrieved.
pub(super) fn question_of(StoredExample { id, passage, example, .. }: &StoredExample) -> Question {
    let caption = Context { title: passage.chunk.title.clone(), text: passage.chunk.text.clone() };
    Question {
        id: id.to_string(),
        question: example.question.clone(),
        answers: vec![example.answer.clone()],
        contexts: Vec::from_iter((!caption.text.is_empty()).then_some(caption)),
        images: picture_of(passage),
        style: Style::Short,
        source: Some(passage.source.clone()),
        ..Question::default()
    }
}

fn picture_of(figure: &StoredChunk) -> Vec<Image> {
    Vec::from_iter(figure.chunk.picture.clone().map(|figure| Image::Figure { figure }))
}

impl Curator {
    /// The caption, and what the bare base sees; an adapter's own mistakes would come back as lessons.
    fn statements(&self, figure: &StoredChunk, call: &Call) -> Result<Vec<String>> {
        let ask = Ask {
            question: Question {
                question: DESCRIBE.into(),
                images: picture_of(figure),
                is_chat: true,
                ..Question::default()
            },
            lineup: Lineup::only(Modality::Image, None),
            asker: Asker::Evaluator,
            decoding: Decoding { max_tokens: Some(DESCRIPTION_TOKENS), ..Decoding::default() },
            ..Ask::default()
        };
        let description = self.team.answerer.call(ask, call)?.answer;
        let is_whole = |sentence: &&str| sentence.ends_with('.') && !writing::subjects(sentence).is_empty();
        let (caption, mut distinct) = (writing::subjects(&figure.chunk.text).into_iter().take(1), Distinct::default());
        let all = caption.chain(sentences(&description).into_iter().filter(is_whole));
        Ok(all.filter(|sentence| distinct.insert(sentence)).take(SENTENCES).map(String::from).collect())
    }

    fn write_on(
        &self,
        stored: StoredChunk,
        rounds: u32,
        known: &mut Distinct,
        report: &mut Curation,
        call: &Call,
    ) -> Result<Vec<Example>> {
        let (figure, sentences) = (stored.chunk.picture.clone().unwrap_or_default(), self.statements(&stored, call)?);
        let shown = [Passage { text: sentences.join(" "), ..Passage::default() }];
        let mut random = ragwell_task::random(self.environment.settings.seed, &figure, rounds.into());
        let source = Source { stored, side: side_of(&figure), sentences, rounds };
        let mut candidates = self.ask_about(&[&source], &shown, &mut random, call)?;
        report.written += super::writing::QUESTIONS_FOR_A_SENTENCE * source.sentences.len();
        candidates.retain(|one| known.insert(&one.question));
        let examples = Vec::from_iter(self.confirm(candidates, &shown, call)?.into_iter().map(|(_, example)| example));
        let texts = examples.iter().map(|example| example.sentence.clone()).collect();
        let logits = self.team.retriever.call(Resemblance { figure, texts }, call)?;
        let marked = |(example, logit): (Example, Option<f32>)| Example {
            cross_modal: logit.map(writing::cross_modal_mark),
            of_picture: true,
            ..example
        };
        Ok(zip(examples, logits).map(marked).collect())
    }
}

impl Handle<WriteOnFigures> for Curator {
    fn handle(&mut self, WriteOnFigures { seconds }: WriteOnFigures, call: &Call) -> Result<Curation> {
        let (start, pool, mut report) = (Instant::now(), Pool::load(&self.store)?, Curation::default());
        let mut figures = self.store.figures_to_write_on(FIGURES)?;
        figures.retain(|(_, rounds)| *rounds < ROUNDS);
        let (total, most) = (figures.len(), self.environment.settings.train.questions);
        for (done, (figure, rounds)) in figures.into_iter().enumerate() {
            if start.elapsed().as_secs_f64() >= seconds || (1..=report.accepted).contains(&most) {
                break;
            }
            call.count("writing questions about figures", done, total)?;
            // The same words about another picture are another question.
            let mut known = Distinct::default();
            let earlier = pool
                .examples
                .iter()
                .map(|one| &one.stored)
                .filter(|one| one.passage.chunk.picture == figure.chunk.picture);
            earlier.for_each(|one| _ = known.insert(&one.example.question));
            let examples = self.write_on(figure.clone(), rounds, &mut known, &mut report, call)?;
            report.accepted += examples.iter().filter(|example| pool.status_of(example) == Status::Accepted).count();
            self.store.put_examples(&[(&figure.chunk, examples)], true)?;
        }
        self.team.writer.call(Release, call)?;
        Ok(report)
    }
}

impl Handle<AssembleFigures> for Curator {
    fn handle(&mut self, order: AssembleFigures, call: &Call) -> Result<Dataset> {
        let pool = Pool::load(&self.store)?;
        let [training, gate] = [Side::Training, Side::Gate].map(|side| pool.about_figures(side).count());
        ensure!(
            training > 0 && gate >= MIN_QUESTIONS,
            // The run is over, since resuming it would only repeat this.
            Broken(format!(
                "the figures gave {training} good questions to train on and {gate} for the gate, which needs {MIN_QUESTIONS}; add \
             more pictures, accept some questions with `ragwell data review`, or give a larger --budget"
            ))
        );
        let mut examples = Vec::from_iter(
            [Side::Gate, Side::Validation, Side::Training].into_iter().flat_map(|side| pool.about_figures(side)),
        );
        examples.sort_by_key(|one| std::cmp::Reverse(one.id));
        let row = |(number, one): (usize, &&StoredExample)| {
            let candidates = vec![passages::stored(one.passage.clone())];
            Ok(Some(Row {
                number,
                origin: Origin::default(),
                question: question_of(one),
                candidates,
                images: Vec::new(),
            }))
        };
        let rows = examples.iter().enumerate().map(row);
        let dataset = self.sort(rows, Modality::Image, &order.excluded, order.seconds, call)?.dataset;
        let new = pool
            .about_figures(Side::Training)
            .filter(|one| one.id > order.newest_learned)
            .count()
            .min(dataset.examples.len());
        let doubtful = pool.examples.iter().filter(|one| one.status == Status::Doubtful).count();
        let curation = Curation { new, replayed: dataset.examples.len() - new, doubtful, ..order.written };
        let newest_example = examples.first().map_or(0, |one| one.id);
        Ok(Dataset { newest_example, curation: Some(curation), choices: dataset.examples.clone(), ..dataset })
    }
}
