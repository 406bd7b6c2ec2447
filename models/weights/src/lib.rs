//! Model files: downloading, reading, converting to GGUF, and adapters; and the device that they are loaded on.

pub mod adapter;
pub mod adapter_files;
pub mod architecture;
pub mod base;
pub mod card;
pub mod chat;
#[cfg_attr(not(feature = "cuda"), path = "no_cuda.rs")]
mod cuda;
pub mod device;
pub mod features;
pub mod files;
pub mod gguf;
mod gguf_source;
mod gguf_vocabulary;
mod gguf_writer;
pub mod hub;
pub mod inventory;
mod jinja;
mod jinja_json;
pub mod manifest;
mod mapping;
mod model_name;
pub mod ollama;
mod ollama_store;
pub mod packed_file;
mod peft_base;
mod peft_options;
pub mod progress;
pub mod projector;
pub mod random;
pub mod rotary;
pub mod tensors;
mod thinking;
pub mod tokenizer;
mod web_page;
