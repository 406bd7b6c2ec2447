//! The first step of adding: which files there are, and which stored ones have gone. No file is opened.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ragwell_documents::{Format, Found, Mounts, spellings};
use ragwell_store::FileRecord;

use super::{AddReport, FileProblem, Ingestor};

const DEFAULT_COLLECTION: &str = "default";
/// Some disks keep times to two seconds, so a file this fresh may change again without its time doing so.
const SETTLED: Duration = Duration::from_secs(2);

pub struct Candidate {
    pub format: Format,
    /// As it is now. What came of reading it is that of `known`.
    pub record: FileRecord,
    pub known: Option<FileRecord>,
    /// Whether it changed a moment ago.
    pub is_fresh: bool,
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
}

impl Ingestor {
    /// Returns the files, and the stored ones that are to go.
    pub(super) fn survey(
        &self,
        paths: &[PathBuf],
        collection: Option<&str>,
        watching: bool,
        report: &mut AddReport,
    ) -> Result<(Vec<Candidate>, BTreeSet<String>)> {
        let (mounts, folders) = (Mounts::read()?, self.store.folders()?);
        let inherited = |path: &Path| {
            let nearest = folders.iter().rfind(|(folder, ..)| path.starts_with(folder));
            nearest.map_or(DEFAULT_COLLECTION, |(.., collection)| collection).to_owned()
        };
        let (mut files, mut seen, mut ignored) = (Vec::new(), HashMap::new(), Vec::new());
        let mut unopened = Vec::new();
        let left_out: HashSet<PathBuf> =
            self.store.left_out()?.into_iter().filter(|_| watching).map(Into::into).collect();
        for found in paths.iter().flat_map(|path| self.discover(path)) {
            if found.path().ancestors().any(|path| left_out.contains(path))
                && self.store.file(&found.path().to_string_lossy())?.is_none()
            {
                report
                    .skipped
                    .push(FileProblem::new(found.path(), "it was removed; `ragwell add` brings it back".into()));
                continue;
            }
            match found {
                Found::File(path, format) => {
                    let real = path.canonicalize().unwrap_or_else(|_| path.clone());
                    let mount = mounts.holding(&real).to_string_lossy().into();
                    match seen.entry(real) {
                        Entry::Vacant(new) => {
                            let mut file = self.candidate(new.insert(path), format, mount)?;
                            let kept = file.known.as_ref().map(|known| known.collection.as_str());
                            file.record.collection = (collection.or(kept).map(String::from))
                                .unwrap_or_else(|| inherited(file.record.source.as_ref()));
                            files.push(file);
                        }
                        Entry::Occupied(first) if *first.get() == path => {}
                        Entry::Occupied(first) => {
                            ignored.extend(self.store.file(&path.to_string_lossy())?);
                            let reason = format!("it is the same file as {}", first.get().display());
                            report.skipped.push(FileProblem::new(&path, reason));
                        }
                    }
                }
                Found::Ignored(path, reason) => {
                    ignored.extend(self.store.files_under(&path.to_string_lossy())?);
                    report.skipped.push(FileProblem::new(&path, reason));
                }
                Found::Skipped(path, reason) => {
                    let problem = FileProblem::new(&path, reason);
                    if let Some(known) = self.store.file(&problem.path)? {
                        ignored.extend(self.store.document_hash(&problem.path)?.is_none().then_some(known));
                    }
                    report.skipped.push(problem);
                }
                Found::Failed(path, reason) => {
                    let problem = FileProblem::new(&path, reason);
                    if path.symlink_metadata().is_ok() && self.store.document_hash(&problem.path)?.is_none() {
                        let (source, mount) = (problem.path.clone(), mounts.holding(&path).to_string_lossy().into());
                        let kept = self.store.file(&source)?.map_or_else(|| inherited(&path), |known| known.collection);
                        let (problem, collection) =
                            (Some(problem.reason.clone()), collection.map_or(kept, String::from));
                        unopened.push(FileRecord {
                            source,
                            collection,
                            mount,
                            problem,
                            failed: true,
                            ..FileRecord::default()
                        });
                    }
                    report.failed.push(problem);
                }
            }
        }
        let mut gone: BTreeSet<String> = ignored.into_iter().map(|file| file.source).collect();
        for source in paths.iter().filter(|_| watching).flat_map(|path| spellings(path)) {
            let is_deleted = |file: &FileRecord| {
                has_gone(&file.source) && source.parent().is_some_and(Path::is_dir) && mounts.has(file.mount.as_ref())
            };
            gone.extend(self.store.file(&source.to_string_lossy())?.filter(is_deleted).map(|file| file.source));
        }
        // A folder that is itself missing may only be unmounted, so its documents stay.
        for folder in paths.iter().filter(|path| path.is_dir()) {
            let (real, inode) = (folder.canonicalize()?, folder.metadata()?.ino() as i64);
            let known = folders.iter().find(|(known, ..)| real == Path::new(known));
            // Where a disk was, its mount point is left: empty, and another folder than before.
            let is_stand_in = known.is_some_and(|(_, before, _)| *before != inode)
                && folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            let missing = self.files_under(folder)?.into_iter().filter(|file| has_gone(&file.source));
            let (away, deleted): (Vec<_>, Vec<_>) =
                missing.partition(|file| is_stand_in || !mounts.has(file.mount.as_ref()));
            gone.extend(deleted.into_iter().map(|file| file.source));
            if !away.is_empty() {
                let reason = format!(
                    "the disk of {} of its files seems not to be mounted, so they are kept; mount it, or `ragwell remove` them",
                    away.len()
                );
                report.failed.push(FileProblem::new(&real, reason));
            }
            collection.map(|name| self.store.move_folders_under(&real.to_string_lossy(), name)).transpose()?;
            let collection = collection.map_or_else(|| inherited(&real), String::from);
            let is_new = known.is_none_or(|(_, before, name)| (*before, name) != (inode, &collection));
            if is_new && !is_stand_in {
                self.store.put_folder(&real.to_string_lossy(), inode, &collection)?;
            }
        }
        for record in &unopened {
            if self.store.file(&record.source)?.as_ref() != Some(record) {
                self.store.put_file(record, None)?;
            }
        }
        let wanted: HashSet<_> =
            files.iter().map(|file| &file.record).chain(&unopened).map(|file| &file.source).collect();
        gone.retain(|source| !wanted.contains(source));
        Ok((files, gone))
    }

