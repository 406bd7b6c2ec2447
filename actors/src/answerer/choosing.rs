//! Which passages a question is answered from.

use anyhow::Result;
use ragwell_task::questions::Question;
use ragwell_task::text::{share, stems};
use ragwell_task::{Passage, follow_up, prompt};
use serde::{Deserialize, Serialize};

use super::Answerer;
use crate::retriever::{Rank, Search};
use crate::supervision::{Call, Handle, Request};
use crate::{Scope, passages};

/// Under this score of the reranker, a question in a conversation may mean more than it says.
const WEAK: f32 = 0.0;

/// Replies with the passages that the question would be answered from.
#[derive(Serialize, Deserialize)]
pub struct Choose(pub Question);

impl Request for Choose {
    type Reply = Vec<Passage>;
}

impl Handle<Choose> for Answerer {
    fn handle(&mut self, Choose(question): Choose, call: &Call) -> Result<Vec<Passage>> {
        self.choose(&question, &Scope::default(), call)
    }
}

impl Answerer {
    /// Best first; none if nothing in the library bears on the question.
    pub(super) fn choose(&self, question: &Question, scope: &Scope, call: &Call) -> Result<Vec<Passage>> {
        let encoder = self.environment.encoder(call)?;
        let room = prompt::room_for_passages(
            &*encoder,
            passages::request(question, question.style, &self.environment.settings),
        )?;
        let (query, mut found) = (follow_up::search_query(question), passages::given(question));
        let retrieved = found.is_empty();
        if retrieved {
            found = self.retrieve(&query, scope, call)?;
            let is_weak = found.first().is_none_or(|best| best.score < WEAK);
            if let Some(longer) = follow_up::in_context(question).filter(|longer| is_weak && *longer != query) {
                // The earlier question would find its own passage again, whatever this one is about.
                let again = self.retrieve(&longer, scope, call)?;
                if again.first().is_some_and(|best| share(&stems(&query), &stems(&best.titled())) >= 0.5) {
                    found = again;
                }
            }
        }
        let count = found.len();
        let fitted = passages::split_oversized(&*encoder, found, room)?;
        if fitted.len() < 2 || (retrieved && fitted.len() == count) {
            return Ok(fitted);
        }
        self.team.retriever.call(Rank { query, passages: fitted }, call)
    }

    fn retrieve(&self, query: &str, scope: &Scope, call: &Call) -> Result<Vec<Passage>> {
        let settings = self.environment.settings.retrieval;
        let search = Search { query: query.into(), limit: settings.passages, rerank: true, scope: scope.clone() };
        let mut found = self.team.retriever.call(search, call)?;
        let best = found.first().map_or(f32::MIN, |passage| passage.score);
        found.retain(|passage| best >= settings.refusal_threshold && passage.score >= best - settings.margin);
        Ok(found)
    }
}
