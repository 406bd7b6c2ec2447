//! Fetches the files of one model, all from one commit.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::client::Client;
use super::layout::{self, BPE_VOCABULARY, CONFIG, MODULES, PARTIAL, TOKENIZER, WORD_PIECE_VOCABULARY};
use super::progress::Progress;
use super::source::Source;
use super::transfer::Transfer;
use super::{Hub, OnDownload, verify};
use crate::{files, tensors};

/// Its user holds the folder's lock.
pub struct Download<'a> {
    client: Client<'a>,
    source: Source<'a>,
    folder: &'a Path,
    /// A top-up keeps every sound file, whichever commit it is from, because adapters are tied to the weights.
    is_top_up: bool,
    on_download: OnDownload<'a>,
}

impl<'a> Download<'a> {
    pub fn new(hub: &'a Hub, source: Source<'a>, folder: &'a Path, on_download: OnDownload<'a>) -> Result<Self> {
        Ok(Self { client: Client::new(hub)?, source, folder, is_top_up: false, on_download })
    }

    pub fn config(&mut self) -> Result<()> {
        self.required(CONFIG)?;
        layout::mark_config_checked(self.folder)
    }

    /// Adds the files that an outdated folder lacks, and replaces those that are not sound.
    pub fn top_up(mut self) -> Result<()> {
        self.is_top_up = true;
        self.remaining_files()
    }

    pub fn remaining_files(mut self) -> Result<()> {
        self.source.warn_if_pin_is_missing();
        files::sweep(self.folder);
        self.tokenizer()?;
        for file in layout::OPTIONAL_FILES {
            // A chat template or a shard index from a later commit would change the model that a folder holds.
            if !self.is_top_up || self.folder.join(file).exists() {
                self.optional(file)?;
            }
        }
        for file in layout::NEWER_FILES {
            self.optional(file)?;
        }
        self.modules()?;
        for shard in tensors::shard_names(self.folder)? {
            self.required(&shard)?;
        }
        layout::mark_complete(self.folder)
    }

    fn tokenizer(&mut self) -> Result<()> {
        if self.optional(TOKENIZER)? {
            return Ok(());
        }
        if self.optional(BPE_VOCABULARY[0])? && self.optional(BPE_VOCABULARY[1])? {
            return Ok(());
        }
        // Half of the pair would be mistaken for the tokenizer.
        files::remove(&self.folder.join(BPE_VOCABULARY[0]))?;
        ensure!(
            self.optional(WORD_PIECE_VOCABULARY)?,
            "it has no {TOKENIZER}, no vocab.json with merges.txt, and no {WORD_PIECE_VOCABULARY}; choose a model \
             that has one of them"
        );
        Ok(())
    }

    /// `modules.json` is put in place last, so that a top-up that fails leaves no list of stages without their files.
    fn modules(&mut self) -> Result<()> {
        let staged = self.folder.join(PARTIAL).join(MODULES);
        if !self.fetch(MODULES, &staged)? {
            return files::remove(&self.folder.join(MODULES));
        }
        for file in layout::module_files(&staged)? {
            self.optional(&file)?;
        }
        files::move_whole(&staged, &self.folder.join(MODULES))
    }

    pub fn required(&mut self, file: &str) -> Result<()> {
        ensure!(self.optional(file)?, self.source.missing(file));
        Ok(())
    }

    fn optional(&mut self, file: &str) -> Result<bool> {
        let path = self.folder.join(file);
        self.fetch(file, &path)
    }

    /// Makes `path` hold the hub's `file`. False if the hub has none.
    fn fetch(&mut self, file: &str, path: &Path) -> Result<bool> {
        if self.is_top_up && verify::is_sound(file, path)? {
            return Ok(true);
        }
        let progress = Progress::new(format!("{}/{file}", self.source.repository), self.on_download);
        // What an unfinished download left may be from another commit, so it stays only if it equals the hub's file.
        let Some(metadata) = self.source.metadata(file, &self.client, &progress)? else {
            files::remove(path)?;
            return Ok(false);
        };
        if let Some(checksum) = &metadata.checksum
            && verify::is_sound(file, path)?
            && checksum.measure(path, &progress)? == *checksum
        {
            return Ok(true);
        }
        let partials = self.folder.join(PARTIAL);
        std::fs::create_dir_all(&partials).with_context(|| format!("cannot create {}", partials.display()))?;
        let version = format!("{file} {}", metadata.etag.as_deref().unwrap_or_default());
        let transfer = Transfer {
            client: &self.client,
            url: self.client.url(self.source.repository, &self.source.revision, file),
            name: file,
            metadata: &metadata,
            partial: partials.join(ragwell_core::digest(version)),
            progress: &progress,
        };
        transfer.save(path).with_context(|| self.source.failed(file))?;
        Ok(true)
    }
}
