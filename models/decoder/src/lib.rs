//! The CPU decoder. The generator and the trainer run the same forward pass on the same mapped weights, so an adapter
//! learns on exactly the model that will answer with it.
//!
//! A row's result is the same, to the bit, whatever the threads and the other rows.

mod activations;
mod adapter;
mod backward;
mod bands;
mod cache;
mod calibration;
mod decoder;
mod footprint;
mod forward;
mod head;
mod linear;
mod packing;
mod spare;
mod stack;
mod weights;

pub use adapter::LoadedAdapter;
pub use bands::Span;
pub use cache::{Cache, PAGE_TOKENS};
pub use decoder::{Decoder, Input, Keep, Row};
pub use footprint::Sizes;
pub use forward::Sequence;
pub use packing::Packing;
pub use weights::Weights;
