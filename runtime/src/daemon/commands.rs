//! Serves the commands that reach the daemon through the socket in its data folder.

use std::os::unix::net::UnixListener;

use anyhow::Result;
use ragwell_improving::Improve;
use ragwell_platform::Priority;
use ragwell_supervision::Host;

use super::handle::Daemon;
use crate::Config;
use crate::api::connection::{DAEMON, Describe, Description};
use crate::bench::{self, EvaluateRetrieval};

/// Returns at once, and serves each connection on a thread of its own.
pub fn serve(daemon: &Daemon, config: &Config, listener: UnixListener) -> Result<()> {
    let host = host(daemon, config);
    std::thread::Builder::new().name("commands".into()).spawn(move || {
        std::thread::scope(|scope| {
            for socket in listener.incoming().flatten() {
                let host = &host;
                scope.spawn(move || host.serve(&socket));
            }
        });
    })?;
    Ok(())
}

/// The actors' own messages, with the four that the daemon takes part in.
fn host(daemon: &Daemon, config: &Config) -> Host {
    let mut host = daemon.client.actors.host();

    let described = daemon.clone();
    let settings = config.values().clone();
    host.answer(DAEMON, move |_: Describe, _| {
        Ok(Description { version: ragwell_team::BUILD.into(), settings: settings.clone(), actors: described.actors() })
    });

    let actors = daemon.client.actors.clone();
    host.answer(DAEMON, move |EvaluateRetrieval(collection), call| {
        // Each request has a thread of its own, so this lowers nothing else.
        Priority::Low.apply();
        bench::retrieval(&actors, collection, call)
    });

    let runner = daemon.runner.clone();
    host.answer("improver", move |order: Improve, call| runner.run(order, call));

    let asked = daemon.clone();
    host.answer("answerer", move |request: ragwell_answering::Request, call| {
        asked.note_question();
        asked.client.actors.answerer.call(request, call)
    });
    host
}
