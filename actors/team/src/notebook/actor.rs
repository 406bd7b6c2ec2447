//! The Notebook itself.

use std::sync::Arc;

use anyhow::Result;
use ragwell_answering::settings::Settings;
use ragwell_store::Store;
use ragwell_supervision::Address;

use crate::resources::chat_model::ChatModel;
use crate::resources::data_dir::DataDir;
use crate::retriever::Retriever;

#[derive(Clone)]
pub struct NotebookParts {
    pub settings: Settings,
    pub data: DataDir,
    /// The text model, whose prompt a pinned question must fit.
    pub model: Arc<ChatModel>,
    pub retriever: Address<Retriever>,
}

pub struct Notebook {
    pub(super) parts: NotebookParts,
    pub(super) store: Store,
}

impl Notebook {
    pub fn new(parts: NotebookParts) -> Result<Self> {
        Ok(Self { store: parts.data.store()?, parts })
    }
}
