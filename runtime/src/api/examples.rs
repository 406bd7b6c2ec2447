//! The examples that `improve` wrote.

use std::path::Path;

use ragwell_datasets::questions;
use ragwell_improving::examples::orders::{ExampleChat, Export, Exported, MakeChats};
use ragwell_team::notebook::{ExampleInfo, Judgement, ListExamples, ReviewExample};

use super::error::{Error, Result};
use super::handle::Ragwell;

impl Ragwell {
    /// Every example that [`improve`](Self::improve) wrote, with its source and its quality.
    pub fn examples(&self) -> Result<Vec<ExampleInfo>> {
        self.send(&self.actors().notebook, ListExamples)
    }

    /// Accepts, rejects or fixes an example, whatever its quality score.
    pub fn review_example(&self, id: i64, judgement: Judgement) -> Result<()> {
        self.send(&self.actors().notebook, ReviewExample { id, judgement })
    }

    /// The examples with their passages. As JSON Lines, they are a file to train or to evaluate on.
    pub fn export_examples(&self) -> Result<Vec<Exported>> {
        self.send(&self.actors().curator, Export)
    }

    /// For each question of a labelled file, the prompt that [`ask`](Self::ask) would give the model and the reply that
    /// it should learn. A question is left out if the model is not asked, or if its label does not settle the reply.
    pub fn example_chats(&self, file: impl AsRef<Path>) -> Result<Vec<ExampleChat>> {
        let questions = questions::read(file.as_ref()).map_err(Error::new)?;
        self.send(&self.actors().curator, MakeChats(questions))
    }
}
