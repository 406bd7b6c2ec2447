//! Remembers the chunks of the last search's scope, since the next search often has the same one.

use anyhow::Result;
use ragwell_core::{Scope, get_or_load};
use ragwell_store::Store;

#[derive(Default)]
pub struct ScopeCache {
    last: Option<Resolved>,
}

struct Resolved {
    revision: i64,
    scope: Scope,
    chunks: Option<Vec<i64>>,
}

impl ScopeCache {
    /// The sorted ids of the scope's chunks, or `None` for the whole library.
    pub fn chunks(&mut self, scope: &Scope, store: &Store) -> Result<Option<&[i64]>> {
        let revision = store.revision()?;
        self.last.take_if(|last| last.revision != revision || last.scope != *scope);
        let resolved = get_or_load(&mut self.last, || {
            let mut chunks = crate::scope::chunks(scope, store)?;
            if let Some(ids) = &mut chunks {
                ids.sort_unstable();
            }
            Ok(Resolved { revision, scope: scope.clone(), chunks })
        })?;
        Ok(resolved.chunks.as_deref())
    }
}
