//! Reranking, as Cohere and Jina serve it.

use actix_web::web::{Data, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::failure::{Failure, Reply};
use super::json::{JsonReply, Lenient, Object};
use super::models::{RERANKER, check_encoder};
use super::parameters::{check_lengths, require};
use super::server::Server;

const MAX_DOCUMENTS: usize = 1000;

/// Documents to rank for a query.
#[derive(Deserialize, JsonSchema)]
pub struct RerankRequest {
    /// `ragwell-rerank`, or the reranker's own name.
    model: Option<String>,
    /// Words or a question.
    query: String,
    /// Up to 1000 documents.
    #[schemars(length(min = 1, max = MAX_DOCUMENTS))]
    documents: Vec<Lenient<RerankDocument>>,
    /// Returns only this many of the best documents.
    #[schemars(range(min = 1))]
    top_n: Option<usize>,
    /// Repeats each document's text in its result.
    return_documents: Option<bool>,
}

/// A document in one of the two forms.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum RerankDocument {
    /// The text itself.
    Text(String),
    /// An object with the text.
    Object(Object<DocumentText>),
}

/// A document as an object.
#[derive(Serialize, Deserialize, JsonSchema)]
struct DocumentText {
    /// The document's text.
    text: String,
}

/// The documents in the order of their relevance.
#[derive(Serialize, JsonSchema)]
pub struct RerankResponse {
    /// Always `ragwell-rerank`.
    model: &'static str,
    /// The best document first.
    results: Vec<RerankResult>,
}

/// One document's relevance.
#[derive(Serialize, JsonSchema)]
struct RerankResult {
    /// The document's position in `documents`.
    index: usize,
    /// The probability that the document bears on the query, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    relevance_score: f64,
    /// The document, with `return_documents`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "DocumentText")]
    document: Option<DocumentText>,
}

impl RerankRequest {
    /// The documents' texts, once the whole request has passed its checks.
    fn checked_texts(&self) -> Reply<Vec<String>> {
        let mut texts = Vec::new();
        for document in &self.documents {
            match &document.0 {
                Some(RerankDocument::Text(text)) => texts.push(text.clone()),
                Some(RerankDocument::Object(Object(document))) => texts.push(document.text.clone()),
                None => return Err(Failure::parameter("documents", "must be texts, or objects with `text`")),
            }
        }
        let complaint = format!("must have from 1 to {MAX_DOCUMENTS}");
        require((1..=MAX_DOCUMENTS).contains(&texts.len()), "documents", &complaint)?;
        check_lengths(&texts, "documents")?;
        check_lengths(std::slice::from_ref(&self.query), "query")?;
        require(!self.query.trim().is_empty(), "query", "is empty; give some words")?;
        require(self.top_n != Some(0), "top_n", "must be at least 1")?;
        Ok(texts)
    }
}

pub async fn rerank(server: Data<Server>, Json(request): Json<RerankRequest>) -> Reply<JsonReply<RerankResponse>> {
    check_encoder(request.model.as_deref(), RERANKER, server.daemon.ragwell().reranker_name())?;
    let texts = request.checked_texts()?;
    let RerankRequest { query, top_n, return_documents, .. } = request;
    let to_rank = texts.clone();
    let log_odds = server.compute(move |ragwell| Ok(ragwell.rerank(&query, &to_rank)?)).await?;
    let mut ranked: Vec<(usize, f32)> = log_odds.into_iter().enumerate().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(top_n.unwrap_or(usize::MAX));
    let mut results = Vec::new();
    for (index, log_odds) in ranked {
        let document =
            if return_documents == Some(true) { Some(DocumentText { text: texts[index].clone() }) } else { None };
        results.push(RerankResult { index, relevance_score: 1.0 / (1.0 + f64::from(-log_odds).exp()), document });
    }
    Ok(JsonReply(RerankResponse { model: RERANKER, results }))
}
