//! What travels with a request: its cancel switch, its deadline, its progress and the kinds of its errors.
//!
//! This crate knows nothing of documents or models, so that supervision can rest on it alone.

mod call;
mod cancel;
mod errors;
mod progress;
mod request;
mod slots;

pub use call::{Call, Listener};
pub use cancel::Cancel;
pub use errors::{Broken, Failure, Fault, Invalid};
pub use progress::Progress;
pub use request::{MAX_REQUESTS, Request};
pub use slots::{get_or_load, get_or_load_shared, lock};
