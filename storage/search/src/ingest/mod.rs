//! Keeps the library in step with files. [`add()`] lists them, tells moved files from new ones, and reads, cuts and
//! embeds those that have changed.

mod add;
mod candidate;
mod cutting;
mod disk;
mod indexer;
mod inventory;
mod listing;
mod off_limits;
mod parts;
mod pass;
mod pictures;
mod places;
mod removal;
mod renames;
mod report;
mod settings;
mod survey;
mod tracking;
mod vectors;

pub use add::{Add, add};
pub use inventory::{Inventory, StoredDocument};
pub use listing::is_readable;
pub use parts::{Cleanup, Embedder, ImageEncoder, Models, Parse, Parser, Parts};
pub use pictures::{embed_pictures, pictures_awaiting_download};
pub use removal::remove;
pub use report::{AddReport, FileProblem, Unread, unread};
pub use settings::{Chunks, Settings};
pub use vectors::{reindex, with_vectors};
