//! The Answerer takes one question through retrieval, the prompt and generation, and cites or refuses.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use ragwell_store::Store;
use ragwell_task::Passage;
use ragwell_task::citations::{self, Citation};
use ragwell_task::prompt::{self, ChatEncoder, REFUSAL};
use ragwell_task::questions::Question;
use serde::{Deserialize, Serialize};

use crate::generator::{Generate, Generator};
use crate::retriever::{Rank, Retriever, Search};
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, passages};

/// Counting the tokens of anything longer would only delay the refusal.
const MAX_QUESTION_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Ask {
    pub question: Question,
    /// `None` is the bare base.
    pub adapter: Option<String>,
    /// Only from this file or folder.
    pub source: Option<PathBuf>,
    /// A person's question is streamed and recorded; an evaluation's is not.
    pub from_person: bool,
}

/// A reply, and where it came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// The id that it is recorded under.
    pub id: String,
    /// The text, without citation marks.
    pub answer: String,
    /// Whether it says that the documents do not hold the answer.
    pub refused: bool,
    /// The sentences that it matches.
    pub citations: Vec<Citation>,
    /// The share of its words that the passages hold, from 0 to 1.
    pub support: f64,
    /// Passages that did not fit into the prompt.
    pub passages_left_out: usize,
    /// Earlier turns of the conversation that did not fit into the prompt.
    pub turns_left_out: usize,
    /// Whether the token limit cut it short.
    pub truncated: bool,
    /// The adapter that answered; `None` for the base model.
    pub adapter: Option<String>,
}

impl Request for Ask {
    type Reply = Answer;
}

pub struct Answerer {
    environment: Arc<Environment>,
    store: Store,
    retriever: Address<Retriever>,
    generator: Address<Generator>,
}

impl Answerer {
    pub fn new(
        (environment, retriever, generator): (Arc<Environment>, Address<Retriever>, Address<Generator>),
    ) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, retriever, generator })
    }

    /// Best first; none if nothing in the library bears on the question.
    fn choose_passages(&self, ask: &Ask, encoder: &dyn ChatEncoder, room: usize, call: &Call) -> Result<Vec<Passage>> {
        let (settings, query) = (self.environment.settings.retrieval, passages::search_query(&ask.question));
        let mut found = passages::given(&ask.question);
        let retrieved = found.is_empty();
        if retrieved {
            let search =
                Search { query: query.clone(), limit: settings.passages, rerank: true, source: ask.source.clone() };
            found = self.retriever.call(search, call)?;
            let best = found.first().map_or(f32::MIN, |passage| passage.score);
            found.retain(|passage| best >= settings.refusal_threshold && passage.score >= best - settings.margin);
        }
        let count = found.len();
        let fitted = passages::split_oversized(encoder, found, room)?;
        if fitted.len() < 2 || (retrieved && fitted.len() == count) {
            return Ok(fitted);
        }
        self.retriever.call(Rank { query, passages: fitted }, call)
    }
}

impl Handle<Ask> for Answerer {
    fn handle(&mut self, ask: Ask, call: &Call) -> Result<Answer> {
        let asked = &ask.question.question;
        ensure!(!asked.trim().is_empty(), "the question is empty; ask something");
        ensure!(
            asked.len() <= MAX_QUESTION_BYTES,
            "the question has {} bytes, and the limit is {MAX_QUESTION_BYTES}; shorten it",
            asked.len()
        );
        // Checked here too, so that nobody waits for a download only to hear this.
        ensure!(
            !ask.question.contexts.is_empty() || !self.store.is_empty()?,
            "the library is empty; add documents with `ragwell add PATH`"
        );
        let encoder = self.environment.encoder(call)?;
        let request = passages::request(&ask.question, ask.question.style, &self.environment.settings);
        let chosen = self.choose_passages(&ask, &*encoder, prompt::room_for_passages(&*encoder, request)?, call)?;
        let prompt = prompt::build(&*encoder, request, &chosen)?;

        let mut answer = Answer {
            answer: REFUSAL.into(),
            refused: true,
            passages_left_out: prompt.passages_left_out,
            turns_left_out: prompt.turns_left_out,
            adapter: ask.adapter.clone(),
            ..Answer::default()
        };
        if !prompt.passages.is_empty() {
            let generate = Generate {
                prompt: prompt.ids,
                max_tokens: request.limits.answer,
                adapter: ask.adapter.clone(),
                stream: ask.from_person,
            };
            let generation = self.generator.call(generate, call)?;
            if !prompt::is_refusal(&generation.text) {
                (answer.answer, answer.refused, answer.truncated) =
                    (generation.text.trim().into(), false, generation.truncated);
                answer.citations = citations::cite(asked, &answer.answer, &prompt.passages);
                answer.support = citations::support(asked, &answer.answer, &prompt.passages);
            }
        }
        if ask.from_person {
            let sources: Vec<&str> = prompt.passages.iter().map(|passage| passage.source.as_str()).collect();
            answer.id = self.store.record_answer(asked, &answer.answer, ask.adapter.as_deref(), &sources)?;
        }
        Ok(answer)
    }
}
