//! Embeddings as OpenAI serves them, and reranking as Cohere and Jina do.

use actix_web::web::{Data, Json};
use ragwell_actors::retriever::{Embed, Relevance};
use ragwell_task::Passage;
use serde::Deserialize;
use serde_json::{Value, json};

use super::completions::request::{require, texts};
use super::completions::{EMBEDDER, RERANKER, no_such_model};
use super::{Failure, Reply, Server, reply};

const MOST_INPUTS: usize = 2048;
const MOST_DOCUMENTS: usize = 1000;
const LONGEST_TEXT: usize = 64 << 10;
/// Other requests get their turn between two of these.
const AT_ONCE: usize = 16;

fn check_lengths(texts: &[String], parameter: &'static str) -> Reply<()> {
    require(texts.iter().all(|text| text.len() <= LONGEST_TEXT), parameter, "has a text of over 64 KiB; split it")
}

/// Also under the model's own name.
fn check_model(asked: Option<String>, names: [&str; 2]) -> Reply<()> {
    match asked.filter(|asked| !names.contains(&asked.as_str())) {
        Some(asked) => Err(no_such_model(&asked, &names[..1])),
        None => Ok(()),
    }
}

#[derive(Deserialize)]
pub struct Embedding {
    model: Option<String>,
    input: Value,
    encoding_format: Option<String>,
    dimensions: Option<usize>,
}

pub async fn embed(server: Data<Server>, Json(body): Json<Embedding>) -> Reply {
    check_model(body.model, [EMBEDDER, &server.daemon.ragwell.actors.environment.settings.embedder])?;
    let input = texts(&body.input)
        .ok_or_else(|| Failure::parameter("input", "must be text or a list of texts, not token ids"))?;
    require((1..=MOST_INPUTS).contains(&input.len()), "input", &format!("must have from 1 to {MOST_INPUTS} texts"))?;
    require(input.iter().all(|text| !text.trim().is_empty()), "input", "has an empty text; leave that out")?;
    check_lengths(&input, "input")?;
    let format = body.encoding_format.unwrap_or("float".into());
    require(format == "float" || format == "base64", "encoding_format", "must be float or base64")?;
    let batches = server.compute(move |ragwell| {
        let batch = |texts: &[String]| ragwell.send(&ragwell.actors.bulk_retriever, Embed(texts.into()));
        Ok(input.chunks(AT_ONCE).map(batch).collect::<crate::Result<Vec<_>>>()?)
    });
    let (vectors, tokens): (Vec<_>, Vec<usize>) = batches.await?.into_iter().unzip();
    let (vectors, tokens) = (vectors.concat(), tokens.iter().sum::<usize>());
    let size = vectors[0].len();
    require(body.dimensions.is_none_or(|wanted| wanted == size), "dimensions", &format!("can only be {size}"))?;
    let item = |(index, vector): (usize, &Vec<f32>)| {
        let bytes = || Vec::from_iter(vector.iter().flat_map(|value| value.to_le_bytes()));
        let embedding = if format == "float" { json!(vector) } else { data_encoding::BASE64.encode(&bytes()).into() };
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    };
    let data = Vec::from_iter(vectors.iter().enumerate().map(item));
    reply(
        json!({ "object": "list", "model": EMBEDDER, "data": data, "usage": { "prompt_tokens": tokens, "total_tokens": tokens } }),
    )
}

#[derive(Deserialize)]
pub struct Reranking {
    model: Option<String>,
    query: String,
    documents: Vec<Value>,
    top_n: Option<usize>,
    return_documents: Option<bool>,
}

pub async fn rerank(server: Data<Server>, Json(body): Json<Reranking>) -> Reply {
    check_model(body.model, [RERANKER, &server.daemon.ragwell.actors.environment.settings.reranker])?;
    let text = |document: &Value| document.as_str().or(document["text"].as_str()).map(String::from);
    let documents: Option<Vec<String>> = body.documents.iter().map(text).collect();
    let documents =
        documents.ok_or_else(|| Failure::parameter("documents", "must be texts, or objects with `text`"))?;
    require(
        (1..=MOST_DOCUMENTS).contains(&documents.len()),
        "documents",
        &format!("must have from 1 to {MOST_DOCUMENTS}"),
    )?;
    check_lengths(&documents, "documents").and(check_lengths(std::slice::from_ref(&body.query), "query"))?;
    require(!body.query.trim().is_empty(), "query", "is empty; give some words")?;
    require(body.top_n != Some(0), "top_n", "must be at least 1")?;
    let (query, passages) = (body.query, documents.clone());
    let logits = server.compute(move |ragwell| {
        let pair = |text: &String| (query.clone(), Passage { text: text.clone(), ..Passage::default() });
        let batch = |texts: &[String]| {
            ragwell.send(&ragwell.actors.bulk_retriever, Relevance(texts.iter().map(pair).collect()))
        };
        Ok(passages.chunks(AT_ONCE).map(batch).collect::<crate::Result<Vec<_>>>()?.concat())
    });
    let mut ranked = Vec::from_iter(logits.await?.into_iter().enumerate());
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let result = |(index, logit): (usize, f32)| {
        let mut result = json!({ "index": index, "relevance_score": 1.0 / (1.0 + f64::from(-logit).exp()) });
        if body.return_documents == Some(true) {
            result["document"] = json!({ "text": documents[index] });
        }
        result
    };
    let results = Vec::from_iter(ranked.into_iter().take(body.top_n.unwrap_or(usize::MAX)).map(result));
    reply(json!({ "model": RERANKER, "results": results }))
}
