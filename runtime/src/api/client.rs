//! The way to the actors, for the API, the daemon and the report. A `Ragwell` never hands its client out, so the front
//! ends cannot send a message.

use std::sync::Arc;

use ragwell_core::{Call, Cancel, Progress, Request};
use ragwell_store::Store;
use ragwell_supervision::{Address, Handle};
use ragwell_team::settings::Settings;
use ragwell_team::wiring::Actors;

use super::error::{Error, Result};

/// The actors, with the cancel switch and the progress listener of the calls made through it.
#[derive(Clone)]
pub struct Client {
    pub actors: Arc<Actors>,
    pub cancel: Cancel,
    listener: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Client {
    pub fn new(actors: Actors) -> Self {
        Self { actors: Arc::new(actors), cancel: Cancel::default(), listener: Arc::new(drop) }
    }

    pub fn with_progress(&self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self.clone() }
    }

    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self.clone() }
    }

    pub fn settings(&self) -> &Settings {
        &self.actors.resources.settings
    }

    /// Opens a new connection to the database.
    pub fn store(&self) -> Result<Store> {
        self.actors.resources.data.store().map_err(Error::new)
    }

    /// Waits for the reply, and passes progress to the listener on the calling thread.
    pub fn send<M: Request, W: Handle<M>>(&self, actor: &Address<W>, message: M) -> Result<M::Reply> {
        let (call, events) = Call::new(self.cancel.clone(), self.settings().timeout());
        let mut listen = |progress: Progress| (self.listener)(progress);
        actor.call_and_listen(message, &call, &events, &mut listen).map_err(Error::new)
    }

    /// A call for work that is done on the calling thread.
    pub fn direct_call(&self) -> Call {
        let listener = self.listener.clone();
        let listen = move |progress: Progress| {
            listener(progress);
            true
        };
        Call::with_listener(Arc::new(listen), self.cancel.clone(), self.settings().timeout())
    }
}
