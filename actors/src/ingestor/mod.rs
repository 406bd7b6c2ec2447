//! The Ingestor keeps the library in step with files: it has them read, and cuts and embeds them.

mod disk;
mod pass;
mod pictures;
mod places;
mod removal;
mod report;
mod survey;
mod tracking;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ragwell_documents::{Mounts, spellings};
use ragwell_inference::Embedder;
use ragwell_store::{EmbedderId, FileRecord, Store};
use serde::{Deserialize, Serialize};

pub use removal::Remove;
pub use report::{AddReport, FileProblem, Inventory, StoredDocument, Unread};

use crate::parser::PlacedParser;
use crate::supervision::{Address, Call, Handle, Request};
use crate::{Environment, retirement, scope};
use disk::has_gone;
use pass::Pass;
use tracking::Tracker;

const LONGEST_LOOK: Duration = Duration::from_secs(15);

/// Adds files and folders. Adding a folder again also sets its files aside that are gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Add {
    pub paths: Vec<PathBuf>,
    /// Without it, a file stays in its collection, and a new one joins its folder's.
    pub collection: Option<String>,
    /// For each look but the first: a failed file is not tried again until it changes, and what a person has
    /// removed stays out. A look that takes long leaves the rest to the next, so that other requests get their turn.
    pub watching: bool,
    /// For an upload. No document is set aside, even if its file now holds no text, and a backlog of pictures is left to
    /// the next look.
    pub keeping: bool,
}

/// Embeds the stored text again, and any pictures that need it, and replies with the number of chunks.
#[derive(Serialize, Deserialize)]
pub struct Reindex;

impl Request for Add {
    type Reply = AddReport;
}

impl Request for Reindex {
    type Reply = usize;
}

pub struct Ingestor {
    environment: Arc<Environment>,
    store: Store,
    parser: Address<PlacedParser>,
    image_encoder_failed: bool,
}

impl Ingestor {
    pub fn new((environment, parser): (Arc<Environment>, Address<PlacedParser>)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, parser, image_encoder_failed: false })
    }

    fn identity<'a>(&'a self, embedder: &'a Embedder) -> EmbedderId<'a> {
        EmbedderId { name: &self.environment.settings.embedder, hash: &embedder.hash }
    }

    /// So that the next question need not build it.
    fn build_index(&self, call: &Call) -> Result<()> {
        self.store.build_graphs(&call.on_indexing())
    }

    fn files_under(&self, path: &Path) -> Result<Vec<FileRecord>> {
        let under = |path: &PathBuf| self.store.files_under(&path.to_string_lossy());
        Ok(spellings(path).iter().map(under).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Takes the paths that a watcher cannot look at out of `paths`, and returns those of them that are missing.
    fn take_missing(&self, paths: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let left_out: HashSet<PathBuf> = self.store.left_out()?.into_iter().map(|one| one.source.into()).collect();
        paths.retain(|path| !left_out.contains(path));
        let mut missing = Vec::new();
        for path in paths.iter().filter(|path| path.symlink_metadata().is_err()) {
            for spelling in spellings(path) {
                let source = spelling.to_string_lossy();
                // One that was never there is an error, for the look to report.
                if self.store.folder(&source)?.is_some() || self.store.trace_at(&source)?.is_some() {
                    missing.push(path.clone());
                    break;
                }
            }
        }
        let is_missing: HashSet<&PathBuf> = missing.iter().collect();
        paths.retain(|path| !is_missing.contains(path));
        Ok(missing)
    }

    fn add(&self, order: Add, call: &Call) -> Result<AddReport> {
        let Add { mut paths, collection, watching, keeping } = order;
        let collection = collection.as_deref().map(scope::collection_name).transpose()?;
        let missing = if watching { self.take_missing(&mut paths)? } else { Vec::new() };
        let mounts = Mounts::read()?;
        let listing = self.list(&paths, &mounts, call)?;
        let mut tracker = Tracker::new(&self.store, &mounts, collection.as_deref(), watching, call)?;
        let mut report = AddReport::default();
        let files = self.survey(&paths, listing, &mut tracker, &mut report)?;
        // A file that was added by name has been deleted if its folder and its disk are still there.
        for path in
            missing.iter().flat_map(|path| spellings(path)).filter(|path| path.parent().is_some_and(Path::is_dir))
        {
            let file = self.store.file(&path.to_string_lossy())?;
            tracker.gone.extend(
                file.filter(|file| has_gone(&file.source) && mounts.has(file.mount.as_ref())).map(|file| file.source),
            );
        }

        let pass = Pass::new(self, &tracker, call);
        if !watching {
            if !files.is_empty() {
                // A changed embedder is reported even if no file has changed.
                pass.embedder()?;
            }
            let named: HashSet<PathBuf> = paths.iter().flat_map(|path| spellings(path)).collect();
            named.iter().try_for_each(|path| self.store.let_in(&path.to_string_lossy()))?;
            let records = files.iter().map(|file| &file.record).filter(|file| named.contains(Path::new(&file.source)));
            self.store.put_named_files(&Vec::from_iter(
                records.map(|file| (file.source.as_str(), file.collection.as_str())),
            ))?;
        }
        let passed = pass.run(files, &mut report);
        drop(pass);
        // Whatever became of the other files, the text of those that have gone answers no more.
        if !keeping && !call.switch().is_cancelled() {
            let mut gone = tracker.gone;
            gone.extend(passed.iter().flatten().cloned());
            report.removed += self.set_aside(&gone, call)?;
        }
        passed?;
        for path in &missing {
            if !self.files_under(path)?.is_empty() {
                let reason = "it is missing, so its documents are kept; mount its disk, or `ragwell remove` it";
                report.failed.push(FileProblem::new(path, reason.into()));
            }
        }
        if report.updated > 0 {
            let fate =
                "rest on passages that have changed, and are not used; see `ragwell corrections` and `ragwell pins`";
            removal::note_dependents(self.store.flagged()?, fate, call)?;
        }
        self.expire(call)?;
        self.build_index(call)?;
        Ok(report)
    }
}

impl Handle<Add> for Ingestor {
    fn handle(&mut self, order: Add, call: &Call) -> Result<AddReport> {
        let briefly = order.watching || order.keeping;
        // Only a person moves documents between collections, or brings removed ones back.
        let report = if order.watching {
            self.add(order, call)?
        } else {
            retirement::noting_changes(&self.store, call, || self.add(order, call))?
        };
        self.embed_pictures_if_possible(briefly, call)?;
        Ok(report)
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
