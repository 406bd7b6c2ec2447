//! The daemon: the actors with three of them in child processes, the socket for commands, the chores that it does
//! unasked, and its training runs. A server, such as `http/`, stands in front of it.

mod chores;
mod commands;
mod handle;
mod live;
mod log;
mod readiness;
mod runner;
mod startup;

pub use handle::Daemon;
pub use live::LiveRun;
pub use log::log_note;
pub use startup::Startup;
