//! Answering's library: the database for plain reads, and the Retriever for whatever needs a model.

use anyhow::Result;
use ragwell_answering::parts::{Library, PieceSize, SearchMode};
use ragwell_core::context_gate::{Choice, CutOff};
use ragwell_core::{Call, Passage, Scope};
use ragwell_documents::{Chunker, Section};
use ragwell_search::{passage_of, scope};
use ragwell_store::Store;
use ragwell_supervision::Address;

use crate::retriever::{EmbedChoice, Rank, Retriever, Search};

pub struct StoredLibrary<'a> {
    pub store: &'a Store,
    pub retriever: &'a Address<Retriever>,
}

impl Library for StoredLibrary<'_> {
    fn is_empty(&self) -> Result<bool> {
        self.store.is_empty()
    }

    fn passage_count(&self) -> Result<usize> {
        self.store.chunk_count()
    }

    fn has_pictures(&self) -> Result<bool> {
        self.store.has_pictures()
    }

    fn check_scope(&self, scope: &Scope) -> Result<()> {
        scope::chunks(scope, self.store).map(drop)
    }

    fn passages_in(&self, scope: &Scope) -> Result<Vec<Passage>> {
        let ids = scope::chunks(scope, self.store)?.unwrap_or_default();
        let chunks = self.store.chunks(&ids)?;
        Ok(chunks.into_iter().filter(|stored| !stored.chunk.is_wordless()).map(passage_of).collect())
    }

    fn search(&self, query: &str, limit: usize, scope: &Scope, mode: SearchMode, call: &Call) -> Result<Vec<Passage>> {
        let search = Search {
            rerank: mode != SearchMode::WithoutReranking,
            needs_text: mode != SearchMode::TextAndPictures,
            ..Search::new(query, limit, scope.clone())
        };
        self.retriever.call(search, call)
    }

    fn rerank(&self, query: &str, passages: Vec<Passage>, call: &Call) -> Result<Vec<Passage>> {
        self.retriever.call(Rank { query: query.into(), passages }, call)
    }

    fn embed(&self, query: &str, passages: Vec<Passage>, cut_off: CutOff, call: &Call) -> Result<Choice> {
        self.retriever.call(EmbedChoice { query: query.into(), passages, cut_off }, call)
    }

    fn split(&self, passage: &Passage, size: PieceSize) -> Result<Vec<Passage>> {
        let chunker = Chunker { max_tokens: size.max_tokens, overlap: size.overlap, count_tokens: size.count_tokens };
        let pieces = chunker.split(&Section { title: passage.title.clone(), text: passage.text.clone() })?;
        Ok(pieces.into_iter().map(|Section { title, text }| Passage { title, text, ..passage.clone() }).collect())
    }
}
