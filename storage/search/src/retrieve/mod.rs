//! Finds passages by keywords and by meaning, and figures by their pictures.

mod best;
mod fusion;
mod hybrid;
mod pictures;
mod scope_cache;

pub use hybrid::{Hits, Indexes, MAX_HITS, TextQuery, search_text};
pub use pictures::{PictureQuery, search_pictures};
pub use scope_cache::ScopeCache;
