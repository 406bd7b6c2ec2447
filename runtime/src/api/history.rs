//! The answers that were given.

use ragwell_core::Scope;
use ragwell_team::clerk::{Forget, History, Past};

use super::error::Result;
use super::handle::Ragwell;

impl Ragwell {
    /// The latest answers, newest first. A reader's key gets only its own.
    pub fn history(&self, limit: u32) -> Result<Vec<Past>> {
        let request = History { asker: self.reader_name(), scope: self.scope(&Scope::default()), limit };
        self.send(&self.actors().clerk, request)
    }

    /// Erases the unrated answers that this handle's key was given, or those given without a key. Returns their number.
    pub fn clear_history(&self) -> Result<usize> {
        self.send(&self.actors().clerk, Forget::AskedBy(self.key_name()))
    }
}
