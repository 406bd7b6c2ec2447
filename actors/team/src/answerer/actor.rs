//! The Answerer's messages.

use anyhow::Result;
use ragwell_answering::chat::{self, Chat};
use ragwell_answering::{self as answering, Answer};
use ragwell_core::Call;
use ragwell_core::generation::Generation;
use ragwell_supervision::Handle;

use super::parts::{AnswererParts, Connected};
use crate::messages::Load;

pub struct Answerer(Connected);

impl Answerer {
    pub fn new(parts: AnswererParts) -> Result<Self> {
        Connected::new(parts).map(Self)
    }
}

impl Handle<answering::Request> for Answerer {
    fn handle(&mut self, mut request: answering::Request, call: &Call) -> Result<Answer> {
        // A correction is kept under its file's path, however the file was named.
        request.scope.source = ragwell_search::scope::source(&request.scope, &self.0.store)?;
        self.0.with_parts(|parts| answering::answer(&request, parts, call))
    }
}

impl Handle<Chat> for Answerer {
    fn handle(&mut self, turns: Chat, call: &Call) -> Result<Generation> {
        self.0.with_parts(|parts| chat::chat(turns, parts.model, call))
    }
}

impl Handle<Load> for Answerer {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        let actors = &self.0.actors;
        actors.generator.call(Load, call)?;
        actors.models.text.encoder(call)?;
        actors.retriever.call(Load, call)?;
        actors.checker.call(Load, call)
    }
}
