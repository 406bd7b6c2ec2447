//! The child's side: it handles its parent's requests, one at a time.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, anyhow};
use ragwell_call::{Call, Cancel, Request};

use super::program::to_parent;
use super::protocol::Line;
use crate::handle::Handle;
use crate::wire::send;

const STACK_BYTES: usize = 32 << 20;

/// Reports `version` to the parent, and has `worker` handle its requests. Returns when the parent hangs up.
pub fn serve<M: Request, W: Handle<M> + Send>(mut worker: W, version: &str) -> Result<()> {
    let socket = to_parent()?;
    send(&socket, &Line::<()>::Ready(version.into()))?;
    for line in BufReader::new(&socket).lines() {
        let message: M = serde_json::from_str(&line?)?;
        let reply = handle_request(&mut worker, message, &socket)?;
        send(&socket, &Line::Reply(reply.map_err(|error| format!("{error:#}"))))?;
    }
    Ok(())
}

/// Runs the worker on another thread, and forwards its progress from this one. The inner error is the worker's own.
fn handle_request<M: Request, W: Handle<M> + Send>(
    worker: &mut W,
    message: M,
    socket: &UnixStream,
) -> Result<Result<M::Reply>> {
    // The parent keeps the deadline.
    let (call, events) = Call::new(Cancel::default(), Duration::MAX);
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, move || worker.handle(message, &call))?;
        // The events end when the worker's thread drops the call.
        for progress in events {
            send(socket, &Line::<()>::Progress(progress))?;
        }
        thread.join().map_err(|_| anyhow!("the worker panicked"))
    })
}
