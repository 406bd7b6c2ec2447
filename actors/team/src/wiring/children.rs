//! What the program does when it was started to hold actors for another process.

use std::io::Read;

use anyhow::{Context, Result, bail};
use ragwell_core::Fault;
use ragwell_platform::memory;
use ragwell_search::ingest::Parse;
use ragwell_supervision::{Address, Host, Link, Supervision, child};

use super::briefing::{Briefing, TRAINER};
use super::resources::Resources;
use super::spawn;
use crate::daemon_socket;
use crate::generator::{self, Generate, Sample, Study};
use crate::messages::{Load, Release};
use crate::parser::{self, DrawPage, FileReader};
use crate::trainer::{CheckFit, TimeSteps, Train};
use crate::writer::Continue;

/// If this process is such a child, serves its parent until that hangs up.
pub fn serve_as_child() -> Option<Result<()>> {
    child::role().map(|role| match role.to_str().unwrap_or_default() {
        parser::NAME => child::serve::<Parse, _>(FileReader, env!("CARGO_PKG_VERSION")),
        parser::VIEWER => child::serve::<DrawPage, _>(FileReader, env!("CARGO_PKG_VERSION")),
        role => serve_daemon(role),
    })
}

fn serve_daemon(role: &str) -> Result<()> {
    let socket = child::to_parent()?;
    #[allow(clippy::unbuffered_bytes, reason = "a buffer would swallow the first request")]
    let line: Vec<u8> = (&socket).bytes().map_while(|byte| byte.ok().filter(|&byte| byte != b'\n')).collect();
    let resources = serde_json::from_slice::<Briefing>(&line)?.into_resources();
    let mut supervision = Supervision::start()?;
    let mut host = Host::new(resources.settings.timeout());
    match role {
        generator::NAME => offer_generator(&mut host, &mut supervision, &resources)?,
        TRAINER => offer_learners(&mut host, &mut supervision, &resources)?,
        _ => bail!("no actor is called `{role}`"),
    }
    host.serve(&socket);
    Ok(())
}

fn offer_generator(host: &mut Host, supervision: &mut Supervision, resources: &Resources) -> Result<()> {
    memory::keep_returning_freed_memory()?;
    let generator = spawn::generator(supervision, resources);
    host.offer::<Sample>(&generator).offer::<Study>(&generator);
    host.offer::<Load>(&generator).offer::<Release>(&generator);
    host.answer(generator::NAME, move |order: Generate, call| {
        let reply = generator.call(order, call);
        // The engine is stuck, and only a new process frees it.
        if matches!(reply.as_ref().err().and_then(anyhow::Error::downcast_ref), Some(Fault::Deadline(_))) {
            std::process::abort();
        }
        reply
    });
    Ok(())
}

fn offer_learners(host: &mut Host, supervision: &mut Supervision, resources: &Resources) -> Result<()> {
    memory::die_first_when_memory_runs_out();
    resources.cluster.start_runtime();
    let socket = daemon_socket::dial(resources.data.path())?.context("the daemon has gone")?;
    let generator = Address::over(generator::NAME, &Link::over("daemon", socket)?);
    let (trainer, writer) = spawn::learners(supervision, resources, &generator);
    host.offer::<CheckFit>(&trainer).offer::<Train>(&trainer).offer::<TimeSteps>(&trainer);
    host.offer::<Continue>(&writer).offer::<Release>(&writer);
    Ok(())
}
