//! The Clerk keeps the daemon's records: keys, collections, history and past runs. Nothing that it does takes long.

mod actor;
mod collections;
mod figures;
mod history;
mod keys;
mod runs;

pub use actor::{Clerk, ClerkParts, Inspect};
pub use collections::{Collection, Collections, Folders};
pub use figures::ShowFigure;
pub use history::{Decide, Forget, History, ListProposals, Past, Pending, Propose, ReaderMayRate};
pub use keys::{Identified, Identify, Key, Keys, Role};
pub use runs::{Memo, RunDetail, RunInfo, Runs, Stamp};
