//! A run's steps, in SQLite and as the JSON Lines file that is derived from it.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ragwell_store::Store;
use ragwell_training::step_loop::{Facts, Summary};
use serde_json::json;

use super::Train;
use crate::Environment;

pub struct StepLog<'a> {
    store: Store,
    order: &'a Train,
    path: PathBuf,
    /// The file may hold steps that a kill lost, until it has been written anew.
    is_current: bool,
}

impl<'a> StepLog<'a> {
    pub fn new(environment: &Environment, order: &'a Train) -> Result<Self> {
        let path = environment.data_dir.join("runs").join(format!("{}.jsonl", order.run));
        Ok(Self { store: environment.store()?, order, path, is_current: false })
    }

    pub fn add(&mut self, summary: &Summary, facts: Facts) -> Result<()> {
        let (Train { run, position, stage, .. }, Summary { steps, tokens, seconds, last_loss, .. }) =
            (self.order, summary);
        let mut record =
            json!({ "stage": stage, "step": steps, "seconds": seconds, "tokens": tokens, "loss": last_loss });
        facts.into_iter().for_each(|(name, value)| record[name] = value.into());
        self.store.record_step(run, *position as u32, &stage.to_string(), *steps as u32, &record.to_string())?;
        if std::mem::replace(&mut self.is_current, true) {
            let appended = std::fs::File::options().append(true).create(true).open(&self.path);
            let written = appended.and_then(|mut file| file.write_all(format!("{record}\n").as_bytes()));
            return written.with_context(|| format!("cannot write {}", self.path.display()));
        }
        let lines = String::from_iter(self.store.steps(run)?.into_iter().map(|line| line + "\n"));
        ragwell_weights::files::write_bytes(&self.path, lines.as_bytes())
    }
}
