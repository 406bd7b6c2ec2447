//! The Ingestor keeps the library in step with files: it reads, cuts and embeds them.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use ragwell_documents::{Chunker, Document, Format, Found, Section};
use ragwell_inference::{Embedder, TooLong};
use ragwell_store::{Chunk, Dependents, EmbedderId, Store, VectorIndex};
use ragwell_task::Passage;
use serde::{Deserialize, Serialize};

use crate::supervision::{Call, Fault, Handle, Request};
use crate::{Environment, Progress};

const EMBEDDED_AT_ONCE: usize = 32;

/// Adds files and folders. Adding a folder again also removes its files that are gone.
#[derive(Serialize, Deserialize)]
pub struct Add(pub Vec<PathBuf>);

/// Replies with the number of documents.
#[derive(Serialize, Deserialize)]
pub struct Remove(pub Vec<PathBuf>);

#[derive(Serialize, Deserialize)]
pub struct ListDocuments;

/// Embeds the stored text again, and replies with the number of chunks.
#[derive(Serialize, Deserialize)]
pub struct Reindex;

/// What became of each file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddReport {
    /// Files that were new.
    pub added: usize,
    /// Files whose text had changed.
    pub updated: usize,
    /// Files that were already stored as they are.
    pub unchanged: usize,
    /// Stored files that are now gone from their folder, or empty.
    pub removed: usize,
    /// Files that hold nothing to index.
    pub skipped: Vec<FileProblem>,
    /// Files that could not be read. What was stored of them stays.
    pub failed: Vec<FileProblem>,
}

/// A file that was not indexed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileProblem {
    /// The file's path.
    pub path: String,
    /// The cause, and what to do about it.
    pub reason: String,
}

/// A document in the library.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredDocument {
    /// The file's path.
    pub source: String,
    /// The passages that it was cut into.
    pub chunks: usize,
}

impl Request for Add {
    type Reply = AddReport;
}

impl Request for Remove {
    type Reply = usize;
}

impl Request for ListDocuments {
    type Reply = Vec<StoredDocument>;
}

impl Request for Reindex {
    type Reply = usize;
}

pub struct Ingestor {
    environment: Arc<Environment>,
    store: Store,
}

enum Change {
    Added,
    Updated,
    Unchanged,
    Empty,
}

