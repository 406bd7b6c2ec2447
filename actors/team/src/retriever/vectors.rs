//! The embedder's work for others: texts' vectors, what the context gate sees, and BERTScore.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_core::context_gate::{Choice, Offered};
use ragwell_store::Chunk;
use ragwell_supervision::Handle;

use super::actor::Retriever;
use super::messages::{BertScore, Embed, EmbedChoice};
use crate::embedding::{EmbedPassages, embed_here, query_vector, vectors_of, with_vectors};

impl Handle<Embed> for Retriever {
    fn handle(&mut self, Embed(texts): Embed, call: &Call) -> Result<(Vec<Vec<f32>>, usize)> {
        let embedder = self.embedder(call)?;
        let mut tokens = 0;
        let mut chunks = Vec::new();
        for text in texts {
            tokens += embedder.count_tokens(&text)?;
            chunks.push(Chunk { text, ..Chunk::default() });
        }
        let vectors = vectors_of(embedder, &Vec::from_iter(&chunks))?;
        Ok((vectors, tokens))
    }
}

impl Handle<EmbedPassages> for Retriever {
    fn handle(&mut self, passages: EmbedPassages, call: &Call) -> Result<Vec<Vec<f32>>> {
        let chunks = passages.into_chunks();
        vectors_of(self.embedder(call)?, &Vec::from_iter(&chunks))
    }
}

impl Handle<EmbedChoice> for Retriever {
    fn handle(&mut self, EmbedChoice { query, passages, cut_off }: EmbedChoice, call: &Call) -> Result<Choice> {
        let embedder = self.embedder.load(&self.parts.encoders, &self.store, call)?;
        let mut chunks = Vec::new();
        for passage in &passages {
            chunks.push(Chunk { title: passage.title.clone(), text: passage.text.clone(), ..Chunk::default() });
        }
        let embedded = with_vectors(chunks, &Default::default(), &self.store, |new| {
            embed_here(embedder, new, &|| Ok(call.check()?))
        })?;
        let vectors = embedded.into_iter().map(|(_, vector)| vector);
        Ok(Choice {
            embedder: embedder.hash.clone(),
            query: query_vector(embedder, &query)?,
            passages: zip(passages, vectors).map(|(passage, vector)| Offered::new(passage, vector)).collect(),
            cut_off,
        })
    }
}

impl Handle<BertScore> for Retriever {
    fn handle(&mut self, BertScore { reply, references }: BertScore, call: &Call) -> Result<f64> {
        let mut texts = vec![reply];
        texts.extend(references);
        let vectors = self.embedder(call)?.token_vectors(&texts)?;
        Ok(vectors[1..].iter().map(|reference| vectors[0].f1(reference)).fold(0.0, f64::max))
    }
}
