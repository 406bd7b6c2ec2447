//! The daemon: the actors with two of them in child processes, the chores that it does unasked, and its two doors.

mod chores;
mod hours;
mod runner;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use ragwell_actors::improver::Improve;
use ragwell_actors::readiness::FileCheck;
use ragwell_actors::settings::Serve;
use ragwell_actors::supervision::{Request, lock};
use ragwell_actors::{Actors, doorway};
use serde::{Deserialize, Serialize};

pub use hours::Hours;
pub use runner::{AlreadyLive, Runner};

use crate::{ActorStatus, Cancel, Config, Progress, Ragwell, http};

pub const NAME: &str = "daemon";

/// What a command needs to know of the daemon that it goes through.
#[derive(Serialize, Deserialize)]
pub struct Describe;

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub version: String,
    pub settings: toml::Table,
    pub actors: Vec<ActorStatus>,
}

impl Request for Describe {
    type Reply = Description;
}

pub struct Daemon {
    /// Its calls are cancelled when the daemon stops.
    pub ragwell: Ragwell,
    pub runner: Runner,
    /// The Generator's restarts when the models were last loaded, or why they are not.
    loaded: Mutex<Result<usize, String>>,
    /// With the fault that it last found, so that each is logged once.
    files: Mutex<(FileCheck, Option<String>)>,
    last_asked: Mutex<Instant>,
}

/// Nobody watches a daemon's terminal, so what a command would print goes to the log.
pub fn log_note(progress: &Progress) {
    if let Progress::Note(note) = progress {
        // A file's name must not forge a line of the log.
        tracing::warn!("{}", note.replace(char::is_control, " "));
    }
}

/// Returns when `stopping` is used. `program` is ragwell's own.
pub fn serve(
    data_dir: &Path,
    config: &Config,
    program: &Path,
    stopping: &Cancel,
    on_listening: impl FnOnce(&str),
) -> Result<()> {
    let environment = config.environment(data_dir)?;
    let (_tenancy, door) = doorway::open(&environment.data_dir)?;
    let listener = http::listen(&environment)?;
    let ragwell = Ragwell::around(Actors::start_as_daemon(environment, program)?, None);
    let ragwell = ragwell.with_cancel(stopping).with_progress(|progress| log_note(&progress));
    let daemon = Arc::new(Daemon {
        runner: Runner::new(ragwell.clone()),
        files: Mutex::new((FileCheck::new(ragwell.actors.environment.clone())?, None)),
        ragwell,
        loaded: Err("the models are being loaded".into()).into(),
        last_asked: Instant::now().into(),
    });

    let (mut host, actors, settings) =
        (daemon.ragwell.actors.host(), daemon.ragwell.actors.clone(), config.values().clone());
    host.answer(NAME, move |Describe, _| {
        let version = ragwell_actors::BUILD.into();
        Ok(Description { version, settings: settings.clone(), actors: actors.supervision.statuses() })
    });
    let (runner, asked) = (daemon.runner.clone(), daemon.clone());
    host.answer("improver", move |order: Improve, call| runner.run(order, call));
    host.answer("answerer", move |ask: ragwell_actors::answerer::Ask, call| {
        asked.note_question();
        asked.ragwell.actors.answerer.call(ask, call)
    });
    std::thread::Builder::new().name("door".into()).spawn(move || {
        std::thread::scope(|scope| {
            for socket in door.incoming().flatten() {
                let host = &host;
                scope.spawn(move || host.serve(&socket));
            }
        });
    })?;

    daemon.runner.resume()?;
    chores::start(&daemon)?;
    let served = http::serve(daemon.clone(), listener, on_listening);
    daemon.runner.wind_down();
    served
}

impl Daemon {
    pub fn settings(&self) -> &Serve {
        &self.ragwell.actors.environment.settings.serve
    }

    pub fn note_question(&self) {
        *lock(&self.last_asked) = Instant::now();
    }

    fn generator_restarts(&self) -> usize {
        let statuses = self.ragwell.actors.supervision.statuses();
        statuses.iter().find(|one| one.name == ragwell_actors::generator::NAME).map_or(0, |one| one.restarts)
    }

    /// Fails with the reason why a question would have to wait, or might fail.
    pub fn readiness(&self) -> Result<(), String> {
        if lock(&self.loaded).clone()? != self.generator_restarts() {
            return Err("the generator is being restarted".into());
        }
        let (check, last_fault) = &mut *lock(&self.files);
        let fault = check.run(&self.ragwell.direct_call()).err().map(|error| format!("{error:#}"));
        if let Some(new) = fault.as_ref().filter(|_| fault != *last_fault) {
            tracing::error!("not ready: {new}");
        }
        last_fault.clone_from(&fault);
        fault.map_or(Ok(()), Err)
    }
}
