//! What the program does when it was started to hold actors for another process.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::generator::{self, Generate, Sample, Study};
use crate::parser::{self, Parser};
use crate::settings::Settings;
use crate::supervision::{Address, Fault, Host, Link, Supervision, child};
use crate::trainer::{Bench, CheckFit, Train};
use crate::writer::Continue;
use crate::{Environment, Load, Release, doorway, process, team};

pub(crate) const TRAINER: &str = "trainer";

#[derive(Serialize, Deserialize)]
pub(crate) struct Briefing {
    settings: Settings,
    data_dir: PathBuf,
    cache_dir: PathBuf,
}

impl Briefing {
    pub fn of(environment: &Environment) -> Self {
        let (data_dir, cache_dir) = (environment.data_dir.clone(), environment.hub.cache.clone());
        Self { settings: environment.settings.clone(), data_dir, cache_dir }
    }
}

/// If this process is such a child, serves its parent until that hangs up.
pub fn serve_as_child() -> Option<Result<()>> {
    child::role().map(|role| match role.to_str().unwrap_or_default() {
        parser::NAME => child::serve(Parser),
        role => serve_daemon(role),
    })
}

fn serve_daemon(role: &str) -> Result<()> {
    let socket = child::to_parent()?;
    #[allow(clippy::unbuffered_bytes, reason = "a buffer would swallow the first request")]
    let line: Vec<u8> = (&socket).bytes().map_while(|byte| byte.ok().filter(|&byte| byte != b'\n')).collect();
    let Briefing { settings, data_dir, cache_dir } = serde_json::from_slice(&line)?;
    let mut environment = Environment::new(settings, data_dir, cache_dir);
    environment.is_daemon = true;
    let (environment, mut supervision) = (Arc::new(environment), Supervision::start()?);
    let mut host = Host::new(environment.patience());
    match role {
        generator::NAME => {
            process::keep_returning_freed_memory()?;
            let generator = team::spawn_generator(&mut supervision, &environment);
            let writing = generator.clone();
            host.answer(generator::NAME, move |order: Generate, call| {
                let reply = writing.call(order, call);
                // The engine is stuck, and only a new process frees it.
                if matches!(reply.as_ref().err().and_then(anyhow::Error::downcast_ref), Some(Fault::Deadline(_))) {
                    std::process::abort();
                }
                reply
            });
            host.offer::<Sample>(&generator).offer::<Study>(&generator);
            host.offer::<Load>(&generator).offer::<Release>(&generator);
        }
        TRAINER => {
            process::die_first_when_memory_runs_out();
            environment.cluster.start_runtime();
            let daemon = Link::over("daemon", doorway::dial(&environment.data_dir)?.context("the daemon has gone")?)?;
            let generator = Address::over(generator::NAME, &daemon);
            let (trainer, writer) = team::spawn_learners(&mut supervision, &environment, &generator);
            host.offer::<CheckFit>(&trainer).offer::<Train>(&trainer).offer::<Bench>(&trainer);
            host.offer::<Continue>(&writer).offer::<Release>(&writer);
        }
        _ => bail!("no actor is called `{role}`"),
    }
    host.serve(&socket);
    Ok(())
}
