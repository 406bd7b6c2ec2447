//! The Curator runs `ragwell_improving::examples` on the database and the other actors.

mod actor;
mod feedback;
mod models;
mod parts;
mod records;

pub use actor::Curator;
pub use parts::CuratorParts;
