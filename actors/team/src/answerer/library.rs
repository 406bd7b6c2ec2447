//! Answering's library: the database for plain reads, and the Retriever for whatever needs a model.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_answering::parts::{Library, Mentions, PieceSize, SearchMode, StoredTable};
use ragwell_core::context_gate::{Choice, CutOff};
use ragwell_core::images::Image;
use ragwell_core::{Call, Passage, Scope};
use ragwell_documents::{Chunker, Section, Tesseract};
use ragwell_search::{passage_of, scope};
use ragwell_store::Store;
use ragwell_supervision::Address;

use crate::resources::pictures::picture;
use crate::retriever::{Embed, EmbedChoice, Rank, Retriever, Search};
use crate::settings::Parsing;

pub struct StoredLibrary<'a> {
    pub store: &'a Store,
    pub parsing: &'a Parsing,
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

    fn documents(&self, scope: &Scope) -> Result<Vec<String>> {
        scope::documents(scope, self.store)
    }

    fn first_passage(&self, document: &str) -> Result<Option<Passage>> {
        ragwell_search::first_passage(document, self.store)
    }

    fn opening(&self, document: &str) -> Result<String> {
        self.store.opening(document)
    }

    fn around(&self, passage: &Passage, reach: u32) -> Result<Vec<Passage>> {
        let chunks = self.store.chunks_around(&passage.source, passage.id.as_str(), reach)?;
        Ok(chunks.into_iter().map(passage_of).collect())
    }

    fn first_uses(&self, words: &[String], scope: &Scope) -> Result<Vec<Option<Passage>>> {
        let mut among = scope::chunks(scope, self.store)?;
        among.iter_mut().for_each(|ids| ids.sort_unstable());
        let uses = self.store.first_uses(words, among.as_deref())?;
        Ok(uses.into_iter().map(|chunk| chunk.map(passage_of)).collect())
    }

    fn tables(&self, query: &str, scope: &Scope, limit: usize) -> Result<Vec<StoredTable>> {
        if !self.store.has_tables()? {
            return Ok(Vec::new());
        }
        let mut among = scope::chunks(scope, self.store)?;
        among.iter_mut().for_each(|ids| ids.sort_unstable());
        let mut tables = Vec::new();
        for id in self.store.find_tables(query, among.as_deref(), limit)? {
            tables.extend(self.store.table(id)?.map(|(table, first)| StoredTable {
                id,
                table,
                first: passage_of(first),
            }));
        }
        Ok(tables)
    }

    fn table_rows(&self, table: i64, rows: &[usize]) -> Result<Vec<(Passage, String)>> {
        let rows = self.store.table_rows(table, rows)?;
        Ok(rows.into_iter().map(|(chunk, text)| (passage_of(chunk), text)).collect())
    }

    fn printed_text(&self, image: &Image) -> Result<Option<String>> {
        let Ok(tesseract) = Tesseract::find(&self.parsing.tesseract, &self.parsing.ocr_languages, 1) else {
            return Ok(None);
        };
        tesseract.labels(&picture(image, self.store)?).map(Some)
    }

    fn today(&self) -> Result<String> {
        self.store.today()
    }

    fn mentions(&self, words: &str, scope: &Scope, limit: usize) -> Result<Mentions> {
        let in_scope: HashSet<String> = self.documents(scope)?.into_iter().collect();
        let mut found = self.store.sources_with_all(words)?;
        found.retain(|(source, _)| in_scope.contains(source));
        let ids: Vec<i64> = found.iter().take(limit).map(|(_, id)| *id).collect();
        Ok(Mentions { count: found.len(), passages: self.store.chunks(&ids)?.into_iter().map(passage_of).collect() })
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

    fn vectors(&self, texts: Vec<String>, call: &Call) -> Result<Vec<Vec<f32>>> {
        Ok(self.retriever.call(Embed(texts), call)?.0)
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
