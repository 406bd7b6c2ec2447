//! The Improver owns the lock that admits one run at a time, and runs `ragwell_improving` on the other actors.

mod actor;
mod adapters;
mod library;
mod models;
mod parts;
mod runs;

pub use actor::Improver;
pub use parts::ImproverParts;
pub use ragwell_improving::Improve;
