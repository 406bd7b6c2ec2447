//! Files that are sent to the library, and kept in its data folder.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use ragwell_core::collection_name;
use ragwell_search::{AddReport, FileProblem, StoredDocument, is_readable};
use ragwell_store::Store;
use ragwell_team::ingestor::Add;
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::error::{Error, ErrorKind, Result};
use super::handle::Ragwell;

const MAX_NAME_BYTES: usize = 255;
const MAX_FOLDER_BYTES: usize = 1024;
const DEFAULT_COLLECTION: &str = "default";

/// The name and the collection of a file to upload, checked to be safe as parts of a path.
#[derive(Clone, Debug)]
pub struct UploadName {
    /// The file's name, after its folders if it has any.
    file: String,
    collection: Option<String>,
}

impl UploadName {
    /// Without a collection, a new version stays in its document's collection, and a new file joins `default`.
    pub fn new(file: &str, collection: Option<&str>) -> Result<Self> {
        let collection = match collection {
            Some(typed) => Some(collection_name(typed).map_err(Error::new)?),
            None => None,
        };
        check_path_part(file, "name")?;
        check_path_part(collection.as_deref().unwrap_or(DEFAULT_COLLECTION), "collection")?;
        Ok(Self { file: file.into(), collection })
    }

    /// Puts the file into a folder of its collection, such as `Policies/2026`.
    pub fn in_folder(self, folder: &str) -> Result<Self> {
        if folder.len() > MAX_FOLDER_BYTES {
            return Err(Error::in_parameter(
                "folder",
                &format!("is over the limit of {MAX_FOLDER_BYTES} bytes; shorten it"),
            ));
        }
        for part in folder.split('/') {
            check_path_part(part, "folder")?;
        }
        let file = match folder.split_once('/').unwrap_or((folder, "")) {
            (top, rest) if is_spare_folder(top) => Path::new(&format!("{top} (folder)")).join(rest).join(self.file),
            _ => Path::new(folder).join(self.file),
        };
        Ok(Self { file: file.to_string_lossy().into(), ..self })
    }
}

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

/// Where an upload is kept.
struct Destination {
    path: PathBuf,
    collection: String,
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
        let Destination { path, collection } = destination(&self.documents()?, &uploads, upload.name)?;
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

fn check_path_part(name: &str, parameter: &'static str) -> Result<()> {
    let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    let complaint = format!("must have 1 to {MAX_NAME_BYTES} bytes, no slash, and no dot at its start");
    Err(Error::in_parameter(parameter, &complaint))
}

/// The place of the document that the file is a new version of, or else a new place.
fn destination(documents: &[StoredDocument], uploads: &Path, name: UploadName) -> Result<Destination> {
    let (mut uploaded, followed): (Vec<_>, Vec<_>) = documents
        .iter()
        .filter(|document| is_namesake(document, uploads, &name))
        .partition(|document| Path::new(&document.source).starts_with(uploads));
    let UploadName { file, collection } = name;
    if uploaded.iter().any(|document| document.collection != uploaded[0].collection) {
        let names: Vec<&str> = uploaded.iter().map(|document| document.collection.as_str()).collect();
        let names = names.join(", ");
        let message = format!("several collections have a file `{file}` ({names}); name the one that this is for");
        return Err(Error::with_message(ErrorKind::Conflict, message));
    }
    // A name in the very same case comes first.
    uploaded.sort_by_key(|document| !document.source.ends_with(file.as_str()));
    if let Some(older) = uploaded.first() {
        return Ok(Destination { path: older.source.clone().into(), collection: older.collection.clone() });
    }
    if let Some(StoredDocument { source, collection, .. }) = followed.first() {
        let message = format!(
            "`{collection}` already follows {source}, whose facts would go on answering beside these; save the new version \
             there, or delete that document first, or give this file another name or collection"
        );
        return Err(Error::with_message(ErrorKind::Conflict, message));
    }
    let collection = collection.unwrap_or(DEFAULT_COLLECTION.into());
    // An upload that a person has moved to another collection keeps its path, so the usual path may be taken.
    let mut path = uploads.join(&collection).join(&file);
    let mut number = 1;
    while documents.iter().any(|document| Path::new(&document.source) == path) {
        number += 1;
        path = uploads.join(&collection).join(number.to_string()).join(&file);
    }
    Ok(Destination { path, collection })
}

/// Whether a folder's name is one that `destination` gives where the usual path is taken.
fn is_spare_folder(name: &str) -> bool {
    name.parse::<u8>().is_ok()
}

fn is_namesake(document: &StoredDocument, uploads: &Path, name: &UploadName) -> bool {
    let wanted = name.file.to_lowercase();
    let has_the_name = match Path::new(&document.source).strip_prefix(uploads) {
        Ok(own) => {
            let own = own.to_string_lossy().to_lowercase();
            let in_collection = own.split_once('/').map_or(own.as_str(), |(_, rest)| rest);
            let in_spare_folder = in_collection.split_once('/').filter(|(top, _)| is_spare_folder(top));
            in_spare_folder.map_or(in_collection, |(_, rest)| rest) == wanted
        }
        Err(_) => Path::new(&document.source.to_lowercase()).ends_with(wanted),
    };
    has_the_name && name.collection.as_ref().is_none_or(|collection| *collection == document.collection)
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
