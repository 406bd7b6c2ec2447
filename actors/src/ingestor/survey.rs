//! The first step of adding: which files there are, and which stored ones have gone.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ragwell_documents::{Format, Found, Mounts, spellings};
use ragwell_store::{FileRecord, Followed};

use super::disk::{has_gone, identity};
use super::places::{self, Places};
use super::tracking::{Arrival, Tracker};
use super::{AddReport, FileProblem, Ingestor};
use crate::supervision::Call;

/// Some disks keep times to two seconds, so a file this fresh may change again without its time doing so.
const SETTLED: Duration = Duration::from_secs(2);

pub struct Candidate {
    pub format: Format,
    /// As it is now. What came of reading it is that of `known`.
    pub record: FileRecord,
    pub known: Option<FileRecord>,
    /// Whether it changed a moment ago.
    pub is_fresh: bool,
    pub arrival: Arrival,
    /// It is read again when this changes.
    pub recipe: String,
    /// For a web page, the paths whose pictures it must not bring in.
    pub off_limits: Vec<PathBuf>,
}

impl Candidate {
    /// Whether these same bytes were read before with no page left waiting. A hash starts with that of the bytes.
    pub fn was_read_whole(&self) -> bool {
        let bytes = self.record.hash.split(' ').next();
        self.known.as_ref().is_some_and(|known| !known.awaits_ocr && known.hash.split(' ').next() == bytes)
    }

    pub fn is_untouched(&self) -> bool {
        !self.record.stamp.is_empty() && self.known.as_ref().is_some_and(|known| known.stamp == self.record.stamp)
    }

    /// For a file that turns out not to be the one that was known under its path.
    pub fn forget_known(&mut self) {
        if self.known.take().is_some_and(|known| known.hash == self.record.hash) {
            self.record.hash.clear();
        }
    }
}

/// What lies under the paths of one look.
pub struct Listing {
    files: Vec<Candidate>,
    others: Vec<Found>,
}

impl Ingestor {
    /// Finds the files, and follows the renames of folders that they show.
    pub(super) fn list(&self, paths: &[PathBuf], mounts: &Mounts, call: &Call) -> Result<Listing> {
        let mut listing = Listing { files: Vec::new(), others: Vec::new() };
        let mut seen = HashMap::<PathBuf, PathBuf>::new();
        for found in paths.iter().flat_map(|path| self.discover(path)) {
            let Found::File(path, format) = found else {
                listing.others.push(found);
                continue;
            };
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            match seen.get(&real) {
                Some(first) if *first == path => {}
                Some(first) => {
                    listing.others.push(Found::Ignored(path, format!("it is the same file as {}", first.display())))
                }
                None => {
                    listing.files.push(self.candidate(&path, format, mounts.holding(&real))?);
                    seen.insert(real, path);
                }
            }
        }
        let new = listing.files.iter().filter(|file| file.known.is_none());
        places::follow_renames(&self.store, &Vec::from_iter(new.map(|file| Path::new(&file.record.source))), call)?;
        Ok(listing)
    }

    /// Returns the files to bring up to date, and leaves the stored ones that are to go with the tracker.
    pub(super) fn survey(
        &self,
        paths: &[PathBuf],
        Listing { mut files, others }: Listing,
        tracker: &mut Tracker,
        report: &mut AddReport,
    ) -> Result<Vec<Candidate>> {
        // Before any is given a collection, since a person may be naming another for the folder.
        for folder in paths.iter().filter(|path| path.is_dir()) {
            self.survey_folder(folder, tracker, report)?;
        }
        tracker.places = Places::load(&self.store)?;
        for file in &mut files {
            tracker.trace_by_name(file)?;
        }
        for file in files.extract_if(.., |file| file.arrival == Arrival::Removed) {
            report.skipped.push(FileProblem::removed(file.record.source.as_ref()));
        }
        if files.iter().any(|file| file.format == Format::Html) {
            self.limit_pictures(&mut files, &others, &tracker.places)?;
        }
        let mut wanted: HashSet<String> = files.iter().map(|file| file.record.source.clone()).collect();
        for found in others {
            wanted.extend(self.pass_over(found, tracker, report)?);
        }
        if tracker.watching {
            for path in paths.iter().filter(|path| path.is_dir()) {
                tracker.watch_removed(path)?;
            }
        }
        tracker.gone.retain(|source| !wanted.contains(source));
        Ok(files)
    }

    /// A folder that is itself missing may only be unmounted, so it is not surveyed, and its documents stay.
    fn survey_folder(&self, folder: &Path, tracker: &mut Tracker, report: &mut AddReport) -> Result<()> {
        let real = folder.canonicalize()?;
        let source = real.to_string_lossy().into_owned();
        let inode = folder.metadata()?.ino() as i64;
        let known = self.store.folder(&source)?;
        // Where a disk was, its mount point is left: empty, and another folder than before.
        let is_stand_in = known.as_ref().is_some_and(|known| known.inode != inode)
            && folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let mut away = 0;
        for file in self.files_under(folder)?.into_iter().filter(|file| has_gone(&file.source)) {
            if is_stand_in || !tracker.mounts.has(file.mount.as_ref()) {
                away += 1;
            } else {
                tracker.gone.insert(file.source);
            }
        }
        if away > 0 {
            let reason = format!(
                "the disk of {away} of its files seems not to be mounted, so they are kept; mount it, or `ragwell remove` them"
            );
            report.failed.push(FileProblem::new(&real, reason));
        }
        if let Some(name) = tracker.collection {
            self.store.move_folders_under(&source, name)?;
        }
        let collection = tracker.collection.unwrap_or(tracker.places.collection_at(&real)).into();
        let followed = Followed { source, inode, identity: identity(&real), collection };
        if known.as_ref() != Some(&followed) && !is_stand_in {
            self.store.put_folder(&followed)?;
        }
        Ok(())
    }

