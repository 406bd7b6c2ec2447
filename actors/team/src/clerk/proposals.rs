//! The corrections that readers propose.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Missing, Request, require};
use ragwell_store::Proposal;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::corrections::checked_text;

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
