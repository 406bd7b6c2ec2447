//! The list of what the library holds.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_store::{DAYS_SET_ASIDE, FileRecord, Store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::report::{FileProblem, Unread, unread};

const SECONDS_IN_A_DAY: i64 = 24 * 3600;

/// What the library holds, and what it lacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Inventory {
    /// In name order.
    pub documents: Vec<StoredDocument>,
    /// Files that could not be read when they were last added.
    pub failed: Vec<FileProblem>,
    /// Pages and attachments that were not read.
    pub unread: Vec<Unread>,
    /// Documents that have gone, and whose corrections, pins, reviews and history wait for them.
    pub set_aside: Vec<FileProblem>,
}

/// A document in the library.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StoredDocument {
    /// The file's path.
    pub source: String,
    /// The passages that it was cut into.
    pub chunks: usize,
    /// The collection that it is in.
    pub collection: String,
}

impl Inventory {
    #[doc(hidden)]
    pub fn of(store: &Store) -> Result<Self> {
        let _snapshot = store.snapshot()?;
        let sizes: HashMap<String, u32> = store.documents()?.into_iter().collect();
        let mut inventory = Self::default();
        for file in store.files_under("/")? {
            inventory.unread.extend(unread(&file)?);
            let FileRecord { source, collection, problem, failed, .. } = file;
            if failed && let Some(reason) = problem {
                inventory.failed.push(FileProblem::new(&source, reason));
            }
            if let Some(&chunks) = sizes.get(&source) {
                inventory.documents.push(StoredDocument { source, chunks: chunks as usize, collection });
            }
        }
        inventory.set_aside = set_aside(store)?;
        Ok(inventory)
    }
}

fn set_aside(store: &Store) -> Result<Vec<FileProblem>> {
    let mut documents = Vec::new();
    for trace in store.departed_under("/")? {
        if trace.removed || trace.bytes.is_none() {
            continue;
        }
        let days_away = (ragwell_store::now() - trace.gone_at.unwrap_or_default()) / SECONDS_IN_A_DAY;
        let days_left = (DAYS_SET_ASIDE - days_away).max(0);
        let reason = format!("it has gone; what people made of it is kept for {days_left} more days");
        documents.push(FileProblem::new(&trace.source, reason));
    }
    Ok(documents)
}
