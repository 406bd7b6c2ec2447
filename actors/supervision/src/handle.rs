//! The trait that makes a plain struct an actor.

use anyhow::Result;
use ragwell_call::{Call, Request};

/// A worker that replies to messages of type `M`, one at a time.
pub trait Handle<M: Request>: 'static {
    fn handle(&mut self, message: M, call: &Call) -> Result<M::Reply>;
}
