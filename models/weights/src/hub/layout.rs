//! Which files make up a model's folder, and the hidden ones that record how far its download has come.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::progress::{Progress, TICK};
use super::revisions::is_plain;
use super::{OnDownload, verify};
use crate::{files, tensors};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
/// Without `tokenizer.json`, a model needs both of these files or else `WORD_PIECE_VOCABULARY`.
pub const BPE_VOCABULARY: [&str; 2] = ["vocab.json", "merges.txt"];
pub const WORD_PIECE_VOCABULARY: &str = "vocab.txt";
/// Lists the stages of a sentence-transformers model. A stage may have a folder of its own.
pub const MODULES: &str = "modules.json";
/// The optional files that every complete folder has been given, even an outdated one.
pub const OPTIONAL_FILES: [&str; 6] = [
    "tokenizer_config.json",
    "chat_template.jinja",
    "generation_config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    tensors::SHARD_INDEX,
];
/// The optional files that an outdated folder lacks, besides `modules.json` and the modules' own.
pub const NEWER_FILES: [&str; 3] =
    ["config_sentence_transformers.json", "special_tokens_map.json", "added_tokens.json"];

/// The folder of unfinished files, which is deleted when the model is complete.
pub const PARTIAL: &str = ".partial";
/// Says that the `config.json` of an incomplete folder has been compared with the hub's.
const CONFIG_CHECKED: &str = ".partial/config-checked";
/// Written last, so that a folder that has it has everything. It holds `VERSION`; ragwell 0.1 left it empty.
const COMPLETE: &str = ".complete";
/// Raise it when more files are fetched, so that complete folders are topped up.
const VERSION: u32 = 2;
/// Its modification time is that of the last top-up that failed.
const TOP_UP_FAILED: &str = ".top-up-failed";
const LOCK: &str = ".lock";

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Incomplete,
    /// Completed by a release that fetched fewer files and checked them less.
    Outdated,
    Complete,
}

impl State {
    pub fn of(folder: &Path) -> Self {
        let marker = folder.join(COMPLETE);
        if !marker.exists() {
            return Self::Incomplete;
        }
        let version: u32 = std::fs::read_to_string(marker).unwrap_or_default().trim().parse().unwrap_or(1);
        if version < VERSION { Self::Outdated } else { Self::Complete }
    }
}

pub fn mark_complete(folder: &Path) -> Result<()> {
    mark_up_to_date(folder)?;
    // What cannot be deleted only wastes space.
    let _ = std::fs::remove_dir_all(folder.join(PARTIAL));
    let _ = std::fs::remove_file(folder.join(TOP_UP_FAILED));
    Ok(())
}

/// It deletes nothing, so it needs no lock.
pub fn mark_up_to_date(folder: &Path) -> Result<()> {
    files::write_bytes(&folder.join(COMPLETE), VERSION.to_string().as_bytes())
}

pub fn mark_top_up_failed(folder: &Path) -> Result<()> {
    files::write_bytes(&folder.join(TOP_UP_FAILED), b"")
}

/// `None` if no top-up has failed, or if the clock has been set back since.
pub fn time_since_failed_top_up(folder: &Path) -> Option<Duration> {
    let marker = std::fs::metadata(folder.join(TOP_UP_FAILED)).ok()?;
    marker.modified().ok()?.elapsed().ok()
}

pub fn mark_config_checked(folder: &Path) -> Result<()> {
    files::write_bytes(&folder.join(CONFIG_CHECKED), b"")
}

/// Whether `config.json` can be used without asking the hub.
pub fn has_config(folder: &Path) -> Result<bool> {
    let is_known = State::of(folder) != State::Incomplete || folder.join(CONFIG_CHECKED).exists();
    Ok(is_known && verify::is_sound(CONFIG, &folder.join(CONFIG))?)
}

/// Whether an outdated folder has its configuration, tokenizer and weights, and none of its files has a defect.
pub fn has_sound_files(folder: &Path) -> Result<bool> {
    let mut required = tensors::shard_names(folder)?;
    required.extend([CONFIG, TOKENIZER].map(String::from));
    for name in file_names(folder)? {
        let path = folder.join(&name);
        if (path.exists() || required.contains(&name)) && !verify::is_sound(&name, &path)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Waits until nobody else downloads into `folder`. The lock ends when the file is dropped or the process dies.
pub fn lock(folder: &Path, name: &str, on_download: OnDownload) -> Result<File> {
    let file = std::fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join(LOCK)))
        .with_context(|| format!("cannot write in {}; allow that, or set RAGWELL_CACHE_DIR", folder.display()))?;
    let progress = Progress::new(name.into(), on_download);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => progress.sleep(TICK)?,
            // Some network file systems have no locks. Checksums still keep a mixed file out.
            Err(TryLockError::Error(error)) => {
                tracing::debug!("cannot lock {}: {error}", folder.display());
                return Ok(file);
            }
        }
    }
}

/// The files that the stages listed in the `modules.json` at `path` may have.
pub fn module_files(path: &Path) -> Result<Vec<String>> {
    let modules = files::read_optional_json(path)?;
    let mut names = Vec::new();
    for module in modules.as_array().into_iter().flatten() {
        let folder = module["path"].as_str().unwrap_or_default();
        if folder.is_empty() {
            continue;
        }
        ensure!(is_plain(folder), "{MODULES} names `{folder}`, which is not a plain folder name; choose another model");
        names.push(format!("{folder}/{CONFIG}"));
        names.push(format!("{folder}/model.safetensors"));
    }
    Ok(names)
}

/// Every file that the model in `folder` may be read from, once each. Some of them need not exist.
pub fn file_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = vec![CONFIG, TOKENIZER];
    if !folder.join(TOKENIZER).exists() {
        names.extend(BPE_VOCABULARY);
        names.push(WORD_PIECE_VOCABULARY);
    }
    names.extend(OPTIONAL_FILES);
    names.extend(NEWER_FILES);
    names.push(MODULES);
    let mut names: Vec<String> = names.into_iter().map(String::from).collect();
    for name in module_files(&folder.join(MODULES))?.into_iter().chain(tensors::shard_names(folder)?) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}
