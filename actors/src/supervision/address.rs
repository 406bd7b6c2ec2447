//! The caller's side of an actor.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, select_biased};
use tokio::sync::Semaphore;

use super::shell::{Job, Shell};
use super::{Call, Fault, Handle, PERMITS, Request};
use crate::Progress;

const CHECK_EVERY: Duration = Duration::from_millis(50);

pub struct Address<W: 'static> {
    name: &'static str,
    shell: actix::Addr<Shell<W>>,
    permits: Arc<Semaphore>,
}

impl<W> Clone for Address<W> {
    fn clone(&self) -> Self {
        Self { name: self.name, shell: self.shell.clone(), permits: self.permits.clone() }
    }
}

impl<W> Address<W> {
    pub(super) fn new(name: &'static str, shell: actix::Addr<Shell<W>>) -> Self {
        Self { name, shell, permits: Arc::new(Semaphore::new(PERMITS)) }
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
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| Fault::Busy(self.name))?;
        let ((replier, reply), started) = (crossbeam_channel::bounded(1), Arc::new(AtomicBool::new(false)));
        let span = tracing::info_span!("request", actor = self.name, message = std::any::type_name::<M>());
        let (its_call, its_start, its_replier) = (call.clone(), started.clone(), replier.clone());
        self.shell.do_send(Job {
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
                recv(reply) -> result => return result.unwrap_or_else(|_| Err(Fault::Stopped(self.name).into())),
                default(CHECK_EVERY) => match call.check() {
                    // Work that has begun is left to stop cleanly; a trainer has a checkpoint to write.
                    Err(Fault::Cancelled) if started.load(Ordering::SeqCst) => {}
                    other => other?,
                },
            }
        }
    }
}
