//! Builds and opens the vector index, with progress.

use anyhow::Result;
use ragwell_core::Call;
use ragwell_store::{Store, VectorIndex};

pub fn on_indexing(call: &Call) -> impl Fn(usize, usize) -> Result<()> {
    move |done, total| call.count("building the vector index", done, total)
}

/// Builds the graphs that the index lacks, so that the next question need not.
pub fn build_index(store: &Store, call: &Call) -> Result<()> {
    store.build_graphs(&on_indexing(call))
}

/// Loads the vector index, and builds the graphs that it lacks.
pub fn open_index(store: &Store, call: &Call) -> Result<VectorIndex> {
    VectorIndex::open(store, &on_indexing(call))
}
