//! The pictures of figures, for those who may see them.

use anyhow::Result;
use ragwell_core::{Call, Request, Scope};
use ragwell_documents::Picture;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;

/// Replies with a JPEG file, if a document that the scope allows has this figure.
#[derive(Serialize, Deserialize)]
pub struct ShowFigure {
    pub id: String,
    pub scope: Scope,
}

impl Request for ShowFigure {
    type Reply = Option<Picture>;
}

impl Handle<ShowFigure> for Clerk {
    fn handle(&mut self, ShowFigure { id, scope }: ShowFigure, _: &Call) -> Result<Option<Picture>> {
        for source in self.store.sources_showing(&id)? {
            if ragwell_search::scope::allows(&scope, &source, &self.store)? {
                return Ok(self.store.picture(&id)?.map(Picture));
            }
        }
        Ok(None)
    }
}
