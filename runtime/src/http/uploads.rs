//! Files that arrive as a request's body.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use actix_web::http::StatusCode;
use actix_web::http::header::ContentLength;
use actix_web::web::{self, Data, Payload};
use actix_web::{HttpMessage, HttpRequest};
use futures_util::StreamExt;
use ragwell_actors::collection_name;
use ragwell_actors::ingestor::Add;
use serde::Deserialize;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::gate::Admin;
use super::{Failure, Reply, Server, reply};
use crate::{AddReport, Addition, Cancel, FileProblem, Ragwell, StoredDocument};

const LONGEST_NAME: usize = 255;
const DEFAULT_COLLECTION: &str = "default";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    name: String,
    collection: Option<String>,
}

/// It becomes one part of a path.
fn check_name(name: &str, parameter: &'static str) -> Reply<()> {
    let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    if is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(Failure::parameter(
        parameter,
        &format!("must have 1 to {LONGEST_NAME} bytes, no slash, and no dot at its start"),
    ))
}

pub async fn upload(
    _: Admin,
    server: Data<Server>,
    web::Query(Upload { name, collection }): web::Query<Upload>,
    request: HttpRequest,
    mut body: Payload,
) -> Reply {
    let collection = collection.as_deref().map(collection_name).transpose()?;
    check_name(&name, "name")?;
    check_name(collection.as_deref().unwrap_or(DEFAULT_COLLECTION), "collection")?;
    let uploads = server.daemon.ragwell.actors.environment.uploads()?;
    let most = server.daemon.settings().upload_mb;
    let check_size =
        |bytes: usize| if bytes <= most << 20 { Ok(()) } else { Err(Failure::too_large(most, "serve.upload_mb")) };
    check_size(request.get_header::<ContentLength>().map_or(0, |length| length.0))?;
    std::fs::create_dir_all(&uploads)?;
    let mut file = NamedTempFile::new_in(&uploads)?;
    let mut size = 0;
    while let Some(bytes) = body.next().await {
        let bytes = bytes.map_err(Failure::invalid)?;
        size += bytes.len();
        check_size(size)?;
        file.write_all(&bytes)?;
    }
    let turn = server.shelving.clone().lock_owned().await;
    let stored = server.run(move |ragwell| {
        let _turn = turn;
        // A file that is left half added could not be put right by a client that has hung up.
        let ragwell = ragwell.with_cancel(&Cancel::default());
        let (path, collection) = destination(&ragwell, &uploads, &name, collection)?;
        store(&ragwell, file, &path, &collection)
    });
    reply(stored.await?)
}

/// The path and the collection of the document that the file is a new version of, or else new ones.
fn destination(ragwell: &Ragwell, uploads: &Path, name: &str, collection: Option<String>) -> Reply<(PathBuf, String)> {
    let documents = ragwell.documents()?;
    let wanted = name.to_lowercase();
    let is_namesake = |one: &&StoredDocument| {
        one.source.rsplit('/').next().is_some_and(|own| own.to_lowercase() == wanted)
            && collection.as_ref().is_none_or(|name| *name == one.collection)
    };
    let (mut uploaded, followed): (Vec<_>, Vec<_>) =
        documents.iter().filter(is_namesake).partition(|one| Path::new(&one.source).starts_with(uploads));
    if uploaded.iter().any(|one| one.collection != uploaded[0].collection) {
        let names = Vec::from_iter(uploaded.iter().map(|one| one.collection.as_str())).join(", ");
        let message = format!("several collections have a file `{name}` ({names}); name the one that this is for");
        return Err(Failure::new(StatusCode::CONFLICT, message));
    }
    uploaded.sort_by_key(|one| !one.source.ends_with(name));
    if let Some(older) = uploaded.first() {
        return Ok((older.source.clone().into(), older.collection.clone()));
    }
    if let Some(StoredDocument { source, collection, .. }) = followed.first() {
        let message = format!(
            "`{collection}` already follows {source}, whose facts would go on answering beside these; save the new version \
             there, or delete that document first, or give this file another name or collection"
        );
        return Err(Failure::new(StatusCode::CONFLICT, message));
    }
    let collection = collection.unwrap_or(DEFAULT_COLLECTION.into());
    // An upload that a person has moved to another collection keeps its path.
    let mut path = uploads.join(&collection).join(name);
    let mut number = 1;
    while documents.iter().any(|one| Path::new(&one.source) == path) {
        number += 1;
        path = uploads.join(&collection).join(number.to_string()).join(name);
    }
    Ok((path, collection))
}

/// A file that gives no document is not kept, and the one that it would have replaced stays.
fn store(ragwell: &Ragwell, file: NamedTempFile, path: &Path, collection: &str) -> Reply<AddReport> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    file.as_file().sync_all()?;
    let aside = tempfile::tempdir_in(ragwell.actors.environment.uploads()?)?;
    let old = aside.path().join("old");
    let replaces = path.exists();
    if replaces {
        std::fs::hard_link(path, &old)?;
    }
    file.persist(path).map_err(|error| error.error)?;
    File::open(folder)?.sync_all()?;
    let addition =
        Addition(Add { paths: vec![path.into()], collection: Some(collection.into()), watching: false, keeping: true });
    let failure = match ragwell.add_with(&addition) {
        Ok(report) => match report.failed.iter().chain(&report.skipped).next() {
            Some(problem) => refusal(ragwell, problem)?,
            None => return Ok(report),
        },
        Err(error) => error.into(),
    };
    if replaces {
        std::fs::rename(old, path)?;
        ragwell.add_with(&addition)?;
    } else if ragwell.remove([path]).is_err() {
        // The library never took note of it.
        std::fs::remove_file(path)?;
    }
    Err(failure)
}

fn refusal(ragwell: &Ragwell, FileProblem { path, reason, .. }: &FileProblem) -> Reply<Failure> {
    let message = format!("the file was not added: {reason}");
    // A sound scan that this machine cannot read is not the sender's fault.
    let lacks_ocr = ragwell.actors.environment.store()?.file(path)?.is_some_and(|file| file.awaits_ocr);
    Ok(if lacks_ocr { anyhow::anyhow!(message).into() } else { Failure::invalid(message) })
}

/// After a daemon was killed. Deletes what was half received, and has what arrived whole followed, so that the next
/// look at the folders adds it or lists it as failed.
pub fn recover(ragwell: &Ragwell) -> anyhow::Result<()> {
    let environment = &ragwell.actors.environment;
    let store = environment.store()?;
    for entry in std::fs::read_dir(environment.uploads()?).into_iter().flatten() {
        let entry = entry?;
        let collection = entry.file_name().to_string_lossy().into_owned();
        if collection.starts_with(".tmp") {
            std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()))?;
            continue;
        }
        for file in WalkDir::new(entry.path()).min_depth(1) {
            let path = file?.into_path();
            let source = path.to_string_lossy();
            if path.is_file() && store.folder(&source)?.is_none() && store.file(&source)?.is_none() {
                if ragwell_actors::is_readable(&path) {
                    store.put_named_files(&[(&source, &collection)])?;
                } else {
                    std::fs::remove_file(&path)?;
                }
            }
        }
    }
    Ok(())
}
