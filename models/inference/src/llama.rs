//! The unsafe edge of llama.cpp: a model that owns its context, and adapters that come and go while it lives.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::mem::{ManuallyDrop, transmute_copy};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::model::{LlamaLoraAdapter, LlamaModel};
use llama_cpp_sys_2 as sys;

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

type AdapterPointer = NonNull<sys::llama_adapter_lora>;

pub struct Session {
    // Fields drop in this order: the context first, then the model, which frees the adapters.
    context: LlamaContext<'static>,
    adapters: HashMap<String, AdapterPointer>,
    /// The one that the context refers to.
    applied: Option<AdapterPointer>,
    model: Arc<LlamaModel>,
}

impl Session {
    pub fn new(model: LlamaModel, params: LlamaContextParams) -> Result<Self> {
        let model = Arc::new(model);
        // SAFETY: the model stays at this address until after the context is dropped, and the context never
        // leaves this module with that lifetime.
        let lasting: &'static LlamaModel = unsafe { &*Arc::as_ptr(&model) };
        let context =
            lasting.new_context(backend()?, params).context("no memory for the context; lower `context_tokens`")?;
        Ok(Self { context, adapters: HashMap::new(), applied: None, model })
    }

    pub fn model(&self) -> &LlamaModel {
        &self.model
    }

    pub fn with_context<T>(&mut self, work: impl FnOnce(&mut LlamaContext) -> T) -> T {
        work(&mut self.context)
    }

    pub fn has_adapter(&self, name: &str) -> bool {
        self.adapters.contains_key(name)
    }

    /// Computes with this adapter from now on. The cache stays as the last one computed it.
    pub fn apply(&mut self, name: Option<&str>) -> Result<()> {
        let adapter =
            name.map(|name| self.adapters.get(name).copied().context("the adapter is not loaded")).transpose()?;
        // Setting an adapter replaces the last one.
        match (self.applied, adapter) {
            (old, Some(new)) if old != adapter => self.context.lora_adapter_set(&mut wrap(new), 1.0)?,
            (Some(old), None) => self.context.lora_adapter_remove(&mut wrap(old))?,
            _ => {}
        }
        self.applied = adapter;
        Ok(())
    }

    /// The safe wrapper never frees one.
    pub fn free_adapter(&mut self, name: &str) -> Result<()> {
        self.apply(None)?;
        if let Some(old) = self.adapters.remove(name) {
            // SAFETY: it came from `llama_adapter_lora_init`, and the only context no longer refers to it.
            unsafe { sys::llama_adapter_lora_free(old.as_ptr()) };
        }
        Ok(())
    }

    /// Takes a GGUF file. The safe wrapper cannot load one while a context lives.
    pub fn load_adapter(&mut self, name: &str, file: &Path) -> Result<()> {
        self.free_adapter(name)?;
        let path = CString::new(file.as_os_str().as_encoded_bytes())?;
        // SAFETY: `LlamaModel` is a transparent wrapper of this pointer in the pinned version, and `&mut self`
        // means that nothing else is using the model.
        let loaded = unsafe { sys::llama_adapter_lora_init(transmute_copy(&*self.model), path.as_ptr()) };
        self.adapters.insert(name.into(), NonNull::new(loaded).context("llama.cpp refused the adapter")?);
        Ok(())
    }
}

fn wrap(adapter: AdapterPointer) -> ManuallyDrop<LlamaLoraAdapter> {
    // SAFETY: `LlamaLoraAdapter` is a transparent wrapper of a non-null pointer in the pinned version.
    ManuallyDrop::new(unsafe { std::mem::transmute::<AdapterPointer, LlamaLoraAdapter>(adapter) })
}
