//! A run's steps, in SQLite and in the JSON Lines file that is derived from it.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ragwell_improving::parts::StageOrder;
use ragwell_store::Store;
use ragwell_training::step_loop::{Facts, Summary};
use ragwell_weights::files;
use serde_json::json;

use crate::resources::data_dir::DataDir;

pub struct StepLog<'a> {
    store: Store,
    request: &'a StageOrder,
    path: PathBuf,
    /// Until the file has been written anew, it may hold steps that a kill lost.
    is_file_current: bool,
}

impl<'a> StepLog<'a> {
    pub fn new(data: &DataDir, request: &'a StageOrder) -> Result<Self> {
        let path = data.path().join("runs").join(format!("{}.jsonl", request.run));
        Ok(Self { store: data.store()?, request, path, is_file_current: false })
    }

    pub fn add(&mut self, summary: &Summary, facts: Facts) -> Result<()> {
        let StageOrder { run, position, stage, .. } = self.request;
        let Summary { steps, tokens, seconds, last_loss, .. } = summary;
        let mut record =
            json!({ "stage": stage, "step": steps, "seconds": seconds, "tokens": tokens, "loss": last_loss });
        for (name, value) in facts {
            record[name] = value.into();
        }
        let line = record.to_string();
        self.store.record_step(run, *position as u32, &stage.to_string(), *steps as u32, &line)?;
        if self.is_file_current {
            return self.append(&line).with_context(|| format!("cannot write {}", self.path.display()));
        }
        self.is_file_current = true;
        self.rewrite()
    }

    fn append(&self, line: &str) -> std::io::Result<()> {
        let mut file = File::options().append(true).create(true).open(&self.path)?;
        file.write_all(format!("{line}\n").as_bytes())
    }

    fn rewrite(&self) -> Result<()> {
        let lines: String = self.store.steps(&self.request.run)?.into_iter().map(|line| line + "\n").collect();
        files::write_bytes(&self.path, lines.as_bytes())
    }
}
