//! Thumbs, corrections and pins.

use anyhow::{Context, Result};
use ragwell_answering::english::follow_up;
use ragwell_answering::plan::plan;
use ragwell_core::{Call, Missing, Question, Request, Scope, prompt, require};
use ragwell_store::Basis;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Notebook;
use super::correcting::{excerpt, holder};
use crate::corrections::{audience, checked_text};

#[derive(Serialize, Deserialize)]
pub struct Rate {
    pub id: String,
    pub liked: bool,
    pub correction: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Withdraw(pub String);

/// Takes a thumb back, and never a correction.
#[derive(Serialize, Deserialize)]
pub struct Unrate(pub String);

/// Makes the waiting correction with this id count.
#[derive(Serialize, Deserialize)]
pub struct Approve(pub i64);

#[derive(Serialize, Deserialize)]
pub struct Reject(pub i64);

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
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "Correction")]
pub struct Vouched {
    /// For a correction, the id of the answer that it corrects.
    pub id: String,
    /// What was asked.
    pub question: String,
    /// The right reply.
    pub answer: String,
    /// The file that it rests on.
    pub source: Option<String>,
    /// Whether its passage has been edited or has gone. It has no effect until that is back, or it is given again.
    pub flagged: bool,
    /// Whether its whole file has gone.
    pub set_aside: bool,
    /// For a correction, the collections that a key must all see to get it; `None` is every collection.
    #[serde(default)]
    pub audience: Option<Vec<String>>,
    /// For a correction, the files and folders that the question must be asked of, if any.
    #[serde(default)]
    pub within: Vec<String>,
}

impl Vouched {
    fn new(id: String, question: String, answer: Option<String>, basis: Basis) -> Self {
        let set_aside = matches!(basis, Basis::SetAside(_));
        let (source, flagged) = match basis {
            Basis::None => (None, false),
            Basis::Current(chunk) => (Some(chunk.source), false),
            Basis::Edited(source) | Basis::SetAside(source) => (Some(source), true),
        };
        let answer = answer.unwrap_or(prompt::REFUSAL.into());
        Self { id, question, answer, source, flagged, set_aside, audience: None, within: Vec::new() }
    }
}

impl Request for Rate {
    type Reply = ();
}

impl Request for Withdraw {
    type Reply = ();
}

impl Request for Unrate {
    type Reply = ();
}

impl Request for Approve {
    type Reply = ();
}

impl Request for Reject {
    type Reply = ();
}

impl Request for ListCorrections {
    type Reply = Vec<Vouched>;
}

impl Request for Pins {
    type Reply = Vec<Vouched>;
}

fn missing_proposal(id: i64) -> Missing {
    Missing(format!("no correction {id} waits; somebody may have decided on it already"))
}

impl Notebook {
    fn pin(&self, question: &str, answer: &str, call: &Call) -> Result<()> {
        let question = Question { question: checked_text(question, "question")?.into(), ..Question::default() };
        let answer = checked_text(answer, "answer")?;
        // A pin that the gate could not ask would stop every run.
        let scope = Scope::default();
        let plan = plan(&question, &scope);
        let limits = self.parts.settings.limits(plan.style, self.parts.model.settings.context_tokens);
        prompt::room_for_passages(&*self.parts.model.encoder(call)?, plan.prompt_request(limits))?;

        let candidates = self.candidates(&question, Scope::default(), Vec::new(), call)?;
        let basis = candidates.get(holder(&question, answer, &candidates).unwrap_or(0));
        let key = follow_up::plain_key(&question.question);
        let answer = Some(answer).filter(|answer| !prompt::is_refusal(answer));
        self.store.put_pin(&question.question, &key, answer, basis.map(excerpt))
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
            require!(
                self.store.put_thumb(&id, liked)? || liked,
                "answer {id} is a correction; give a better one with --correction, or run `ragwell feedback {id} withdraw`"
            );
            return Ok(());
        };
        self.correct(&id, &asked, checked_text(&correction, "correction")?, liked, None, call)
    }
}

impl Handle<Approve> for Notebook {
    fn handle(&mut self, Approve(id): Approve, call: &Call) -> Result<()> {
        let proposal = self.store.proposal(id)?.with_context(|| missing_proposal(id))?;
        let asked = self.store.asked(&proposal.answer_id)?.with_context(|| missing_proposal(id))?;
        self.correct(&proposal.answer_id, &asked, &proposal.correction, false, proposal.collections, call)?;
        self.store.drop_proposal(&proposal.answer_id, &proposal.asker).map(drop)
    }
}

impl Handle<Reject> for Notebook {
    fn handle(&mut self, Reject(id): Reject, _: &Call) -> Result<()> {
        let proposal = self.store.proposal(id)?.with_context(|| missing_proposal(id))?;
        self.store.drop_proposal(&proposal.answer_id, &proposal.asker).map(drop)
    }
}

impl Handle<Withdraw> for Notebook {
    fn handle(&mut self, Withdraw(id): Withdraw, _: &Call) -> Result<()> {
        let id = id.trim().to_lowercase();
        require!(
            self.store.withdraw_feedback(&id)?,
            "answer `{id}` has no feedback; `ragwell corrections` lists the corrections"
        );
        Ok(())
    }
}

impl Handle<Unrate> for Notebook {
    fn handle(&mut self, Unrate(id): Unrate, _: &Call) -> Result<()> {
        self.store.withdraw_thumb(&id.trim().to_lowercase()).map(drop)
    }
}

impl Handle<ListCorrections> for Notebook {
    fn handle(&mut self, _: ListCorrections, _: &Call) -> Result<Vec<Vouched>> {
        let mut corrections = Vec::new();
        for rating in self.store.ratings()?.into_iter().rev().filter(|rating| rating.correction.is_some()) {
            let audience = audience(&rating, &self.store)?.map(Vec::from_iter);
            let within = rating.asked.sources();
            let vouched = Vouched::new(rating.id, rating.asked.question, rating.correction, rating.basis);
            corrections.push(Vouched { audience, within, ..vouched });
        }
        Ok(corrections)
    }
}

impl Handle<Pins> for Notebook {
    fn handle(&mut self, order: Pins, call: &Call) -> Result<Vec<Vouched>> {
        match order {
            Pins::List => {}
            Pins::Add { question, answer } => self.pin(&question, &answer, call)?,
            Pins::Remove(id) => {
                let removed = id.trim().parse().map_or(Ok(false), |id| self.store.remove_pin(id))?;
                require!(removed, "there is no pin `{id}`; `ragwell pins` lists them");
            }
        }
        let pins = self.store.pins()?.into_iter();
        Ok(pins.map(|pin| Vouched::new(pin.id.to_string(), pin.question, pin.answer, pin.basis)).collect())
    }
}
