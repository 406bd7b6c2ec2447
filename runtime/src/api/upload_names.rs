//! An upload's name, and where in the data folder it is kept.

use std::path::{Path, PathBuf};

use ragwell_core::collection_name;
use ragwell_store::Store;

use super::error::{Error, ErrorKind, Result};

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

/// Where an upload is kept.
pub(super) struct Destination {
    pub path: PathBuf,
    pub collection: String,
}

struct Document {
    source: String,
    collection: String,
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
pub(super) fn destination(store: &Store, uploads: &Path, name: UploadName) -> Result<Destination> {
    let listed = store.documents_with_collections().map_err(Error::new)?;
    let documents = Vec::from_iter(listed.into_iter().map(|(source, collection)| Document { source, collection }));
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
    if let Some(Document { source, collection }) = followed.first() {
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

fn is_namesake(document: &Document, uploads: &Path, name: &UploadName) -> bool {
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
