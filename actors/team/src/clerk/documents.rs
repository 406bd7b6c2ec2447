//! One document: what was read of it, what was left out, and its versions.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ragwell_answering::gather::versions_of_first;
use ragwell_core::{Call, Missing, Request, Scope};
use ragwell_search::scope::allows;
use ragwell_search::{Unread, first_passage, unread};
use ragwell_store::{Chunk, FileRecord};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;

/// The documents with the most similar names and titles are compared as its versions.
const LIKELY_VERSIONS: u32 = 50;

#[derive(Serialize, Deserialize)]
pub struct ReadDocument {
    pub source: String,
    pub scope: Scope,
    /// The passages to skip.
    pub offset: usize,
    pub limit: usize,
}

/// Replies with the hash of the bytes that a document was read from.
#[derive(Serialize, Deserialize)]
pub struct HashOfOriginal {
    pub source: String,
    pub scope: Scope,
}

/// A document, with a run of its passages.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct DocumentContents {
    /// The file's path.
    pub source: String,
    /// The collection that it is in.
    pub collection: String,
    /// When the file was last changed, in seconds since 1970.
    pub modified_at: i64,
    /// When its text was last read, in seconds since 1970.
    pub read_at: i64,
    /// The number of all its passages.
    pub total: usize,
    /// The passages that were asked for, in reading order.
    pub passages: Vec<DocumentPassage>,
    /// The pages and attachments that were not read.
    pub unread: Vec<Unread>,
    /// The paths of its versions and its own, with the one in force first. It is empty if there is no other version.
    pub versions: Vec<String>,
}

/// A passage of a document.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct DocumentPassage {
    /// The number of the page, slide or sheet, where the format has those.
    pub page: Option<u32>,
    /// The page in words, such as "slide 3".
    pub place: Option<String>,
    /// The headings above the passage.
    pub title: String,
    /// The passage, or a figure's caption.
    pub text: String,
    /// The id of a figure's picture.
    pub figure: Option<String>,
}

impl Request for ReadDocument {
    type Reply = DocumentContents;
}

impl Request for HashOfOriginal {
    type Reply = String;
}

impl Clerk {
    /// A document that the scope does not allow is spoken of as if it were not there.
    fn visible_file(&self, source: &str, scope: &Scope) -> Result<FileRecord> {
        let is_visible = self.store.document_hash(source)?.is_some() && allows(scope, source, &self.store)?;
        let file = self.store.file(source)?.filter(|_| is_visible);
        file.with_context(|| Missing(format!("`{source}` is not in the library; choose one of its documents")))
    }

    fn versions(&self, source: &str, scope: &Scope) -> Result<Vec<String>> {
        let Some(own) = first_passage(source, &self.store)? else { return Ok(Vec::new()) };
        let name = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
        let others = self.store.documents_like(&format!("{name} {}", own.title), LIKELY_VERSIONS)?;
        let mut documents = vec![(own, self.store.opening(source)?)];
        for other in others.iter().filter(|other| *other != source) {
            if allows(scope, other, &self.store)?
                && let Some(passage) = first_passage(other, &self.store)?
            {
                documents.push((passage, self.store.opening(other)?));
            }
        }
        let versions = versions_of_first(&documents, &self.store.today()?);
        Ok(if versions.len() > 1 { versions } else { Vec::new() })
    }
}

impl Handle<ReadDocument> for Clerk {
    fn handle(
        &mut self,
        ReadDocument { source, scope, offset, limit }: ReadDocument,
        _: &Call,
    ) -> Result<DocumentContents> {
        let _snapshot = self.store.snapshot()?;
        let file = self.visible_file(&source, &scope)?;
        let ids = self.store.chunks_under(&source)?;
        let mut passages = Vec::new();
        for stored in self.store.chunks(&Vec::from_iter(ids.iter().copied().skip(offset).take(limit)))? {
            let Chunk { page, place, title, text, picture } = stored.chunk;
            passages.push(DocumentPassage { page, place, title, text, figure: picture });
        }
        Ok(DocumentContents {
            read_at: self.store.read_at(&source)?.unwrap_or_default(),
            total: ids.len(),
            passages,
            unread: unread(&file)?,
            versions: self.versions(&source, &scope)?,
            modified_at: file.modified,
            collection: file.collection,
            source,
        })
    }
}

impl Handle<HashOfOriginal> for Clerk {
    fn handle(&mut self, HashOfOriginal { source, scope }: HashOfOriginal, _: &Call) -> Result<String> {
        let file = self.visible_file(&source, &scope)?;
        // The library keeps the earlier text of a file that has become unreadable, but the hash of its new bytes.
        ensure!(
            file.problem.is_none(),
            Missing("the file has changed, and could not be read again; mend it first".into())
        );
        Ok(file.hash.split(' ').next().unwrap_or_default().into())
    }
}
