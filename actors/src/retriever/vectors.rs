//! The embedder's work for others: texts' vectors, what the context gate sees, and BERTScore.

use std::iter::zip;

use anyhow::Result;
use ragwell_store::Chunk;
use ragwell_task::Passage;
use ragwell_task::context_gate::{Choice, CutOff};
use serde::{Deserialize, Serialize};

use super::Retriever;
use crate::embedding;
use crate::supervision::{Call, Handle, Request};

/// Replies with a unit vector for each text, and the tokens of them all.
#[derive(Serialize, Deserialize)]
pub struct Embed(pub Vec<String>);

/// The same for chunks of the library, each as its title, its text and its picture's id.
#[derive(Serialize, Deserialize)]
pub struct EmbedPassages(Vec<(String, String, Option<String>)>);

impl EmbedPassages {
    pub(crate) fn of(chunks: &[&Chunk]) -> Self {
        Self(chunks.iter().map(|chunk| (chunk.title.clone(), chunk.text.clone(), chunk.picture.clone())).collect())
    }
}

/// Replies with the ranked passages as the context gate sees them.
#[derive(Serialize, Deserialize)]
pub struct Depict {
    pub query: String,
    pub passages: Vec<Passage>,
    pub cut_off: CutOff,
}

/// Replies with the best F1 over the references.
#[derive(Serialize, Deserialize)]
pub struct BertScore {
    pub reply: String,
    pub references: Vec<String>,
}

impl Request for Embed {
    type Reply = (Vec<Vec<f32>>, usize);
}

impl Request for EmbedPassages {
    type Reply = Vec<Vec<f32>>;
}

impl Request for Depict {
    type Reply = Choice;
}

impl Request for BertScore {
    type Reply = f64;
}

impl Handle<Embed> for Retriever {
    fn handle(&mut self, Embed(texts): Embed, call: &Call) -> Result<(Vec<Vec<f32>>, usize)> {
        let embedder = self.load_embedder(call)?;
        let tokens = texts.iter().map(|text| embedder.count_tokens(text)).sum::<Result<_>>()?;
        let chunks = Vec::from_iter(texts.into_iter().map(|text| Chunk { text, ..Chunk::default() }));
        Ok((embedding::vectors_of(embedder, &Vec::from_iter(&chunks))?, tokens))
    }
}

impl Handle<EmbedPassages> for Retriever {
    fn handle(&mut self, EmbedPassages(passages): EmbedPassages, call: &Call) -> Result<Vec<Vec<f32>>> {
        let chunks = Vec::from_iter(passages.into_iter().map(|(title, text, picture)| Chunk {
            title,
            text,
            picture,
            ..Chunk::default()
        }));
        embedding::vectors_of(self.load_embedder(call)?, &Vec::from_iter(&chunks))
    }
}

impl Handle<Depict> for Retriever {
    fn handle(&mut self, Depict { query, passages, cut_off }: Depict, call: &Call) -> Result<Choice> {
        self.load_embedder(call)?;
        let Self { embedder: Some(embedder), store, .. } = self else { unreachable!("it was just loaded") };
        let chunk = |one: &Passage| Chunk { title: one.title.clone(), text: one.text.clone(), ..Chunk::default() };
        let chunks = embedding::with_vectors(passages.iter().map(chunk).collect(), store, |new| {
            embedding::embed_here(embedder, new, &|| Ok(call.check()?))
        })?;
        let passages = zip(passages, chunks.into_iter().map(|(_, vector)| vector)).collect();
        Ok(Choice {
            embedder: embedder.hash.clone(),
            query: embedding::query_vector(embedder, &query)?,
            passages,
            cut_off,
        })
    }
}

impl Handle<BertScore> for Retriever {
    fn handle(&mut self, BertScore { reply, references }: BertScore, call: &Call) -> Result<f64> {
        let vectors = self.load_embedder(call)?.token_vectors(&[vec![reply], references].concat())?;
        Ok(vectors[1..].iter().map(|reference| vectors[0].f1(reference)).fold(0.0, f64::max))
    }
}
