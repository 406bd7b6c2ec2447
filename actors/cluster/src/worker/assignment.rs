//! One of a worker's models, as the code that starts its actors sees it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ragwell_core::{Call, Progress, lock};
use ragwell_weights::manifest::Received;

use super::consumer::Consumer;
use super::provisioning::receive_model;
use super::resident::Release;
use super::state::Worker;
use crate::job::Job;
use crate::lease::Phase;
use crate::part::Part;
use crate::role::Role;

/// A model that the worker is to run, and whose files are on this machine.
pub struct Assignment {
    pub part: Part,
    /// The worker's roles that use the model.
    pub roles: Vec<Role>,
    /// Where the model's files are, if the coordinator sent them. Otherwise they are where the settings say.
    pub received: Option<Received>,
    worker: Arc<Worker>,
}

impl Assignment {
    pub(super) fn wait_for_model(worker: &Arc<Worker>, part: Part) -> Result<Self> {
        let has_files = worker.fingerprint(part).hash.is_some();
        let received = if has_files { None } else { Some(receive_model(worker, part)?) };
        let mut roles = lock(&worker.lease).roles.clone();
        roles.retain(|&role| Part::used_by(role).contains(&part));
        Ok(Self { part, roles, received, worker: worker.clone() })
    }

    /// The data folder for the actors. A job's parcels are in it, under their names.
    pub fn data_dir(&self) -> &Path {
        self.worker.scratch.path()
    }

    /// Loads the model before any job comes. The coordinator is shown the progress of `load`'s call.
    pub fn preload(&self, load: impl FnOnce(&Call) -> Result<()>) -> Result<()> {
        let part = self.part;
        let worker = self.worker.clone();
        worker.set_phase(part, Phase::Preparing(format!("loading `{}`", part.setting())));
        let listener = move |progress: Progress| {
            if let Progress::Count { task, done, total, .. } = progress {
                let percent = 100 * done / total.max(1);
                worker.set_phase(part, Phase::Preparing(format!("{task}, at {percent} %")));
            }
            true
        };
        load(&Call::with_listener(Arc::new(listener), self.worker.stopping.clone(), self.worker.timeout))
    }

    /// A consumer for an actor whose model may take most of the memory. Only one such actor holds its model at a time.
    /// `release` asks the actor to drop its model, when another needs the room or no job has come for a while.
    pub fn exclusive_consumer<J: Job>(
        &self,
        handle: impl Fn(J, &Call) -> Result<J::Reply> + Send + Sync + 'static,
        release: impl Fn(&Call) -> Result<()> + Send + Sync + 'static,
    ) -> Consumer {
        let part = self.part;
        let worker = self.worker.clone();
        let release: Release = Arc::new(release);
        Consumer::new(1, move |job: J, call| worker.resident.run(part, release.clone(), || handle(job, call)))
    }

    /// Says that the model is ready, and takes jobs until the worker stops.
    pub fn serve(&self, consumers: Vec<Consumer>) {
        let part = self.part;
        let worker = &self.worker;
        worker.set_phase(part, Phase::Ready);
        std::thread::scope(|scope| {
            for consumer in consumers {
                scope.spawn(move || {
                    if let Err(error) = consumer.run(worker, part) {
                        worker.fail(error);
                    }
                });
            }
        });
    }
}
