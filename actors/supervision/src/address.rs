//! The caller's side of an actor.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use crossbeam_channel::{Receiver, select_biased};
use ragwell_call::{Call, Fault, MAX_REQUESTS, Progress, Request};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::handle::Handle;
use crate::link::Link;
use crate::polling::POLL_INTERVAL;
use crate::shell::Shell;
use crate::worker::Job;

/// Where to send the requests for an actor whose worker is a `W`.
pub struct Address<W: 'static> {
    name: &'static str,
    location: Location<W>,
    permits: Arc<Semaphore>,
    /// Each item is a `Diversion` for one type of message.
    diversions: Vec<Arc<dyn Any + Send + Sync>>,
}

type Diversion<M> = Box<dyn Fn(M, &Call) -> Result<<M as Request>::Reply> + Send + Sync>;

enum Location<W: 'static> {
    Local(actix::Addr<Shell<W>>),
    Remote(Arc<Link>),
}

/// A request that has been sent to a local actor.
struct Pending<R> {
    reply: Receiver<Result<R>>,
    has_started: Arc<AtomicBool>,
}

impl<W> Clone for Address<W> {
    fn clone(&self) -> Self {
        let location = match &self.location {
            Location::Local(shell) => Location::Local(shell.clone()),
            Location::Remote(link) => Location::Remote(link.clone()),
        };
        Self { name: self.name, location, permits: self.permits.clone(), diversions: self.diversions.clone() }
    }
}

impl<W> Address<W> {
    pub(crate) fn new(name: &'static str, shell: actix::Addr<Shell<W>>) -> Self {
        Self::at(name, Location::Local(shell))
    }

    /// The address of the actor of this name in the process at the other end of `link`.
    pub fn over(name: &'static str, link: &Arc<Link>) -> Self {
        Self::at(name, Location::Remote(link.clone()))
    }

    fn at(name: &'static str, location: Location<W>) -> Self {
        Self { name, location, permits: Arc::new(Semaphore::new(MAX_REQUESTS)), diversions: Vec::new() }
    }

    /// The same address, except that messages of type `M` go to `handle`, on the caller's thread.
    pub fn diverting<M: Request>(
        mut self,
        handle: impl Fn(M, &Call) -> Result<M::Reply> + Send + Sync + 'static,
    ) -> Self {
        self.diversions.push(Arc::new(Box::new(handle) as Diversion<M>));
        self
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Waits for the reply. Progress goes to whoever began the call.
    pub fn call<M: Request>(&self, message: M, call: &Call) -> Result<M::Reply>
    where
        W: Handle<M>,
    {
        self.call_and_listen(message, call, &crossbeam_channel::never(), &mut |_| {})
    }

    /// Waits for the reply, and hands `events` to `listener` on this thread meanwhile.
    pub fn call_and_listen<M: Request>(
        &self,
        message: M,
        call: &Call,
        events: &Receiver<Progress>,
        listener: &mut dyn FnMut(Progress),
    ) -> Result<M::Reply>
    where
        W: Handle<M>,
    {
        if let Some(diversion) = self.diversions.iter().find_map(|any| any.downcast_ref::<Diversion<M>>()) {
            return diversion(message, call);
        }
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| Fault::Busy(self.name.into()))?;
        match &self.location {
            Location::Local(shell) => {
                let pending = self.submit(shell, message, call.clone(), permit);
                self.wait(&pending, call, events, listener)
            }
            Location::Remote(link) => link.call_and_listen(self.name, &message, call, events, listener),
        }
    }

    /// The job holds the permit, since it stays in the queue even if its caller gives up.
    fn submit<M: Request>(
        &self,
        shell: &actix::Addr<Shell<W>>,
        message: M,
        call: Call,
        permit: OwnedSemaphorePermit,
    ) -> Pending<M::Reply>
    where
        W: Handle<M>,
    {
        let (reply_sender, reply) = crossbeam_channel::bounded::<Result<M::Reply>>(1);
        let error_sender = reply_sender.clone();
        let has_started = Arc::new(AtomicBool::new(false));
        let pending = Pending { reply, has_started: has_started.clone() };
        let span = tracing::info_span!("request", actor = self.name, message = std::any::type_name::<M>());
        let run = move |worker: &mut W| {
            has_started.store(true, Ordering::SeqCst);
            let result = span.in_scope(|| -> Result<M::Reply> {
                call.check()?;
                worker.handle(message, &call)
            });
            drop(permit);
            let _ = reply_sender.send(result);
        };
        let fail = move |error: anyhow::Error| {
            let _ = error_sender.send(Err(error));
        };
        shell.do_send(Job { run: Box::new(run), fail: Box::new(fail) });
        pending
    }

    fn wait<R>(
        &self,
        pending: &Pending<R>,
        call: &Call,
        events: &Receiver<Progress>,
        listener: &mut dyn FnMut(Progress),
    ) -> Result<R> {
        loop {
            select_biased! {
                recv(events) -> event => {
                    if let Ok(progress) = event {
                        listener(progress);
                    }
                }
                recv(pending.reply) -> result => {
                    return result.unwrap_or_else(|_| Err(Fault::Stopped(self.name.into()).into()));
                }
                default(POLL_INTERVAL) => match call.check() {
                    // Work that has begun is left to stop cleanly, since it may have state to save.
                    Err(Fault::Cancelled) if pending.has_started.load(Ordering::SeqCst) => {}
                    other => other?,
                },
            }
        }
    }
}
