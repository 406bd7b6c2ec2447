//! Searching for passages and figures.

use std::path::PathBuf;

use ragwell_core::{Passage, Scope};
use ragwell_documents::Picture;
use ragwell_team::clerk::ShowFigure;
use ragwell_team::retriever::Search;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::Result;
use super::handle::Ragwell;

/// A search for more hits than this goes to the bulk retriever, so that no question waits behind it.
const FEW_HITS: usize = 20;

/// A search for [`Ragwell::search_with`].
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    image: Option<Picture>,
    scope: Scope,
}

impl Query {
    /// Searches the whole library.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), image: None, scope: Scope::default() }
    }

    /// Finds figures that look like this image file's contents. The text may then be empty.
    pub fn image(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { image: Some(Picture(bytes.into())), ..self }
    }

    /// Looks only in this file or folder.
    pub fn source(mut self, path: impl Into<PathBuf>) -> Self {
        self.scope.source = Some(path.into());
        self
    }

    /// Looks only in this collection.
    pub fn collection(mut self, name: impl Into<String>) -> Self {
        self.scope.collection = Some(name.into());
        self
    }
}

/// A passage or a figure that a search found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The file's path.
    pub source: String,
    /// The number of the page, slide or sheet, where the format has those.
    pub page: Option<u32>,
    /// The page in words, such as "slide 3" or "sheet Costs".
    pub place: Option<String>,
    /// The day of the file's last change, as YYYY-MM-DD.
    #[schemars(extend("format" = "date"))]
    pub date: Option<String>,
    /// The headings above the passage.
    pub title: String,
    /// The passage, or a figure's caption, which may be empty.
    pub text: String,
    /// The id of a figure's picture.
    pub figure: Option<String>,
    /// The relevance on the reranker's scale; higher is better.
    pub score: f32,
}

impl Hit {
    fn of(passage: Passage) -> Self {
        let score = passage.log_odds();
        let Passage { source, page, place, date, title, text, figure, .. } = passage;
        Self { source, page, place, date, title, text, figure, score }
    }
}

impl Ragwell {
    /// The best passages and figures for `query`, best first. Identical ones are given once.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.search_with(&Query::new(query), limit)
    }

    /// Like [`search`](Self::search), in a part of the library or with an image.
    pub fn search_with(&self, query: &Query, limit: usize) -> Result<Vec<Hit>> {
        let mut search = Search::new(&query.text, limit, self.scope(&query.scope));
        search.image = query.image.clone();
        search.needs_text = false;
        let actors = self.actors();
        let retriever = if limit > FEW_HITS { &actors.bulk_retriever } else { &actors.retriever };
        let passages = self.send(retriever, search)?;
        Ok(passages.into_iter().map(Hit::of).collect())
    }

    /// The picture of a hit's or a citation's figure, as a JPEG file; `None` once no document has it.
    pub fn figure(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let request = ShowFigure { id: id.into(), scope: self.scope(&Scope::default()) };
        let picture = self.send(&self.actors().clerk, request)?;
        Ok(picture.map(|picture| picture.0))
    }
}
