//! Offers this process's actors to others.

use std::collections::HashMap;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::RecvTimeoutError;

use super::wire::{self, News, Order};
use super::{Address, Call, Cancel, Handle, Request, lock};

type Handler = Box<dyn Fn(&str, &Call) -> Result<String> + Send + Sync>;

pub struct Host {
    patience: Duration,
    routes: HashMap<String, Handler>,
}

impl Host {
    pub fn new(patience: Duration) -> Self {
        Self { patience, routes: HashMap::new() }
    }

    pub fn offer<M: Request>(&mut self, address: &Address<impl Handle<M>>) -> &mut Self {
        let its_address = address.clone();
        self.answer(address.name(), move |message: M, call| its_address.call(message, call))
    }

    /// Has `handle` answer in the name of `actor`.
    pub fn answer<M: Request>(
        &mut self,
        actor: &str,
        handle: impl Fn(M, &Call) -> Result<M::Reply> + Send + Sync + 'static,
    ) -> &mut Self {
        let handler =
            move |text: &str, call: &Call| Ok(serde_json::to_string(&handle(serde_json::from_str(text)?, call)?)?);
        self.routes.insert(wire::route::<M>(actor), Box::new(handler));
        self
    }

    /// Returns when the other side has hung up, and its requests have been cancelled.
    pub fn serve(&self, socket: &UnixStream) {
        let ((outbox, outgoing), running) = (crossbeam_channel::unbounded(), &Mutex::new(HashMap::new()));
        std::thread::scope(|scope| {
            // A caller that stops reading holds up this thread, and no actor.
            scope.spawn(move || {
                let next = || match outgoing.recv_timeout(wire::HEARTBEAT) {
                    Err(RecvTimeoutError::Timeout) => Some(News::Alive),
                    news => news.ok(),
                };
                std::iter::from_fn(next).try_for_each(|news| wire::send(socket, &news))
            });
            for order in wire::receive(socket) {
                match order {
                    Order::Cancel(id) => lock(running).get(&id).into_iter().for_each(Cancel::cancel),
                    Order::Ask { id, route, message } => {
                        let (cancel, events, outbox) = (Cancel::default(), outbox.clone(), outbox.clone());
                        lock(running).insert(id, cancel.clone());
                        let listener = Arc::new(move |progress| events.send(News::Progress(id, progress)).is_ok());
                        scope.spawn(move || {
                            let handler = self.routes.get(&route).context("the daemon is another version; restart it");
                            let reply = handler
                                .and_then(|handle| handle(&message, &Call::heard_by(listener, cancel, self.patience)));
                            lock(running).remove(&id);
                            let _ = outbox.send(News::Reply(id, reply.map_err(Into::into)));
                        });
                    }
                }
            }
            lock(running).values().for_each(Cancel::cancel);
            let _ = socket.shutdown(Shutdown::Both);
            drop(outbox);
        });
    }
}
