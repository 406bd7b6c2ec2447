//! The Notebook takes what people say: thumbs, corrections, pinned questions and verdicts on written examples.

mod review;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ragwell_store::{Basis, Store};
use ragwell_task::questions::Question;
use ragwell_task::{Passage, examples, follow_up, prompt};
use serde::{Deserialize, Serialize};

pub use review::{ExampleInfo, Judgement, ListExamples, ReviewExample};

use crate::retriever::{Retriever, Search};
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, Missing, passages};

const MAX_TEXT_BYTES: usize = 16 << 10;
/// Searched for the passage that bears a correction or a pin out.
const SEARCHED: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Rate {
    pub id: String,
    pub liked: bool,
    pub correction: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Withdraw(pub String);

#[derive(Serialize, Deserialize)]
pub struct ListCorrections;

/// Each replies with the list as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Pins {
    List,
    Add { question: String, answer: String },
    Remove(String),
}

/// An answer that a person has vouched for: a correction or a pin.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vouched {
    /// For a correction, the id of the answer that it corrects.
    pub id: String,
    /// What was asked.
    pub question: String,
    /// The right reply.
    pub answer: String,
    /// The file that it rests on.
    pub source: Option<String>,
    /// Whether its passage has been edited since. It has no effect until it is given again.
    pub flagged: bool,
}

impl Vouched {
    fn new(id: String, question: String, answer: Option<String>, basis: Basis) -> Self {
        let (source, flagged) = match basis {
            Basis::None => (None, false),
            Basis::Current(chunk) => (Some(chunk.source), false),
            Basis::Edited(source) => (Some(source), true),
        };
        Self { id, question, answer: answer.unwrap_or(prompt::REFUSAL.into()), source, flagged }
    }
}

impl Request for Rate {
    type Reply = ();
}

impl Request for Withdraw {
    type Reply = ();
}

impl Request for ListCorrections {
    type Reply = Vec<Vouched>;
}

impl Request for Pins {
    type Reply = Vec<Vouched>;
}

pub struct Notebook {
    environment: Arc<Environment>,
    store: Store,
    retriever: Address<Retriever>,
}

/// Trimmed.
pub(crate) fn checked<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    ensure!(!text.trim().is_empty(), "the {what} is empty; write it out");
    ensure!(
        text.len() <= MAX_TEXT_BYTES,
        "the {what} has {} bytes, and the limit is {MAX_TEXT_BYTES}; shorten it",
        text.len()
    );
    Ok(text.trim())
}

impl Notebook {
    pub fn new((environment, retriever): (Arc<Environment>, Address<Retriever>)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, retriever })
    }

    /// The passage that holds the answer, or else the one that the question is answered from.
    fn basis(
        &self,
        question: &Question,
        answer: &str,
        mut shown: Vec<Passage>,
        call: &Call,
    ) -> Result<Option<Passage>> {
        if !self.store.is_empty()? {
            let search = Search::new(follow_up::search_query(question), SEARCHED, Default::default());
            let found = self.retriever.call(search, call)?.into_iter();
            shown
                .extend(found.filter(|passage| passage.score >= self.environment.settings.retrieval.refusal_threshold));
        }
        let holder = examples::right_passage(&ragwell_task::gate::pinned(&question.question, Some(answer)), &shown);
        Ok(shown.into_iter().nth(holder.unwrap_or(0)))
    }
}

impl Handle<Rate> for Notebook {
    fn handle(&mut self, Rate { id, liked, correction }: Rate, call: &Call) -> Result<()> {
        let id = id.trim().to_lowercase();
        let asked = self.store.asked(&id)?.with_context(|| {
            Missing(format!("there is no answer `{id}`; `ragwell ask` shows each answer's id, and removing a document deletes its answers"))
        })?;
        let Some(correction) = correction else {
            // Whoever is shown a correction is shown its id, so a thumb on that id is about the correction.
            ensure!(
                self.store.put_thumb(&id, liked)? || liked,
                "answer {id} is a correction; give a better one with --correction, or run `ragwell feedback {id} withdraw`"
            );
            return Ok(());
        };
        let (correction, shown) = (checked(&correction, "correction")?, self.store.shown(&id)?);
        let basis = self.basis(
            &passages::question_of(&asked)?,
            correction,
            shown.into_iter().map(passages::stored).collect(),
            call,
        )?;
        self.store.put_correction(&id, &asked, liked, correction, basis.as_ref().map(passages::excerpt))
    }
}

impl Handle<Withdraw> for Notebook {
    fn handle(&mut self, Withdraw(id): Withdraw, _: &Call) -> Result<()> {
        let id = id.trim().to_lowercase();
        ensure!(
            self.store.withdraw_feedback(&id)?,
            "answer `{id}` has no feedback; `ragwell corrections` lists the corrections"
        );
        Ok(())
    }
}

impl Handle<ListCorrections> for Notebook {
    fn handle(&mut self, _: ListCorrections, _: &Call) -> Result<Vec<Vouched>> {
        let corrections = self.store.ratings()?.into_iter().rev().filter(|rating| rating.correction.is_some());
        Ok(corrections.map(|one| Vouched::new(one.id, one.asked.question, one.correction, one.basis)).collect())
    }
}

impl Handle<Pins> for Notebook {
    fn handle(&mut self, order: Pins, call: &Call) -> Result<Vec<Vouched>> {
        match order {
            Pins::List => {}
            Pins::Add { question, answer } => {
                let question = Question { question: checked(&question, "question")?.into(), ..Question::default() };
                let answer = checked(&answer, "answer")?;
                // A pin that the gate could not ask would stop every run.
                let request = passages::request(&question, question.style, &self.environment.settings);
                prompt::room_for_passages(&*self.environment.encoder(call)?, request)?;
                let (basis, key) =
                    (self.basis(&question, answer, Vec::new(), call)?, follow_up::keys(&question).remove(0));
                let answer = Some(answer).filter(|answer| !prompt::is_refusal(answer));
                self.store.put_pin(&question.question, &key, answer, basis.as_ref().map(passages::excerpt))?;
            }
            Pins::Remove(id) => {
                let removed = id.trim().parse().map_or(Ok(false), |id| self.store.remove_pin(id))?;
                ensure!(removed, "there is no pin `{id}`; `ragwell pins` lists them");
            }
        }
        Ok(self
            .store
            .pins()?
            .into_iter()
            .map(|pin| Vouched::new(pin.id.to_string(), pin.question, pin.answer, pin.basis))
            .collect())
    }
}
