//! The models that serve: the llama.cpp generator, and the encoders that embed, rerank, read and check.

mod bert;
mod embedder;
mod entailment;
mod generator;
mod gguf_tokenizer;
mod llama;
mod reader;
mod reranker;
mod utf8;

pub use bert::EncoderOptions;
pub use embedder::{Embedder, TooLong};
pub use entailment::Entailment;
pub use generator::{Generation, Generator, GeneratorOptions};
pub use gguf_tokenizer::GgufTokenizer;
pub use llama::system_info;
pub use reader::Reader;
pub use reranker::Reranker;
