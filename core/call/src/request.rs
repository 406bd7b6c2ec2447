//! Messages between the parts of the program.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The requests that one actor holds at a time, including the one that it is working on.
pub const MAX_REQUESTS: usize = 64;

/// A message. It carries values, never pointers, so that it can cross a process boundary.
pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}
