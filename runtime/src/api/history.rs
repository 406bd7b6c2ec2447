//! The answers that were given.

use ragwell_core::Scope;
use ragwell_team::clerk::{Forget, History, Overview, Past, ShowImage, TakeOverview};

use super::error::Result;
use super::handle::Ragwell;

impl Ragwell {
    /// The latest answers, newest first. A reader's key gets only its own.
    pub fn history(&self, limit: u32) -> Result<Vec<Past>> {
        let request = History { asker: self.reader_name(), scope: self.scope(&Scope::default()), limit };
        self.send(&self.actors().clerk, request)
    }

    /// An image that a conversation's question was about, as a JPEG file. A reader's key gets only its own.
    pub fn image_of(&self, answer_id: &str, position: u32) -> Result<Option<Vec<u8>>> {
        let request = ShowImage { answer_id: answer_id.into(), position, asker: self.reader_name() };
        Ok(self.send(&self.actors().clerk, request)?.map(|picture| picture.0))
    }

    /// Everybody's questions of the last week, and those that the documents did not answer.
    pub fn overview(&self) -> Result<Overview> {
        self.send(&self.actors().clerk, TakeOverview)
    }

    /// Erases the unrated answers that this handle's key was given, or those given without a key. Returns their number.
    pub fn clear_history(&self) -> Result<usize> {
        self.send(&self.actors().clerk, Forget::AskedBy(self.key_name()))
    }
}
