//! The Answerer takes one question through retrieval, the prompt and generation, and cites or refuses.

mod chat;
mod choosing;
mod looking;
mod records;
mod sweep;

use std::sync::Arc;

use anyhow::{Result, ensure};
use ragwell_store::Store;
use ragwell_task::citations::{self, Citation};
use ragwell_task::prompt::{self, REFUSAL};
use ragwell_task::questions::Question;
use ragwell_task::reach::{self, Reach};
use ragwell_task::style::{self, Style};
use ragwell_task::{Passage, require};
use serde::{Deserialize, Serialize};

pub use chat::{Chat, Overlong};
pub use choosing::{Choose, Offer};
use looking::View;

use crate::checker::{Check, Checker};
use crate::generator::{Decoding, Generate, Generator, Order, Usage};
use crate::retriever::Retriever;
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, Lineup, Load, NoDocuments, Scope, passages};

/// Counting the tokens of anything longer would only delay the refusal.
const MAX_QUESTION_BYTES: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Ask {
    pub question: Question,
    pub lineup: Lineup,
    pub scope: Scope,
    pub asker: Asker,
    /// Even a phrase is checked for support, as a person's answer always is.
    pub is_checked: bool,
    /// The name of the asker's key.
    pub name: Option<String>,
    /// Its `max_tokens` can only shorten the style's own limit.
    pub decoding: Decoding,
}

impl Ask {
    /// For the model of `view`, and unstreamed.
    fn order(&self, view: &View, prompt: Vec<u32>, limit: usize) -> Generate {
        let order = Order {
            prompt,
            audience: self.name.clone().unwrap_or_default(),
            decoding: Decoding {
                max_tokens: Some(limit.min(self.decoding.max_tokens.unwrap_or(limit))),
                ..self.decoding.clone()
            },
            background: self.asker == Asker::Evaluator,
            ..Order::default()
        };
        view.generate(order, &self.lineup)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Asker {
    /// The answer is streamed and recorded, and a correction takes its place.
    #[default]
    Person,
    /// The same, but the person named an adapter, and wants that adapter's own answer.
    PersonComparing,
    /// Only an answer in full sentences is checked for support.
    Evaluator,
}

/// A reply, and where it came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// The id that it is recorded under, for feedback.
    pub id: String,
    /// The text, without citation marks.
    pub answer: String,
    /// Whether it says that the documents do not hold the answer.
    pub refused: bool,
    /// The sentences that it matches.
    pub citations: Vec<Citation>,
    /// How well the passages support every sentence of it, from 0 to 1. A refusal has 0, and so has an answer from an
    /// image, which cannot be checked.
    pub support: f64,
    /// Its sentences that the passages probably do not support.
    pub unsupported: Vec<String>,
    /// Whether it is a person's correction of an earlier answer, and not the model's.
    pub corrected: bool,
    /// Whether a summary or a whole list was asked for, and only some of the passages were read.
    pub partial: bool,
    /// The passages that the model read.
    pub passages_read: usize,
    /// The images that it looked at.
    pub images_read: usize,
    /// Passages that did not fit into the prompt.
    pub passages_left_out: usize,
    /// Earlier turns of the conversation that did not fit into the prompt.
    pub turns_left_out: usize,
    /// Whether the token limit cut it short.
    pub truncated: bool,
    /// The adapter that answered; `None` for the base model.
    pub adapter: Option<String>,
    /// The tokens that it took.
    pub usage: Usage,
}

impl Answer {
    fn refusal() -> Self {
        Self { answer: REFUSAL.into(), refused: true, ..Self::default() }
    }
}

impl Request for Ask {
    type Reply = Answer;
}

#[derive(Clone)]
pub struct Team {
    pub retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub checker: Address<Checker>,
}

pub struct Answerer {
    environment: Arc<Environment>,
    store: Store,
    team: Team,
}

/// An answer, with the passages that the model was shown.
type Drawn = (Answer, Vec<Passage>);

impl Answerer {
    pub fn new((environment, team): (Arc<Environment>, Team)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, team })
    }

    /// The text with its citations and, if `checked`, its support.
    fn grounded(&self, question: &str, text: String, shown: &[Passage], checked: bool, call: &Call) -> Result<Answer> {
        let mut answer =
            Answer { citations: citations::cite(question, &text, shown), answer: text, ..Answer::default() };
        if checked {
            let check = Check { question: question.into(), answer: answer.answer.clone(), passages: shown.into() };
            let checked = self.team.checker.call(check, call)?;
            (answer.support, answer.unsupported) = (checked.support, checked.unsupported);
        }
        Ok(answer)
    }

    fn in_one_prompt(&self, ask: &Ask, view: &View, call: &Call) -> Result<Drawn> {
        let View { environment, images, retrieved } = view;
        let (encoder, from_person) = (environment.encoder(call)?, ask.asker != Asker::Evaluator);
        let request =
            prompt::Request { images, ..passages::request(&ask.question, ask.question.style, &environment.settings) };
        let chosen = match retrieved.is_empty() {
            true => self.choose(&ask.question, &ask.scope, view, view.adapter(&ask.lineup).as_deref(), call)?,
            false => retrieved.clone(),
        };
        let prompt = prompt::build(&*encoder, request, &chosen)?;
        let mut answer = Answer::refusal();
        if !prompt.passages.is_empty() || !images.is_empty() {
            let order = Generate { stream: from_person, ..ask.order(view, prompt.ids, request.limits.answer) };
            let generation = self.team.generator.call(order, call)?;
            if !prompt::is_refusal(&generation.text) {
                let (text, checked) =
                    (generation.text.trim().into(), from_person || ask.is_checked || request.style == Style::Full);
                answer = self.grounded(request.question, text, &prompt.passages, checked && images.is_empty(), call)?;
                answer.truncated = generation.truncated;
                if let Some(figure) = retrieved.first() {
                    answer.citations.retain(|cited| cited.figure.is_none() && !figure.text.contains(&cited.quote));
                    answer.citations.insert(0, citations::of_figure(figure));
                }
            }
            (answer.usage, answer.images_read) = (generation.usage, images.len());
        }
        (answer.passages_left_out, answer.turns_left_out) = (prompt.passages_left_out, prompt.turns_left_out);
        answer.passages_read = prompt.passages.len();
        let is_sweeping =
            reach::of(request.question) != Reach::Fact && ask.question.contexts.is_empty() && images.is_empty();
        answer.partial = is_sweeping && !answer.refused && answer.passages_read < self.store.chunk_count()?;
        Ok((answer, prompt.passages))
    }
}

