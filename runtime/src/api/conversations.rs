//! The conversations of this handle's key, or those that were held without a key.

use ragwell_core::Scope;
use ragwell_team::clerk::{
    Conversation, DeleteConversation, ListConversations, OpenConversation, Past, RenameConversation,
};

use super::error::Result;
use super::handle::Ragwell;

impl Ragwell {
    /// The latest conversations in which one turn has all the words of `search`, which may be empty.
    pub fn conversations(&self, search: &str, limit: u32) -> Result<Vec<Conversation>> {
        let scope = self.scope(&Scope::default());
        self.send(
            &self.actors().clerk,
            ListConversations { asker: self.key_name(), scope, search: search.into(), limit },
        )
    }

    /// A conversation's turns, oldest first.
    pub fn conversation(&self, id: &str) -> Result<Vec<Past>> {
        let scope = self.scope(&Scope::default());
        self.send(&self.actors().clerk, OpenConversation { asker: self.key_name(), scope, id: id.into() })
    }

    /// Gives a conversation a title in place of its first question.
    pub fn rename_conversation(&self, id: &str, title: &str) -> Result<()> {
        self.send(
            &self.actors().clerk,
            RenameConversation { asker: self.key_name(), id: id.into(), title: title.into() },
        )
    }

    /// Erases a conversation. Its rated answers stay in the history, to be trained on.
    pub fn delete_conversation(&self, id: &str) -> Result<()> {
        self.send(&self.actors().clerk, DeleteConversation { asker: self.key_name(), id: id.into() })
    }
}
