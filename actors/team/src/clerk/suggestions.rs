//! Questions that a library can answer, for a person who has not asked any yet.

use anyhow::Result;
use ragwell_answering::english::suggesting;
use ragwell_core::{Call, NoDocuments, Request, Scope};
use ragwell_search::passage_of;
use ragwell_supervision::Handle;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;

const SUGGESTIONS: usize = 4;
const DOCUMENTS_TRIED: usize = 12;
const PASSAGES_TRIED: usize = 8;
/// A summary of more passages takes too long for a first try.
const MAX_SUMMARIZED: usize = 6;

/// Replies with a few questions, drawn anew each time.
#[derive(Serialize, Deserialize)]
pub struct Suggest(pub Scope);

/// A question to start with.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Suggestion {
    /// What to ask.
    pub question: String,
    /// The path of the document that answers it.
    pub source: String,
}

impl Request for Suggest {
    type Reply = Vec<Suggestion>;
}

impl Clerk {
    fn questions_about(&self, source: &str) -> Result<Vec<String>> {
        let ids = self.store.chunks_under(source)?;
        let tried = Vec::from_iter(ids.sample(&mut rand::rng(), PASSAGES_TRIED).copied());
        let passages = self.store.chunks(&tried)?.into_iter().map(passage_of);
        let mut questions = Vec::from_iter(passages.filter_map(|passage| suggesting::about(&passage)));
        if questions.is_empty() && ids.len() <= MAX_SUMMARIZED {
            questions.push(suggesting::summary_of(source.rsplit('/').next().unwrap_or(source)));
        }
        Ok(questions)
    }
}

impl Handle<Suggest> for Clerk {
    fn handle(&mut self, Suggest(scope): Suggest, _: &Call) -> Result<Vec<Suggestion>> {
        let documents = match ragwell_search::scope::documents(&scope, &self.store) {
            Err(error) if error.is::<NoDocuments>() => Vec::new(),
            other => other?,
        };
        let mut ranked = Vec::new();
        for source in documents.sample(&mut rand::rng(), DOCUMENTS_TRIED) {
            let questions = self.questions_about(source)?.into_iter();
            ranked.extend(questions.map(|question| Suggestion { question, source: source.clone() }).enumerate());
        }
        // Each document gives one question before any gives a second.
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut suggestions: Vec<Suggestion> = Vec::new();
        for (_, suggestion) in ranked {
            if suggestions.len() < SUGGESTIONS && suggestions.iter().all(|known| known.question != suggestion.question)
            {
                suggestions.push(suggestion);
            }
        }
        Ok(suggestions)
    }
}
