//! The public API: [`Ragwell`](handle::Ragwell), with one topic's methods and types in each file. `lib.rs` gives the
//! types their public names.

mod adapters;
pub mod asking;
pub mod backup;
pub mod benchmarks;
pub mod chat;
pub mod client;
mod collections;
pub mod connection;
mod conversations;
pub mod data_file;
pub mod documents;
pub mod error;
pub mod evaluation;
mod examples;
pub mod feedback;
pub mod handle;
mod history;
pub mod images;
pub mod keys;
pub mod models;
pub mod originals;
pub mod program;
pub mod proposals;
pub mod runs;
pub mod search;
pub mod status;
pub mod training;
pub mod upkeep;
pub mod upload_names;
pub mod uploads;
pub mod watching;
