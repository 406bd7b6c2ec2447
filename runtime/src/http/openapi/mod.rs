//! OpenAPI 3.1, made from a table of operations and from the types that they take and give.

mod document;
mod operation;
mod schemas;

pub use document::document;
pub use operation::{Operation, delete, get, post, put};
pub use schemas::self_contained;