    /// Without the data folder, if that lies inside.
    fn discover(&self, path: &Path) -> Vec<Found> {
        let (mut found, own) = (ragwell_documents::discover(path), self.environment.data_dir.canonicalize());
        if let Some(own) = own.ok().filter(|own| !spellings(path).iter().any(|path| path.starts_with(own))) {
            found.retain(|found| !found.path().starts_with(&own));
        }
        found
    }

    fn candidate(&self, path: &Path, format: Format, mount: String) -> Result<Candidate> {
        let source = path.to_string_lossy().into_owned();
        let (known, facts) = (self.store.file(&source)?, path.metadata().ok());
        let changed = |facts: &std::fs::Metadata| {
            SystemTime::UNIX_EPOCH + Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32)
        };
        let stamp =
            facts.as_ref().filter(|facts| changed(facts).elapsed().is_ok_and(|age| age > SETTLED)).map(|facts| {
                let (size, modified, changed) = (facts.len(), facts.mtime(), (facts.ctime(), facts.ctime_nsec()));
                format!("{} {size} {modified} {changed:?}", self.recipe(format))
            });
        let is_fresh = facts.as_ref().is_some_and(|facts| changed(facts).elapsed().is_ok_and(|age| age <= SETTLED));
        let record = FileRecord {
            source,
            stamp: stamp.unwrap_or_default(),
            modified: facts.map_or(0, |facts| facts.mtime()),
            mount,
            ..known.clone().unwrap_or_default()
        };
        Ok(Candidate { format, record, known, is_fresh })
    }
}

/// Not so if it merely cannot be looked at.
fn has_gone(source: &str) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    std::fs::metadata(source).map_or_else(|error| matches!(error.kind(), NotFound | NotADirectory), |it| it.is_dir())
}
