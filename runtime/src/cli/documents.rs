//! `add`, `remove`, `docs`, `reindex` and `search`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::arguments::Within;
use super::commands::{Program, exit_code};
use super::listings;
use super::output::warn;
use super::wording::count;
use crate::{Addition, Cancel, Query, images};

impl Program<'_> {
    pub fn add(&self, paths: Vec<PathBuf>, collection: Option<String>) -> Result<ExitCode> {
        let report = self.ragwell.add_with(&addition(paths, collection))?;
        self.output.result(&report, &listings::added(&report))?;
        Ok(exit_code(report.failed.is_empty()))
    }

    /// Uses `cancel` itself once nobody reads the output.
    pub fn watch(&self, paths: Vec<PathBuf>, collection: Option<String>, cancel: &Cancel) -> Result<()> {
        let mut printed = Ok(());
        let mut is_first = true;
        self.ragwell.watch(&addition(paths, collection), |report| {
            printed = self.output.result(&report, &listings::added(&report));
            if printed.is_err() {
                cancel.cancel();
            } else if is_first {
                is_first = false;
                warn("Watching for changes; Ctrl-C stops.");
            }
        })?;
        printed
    }

    pub fn remove(&self, paths: Vec<PathBuf>) -> Result<()> {
        let removed = self.ragwell.remove(paths)?;
        self.output.result(json!({ "removed": removed }), &format!("Removed {}.", count(removed, "document")))
    }

    pub fn list_documents(&self) -> Result<()> {
        let inventory = self.ragwell.inventory()?;
        self.output.result(&inventory, &listings::inventory(&inventory))
    }

    pub fn reindex(&self) -> Result<()> {
        let chunks = self.ragwell.reindex()?;
        self.output.result(json!({ "chunks": chunks }), &format!("Embedded {}.", count(chunks, "passage")))
    }

    pub fn embed_pictures(&self) -> Result<()> {
        let pictures = self.ragwell.embed_pictures()?;
        self.output.result(json!({ "pictures": pictures }), &format!("Embedded {}.", count(pictures, "picture")))
    }

    pub fn search(&self, words: &[String], image: Option<PathBuf>, limit: usize, within: Within) -> Result<()> {
        let mut query = Query::new(words.join(" "));
        if let Some(path) = image {
            query = query.image(images::read(path)?);
        }
        if let Some(path) = within.source {
            query = query.source(path);
        }
        if let Some(name) = within.collection {
            query = query.collection(name);
        }
        let hits = self.ragwell.search_with(&query, limit)?;
        self.output.result(json!({ "hits": hits }), &listings::hits(&hits))
    }
}

fn addition(paths: Vec<PathBuf>, collection: Option<String>) -> Addition {
    match collection {
        Some(name) => Addition::new(paths).collection(name),
        None => Addition::new(paths),
    }
}
