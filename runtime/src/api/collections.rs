//! Collections, and whether runs may learn from them.

use ragwell_team::clerk::{Collection, Collections};

use super::error::Result;
use super::handle::Ragwell;

impl Ragwell {
    /// The collections, each with its number of documents.
    pub fn collections(&self) -> Result<Vec<Collection>> {
        let mut collections = self.send(&self.actors().clerk, Collections::List)?;
        collections.retain(|collection| self.sees(&collection.name));
        Ok(collections)
    }

    /// Lets runs learn from a collection, or keeps it out and retires the adapters that have learned from it. Returns
    /// every collection.
    pub fn set_training(&self, collection: &str, training: bool) -> Result<Vec<Collection>> {
        self.send(&self.actors().clerk, Collections::SetTraining(collection.into(), training))
    }
}
