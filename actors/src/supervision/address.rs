//! The caller's side of an actor.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use crossbeam_channel::{Receiver, select_biased};
use tokio::sync::Semaphore;

use super::shell::{Job, Shell};
use super::{CHECK_EVERY, Call, Fault, Handle, Link, PERMITS, Request};
use crate::Progress;

pub struct Address<W: 'static> {
    name: &'static str,
    place: Place<W>,
    permits: Arc<Semaphore>,
    /// Each is a `Diversion` for one type of message.
    diversions: Vec<Arc<dyn Any + Send + Sync>>,
}

type Diversion<M> = Box<dyn Fn(M, &Call) -> Result<<M as Request>::Reply> + Send + Sync>;

enum Place<W: 'static> {
    Here(actix::Addr<Shell<W>>),
    Elsewhere(Arc<Link>),
}

impl<W> Clone for Address<W> {
    fn clone(&self) -> Self {
        let place = match &self.place {
            Place::Here(shell) => Place::Here(shell.clone()),
            Place::Elsewhere(link) => Place::Elsewhere(link.clone()),
        };
        Self { name: self.name, place, permits: self.permits.clone(), diversions: self.diversions.clone() }
    }
}

impl<W> Address<W> {
    pub(super) fn new(name: &'static str, shell: actix::Addr<Shell<W>>) -> Self {
        Self { name, place: Place::Here(shell), permits: Arc::new(Semaphore::new(PERMITS)), diversions: Vec::new() }
    }

    /// Of the actor of this name in another process.
    pub fn over(name: &'static str, link: &Arc<Link>) -> Self {
        Self {
            name,
            place: Place::Elsewhere(link.clone()),
            permits: Arc::new(Semaphore::new(PERMITS)),
            diversions: Vec::new(),
        }
    }

    /// The same, but messages of this type go to `handle`, on the caller's thread.
    pub(crate) fn diverting<M: Request>(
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
        if let Some(diversion) = self.diversions.iter().find_map(|one| one.downcast_ref::<Diversion<M>>()) {
            return diversion(message, call);
        }
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| Fault::Busy(self.name.into()))?;
        let shell = match &self.place {
            Place::Here(shell) => shell,
            Place::Elsewhere(link) => return link.ask(self.name, &message, call, events, listener),
        };
        let ((replier, reply), started) = (crossbeam_channel::bounded(1), Arc::new(AtomicBool::new(false)));
        let span = tracing::info_span!("request", actor = self.name, message = std::any::type_name::<M>());
        let (its_call, its_start, its_replier) = (call.clone(), started.clone(), replier.clone());
        shell.do_send(Job {
            run: Box::new(move |worker: &mut W| {
                its_start.store(true, Ordering::SeqCst);
                let result = span
                    .in_scope(|| its_call.check().map_err(Into::into).and_then(|()| worker.handle(message, &its_call)));
                drop(permit);
                let _ = its_replier.send(result);
            }),
            fail: Box::new(move |error| drop(replier.send(Err(error)))),
        });
        loop {
            select_biased! {
                recv(events) -> event => event.map_or((), &mut *listener),
                recv(reply) -> result => return result.unwrap_or_else(|_| Err(Fault::Stopped(self.name.into()).into())),
                default(CHECK_EVERY) => match call.check() {
                    // Work that has begun is left to stop cleanly; a trainer has a checkpoint to write.
                    Err(Fault::Cancelled) if started.load(Ordering::SeqCst) => {}
                    other => other?,
                },
            }
        }
    }
}
