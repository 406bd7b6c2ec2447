//! The Registry knows the adapters: which is live, where each came from, and how one leaves or arrives.

mod actor;
mod adapters;
mod transfer;

pub use actor::{CurrentRun, Registry, RegistryParts, RunStatus, TakeInventory};
pub use adapters::{AdapterInfo, Adapters, Manage, Resolve};
pub use transfer::{Export, Import};
