//! The models that serve: the generator with its two engines, and the encoders of text and of images.

mod batching;
mod bert;
mod embedder;
mod engine;
mod entailment;
mod generator;
mod gguf_tokenizer;
mod layers;
mod llama;
mod reader;
mod reranker;
mod sentence;
mod siglip;
mod utf8;
mod vision;

pub use batching::{Batcher, Drafter, Event, Listener, Order};
pub use bert::EncoderOptions;
pub use embedder::{Embedder, TooLong};
pub use engine::{Engine, KernelEngine, Piece, Step};
pub use entailment::Entailment;
pub use generator::{Generator, GeneratorOptions};
pub use gguf_tokenizer::GgufTokenizer;
pub use layers::with_unit_length;
pub use llama::{Mtmd, system_info};
pub use reader::Reader;
pub use reranker::Reranker;
pub use siglip::{ImageEncoder, KernelProjector, patches};
pub use vision::{Cut, Projector, Vision};
