//! The models that serve: the llama.cpp generator, the embedder and the reranker.

mod bert;
mod embedder;
mod generator;
mod gguf_tokenizer;
mod llama;
mod reranker;
mod utf8;

pub use embedder::{Embedder, TooLong};
pub use generator::{Generation, Generator, GeneratorOptions};
pub use gguf_tokenizer::GgufTokenizer;
pub use llama::system_info;
pub use reranker::Reranker;