impl Ingestor {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment })
    }

    fn identity<'a>(&'a self, embedder: &'a Embedder) -> EmbedderId<'a> {
        EmbedderId { name: &self.environment.settings.embedder, hash: &embedder.hash }
    }

    fn ingest(
        &self,
        path: &Path,
        format: Format,
        embedder: &Embedder,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Change> {
        let (source, document) = (path.to_string_lossy(), Document::read(path, format)?);
        let (max_tokens, overlap) = (
            self.environment.settings.chunks.tokens.min(embedder.max_tokens),
            self.environment.settings.chunks.overlap,
        );
        let hash = ragwell_task::digest(format!("{max_tokens} {overlap} {}", document.text));
        let stored = self.store.document_hash(&source)?;
        if stored.as_ref() == Some(&hash) {
            return Ok(Change::Unchanged);
        }
        let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
        let (chunker, mut chunks) = (Chunker { max_tokens, overlap, count_tokens: &count_tokens }, Vec::new());
        for section in document.sections() {
            chunks.extend(chunker.split(&section)?.into_iter().map(|Section { title, text }| Chunk {
                page: None,
                title,
                text,
            }));
            tick()?;
        }
        if chunks.is_empty() {
            return Ok(Change::Empty);
        }
        let mut embedded = Vec::new();
        for batch in chunks.chunks(EMBEDDED_AT_ONCE) {
            embedded.extend(batch.iter().cloned().zip(embed(embedder, batch.iter())?));
            tick()?;
        }
        self.store.put_document(&source, &hash, &embedded, self.identity(embedder))?;
        Ok(if stored.is_some() { Change::Updated } else { Change::Added })
    }

    fn erase(&self, sources: BTreeSet<String>, call: &Call) -> Result<usize> {
        let deleted = self.store.remove_documents(&Vec::from_iter(sources.clone()))?;
        // A paused run's checkpoints hold passages, and it could not resume on another library anyway.
        if let Some(_lock) = self.environment.try_run_lock()?.filter(|_| !sources.is_empty()) {
            self.store.abandon_run()?;
            self.environment.delete_checkpoints()?;
        }
        note_dependents(deleted, "were deleted with their documents", call)?;
        let mut marked = Vec::new();
        for adapter in self.store.adapters()?.into_iter().filter(|_| !sources.is_empty()) {
            if self.store.removed_sources(&adapter.id)?.iter().any(|source| sources.contains(source)) {
                marked.push(adapter.id);
            }
        }
        if !marked.is_empty() {
            let note = format!(
                "these adapters learned from what was removed: {}; `ragwell improve --forget` trains without it",
                marked.join(", ")
            );
            call.report(Progress::Note(note))?;
        }
        Ok(sources.len())
    }

    /// So that the next question need not build it.
    fn save_index(&self, embedder: &Embedder) -> Result<()> {
        VectorIndex::new(embedder.dimensions())?.sync(&self.store)
    }

    fn sources_under(&self, path: &Path) -> Result<Vec<String>> {
        let under = |path: &PathBuf| self.store.sources_under(&path.to_string_lossy());
        Ok(ragwell_documents::spellings(path).iter().map(under).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn note_dependents(Dependents { corrections, pins }: Dependents, fate: &str, call: &Call) -> Result<()> {
    if corrections + pins == 0 {
        return Ok(());
    }
    call.report(Progress::Note(format!("corrections ({corrections}) and pins ({pins}) {fate}")))
}

fn embed<'a>(embedder: &Embedder, chunks: impl Iterator<Item = &'a Chunk>) -> Result<Vec<Vec<f32>>> {
    let titled =
        |chunk: &Chunk| Passage { title: chunk.title.clone(), text: chunk.text.clone(), ..Passage::default() }.titled();
    embedder.embed_passages(&chunks.map(titled).collect::<Vec<_>>())
}

/// The mean direction of its parts, for a chunk that was cut for an embedder that reads more.
fn embed_in_parts(embedder: &Embedder, chunk: &Chunk) -> Result<Vec<f32>> {
    let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
    let chunker = Chunker { max_tokens: embedder.max_tokens, overlap: 0, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: chunk.title.clone(), text: chunk.text.clone() })?;
    let parts: Vec<Chunk> =
        parts.into_iter().map(|Section { title, text }| Chunk { page: None, title, text }).collect();
    let vectors = embed(embedder, parts.iter())?;
    let sum: Vec<f32> = (0..embedder.dimensions()).map(|n| vectors.iter().map(|vector| vector[n]).sum()).collect();
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
    Ok(sum.iter().map(|value| value / length).collect())
}

impl Handle<Add> for Ingestor {
    fn handle(&mut self, Add(paths): Add, call: &Call) -> Result<AddReport> {
        let problem = |path: &Path, reason: String| FileProblem { path: path.to_string_lossy().into(), reason };
        let (mut report, mut files, mut seen, mut gone) =
            (AddReport::default(), Vec::new(), HashMap::new(), BTreeSet::new());
        for found in paths.iter().flat_map(|path| ragwell_documents::discover(path)) {
            match found {
                Found::File(path, format) => match seen.entry(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                    Entry::Vacant(new) => files.push((new.insert(path).clone(), format)),
                    Entry::Occupied(first) if *first.get() == path => {}
                    Entry::Occupied(first) => {
                        report
                            .skipped
                            .push(problem(&path, format!("it is the same file as {}", first.get().display())));
                    }
                },
                Found::Skipped(path, reason) => report.skipped.push(problem(&path, reason)),
                Found::Failed(path, reason) => report.failed.push(problem(&path, reason)),
            }
        }
        let embedder = (!files.is_empty()).then(|| self.environment.embedder(call)).transpose()?;
        if let Some(embedder) = &embedder {
            self.store.check_embedder(self.identity(embedder))?;
            for (done, (path, format)) in files.iter().enumerate() {
                match self.ingest(path, *format, embedder, &|| call.count("indexing files", done, files.len())) {
                    Ok(Change::Added) => report.added += 1,
                    Ok(Change::Updated) => report.updated += 1,
                    Ok(Change::Unchanged) => report.unchanged += 1,
                    Ok(Change::Empty) => {
                        report.skipped.push(problem(path, "it holds no text".into()));
                        gone.extend(self.sources_under(path)?);
                    }
                    Err(error) if error.is::<Fault>() => return Err(error),
                    Err(error) => report.failed.push(problem(path, format!("{error:#}"))),
                }
            }
        }
        // A folder that is itself missing may only be unmounted, so its documents stay.
        for folder in paths.iter().filter(|path| path.is_dir()) {
            gone.extend(
                self.sources_under(folder)?.into_iter().filter(|source| matches!(std::fs::exists(source), Ok(false))),
            );
        }
        report.removed = self.erase(gone, call)?;
        if report.updated > 0 {
            let fate =
                "rest on passages that have changed, and are not used; see `ragwell corrections` and `ragwell pins`";
            note_dependents(self.store.flagged()?, fate, call)?;
        }
        embedder.map(|embedder| self.save_index(&embedder)).transpose()?;
        Ok(report)
    }
}

impl Handle<Remove> for Ingestor {
    fn handle(&mut self, Remove(paths): Remove, call: &Call) -> Result<usize> {
        let mut sources = BTreeSet::new();
        for path in paths {
            let found = if path.as_os_str().is_empty() { Vec::new() } else { self.sources_under(&path)? };
            ensure!(
                !found.is_empty(),
                "`{}` is not in the library, so nothing was removed; `ragwell docs` lists what is",
                path.display()
            );
            sources.extend(found);
        }
        self.erase(sources, call)
    }
}

impl Handle<ListDocuments> for Ingestor {
    fn handle(&mut self, _: ListDocuments, _: &Call) -> Result<Vec<StoredDocument>> {
        Ok(self
            .store
            .documents()?
            .into_iter()
            .map(|(source, chunks)| StoredDocument { source, chunks: chunks as usize })
            .collect())
    }
}

impl Handle<Reindex> for Ingestor {
    fn handle(&mut self, _: Reindex, call: &Call) -> Result<usize> {
        let (embedder, mut done) = (self.environment.embedder(call)?, 0);
        let total = self.store.documents()?.iter().map(|(_, chunks)| *chunks as usize).sum();
        let count = self.store.replace_vectors(self.identity(&embedder), |batch| {
            call.count("embedding passages", done, total)?;
            done += batch.len();
            match embed(&embedder, batch.iter().map(|stored| &stored.chunk)) {
                Err(error) if error.is::<TooLong>() => {
                    batch.iter().map(|stored| embed_in_parts(&embedder, &stored.chunk)).collect()
                }
                vectors => vectors,
            }
        })?;
        self.save_index(&embedder)?;
        Ok(count)
    }
}
