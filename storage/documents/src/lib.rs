//! From files on disk to passages: finding them, reading them and cutting them to size.

mod chunking;
mod discovery;
mod markdown;
mod reading;

pub use chunking::{Chunker, Section};
pub use discovery::{Found, discover, spellings};
pub use reading::{Document, Format};
