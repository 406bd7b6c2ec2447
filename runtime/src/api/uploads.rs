//! Files that are sent to the library, and kept in its data folder.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use ragwell_search::{AddReport, FileProblem, is_readable};
use ragwell_store::Store;
use ragwell_team::ingestor::Add;
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::error::{Error, ErrorKind, Result};
use super::handle::Ragwell;
use super::upload_names::{Destination, UploadName, destination};

/// A file that is being received. Dropping it deletes what has arrived.
#[derive(Debug)]
pub struct Upload {
    name: UploadName,
    file: NamedTempFile,
}

impl Upload {
    /// Appends the file's next bytes.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(cannot_write)
    }
}

/// An upload that is in the library.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Uploaded {
    /// The document's path.
    pub source: PathBuf,
    /// Whether it is new, a new version or unchanged.
    #[serde(flatten)]
    pub report: AddReport,
}

impl Ragwell {
    /// The folder that holds the uploaded documents.
    pub fn uploads_folder(&self) -> Result<PathBuf> {
        self.actors().resources.data.uploads().map_err(Error::new)
    }

    /// Makes an empty upload, to be filled and then given to [`add_upload`](Self::add_upload).
    pub fn begin_upload(&self, name: UploadName) -> Result<Upload> {
        let folder = self.uploads_folder()?;
        std::fs::create_dir_all(&folder).map_err(cannot_write)?;
        let file = NamedTempFile::new_in(&folder).map_err(cannot_write)?;
        Ok(Upload { name, file })
    }

    /// Indexes an upload, in place of an earlier upload of the same name. A file that gives no document is not kept, and
    /// the one that it would have replaced stays. Two uploads of one name must not be added at the same time.
    pub fn add_upload(&self, upload: Upload) -> Result<Uploaded> {
        let uploads = self.uploads_folder()?;
        let Destination { path, collection } = destination(&self.client.store()?, &uploads, upload.name)?;
        let aside = tempfile::tempdir_in(&uploads).map_err(cannot_write)?;
        let old_version = aside.path().join("old");
        let replaces = path.exists();
        if replaces {
            std::fs::hard_link(&path, &old_version).map_err(cannot_write)?;
        }
        put_in_place(upload.file, &path).map_err(cannot_write)?;

        let add = Add { paths: vec![path.clone()], collection: Some(collection), watching: false, keeping: true };
        let ingestor = &self.actors().ingestor;
        let error = match self.send(ingestor, add.clone()) {
            Ok(report) => match report.failed.first().or(report.skipped.first()) {
                Some(problem) => self.refusal(problem)?,
                None => return Ok(Uploaded { source: path, report }),
            },
            Err(error) => error,
        };
        if replaces {
            std::fs::rename(old_version, &path).map_err(cannot_write)?;
            self.send(ingestor, add)?;
        } else if self.remove([&path]).is_err() {
            // The library never took note of the file.
            std::fs::remove_file(&path).map_err(cannot_write)?;
        }
        Err(error)
    }

    /// Tidies up after a server that was killed. Deletes what was half received, and follows what arrived whole, so that
    /// the next scan of the folders adds it or lists it as failed.
    pub fn recover_uploads(&self) -> Result<()> {
        let store = self.client.store()?;
        recover(&self.uploads_folder()?, &store).map_err(Error::new)
    }

    fn refusal(&self, problem: &FileProblem) -> Result<Error> {
        let file = self.client.store()?.file(&problem.path).map_err(Error::new)?;
        // A sound scan that this machine cannot read is not the sender's fault.
        let lacks_ocr = file.is_some_and(|file| file.awaits_ocr);
        let kind = if lacks_ocr { ErrorKind::Other } else { ErrorKind::InvalidRequest };
        Ok(Error::with_message(kind, format!("the file was not added: {}", problem.reason)))
    }
}

/// Moves the file to `path`, so that a crash leaves either the old version or the whole new one.
fn put_in_place(file: NamedTempFile, path: &Path) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|error| error.error)?;
    File::open(folder)?.sync_all()
}

fn recover(uploads: &Path, store: &Store) -> anyhow::Result<()> {
    let Ok(entries) = std::fs::read_dir(uploads) else { return Ok(()) };
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(".tmp") {
            std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()))?;
        } else {
            recover_collection(&entry.path(), &name, store)?;
        }
    }
    Ok(())
}

fn recover_collection(folder: &Path, collection: &str, store: &Store) -> anyhow::Result<()> {
    for file in WalkDir::new(folder).min_depth(1) {
        let path = file?.into_path();
        let source = path.to_string_lossy().into_owned();
        if !path.is_file() || store.folder(&source)?.is_some() || store.file(&source)?.is_some() {
            continue;
        }
        if is_readable(&path) {
            store.put_named_files(&[(source.as_str(), collection)])?;
        } else {
            std::fs::remove_file(&path)?;
        }
    }
    Ok(())
}

fn cannot_write(error: std::io::Error) -> Error {
    Error::new(anyhow::Error::from(error).context("the daemon cannot write to its data folder; make room there"))
}
