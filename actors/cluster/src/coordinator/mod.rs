//! The coordinator's side: it hands jobs out, and takes each job's first result.

mod attempts;
pub mod discovery;
pub mod dispatch;
mod offers;
mod outage;
pub mod state;
pub mod status;
mod streaming;
