//! Model files: downloading, reading, converting to GGUF, and adapters.

pub mod adapter;
pub mod adapter_files;
pub mod architecture;
pub mod base;
pub mod chat;
pub mod device;
pub mod files;
pub mod gguf;
mod gguf_vocabulary;
pub mod hub;
pub mod tensors;
pub mod tokenizer;