    /// Reports what is no file to read. Returns its path if it is recorded as failed.
    fn pass_over(&self, found: Found, tracker: &mut Tracker, report: &mut AddReport) -> Result<Option<String>> {
        let source = found.path().to_string_lossy().into_owned();
        let known = self.store.file(&source)?;
        let has_document = self.store.document_hash(&source)?.is_some();
        match found {
            _ if tracker.watching && known.is_none() && tracker.places.leaves_out(source.as_ref()) => {
                report.skipped.push(FileProblem::removed(source.as_ref()));
            }
            Found::Ignored(path, reason) => {
                tracker.gone.extend(self.store.files_under(&source)?.into_iter().map(|file| file.source));
                report.skipped.push(FileProblem::new(&path, reason));
            }
            Found::Skipped(path, reason) => {
                if known.is_some() && !has_document {
                    tracker.gone.insert(source);
                }
                report.skipped.push(FileProblem::new(&path, reason));
            }
            Found::Failed(path, reason) => {
                report.failed.push(FileProblem::new(&path, reason.clone()));
                if path.symlink_metadata().is_ok() && !has_document {
                    let trace = self.store.trace_at(&source)?;
                    let kept = trace.as_ref().map_or(tracker.places.collection_at(&path), |trace| &trace.collection);
                    let record = FileRecord {
                        source,
                        collection: tracker.collection.unwrap_or(kept).into(),
                        mount: tracker.mounts.holding(&path).to_string_lossy().into(),
                        problem: Some(reason),
                        failed: true,
                        ..FileRecord::default()
                    };
                    if known.as_ref() != Some(&record) {
                        self.store.put_file(&record, None)?;
                    }
                    return Ok(Some(record.source));
                }
            }
            Found::File(..) => {}
        }
        Ok(None)
    }

    /// A web page must not show its readers a picture that is in another collection, or that a person keeps out.
    fn limit_pictures(&self, files: &mut [Candidate], others: &[Found], places: &Places) -> Result<()> {
        let traces = self.store.traces_under("/")?;
        let mut closed: Vec<(&Path, Option<&str>)> = places.all().collect();
        closed.extend(
            others.iter().filter(|found| matches!(found, Found::Ignored(..))).map(|found| (found.path(), None)),
        );
        for trace in traces.iter().filter(|trace| Format::of(trace.source.as_ref()) == Ok(Format::Image)) {
            let path = Path::new(&trace.source);
            if trace.removed || trace.collection != places.collection_at(path) {
                closed.push((path, (!trace.removed).then_some(trace.collection.as_str())));
            }
        }
        closed.retain(|(path, _)| Format::of(path).ok().is_none_or(|format| format == Format::Image));
        closed.sort();
        closed.dedup();
        for page in files.iter_mut().filter(|file| file.format == Format::Html) {
            let folder = Path::new(&page.record.source).parent().unwrap_or(Path::new("/"));
            let first = closed.partition_point(|(path, _)| *path <= folder);
            let inside = closed[first..].iter().take_while(|(path, _)| path.starts_with(folder));
            let foreign = inside.filter(|(_, collection)| *collection != Some(page.record.collection.as_str()));
            page.off_limits = foreign.map(|(path, _)| path.to_path_buf()).collect();
            if !page.off_limits.is_empty() {
                let limits = ragwell_task::digest(format!("{:?}", page.off_limits));
                page.recipe += &limits;
                if !page.record.stamp.is_empty() {
                    page.record.stamp += &limits;
                }
            }
        }
        Ok(())
    }

    /// Without the data folder, if that lies inside.
    fn discover(&self, path: &Path) -> Vec<Found> {
        let mut found = ragwell_documents::discover(path);
        let own = self.environment.data_dir.canonicalize();
        if let Some(own) = own.ok().filter(|own| !spellings(path).iter().any(|path| path.starts_with(own))) {
            found.retain(|found| !found.path().starts_with(&own));
        }
        found
    }

    fn candidate(&self, path: &Path, format: Format, mount: &Path) -> Result<Candidate> {
        let source = path.to_string_lossy().into_owned();
        let known = self.store.file(&source)?;
        let recipe = self.recipe(format);
        let mut record = FileRecord {
            source,
            stamp: String::new(),
            modified: 0,
            mount: mount.to_string_lossy().into(),
            identity: identity(path),
            ..known.clone().unwrap_or_default()
        };
        let mut is_fresh = false;
        if let Ok(metadata) = path.metadata() {
            let changed = (metadata.ctime(), metadata.ctime_nsec());
            let age = (SystemTime::UNIX_EPOCH + Duration::new(changed.0.max(0) as u64, changed.1 as u32)).elapsed();
            is_fresh = age.as_ref().is_ok_and(|age| *age <= SETTLED);
            record.modified = metadata.mtime();
            if age.is_ok_and(|age| age > SETTLED) {
                record.stamp = format!("{recipe} {} {} {changed:?}", metadata.len(), metadata.mtime());
            }
        }
        Ok(Candidate { format, record, known, is_fresh, arrival: Arrival::default(), recipe, off_limits: Vec::new() })
    }
}
