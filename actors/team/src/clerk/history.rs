//! Past answers.

use anyhow::Result;
use ragwell_answering::citations::{self, Citation};
use ragwell_core::prompt::is_refusal;
use ragwell_core::{Call, Request, Scope};
use ragwell_documents::Picture;
use ragwell_search::passage_of;
use ragwell_search::scope::allows;
use ragwell_store::{Basis, PastAnswer, StoredQuote};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::corrections::audience;
use crate::details::Details;

/// Replies with the newest first.
#[derive(Serialize, Deserialize)]
pub struct History {
    /// `None` lists everybody's answers.
    pub asker: Option<String>,
    pub scope: Scope,
    pub limit: u32,
}

/// An answer in the history.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "PastAnswer")]
pub struct Past {
    /// The answer's id.
    pub id: String,
    /// What was asked.
    pub question: String,
    /// The reply.
    pub answer: String,
    /// The sentences of the documents that the reply matches.
    pub citations: Vec<Citation>,
    /// When it was asked, in seconds since 1970.
    pub asked_at: i64,
    /// The name of the asker's key.
    pub asker: Option<String>,
    /// The adapter that answered; `None` for the base model.
    pub adapter: Option<String>,
    /// `up` or `down`, if the answer was rated.
    #[schemars(extend("enum" = ["up", "down", null]))]
    pub rating: Option<String>,
    /// For a refusal, the passages that came nearest to answering.
    pub closest: Vec<Citation>,
    /// The correction that was given for it, and is in force.
    pub correction: Option<String>,
    /// The asker's correction that waits for an admin.
    pub proposal: Option<String>,
    /// The number of the question's images that are kept.
    pub images: u32,
    /// Its scope and its warnings.
    pub details: Details,
}

/// Erases unrated answers, and replies with their number.
#[derive(Serialize, Deserialize)]
pub enum Forget {
    OlderThanDays(u32),
    /// `None` is whoever asks without a key.
    AskedBy(Option<String>),
}

/// Replies with an image that a question was about.
#[derive(Serialize, Deserialize)]
pub struct ShowImage {
    pub answer_id: String,
    pub position: u32,
    /// `None` allows everybody's.
    pub asker: Option<String>,
}

impl Request for ShowImage {
    type Reply = Option<Picture>;
}

impl Request for History {
    type Reply = Vec<Past>;
}

impl Request for Forget {
    type Reply = usize;
}

impl Clerk {
    /// A document may have moved to another collection since the answer was given.
    pub(super) fn may_see_answer(&self, id: &str, scope: &Scope) -> Result<bool> {
        if scope.allowed.is_none() {
            return Ok(true);
        }
        for source in self.store.sources_shown(id)? {
            if !allows(scope, &source, &self.store)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Those of the answers that the scope allows.
    pub(super) fn presented(&self, answers: Vec<PastAnswer>, scope: &Scope) -> Result<Vec<Past>> {
        let mut list = Vec::new();
        for stored in answers {
            if !self.may_see_answer(&stored.id, scope)? {
                continue;
            }
            let mut details = Details::stored(stored.details.as_deref(), &stored.sources)?;
            details.refused |= is_refusal(&stored.answer);
            let quotes = self.quotes(&stored, details.refused, scope)?;
            let (closest, citations) = if details.refused { (quotes, Vec::new()) } else { (Vec::new(), quotes) };
            let PastAnswer { id, question, answer, asked_at, asker, adapter, liked, proposal, images, .. } = stored;
            let correction = self.correction_in_force(&id, scope)?;
            let rating = liked.map(|liked| if liked { "up" } else { "down" }.into());
            list.push(Past {
                id,
                question,
                answer,
                citations,
                asked_at,
                asker,
                adapter,
                rating,
                closest,
                correction,
                proposal,
                images,
                details,
            });
        }
        Ok(list)
    }

    fn correction_in_force(&self, id: &str, scope: &Scope) -> Result<Option<String>> {
        let Some(rating) = self.store.correction_of(id)? else { return Ok(None) };
        let is_in_force = matches!(rating.basis, Basis::Current(_) | Basis::None);
        let is_for_the_asker = scope.sees_all_of(audience(&rating, &self.store)?.as_ref());
        Ok(rating.correction.filter(|_| is_in_force && is_for_the_asker))
    }

    fn quotes(&self, past: &PastAnswer, is_refused: bool, scope: &Scope) -> Result<Vec<Citation>> {
        let mut quotes = Vec::new();
        for StoredQuote { passage, text, supports } in self.store.quotes_of(&past.id)? {
            if allows(scope, &passage.source, &self.store)? {
                let mut citation = citations::quoting(&passage_of(passage), &text);
                citation.supports = supports;
                quotes.push(citation);
            }
        }
        if !quotes.is_empty() || is_refused {
            return Ok(quotes);
        }
        // The passages may have been cut anew, which the answer's own follow and its quotes do not.
        let sources = self.store.sources_shown(&past.id)?;
        let shown = self.store.shown(&past.id)?.into_iter().filter(|chunk| sources.contains(&chunk.source));
        Ok(citations::cite(&past.question, &past.answer, &Vec::from_iter(shown.map(passage_of))))
    }
}

impl Handle<History> for Clerk {
    fn handle(&mut self, History { asker, scope, limit }: History, _: &Call) -> Result<Vec<Past>> {
        self.presented(self.store.history(asker.as_deref(), limit)?, &scope)
    }
}

impl Handle<ShowImage> for Clerk {
    fn handle(&mut self, ShowImage { answer_id, position, asker }: ShowImage, _: &Call) -> Result<Option<Picture>> {
        Ok(self.store.answer_image(&answer_id, position, asker.as_deref())?.map(Picture))
    }
}

impl Handle<Forget> for Clerk {
    fn handle(&mut self, order: Forget, _: &Call) -> Result<usize> {
        match order {
            Forget::OlderThanDays(days) => self.store.expire_history(i64::from(days) * 24 * 3600),
            Forget::AskedBy(asker) => self.store.clear_history(asker.as_deref()),
        }
    }
}
