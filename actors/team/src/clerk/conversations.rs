//! Each person's conversations.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ragwell_core::text::{canonical, one_line};
use ragwell_core::{Call, Missing, Request, Scope, require};
use ragwell_store::{ConversationId, ConversationRecord};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use super::history::Past;

const MAX_TITLE_CHARS: usize = 100;

/// A conversation in a list.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Conversation {
    /// The id that its questions were asked with.
    pub id: String,
    /// The title that it was given, or else its first question.
    pub title: String,
    /// When its last question was asked, in seconds since 1970.
    pub updated_at: i64,
}

/// Replies with the latest first. An `asker` of `None` is whoever asks without a key.
#[derive(Serialize, Deserialize)]
pub struct ListConversations {
    pub asker: Option<String>,
    pub scope: Scope,
    /// Words that one turn must all have.
    pub search: String,
    pub limit: u32,
}

/// Replies with the turns, oldest first.
#[derive(Serialize, Deserialize)]
pub struct OpenConversation {
    pub asker: Option<String>,
    pub scope: Scope,
    pub id: String,
}

#[derive(Serialize, Deserialize)]
pub struct RenameConversation {
    pub asker: Option<String>,
    pub id: String,
    pub title: String,
}

#[derive(Serialize, Deserialize)]
pub struct DeleteConversation {
    pub asker: Option<String>,
    pub id: String,
}

impl Request for ListConversations {
    type Reply = Vec<Conversation>;
}

impl Request for OpenConversation {
    type Reply = Vec<Past>;
}

impl Request for RenameConversation {
    type Reply = ();
}

impl Request for DeleteConversation {
    type Reply = ();
}

fn missing() -> Missing {
    Missing("you have no such conversation; it may have been deleted".into())
}

impl Clerk {
    /// The ids of the conversations with these words. An answer that the asker may no longer see is not searched.
    fn conversations_with(&self, request: &ListConversations) -> Result<HashSet<String>> {
        let wanted = canonical(&request.search).to_lowercase();
        let fits = |text: &str| {
            let text = canonical(text).to_lowercase();
            wanted.split_whitespace().all(|word| text.contains(word))
        };
        let mut found = HashSet::new();
        for (conversation, answer) in self.store.turns_where(request.asker.as_deref(), fits)? {
            if !found.contains(&conversation) && self.may_see_answer(&answer, &request.scope)? {
                found.insert(conversation);
            }
        }
        Ok(found)
    }
}

impl Handle<ListConversations> for Clerk {
    fn handle(&mut self, request: ListConversations, _: &Call) -> Result<Vec<Conversation>> {
        let mut records = self.store.conversations(request.asker.as_deref())?;
        if !request.search.trim().is_empty() {
            let found = self.conversations_with(&request)?;
            records.retain(|record| found.contains(&record.id));
        }
        let listed = |ConversationRecord { id, title, updated_at }| Conversation {
            id,
            title: one_line(&title).chars().take(MAX_TITLE_CHARS).collect(),
            updated_at,
        };
        Ok(records.into_iter().take(request.limit as usize).map(listed).collect())
    }
}

impl Handle<OpenConversation> for Clerk {
    fn handle(&mut self, OpenConversation { asker, scope, id }: OpenConversation, _: &Call) -> Result<Vec<Past>> {
        let turns = self.store.turns(ConversationId { asker: asker.as_deref(), id: &id })?;
        ensure!(!turns.is_empty(), missing());
        self.presented(turns, &scope)
    }
}

impl Handle<RenameConversation> for Clerk {
    fn handle(&mut self, RenameConversation { asker, id, title }: RenameConversation, _: &Call) -> Result<()> {
        let title = one_line(&title);
        require!(
            (1..=MAX_TITLE_CHARS).contains(&title.chars().count()),
            "a title must have from 1 to {MAX_TITLE_CHARS} characters"
        );
        ensure!(
            self.store.rename_conversation(ConversationId { asker: asker.as_deref(), id: &id }, &title)?,
            missing()
        );
        Ok(())
    }
}

impl Handle<DeleteConversation> for Clerk {
    fn handle(&mut self, DeleteConversation { asker, id }: DeleteConversation, _: &Call) -> Result<()> {
        ensure!(self.store.delete_conversation(ConversationId { asker: asker.as_deref(), id: &id })?, missing());
        Ok(())
    }
}
