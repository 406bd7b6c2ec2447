//! What actors share: the data folder, the models' read-only parts, memory and threads. Each actor is given only those
//! that it needs.

pub mod chat_model;
pub mod data_dir;
pub mod encoders;
pub mod engines;
pub mod features;
pub mod memory;
pub mod model_settings;
pub mod pictures;
pub mod run_files;
pub mod starters;
pub mod threads;
