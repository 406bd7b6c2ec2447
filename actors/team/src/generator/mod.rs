//! The Generator owns the models that answer. Its workers encode images, and hand each request to the one thread of its
//! model, which batches them.

mod actor;
mod engine_thread;
mod messages;
mod vision_encoder;

pub use actor::{Generator, GeneratorParts, LoadedModels};
pub use messages::{Generate, NAME, Sample, Study};
