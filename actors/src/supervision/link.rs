//! The caller's side of a connection to another process's actors.

use std::collections::HashMap;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, select_biased};

use super::wire::{self, Failure, News, Order};
use super::{CHECK_EVERY, Call, Fault, Request, lock};
use crate::Progress;

/// How long a request waits for a child that is being restarted.
const RESTARTING: Duration = Duration::from_secs(15);

type Waiter = (Call, Sender<Result<String, Failure>>);

pub struct Link {
    /// Of the process at the other end.
    peer: &'static str,
    /// Whether somebody makes a new connection when this one ends.
    is_mended: bool,
    socket: Mutex<Option<UnixStream>>,
    waiting: Mutex<HashMap<u64, Waiter>>,
    next: AtomicU64,
}

impl Link {
    pub(super) fn new(peer: &'static str, is_mended: bool) -> Arc<Self> {
        Arc::new(Self { peer, is_mended, socket: None.into(), waiting: Mutex::default(), next: 0.into() })
    }

    /// For as long as this socket lasts.
    pub fn over(peer: &'static str, socket: UnixStream) -> Result<Arc<Self>> {
        let link = Self::new(peer, false);
        link.attach(&socket)?;
        let carrier = link.clone();
        std::thread::Builder::new().name("link".into()).spawn(move || carrier.carry(&socket))?;
        Ok(link)
    }

    pub(super) fn attach(&self, socket: &UnixStream) -> Result<()> {
        socket.set_read_timeout(Some(wire::SILENCE))?;
        *lock(&self.socket) = Some(socket.try_clone()?);
        Ok(())
    }

    /// Hands the news out until the connection ends, and then fails those that still wait.
    pub(super) fn carry(&self, socket: &UnixStream) {
        for news in wire::receive(socket) {
            match news {
                News::Alive => {}
                // A caller that wants no more of it cancels.
                News::Progress(id, progress) => {
                    drop(lock(&self.waiting).get(&id).map(|(call, _)| call.report(progress)))
                }
                News::Reply(id, reply) => drop(lock(&self.waiting).remove(&id).map(|(_, replier)| replier.send(reply))),
            }
        }
        let _ = socket.shutdown(Shutdown::Both);
        let mut attached = lock(&self.socket);
        *attached = None;
        lock(&self.waiting).clear();
    }

    pub(super) fn hang_up(&self) {
        lock(&self.socket).iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    /// Fails once the connection has ended.
    pub fn check(&self) -> Result<()> {
        lock(&self.socket).as_ref().map(drop).ok_or_else(|| self.lost())
    }

    fn lost(&self) -> anyhow::Error {
        match self.is_mended {
            true => Fault::Crashed(self.peer.into(), "its process ended".into()).into(),
            false => Fault::Gone(self.peer.into()).into(),
        }
    }

    /// For a request that no actor's address stands for.
    pub fn call<M: Request>(&self, actor: &str, message: &M, call: &Call) -> Result<M::Reply> {
        self.ask(actor, message, call, &crossbeam_channel::never(), &mut drop)
    }

    /// The other side keeps the deadline.
    pub(super) fn ask<M: Request>(
        &self,
        actor: &str,
        message: &M,
        call: &Call,
        events: &Receiver<Progress>,
        listener: &mut dyn FnMut(Progress),
    ) -> Result<M::Reply> {
        let (id, (replier, reply)) = (self.next.fetch_add(1, Ordering::Relaxed), crossbeam_channel::bounded(1));
        let order = Order::Ask { id, route: wire::route::<M>(actor), message: serde_json::to_string(message)? };
        let began = Instant::now();
        loop {
            call.check()?;
            if let Some(socket) = &*lock(&self.socket) {
                lock(&self.waiting).insert(id, (call.clone(), replier.clone()));
                if wire::send(socket, &order).is_ok() {
                    break;
                }
            }
            if !self.is_mended || began.elapsed() > RESTARTING {
                return Err(self.lost());
            }
            std::thread::sleep(CHECK_EVERY);
        }
        drop((replier, order));
        let mut is_wanted = true;
        loop {
            select_biased! {
                recv(events) -> event => event.map_or((), &mut *listener),
                recv(reply) -> reply => {
                    return Ok(serde_json::from_str(&reply.map_err(|_| self.lost())?.map_err(Failure::into_error)?)?);
                }
                default(CHECK_EVERY) => {}
            }
            if is_wanted && call.keep_alive().is_err() {
                is_wanted = false;
                lock(&self.socket).iter().for_each(|socket| drop(wire::send(socket, &Order::Cancel(id))));
            }
        }
    }
}