impl Handle<Load> for Answerer {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.team.generator.call(Load, call)?;
        self.environment.encoder(call)?;
        self.team.retriever.call(Load, call)?;
        self.team.checker.call(Load, call)
    }
}

impl Handle<Ask> for Answerer {
    fn handle(&mut self, ask: Ask, call: &Call) -> Result<Answer> {
        let asked = &ask.question.question;
        let bytes = asked.len() + ask.question.history.iter().map(|turn| turn.content.len()).sum::<usize>();
        require!(!asked.trim().is_empty(), "the question is empty; ask something");
        require!(
            bytes <= MAX_QUESTION_BYTES,
            "the question has {bytes} bytes with its conversation, and the limit is {MAX_QUESTION_BYTES}; shorten it"
        );
        if ask.question.is_chat {
            return self.in_chat(&ask, call);
        }
        // Checked here too, so that nobody waits for a download only to hear this.
        ensure!(
            !ask.question.contexts.is_empty() || !ask.question.images.is_empty() || !self.store.is_empty()?,
            NoDocuments::at_all()
        );
        if ask.asker == Asker::Person
            && let Some(corrected) = self.correction(&ask, call)?
        {
            return Ok(corrected);
        }
        let reach = reach::of(asked);
        let sweeps =
            matches!(reach, Reach::Summary | Reach::List) && !ask.scope.is_whole() && ask.question.images.is_empty();
        let view = match self.view_of_figure(&ask, sweeps, call)? {
            Some(view) => view,
            None => self.view_of(&ask.question.images, &ask.lineup, call)?,
        };
        let (mut drawn, style) = match view.images.is_empty() {
            true if sweeps => (self.sweep(&ask, &view, reach, call)?, None),
            // With no style, the text model will not be trained on it.
            is_text => (
                self.in_one_prompt(&ask, &view, call)?,
                is_text.then(|| style::for_question(ask.question.style, asked)),
            ),
        };
        drawn.0.adapter = view.adapter(&ask.lineup);
        if ask.asker != Asker::Evaluator {
            self.record(&ask, &mut drawn, style)?;
        }
        Ok(drawn.0)
    }
}
