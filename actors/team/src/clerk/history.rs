//! Past answers, and the corrections that readers propose to them.

use anyhow::{Result, ensure};
use ragwell_answering::citations::{self, Citation};
use ragwell_core::prompt::is_refusal;
use ragwell_core::{Call, Missing, Request, Scope, require};
use ragwell_search::passage_of;
use ragwell_store::{PastAnswer, Proposal};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::corrections::checked_text;

/// Replies with the newest first.
#[derive(Serialize, Deserialize)]
pub struct History {
    /// `None` lists everybody's answers.
    pub asker: Option<String>,
    pub scope: Scope,
    pub limit: u32,
}

/// An answer in the history.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "PastAnswer")]
pub struct Past {
    /// The answer's id.
    pub id: String,
    /// What was asked.
    pub question: String,
    /// The reply.
    pub answer: String,
    /// The sentences of the documents that the reply matches.
    pub citations: Vec<Citation>,
    /// When it was asked, in seconds since 1970.
    pub asked_at: i64,
    /// The name of the asker's key.
    pub asker: Option<String>,
    /// The adapter that answered; `None` for the base model.
    pub adapter: Option<String>,
    /// `up` or `down`, if the answer was rated.
    #[schemars(extend("enum" = ["up", "down", null]))]
    pub rating: Option<String>,
}

/// Erases unrated answers, and replies with their number.
#[derive(Serialize, Deserialize)]
pub enum Forget {
    OlderThanDays(u32),
    /// `None` is whoever asks without a key.
    AskedBy(Option<String>),
}

/// Replies with whether the answer is this reader's own, and not a correction, which everybody is shown.
#[derive(Serialize, Deserialize)]
pub struct ReaderMayRate {
    pub answer_id: String,
    pub asker: String,
}

#[derive(Serialize, Deserialize)]
pub struct Propose {
    pub answer_id: String,
    pub asker: String,
    pub correction: String,
}

/// Takes a reader's own proposal off the list, and replies with whether it was on it.
#[derive(Serialize, Deserialize)]
pub struct Decide {
    pub answer_id: String,
    pub asker: String,
}

#[derive(Serialize, Deserialize)]
pub struct ListProposals;

/// A reader's correction that waits for an admin.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "PendingCorrection")]
pub struct Pending {
    /// The correction's id.
    pub id: i64,
    /// The id of the answer that it corrects.
    pub answer_id: String,
    /// What was asked.
    pub question: String,
    /// The reply that was given.
    pub answer: String,
    /// The reply that the reader proposes.
    pub correction: String,
    /// The name of the reader's key.
    pub asker: String,
}

impl Request for History {
    type Reply = Vec<Past>;
}

impl Request for Forget {
    type Reply = usize;
}

impl Request for ReaderMayRate {
    type Reply = bool;
}

impl Request for Propose {
    type Reply = ();
}

impl Request for Decide {
    type Reply = bool;
}

impl Request for ListProposals {
    type Reply = Vec<Pending>;
}

impl Clerk {
    fn allows_all(&self, scope: &Scope, sources: &[String]) -> Result<bool> {
        for source in sources {
            if !ragwell_search::scope::allows(scope, source, &self.store)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Handle<History> for Clerk {
    fn handle(&mut self, History { asker, scope, limit }: History, _: &Call) -> Result<Vec<Past>> {
        let mut list = Vec::new();
        for PastAnswer { id, question, answer, asked_at, asker, adapter, liked } in
            self.store.history(asker.as_deref(), limit)?
        {
            // A document may have moved to another collection since.
            let sources = self.store.sources_shown(&id)?;
            if !self.allows_all(&scope, &sources)? {
                continue;
            }
            let shown = self.store.shown(&id)?.into_iter().filter(|chunk| sources.contains(&chunk.source));
            let shown: Vec<_> = shown.map(passage_of).collect();
            let citations = if is_refusal(&answer) { Vec::new() } else { citations::cite(&question, &answer, &shown) };
            let rating = liked.map(|liked| if liked { "up" } else { "down" }.into());
            list.push(Past { id, question, answer, citations, asked_at, asker, adapter, rating });
        }
        Ok(list)
    }
}

impl Handle<Forget> for Clerk {
    fn handle(&mut self, order: Forget, _: &Call) -> Result<usize> {
        match order {
            Forget::OlderThanDays(days) => self.store.expire_history(i64::from(days) * 24 * 3600),
            Forget::AskedBy(asker) => self.store.clear_history(asker.as_deref()),
        }
    }
}

impl Handle<ReaderMayRate> for Clerk {
    fn handle(&mut self, ReaderMayRate { answer_id, asker }: ReaderMayRate, _: &Call) -> Result<bool> {
        let is_correction = self.store.is_correction(&answer_id)?;
        ensure!(
            is_correction || self.store.was_asked_by(&answer_id, &asker)?,
            Missing(format!("you have no answer `{answer_id}`; give the id of one that this key was given"))
        );
        Ok(!is_correction)
    }
}

impl Handle<Propose> for Clerk {
    fn handle(&mut self, Propose { answer_id, asker, correction }: Propose, _: &Call) -> Result<()> {
        let is_kept = self.store.propose(&answer_id, &asker, checked_text(&correction, "correction")?)?;
        require!(is_kept, "the answer that this corrected is gone; ask an admin to correct it");
        Ok(())
    }
}

impl Handle<Decide> for Clerk {
    fn handle(&mut self, Decide { answer_id, asker }: Decide, _: &Call) -> Result<bool> {
        self.store.drop_proposal(&answer_id, &asker)
    }
}

impl Handle<ListProposals> for Clerk {
    fn handle(&mut self, _: ListProposals, _: &Call) -> Result<Vec<Pending>> {
        let pending = |Proposal { id, answer_id, question, answer, correction, asker, .. }| Pending {
            id,
            answer_id,
            question,
            answer,
            correction,
            asker,
        };
        Ok(self.store.proposals()?.into_iter().map(pending).collect())
    }
}
