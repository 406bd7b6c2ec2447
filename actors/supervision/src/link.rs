//! The caller's side of a connection to another process's actors.

use std::collections::HashMap;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, select_biased};
use ragwell_call::{Call, Failure, Fault, Progress, Request, lock};

use crate::polling::POLL_INTERVAL;
use crate::wire::{self, FromHost, Reply, ToHost};

/// How long a request waits for a child that is being restarted.
const RESTART_TIMEOUT: Duration = Duration::from_secs(15);

/// A caller that waits for its reply.
struct Waiter {
    call: Call,
    reply: Sender<Reply>,
}

/// A connection to a [`Host`](crate::Host) in another process.
pub struct Link {
    /// The name of the process at the other end.
    peer: &'static str,
    /// Whether a new connection is attached when this one ends.
    reconnects: bool,
    socket: Mutex<Option<UnixStream>>,
    waiting: Mutex<HashMap<u64, Waiter>>,
    next_id: AtomicU64,
}

impl Link {
    fn new(peer: &'static str, reconnects: bool) -> Arc<Self> {
        Arc::new(Self {
            peer,
            reconnects,
            socket: Mutex::new(None),
            waiting: Mutex::default(),
            next_id: AtomicU64::new(0),
        })
    }

    /// A link without a connection yet, whose owner attaches a new one whenever the last has ended.
    pub(crate) fn reconnecting(peer: &'static str) -> Arc<Self> {
        Self::new(peer, true)
    }

    /// A link that lasts as long as `socket` does.
    pub fn over(peer: &'static str, socket: UnixStream) -> Result<Arc<Self>> {
        let link = Self::new(peer, false);
        link.attach(&socket)?;
        let reader = link.clone();
        std::thread::Builder::new().name("link".into()).spawn(move || reader.read_until_closed(&socket))?;
        Ok(link)
    }

    pub(crate) fn attach(&self, socket: &UnixStream) -> Result<()> {
        socket.set_read_timeout(Some(wire::MAX_SILENCE))?;
        *lock(&self.socket) = Some(socket.try_clone()?);
        Ok(())
    }

    /// Hands each line to its caller until the connection ends, and then fails the callers that still wait.
    pub(crate) fn read_until_closed(&self, socket: &UnixStream) {
        for line in wire::receive::<FromHost>(socket) {
            self.deliver(line);
        }
        let _ = socket.shutdown(Shutdown::Both);
        // The lock is held to the end, so that no request is registered between the two steps.
        let mut attached = lock(&self.socket);
        *attached = None;
        lock(&self.waiting).clear();
    }

    fn deliver(&self, line: FromHost) {
        match line {
            FromHost::Alive => {}
            FromHost::Progress(id, progress) => {
                if let Some(waiter) = lock(&self.waiting).get(&id) {
                    // A caller that wants no more progress cancels its request itself.
                    let _ = waiter.call.report(progress);
                }
            }
            FromHost::Reply(id, reply) => {
                if let Some(waiter) = lock(&self.waiting).remove(&id) {
                    let _ = waiter.reply.send(reply);
                }
            }
        }
    }

    pub(crate) fn hang_up(&self) {
        if let Some(socket) = &*lock(&self.socket) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Fails once the connection has ended.
    pub fn check(&self) -> Result<()> {
        if lock(&self.socket).is_none() {
            return Err(self.connection_lost());
        }
        Ok(())
    }

    fn connection_lost(&self) -> anyhow::Error {
        if self.reconnects {
            Fault::Crashed(self.peer.into(), "its process ended".into()).into()
        } else {
            Fault::Gone(self.peer.into()).into()
        }
    }

    /// Makes a request for which there is no `Address`, and waits for the reply.
    pub fn call<M: Request>(&self, actor: &str, message: &M, call: &Call) -> Result<M::Reply> {
        self.call_and_listen(actor, message, call, &crossbeam_channel::never(), &mut |_| {})
    }

    /// Waits for the reply, and hands `events` to `listener` meanwhile. The host keeps the deadline.
    pub(crate) fn call_and_listen<M: Request>(
        &self,
        actor: &str,
        message: &M,
        call: &Call,
        events: &Receiver<Progress>,
        listener: &mut dyn FnMut(Progress),
    ) -> Result<M::Reply> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let line = ToHost::Ask { id, route: wire::route::<M>(actor), message: serde_json::to_string(message)? };
        let replies = self.send_request(id, line, call)?;
        let mut is_cancelled = false;
        loop {
            select_biased! {
                recv(events) -> event => {
                    if let Ok(progress) = event {
                        listener(progress);
                    }
                }
                recv(replies) -> received => {
                    let reply = received.map_err(|_| self.connection_lost())?;
                    let json = reply.map_err(Failure::into_error)?;
                    return Ok(serde_json::from_str(&json)?);
                }
                default(POLL_INTERVAL) => {}
            }
            if !is_cancelled && call.keep_alive().is_err() {
                is_cancelled = true;
                self.send_cancel(id);
            }
        }
    }

    /// Returns the channel of the reply, which closes if the connection ends first.
    fn send_request(&self, id: u64, line: ToHost, call: &Call) -> Result<Receiver<Reply>> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let began = Instant::now();
        loop {
            call.check()?;
            if let Some(socket) = &*lock(&self.socket) {
                lock(&self.waiting).insert(id, Waiter { call: call.clone(), reply: sender.clone() });
                if wire::send(socket, &line).is_ok() {
                    return Ok(receiver);
                }
            }
            if !self.reconnects || began.elapsed() > RESTART_TIMEOUT {
                return Err(self.connection_lost());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn send_cancel(&self, id: u64) {
        if let Some(socket) = &*lock(&self.socket) {
            let _ = wire::send(socket, &ToHost::Cancel(id));
        }
    }
}
