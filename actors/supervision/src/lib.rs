//! Runs plain structs as actors: bounded work, deadlines, cancellation, and a restart after a panic.
//!
//! actix's `Supervisor` restarts an actor that stops but not one that panics, and its mailboxes have no firm limit.
//! So each actor is a `Shell` on the arbiter, which only passes jobs to threads that catch panics, and callers take a
//! permit before they send.
//!
//! An actor may live in another process. That process offers it through a [`Host`], and callers reach it over a
//! [`Link`], with the same [`Address`] type.

pub mod child;

mod address;
mod handle;
mod host;
mod keeper;
mod link;
mod polling;
mod shell;
mod status;
mod system;
mod wire;
mod worker;

pub use address::Address;
pub use handle::Handle;
pub use host::Host;
pub use link::Link;
pub use status::ActorStatus;
pub use system::Supervision;
