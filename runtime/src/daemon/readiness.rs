//! Keeps the models loaded, and tells whether a question could be answered now.

use std::collections::HashSet;
use std::sync::Mutex;

use ragwell_core::{Progress, lock};
use ragwell_team::generator;
use ragwell_team::messages::Load;
use ragwell_team::readiness::FileCheck;

use super::log::log_note;
use crate::ErrorKind;
use crate::api::client::Client;

pub struct Readiness {
    client: Client,
    /// The Generator's restarts when the models were last loaded, or why the models are not loaded.
    loaded: Mutex<Result<usize, String>>,
    files: Mutex<Files>,
}

struct Files {
    check: FileCheck,
    /// Kept so that each fault is logged once.
    last_fault: Option<String>,
}

impl Readiness {
    pub fn new(client: Client) -> anyhow::Result<Self> {
        let files = Files { check: FileCheck::new(&client.actors.resources)?, last_fault: None };
        Ok(Self { client, loaded: Mutex::new(Err("the models are being loaded".into())), files: Mutex::new(files) })
    }

    /// Fails with the reason why a question would have to wait, or might fail.
    pub fn check(&self) -> Result<(), String> {
        let restarts_when_loaded = lock(&self.loaded).clone()?;
        if restarts_when_loaded != self.generator_restarts() {
            return Err("the generator is being restarted".into());
        }
        let mut files = lock(&self.files);
        let Err(error) = files.check.run(&self.client.direct_call()) else {
            files.last_fault = None;
            return Ok(());
        };
        let fault = format!("{error:#}");
        if files.last_fault.as_ref() != Some(&fault) {
            tracing::error!("not ready: {fault}");
        }
        files.last_fault = Some(fault.clone());
        Err(fault)
    }

    /// Loads the models, unless they have been loaded since the Generator last started.
    pub fn load_models(&self) -> crate::Result<()> {
        let restarts = self.generator_restarts();
        if *lock(&self.loaded) == Ok(restarts) {
            return Ok(());
        }
        let result = self.logging_downloads().send(&self.client.actors.answerer, Load);
        *lock(&self.loaded) = match &result {
            Ok(()) => Ok(restarts),
            Err(error) => Err(error.to_string()),
        };
        match result {
            // After another crash, the next attempt need not wait.
            Err(error) if error.kind() == ErrorKind::Restarting => Ok(()),
            other => other,
        }
    }

    /// A client that logs each file once when its download begins.
    fn logging_downloads(&self) -> Client {
        let logged = Mutex::new(HashSet::<String>::new());
        self.client.with_progress(move |progress| {
            log_note(&progress);
            if let Progress::Download { name, .. } = progress
                && lock(&logged).insert(name.clone())
            {
                tracing::warn!("downloading {name}");
            }
        })
    }

    fn generator_restarts(&self) -> usize {
        let statuses = self.client.actors.supervision.statuses();
        statuses.iter().find(|actor| actor.name == generator::NAME).map_or(0, |actor| actor.restarts)
    }
}
