//! Errors about the library's contents.

/// An id that names nothing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(pub String);

/// There is nothing to search where the request looks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoDocuments(pub String);

impl NoDocuments {
    pub fn at_all() -> Self {
        Self("the library is empty; add documents with `ragwell add PATH`".into())
    }
}
