//! Gives each actor its own settings and resources, starts the actors and connects them.

pub mod parts;
pub mod resources;
pub mod spawn;

mod actors;
mod briefing;
mod children;

pub use actors::Actors;
pub use children::serve_as_child;
pub use resources::Resources;
