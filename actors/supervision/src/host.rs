//! Offers this process's actors to other processes.

use std::collections::HashMap;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use ragwell_call::{Call, Cancel, Failure, Request, lock};

use crate::address::Address;
use crate::handle::Handle;
use crate::wire::{self, FromHost, ToHost};

/// Takes a message as JSON, and returns the reply as JSON.
type Handler = Box<dyn Fn(&str, &Call) -> Result<String> + Send + Sync>;

/// The requests that other processes may make, each with its handler.
pub struct Host {
    timeout: Duration,
    routes: HashMap<String, Handler>,
}

impl Host {
    /// A request fails once it has made no progress for `timeout`.
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, routes: HashMap::new() }
    }

    /// Passes messages of type `M` on to the actor at `address`.
    pub fn offer<M: Request>(&mut self, address: &Address<impl Handle<M>>) -> &mut Self {
        let target = address.clone();
        self.answer(address.name(), move |message: M, call| target.call(message, call))
    }

    /// Has `handle` reply to messages of type `M` in the name of `actor`.
    pub fn answer<M: Request>(
        &mut self,
        actor: &str,
        handle: impl Fn(M, &Call) -> Result<M::Reply> + Send + Sync + 'static,
    ) -> &mut Self {
        let handler = move |json: &str, call: &Call| -> Result<String> {
            let message: M = serde_json::from_str(json)?;
            let reply = handle(message, call)?;
            Ok(serde_json::to_string(&reply)?)
        };
        self.routes.insert(wire::route::<M>(actor), Box::new(handler));
        self
    }

    /// Serves one connection. Returns when the other side has hung up, and its requests have been cancelled.
    pub fn serve(&self, socket: &UnixStream) {
        let (outbox, outgoing) = crossbeam_channel::unbounded::<FromHost>();
        let running = &Mutex::new(HashMap::<u64, Cancel>::new());
        std::thread::scope(|scope| {
            // A caller that stops reading holds up this thread, and no actor.
            scope.spawn(move || write_lines(socket, &outgoing));
            for line in wire::receive::<ToHost>(socket) {
                match line {
                    ToHost::Cancel(id) => {
                        if let Some(cancel) = lock(running).get(&id) {
                            cancel.cancel();
                        }
                    }
                    ToHost::Ask { id, route, message } => {
                        let cancel = Cancel::default();
                        lock(running).insert(id, cancel.clone());
                        let call = self.call_reporting_to(outbox.clone(), id, cancel);
                        let outbox = outbox.clone();
                        scope.spawn(move || {
                            let reply = self.dispatch(&route, &message, call);
                            lock(running).remove(&id);
                            let _ = outbox.send(FromHost::Reply(id, reply.map_err(Failure::from)));
                        });
                    }
                }
            }
            for cancel in lock(running).values() {
                cancel.cancel();
            }
            let _ = socket.shutdown(Shutdown::Both);
            drop(outbox);
        });
    }

    /// A call whose progress goes back over the connection.
    fn call_reporting_to(&self, outbox: Sender<FromHost>, id: u64, cancel: Cancel) -> Call {
        let listener = Arc::new(move |progress| outbox.send(FromHost::Progress(id, progress)).is_ok());
        Call::with_listener(listener, cancel, self.timeout)
    }

    fn dispatch(&self, route: &str, message: &str, call: Call) -> Result<String> {
        let handler = self.routes.get(route).context("the daemon is another version; restart it")?;
        handler(message, &call)
    }
}

/// Writes each outgoing line, and a heartbeat while there is none, until the channel or the socket closes.
fn write_lines(socket: &UnixStream, outgoing: &Receiver<FromHost>) {
    loop {
        let line = match outgoing.recv_timeout(wire::HEARTBEAT) {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => FromHost::Alive,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if wire::send(socket, &line).is_err() {
            return;
        }
    }
}
