//! One document: its text, its file and its pages. Each takes the whole path that the library lists.

use std::fs::File;

use ragwell_core::Scope;
use ragwell_documents::MarkedPage;
use ragwell_team::clerk::{DocumentContents, HashOfOriginal, ReadDocument};
use ragwell_team::originals::as_it_was_read;
use ragwell_team::parser::DrawPage;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Error, ErrorKind, Result};
use super::handle::Ragwell;

/// A PDF's page, and where a quote stands on it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Page {
    /// The page as a JPEG file, in a base64 data URL.
    pub image: String,
    /// The left, top, width and height of each line of the quote, as shares of the page. A scan has none.
    pub marks: Vec<[f64; 4]>,
    /// The file's number of pages.
    pub pages: usize,
}

impl Ragwell {
    /// What was read of a document, with up to `limit` of its passages after the first `offset`.
    pub fn document(&self, source: &str, offset: usize, limit: usize) -> Result<DocumentContents> {
        let scope = self.scope(&Scope::default());
        self.send(&self.actors().clerk, ReadDocument { source: source.into(), scope, offset, limit })
    }

    /// Opens a document's file. Fails if it has changed since it was read.
    pub fn original(&self, source: &str) -> Result<File> {
        as_it_was_read(source.as_ref(), &self.hash_of_original(source)?).map_err(Error::new)
    }

    /// Draws a PDF's page, from 1, and finds the quote on it.
    pub fn page(&self, source: &str, page: u32, quote: &str) -> Result<Page> {
        let request = DrawPage { path: source.into(), hash: self.hash_of_original(source)?, page, quote: quote.into() };
        match self.send(&self.actors().viewer, request)? {
            Ok(MarkedPage { picture, marks, pages }) => Ok(Page { image: picture.to_data_url(), marks, pages }),
            Err(reason) => Err(Error::with_message(ErrorKind::InvalidRequest, reason)),
        }
    }

    fn hash_of_original(&self, source: &str) -> Result<String> {
        self.send(&self.actors().clerk, HashOfOriginal { source: source.into(), scope: self.scope(&Scope::default()) })
    }
}
