//! The unsafe edge of llama.cpp. Its safe wrapper neither hands out an image's vectors nor takes them in.
#![allow(unsafe_code)]

mod mtmd;
mod session;

use std::ffi::CStr;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_sys_2 as sys;

pub use mtmd::Mtmd;
pub use session::{Capacity, Input, Row, Session};

/// llama.cpp may be started once in a process.
fn backend() -> Result<&'static LlamaBackend> {
    static BACKEND: OnceLock<Result<LlamaBackend, String>> = OnceLock::new();
    let started = BACKEND.get_or_init(|| {
        llama_cpp_2::send_logs_to_tracing(llama_cpp_2::LogOptions::default());
        LlamaBackend::init().map_err(|error| error.to_string())
    });
    started.as_ref().map_err(|error| anyhow!("cannot start llama.cpp: {error}"))
}

/// The vector instructions and devices that llama.cpp uses.
pub fn system_info() -> &'static str {
    static INFO: OnceLock<String> = OnceLock::new();
    // SAFETY: the function returns a C string in a static buffer, and the lock keeps a second call from rewriting it.
    INFO.get_or_init(|| unsafe { CStr::from_ptr(sys::llama_print_system_info()) }.to_string_lossy().into_owned())
}

pub fn load_model(path: &Path, params: &LlamaModelParams) -> Result<LlamaModel> {
    LlamaModel::load_from_file(backend()?, path, params).with_context(|| {
        format!(
            "llama.cpp cannot load {}; either the file is damaged, and should be deleted, or memory is short",
            path.display()
        )
    })
}

fn pointer(model: &LlamaModel) -> *mut sys::llama_model {
    // SAFETY: `LlamaModel` is a transparent wrapper of this pointer in the pinned version.
    unsafe { std::mem::transmute_copy(model) }
}

/// Of the vectors that the model takes in place of tokens.
fn input_width(model: &LlamaModel) -> usize {
    // SAFETY: the model is loaded.
    unsafe { sys::llama_model_n_embd_inp(pointer(model)) as usize }
}
