//! The actors on a question's path, as the traits that answering needs.

use anyhow::Result;
use ragwell_answering::Parts;
use ragwell_answering::settings::Settings;
use ragwell_store::Store;
use ragwell_supervision::Address;

use super::history::StoredHistory;
use super::library::StoredLibrary;
use super::model::GeneratorModel;
use crate::checker::{Checker, CheckerJudge};
use crate::generator::Generator;
use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;
use crate::retriever::Retriever;
use crate::settings::Parsing;

#[derive(Clone)]
pub struct AnswererParts {
    pub settings: Settings,
    pub parsing: Parsing,
    pub data: DataDir,
    pub models: ChatModels,
    pub retriever: Address<Retriever>,
    pub generator: Address<Generator>,
    pub checker: Address<Checker>,
}

/// The parts, with a connection to the database.
pub struct Connected {
    pub actors: AnswererParts,
    pub store: Store,
}

impl Connected {
    pub fn new(actors: AnswererParts) -> Result<Self> {
        Ok(Self { store: actors.data.store()?, actors })
    }

    /// Runs `work` on the calling thread, which waits for each actor that it needs.
    pub fn with_parts<T>(&self, work: impl FnOnce(&Parts) -> T) -> T {
        let AnswererParts { settings, parsing, data, models, retriever, generator, checker } = &self.actors;
        let store = &self.store;
        work(&Parts {
            settings: *settings,
            library: &StoredLibrary { store, parsing, retriever },
            model: &GeneratorModel { models, data, store, generator },
            judge: &CheckerJudge(checker),
            history: &StoredHistory(store),
        })
    }
}
