//! The Ingestor keeps the library in step with files: it has them read, and cuts and embeds them.

mod pass;
mod pictures;
mod report;
mod survey;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ragwell_inference::Embedder;
use ragwell_store::{Dependents, EmbedderId, FileRecord, Store};
use serde::{Deserialize, Serialize};

pub use report::{AddReport, FileProblem, Inventory, StoredDocument, Unread};

use crate::parser::PlacedParser;
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, Progress, scope};
use pass::Pass;

const LONGEST_LOOK: Duration = Duration::from_secs(15);

/// Adds files and folders. Adding a folder again also removes its files that are gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Add {
    pub paths: Vec<PathBuf>,
    /// Without it, a file stays in its collection, and a new one joins its folder's.
    pub collection: Option<String>,
    /// For each look but the first: a failed file is not tried again until it changes, and a file is removed only when
    /// two looks have missed it, since programs save by emptying a file or by moving it aside. What a person has
    /// removed stays out. A look that takes long leaves the rest to the next, so that other requests get their turn.
    pub watching: bool,
    /// For an upload. No document is removed, even if its file now holds no text, and a backlog of pictures is left to
    /// the next look.
    pub keeping: bool,
}

/// Replies with the number of documents.
#[derive(Serialize, Deserialize)]
pub struct Remove(pub Vec<PathBuf>);

/// Embeds the stored text again, and any pictures that need it, and replies with the number of chunks.
#[derive(Serialize, Deserialize)]
pub struct Reindex;

impl Request for Add {
    type Reply = AddReport;
}

impl Request for Remove {
    type Reply = usize;
}

impl Request for Reindex {
    type Reply = usize;
}

pub struct Ingestor {
    environment: Arc<Environment>,
    store: Store,
    parser: Address<PlacedParser>,
    /// The files that the last look at them missed.
    missed: BTreeSet<String>,
    image_encoder_failed: bool,
}

impl Ingestor {
    pub fn new((environment, parser): (Arc<Environment>, Address<PlacedParser>)) -> Result<Self> {
        Ok(Self {
            store: environment.store()?,
            environment,
            parser,
            missed: BTreeSet::new(),
            image_encoder_failed: false,
        })
    }

    fn identity<'a>(&'a self, embedder: &'a Embedder) -> EmbedderId<'a> {
        EmbedderId { name: &self.environment.settings.embedder, hash: &embedder.hash }
    }

