//! NATS for threads that block. Every call ends within a few seconds of the server's silence, with `Fault::Cluster`.

mod connection;
mod key_value;
mod object_stores;
mod options;
mod queues;
mod requests;
mod streams;

pub use connection::{Connection, runtime};
pub use queues::{Delivery, QueueReader};
pub use streams::Bucket;
