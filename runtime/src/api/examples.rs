//! The examples that `improve` wrote.

use ragwell_improving::examples::orders::{Export, Exported};
use ragwell_team::notebook::{ExampleInfo, Judgement, ListExamples, ReviewExample};

use super::error::Result;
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
}