    /// Returns how many of the files had a document.
    fn erase(&self, files: BTreeSet<String>, call: &Call) -> Result<usize> {
        let mut sources = BTreeSet::new();
        for file in files {
            match self.store.document_hash(&file)? {
                Some(_) => _ = sources.insert(file),
                None => self.store.forget_file(&file)?,
            }
        }
        if sources.is_empty() {
            return Ok(0);
        }
        let sources = Vec::from_iter(sources);
        // It may also fail in its clean-up, when the documents are gone.
        let deleted = self.store.remove_documents(&sources);
        // A paused run's checkpoints hold passages, and it could not resume on another library anyway.
        if self.store.document_hash(&sources[0])?.is_none()
            && let Some(_lock) = self.environment.try_run_lock()?
        {
            self.store.abandon_run()?;
            self.environment.delete_checkpoints()?;
        }
        self.environment.sweep_features(&self.store)?;
        note_dependents(deleted?, "were deleted with their documents", call)?;
        let mut marked = Vec::new();
        for adapter in self.store.adapters()? {
            if self.store.removed_sources(&adapter.id)?.iter().any(|source| sources.binary_search(source).is_ok()) {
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
    fn build_index(&self, call: &Call) -> Result<()> {
        self.store.build_graphs(&call.on_indexing())
    }

    fn files_under(&self, path: &Path) -> Result<Vec<FileRecord>> {
        let under = |path: &PathBuf| self.store.files_under(&path.to_string_lossy());
        Ok(ragwell_documents::spellings(path).iter().map(under).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn note_dependents(Dependents { corrections, pins }: Dependents, fate: &str, call: &Call) -> Result<()> {
    if corrections + pins == 0 {
        return Ok(());
    }
    call.report(Progress::Note(format!("corrections ({corrections}) and pins ({pins}) {fate}")))
}

impl Handle<Add> for Ingestor {
    fn handle(&mut self, Add { mut paths, collection, watching, keeping }: Add, call: &Call) -> Result<AddReport> {
        let (collection, mut report) =
            (collection.as_deref().map(scope::collection_name).transpose()?, AddReport::default());
        let named: HashSet<PathBuf> = paths.iter().flat_map(|path| ragwell_documents::spellings(path)).collect();
        if watching {
            let left_out: HashSet<PathBuf> = self.store.left_out()?.into_iter().map(Into::into).collect();
            paths.retain(|path| !left_out.contains(path));
        } else {
            named.iter().try_for_each(|path| self.store.let_in(&path.to_string_lossy()))?;
        }
        let (files, mut gone) = self.survey(&paths, collection.as_deref(), watching, &mut report)?;
        let pass = Pass::new(self, watching, call);
        if !watching && !files.is_empty() {
            // A changed embedder is reported even if no file has changed.
            pass.embedder()?;
        }
        if !watching {
            let records = files.iter().map(|file| &file.record).filter(|file| named.contains(Path::new(&file.source)));
            self.store.put_named_files(&Vec::from_iter(
                records.map(|file| (file.source.as_str(), file.collection.as_str())),
            ))?;
        }
        match pass.run(files, &mut report)? {
            Some(emptied) if !keeping => gone.extend(emptied),
            // A file that seems gone may be one that was renamed, and has not been read yet.
            _ => gone.clear(),
        }
        let missed: BTreeSet<_> = gone.extract_if(.., |source| watching && !self.missed.contains(source)).collect();
        report.removed = self.erase(gone, call)?;
        if report.updated > 0 {
            let fate =
                "rest on passages that have changed, and are not used; see `ragwell corrections` and `ragwell pins`";
            note_dependents(self.store.flagged()?, fate, call)?;
        }
        self.build_index(call)?;
        drop(pass);
        // Several watchers may take turns, each with paths of its own.
        self.missed.retain(|source| !Path::new(source).ancestors().any(|path| named.contains(path)));
        self.missed.extend(missed);
        self.embed_pictures_if_possible(watching || keeping, call)?;
        Ok(report)
    }
}

impl Handle<Remove> for Ingestor {
    fn handle(&mut self, Remove(paths): Remove, call: &Call) -> Result<usize> {
        let mut sources = BTreeSet::new();
        for path in &paths {
            let found = if path.as_os_str().is_empty() { Vec::new() } else { self.files_under(path)? };
            ensure!(
                !found.is_empty(),
                "`{}` is not in the library, so nothing was removed; `ragwell docs` lists what is",
                path.display()
            );
            sources.extend(found.into_iter().map(|file| file.source));
        }
        for path in paths.iter().flat_map(|path| ragwell_documents::spellings(path)) {
            self.store.leave_out(&path.to_string_lossy())?;
            self.store.forget_folders_under(&path.to_string_lossy())?;
        }
        // An upload has no other owner, and nothing of it may stay.
        let uploads = self.environment.uploads()?;
        for upload in sources.iter().map(Path::new).filter(|path| path.starts_with(&uploads) && path.exists()) {
            std::fs::remove_file(upload)?;
        }
        let removed = self.erase(sources, call)?;
        self.build_index(call).map(|()| removed)
    }
}

impl Handle<Reindex> for Ingestor {
    fn handle(&mut self, _: Reindex, call: &Call) -> Result<usize> {
        let (embedder, total) = (self.environment.embedder(call)?, self.store.chunk_count()?);
        let chunks = self.store.replace_vectors(
            self.identity(&embedder),
            |batch, done| {
                call.count("embedding passages", done, total.max(done))?;
                self.environment.embed_all(
                    &embedder,
                    &Vec::from_iter(batch.iter().map(|stored| &stored.chunk)),
                    call,
                    &|| Ok(()),
                )
            },
            &call.on_indexing(),
        )?;
        self.embed_pictures(false, call).map(|()| chunks)
    }
}
