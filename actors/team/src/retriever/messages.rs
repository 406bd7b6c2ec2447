//! What the Retriever can be asked.

use anyhow::Result;
use ragwell_core::context_gate::{Choice, CutOff};
use ragwell_core::{Passage, Request, Scope, require};
use ragwell_documents::Picture;
use ragwell_search::retrieve::MAX_HITS;
use serde::{Deserialize, Serialize};

const MAX_QUERY_BYTES: usize = 1 << 16;

/// Replies with the best passages first.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Search {
    /// The query may be empty beside an image.
    pub query: String,
    pub image: Option<Picture>,
    pub limit: usize,
    /// Without reranking, passages have only a `fused_score`, and no picture is looked at.
    pub rerank: bool,
    /// Leaves out the figures that have no caption.
    pub needs_text: bool,
    pub scope: Scope,
}

impl Request for Search {
    type Reply = Vec<Passage>;
}

impl Search {
    /// A reranked search for passages that a model can read.
    pub fn new(query: impl Into<String>, limit: usize, scope: Scope) -> Self {
        Self { query: query.into(), image: None, limit, rerank: true, needs_text: true, scope }
    }

    pub fn without_reranking(self) -> Self {
        Self { rerank: false, ..self }
    }

    pub(super) fn has_words(&self) -> bool {
        !self.query.trim().is_empty()
    }

    pub(super) fn check(&self) -> Result<()> {
        require!(self.has_words() || self.image.is_some(), "the query is empty; give some words to search for");
        require!(
            self.query.len() <= MAX_QUERY_BYTES,
            "the query has {} bytes, and the limit is {MAX_QUERY_BYTES}; shorten it",
            self.query.len()
        );
        require!(self.limit <= MAX_HITS, "{} passages were asked for, and the limit is {MAX_HITS}", self.limit);
        Ok(())
    }
}

/// Gives passages that came from elsewhere their `relevance`, and sorts them by it.
#[derive(Serialize, Deserialize)]
pub struct Rank {
    pub query: String,
    pub passages: Vec<Passage>,
}

impl Request for Rank {
    type Reply = Vec<Passage>;
}

/// Replies with the reranker's logit for each question and its passage.
#[derive(Serialize, Deserialize)]
pub struct Relevance(pub Vec<(String, Passage)>);

impl Request for Relevance {
    type Reply = Vec<f32>;
}

/// Replies with the logit that each text describes the figure's picture, if there is an image encoder.
#[derive(Serialize, Deserialize)]
pub struct Resemblance {
    pub figure: String,
    pub texts: Vec<String>,
}

impl Request for Resemblance {
    type Reply = Vec<Option<f32>>;
}

/// Replies with a unit vector for each text, and the number of tokens in them all.
#[derive(Serialize, Deserialize)]
pub struct Embed(pub Vec<String>);

impl Request for Embed {
    type Reply = (Vec<Vec<f32>>, usize);
}

/// Replies with the query and its ranked passages as the context gate sees them: with their vectors.
#[derive(Serialize, Deserialize)]
pub struct EmbedChoice {
    pub query: String,
    pub passages: Vec<Passage>,
    pub cut_off: CutOff,
}

impl Request for EmbedChoice {
    type Reply = Choice;
}

/// Replies with the best F1 over the references.
#[derive(Serialize, Deserialize)]
pub struct BertScore {
    pub reply: String,
    pub references: Vec<String>,
}

impl Request for BertScore {
    type Reply = f64;
}
