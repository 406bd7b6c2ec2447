//! Scores passages against questions: with the reranker, or with the embedder if there is no reranker.

use std::iter::zip;

use anyhow::Result;
use ragwell_answering::ranking;
use ragwell_core::context_gate::CutOff;
use ragwell_core::{Call, Passage, require};
use ragwell_documents::{Chunker, Section};
use ragwell_inference::Reranker;
use ragwell_supervision::Handle;

use super::actor::Retriever;
use super::messages::{EmbedChoice, Rank, Relevance};

const SCORED_AT_ONCE: usize = 32;
/// The tokens that the parts of a long passage share. A question must leave at least this many for its passage.
const OVERLAP: usize = 32;

impl Handle<Rank> for Retriever {
    fn handle(&mut self, Rank { query, mut passages }: Rank, call: &Call) -> Result<Vec<Passage>> {
        let logits = self.logits_for(&query, &passages, call)?;
        for (passage, logit) in zip(&mut passages, logits) {
            passage.relevance = Some(logit);
        }
        passages.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
        Ok(passages)
    }
}

impl Handle<Relevance> for Retriever {
    fn handle(&mut self, Relevance(pairs): Relevance, call: &Call) -> Result<Vec<f32>> {
        self.load_reranker(call)?;
        match &self.reranker {
            Some(reranker) => logits_by_reranker(reranker, &pairs, call),
            None => self.logits_by_embedder(&pairs, call),
        }
    }
}

impl Retriever {
    /// Loads nothing if the reranker is turned off.
    pub(super) fn load_reranker(&mut self, call: &Call) -> Result<()> {
        if self.reranker.is_none() {
            self.reranker = self.parts.encoders.load_reranker(call)?;
        }
        Ok(())
    }

    pub(super) fn logits_for(&mut self, query: &str, passages: &[Passage], call: &Call) -> Result<Vec<f32>> {
        let pairs = passages.iter().map(|passage| (query.to_owned(), passage.clone())).collect();
        self.handle(Relevance(pairs), call)
    }

    fn logits_by_embedder(&mut self, pairs: &[(String, Passage)], call: &Call) -> Result<Vec<f32>> {
        let mut logits = Vec::new();
        for same_query in pairs.chunk_by(|a, b| a.0 == b.0) {
            let query = same_query[0].0.clone();
            let passages = same_query.iter().map(|(_, passage)| passage.clone()).collect();
            let cosines = self.handle(EmbedChoice { query, passages, cut_off: CutOff::NONE }, call)?.cosines();
            for ((query, passage), cosine) in zip(same_query, cosines) {
                logits.push(ranking::logit_without_reranker(query, &passage.titled(), cosine as f32));
            }
        }
        Ok(logits)
    }
}

/// A passage that is too long for the reranker scores as its best part.
fn logits_by_reranker(reranker: &Reranker, pairs: &[(String, Passage)], call: &Call) -> Result<Vec<f32>> {
    let mut parts = Vec::new();
    // Each part has the index of its pair here.
    let mut owners = Vec::new();
    for (index, (query, passage)) in pairs.iter().enumerate() {
        for text in fitting_parts(reranker, query, passage)? {
            parts.push((query.as_str(), text));
            owners.push(index);
        }
    }
    let mut logits = vec![f32::MIN; pairs.len()];
    for (owners, parts) in zip(owners.chunks(SCORED_AT_ONCE), parts.chunks(SCORED_AT_ONCE)) {
        call.keep_alive()?;
        for (&owner, logit) in zip(owners, reranker.score(parts)?) {
            logits[owner] = f32::max(logits[owner], logit);
        }
    }
    Ok(logits)
}

/// The passage in parts that the reranker can read beside the query.
fn fitting_parts(reranker: &Reranker, query: &str, passage: &Passage) -> Result<Vec<String>> {
    let query_tokens = reranker.count_tokens(query, "")?;
    let limit = reranker.max_tokens();
    require!(
        query_tokens + OVERLAP <= limit,
        "the question takes {query_tokens} tokens, and the reranker's limit is {}; shorten it",
        limit - OVERLAP
    );
    let count_tokens = |text: &str| reranker.count_tokens("", text).unwrap_or(usize::MAX);
    let max_tokens = limit - query_tokens;
    let text = passage.titled();
    if count_tokens(&text) <= max_tokens {
        return Ok(vec![text]);
    }
    let chunker = Chunker { max_tokens, overlap: OVERLAP, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: String::new(), text })?;
    Ok(parts.into_iter().map(|part| part.text).collect())
}
