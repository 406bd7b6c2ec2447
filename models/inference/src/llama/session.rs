//! A model that owns its context, with adapters that come and go while it lives.

use std::collections::HashMap;
use std::ffi::CString;
use std::path::Path;
use std::ptr::{NonNull, null_mut};

use anyhow::{Context, Result, ensure};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

type AdapterPointer = NonNull<sys::llama_adapter_lora>;

pub struct Capacity {
    pub tokens: usize,
    pub batch: u32,
    pub sequences: usize,
    pub threads: usize,
    pub uses_gpu: bool,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Token(u32),
    Vector(&'a [f32]),
}

pub struct Row<'a> {
    pub input: Input<'a>,
    /// In the sequence; and for a model that knows where a vector lies in its image, down and across.
    pub position: [usize; 3],
    pub sequence: usize,
    pub is_output: bool,
}

pub struct Session {
    context: NonNull<sys::llama_context>,
    adapters: HashMap<String, AdapterPointer>,
    /// The one that the context refers to.
    applied: Option<AdapterPointer>,
    /// It frees the adapters.
    model: LlamaModel,
}

// SAFETY: a context is bound to no thread, and only `&mut self` reaches it.
unsafe impl Send for Session {}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: nothing else owns the context, and its model is dropped after it.
        unsafe { sys::llama_free(self.context.as_ptr()) }
    }
}

impl Session {
    pub fn new(model: LlamaModel, Capacity { tokens, batch, sequences, threads, uses_gpu }: Capacity) -> Result<Self> {
        let params = sys::llama_context_params {
            n_ctx: tokens as u32,
            n_batch: batch,
            n_ubatch: batch,
            n_seq_max: sequences as u32,
            kv_unified: true,
            n_threads: threads as i32,
            n_threads_batch: threads as i32,
            op_offload: uses_gpu,
            // SAFETY: it only returns constants.
            ..unsafe { sys::llama_context_default_params() }
        };
        // SAFETY: the model is loaded, nothing else uses it, and it outlives the context.
        let context = NonNull::new(unsafe { sys::llama_init_from_model(super::pointer(&model), params) });
        let context = context.context("no memory for the context; lower `context_tokens`")?;
        Ok(Self { context, adapters: HashMap::new(), applied: None, model })
    }

    pub fn model(&self) -> &LlamaModel {
        &self.model
    }

    /// Returns the logits that are wanted, in order.
    pub fn decode(&mut self, rows: &[Row]) -> Result<Vec<Vec<f32>>> {
        // SAFETY: the context is alive.
        let limit = unsafe { sys::llama_n_batch(self.context.as_ptr()) } as usize;
        // A batch has tokens or vectors, and one over the context's own limit aborts the process.
        let runs = rows.chunk_by(|a, b| std::mem::discriminant(&a.input) == std::mem::discriminant(&b.input));
        let mut logits = Vec::new();
        for batch in runs.flat_map(|run| run.chunks(limit)) {
            logits.extend(self.decode_batch(batch)?);
        }
        Ok(logits)
    }

    fn decode_batch(&mut self, rows: &[Row]) -> Result<Vec<Vec<f32>>> {
        let (mut tokens, mut vectors, width) = (Vec::new(), Vec::new(), super::input_width(&self.model));
        for row in rows {
            match row.input {
                Input::Token(token) => tokens.push(token as i32),
                Input::Vector(vector) => {
                    ensure!(vector.len() == width, "an image's vectors do not suit the model");
                    vectors.extend_from_slice(vector);
                }
            }
        }
        let axis = |axis| rows.iter().map(move |row| row.position.get(axis).map_or(0, |&at: &usize| at as i32));
        let mut positions = Vec::from_iter((0..4).flat_map(axis));
        let (mut counts, mut sequences) =
            (vec![1; rows.len()], Vec::from_iter(rows.iter().map(|row| row.sequence as i32)));
        let mut lists = Vec::from_iter(sequences.iter_mut().map(std::ptr::from_mut));
        let mut wanted = Vec::from_iter(rows.iter().map(|row| i8::from(row.is_output)));
        let batch = sys::llama_batch {
            n_tokens: rows.len() as i32,
            token: if tokens.is_empty() { null_mut() } else { tokens.as_mut_ptr() },
            embd: if vectors.is_empty() { null_mut() } else { vectors.as_mut_ptr() },
            pos: positions.as_mut_ptr(),
            n_seq_id: counts.as_mut_ptr(),
            seq_id: lists.as_mut_ptr(),
            logits: wanted.as_mut_ptr(),
        };
        // SAFETY: each array has an item for each row, the positions one on each of at most four axes, and all are copied.
        let status = unsafe { sys::llama_decode(self.context.as_ptr(), batch) };
        ensure!(status == 0, "llama.cpp cannot compute a batch (status {status})");
        let vocabulary = self.model.vocab().n_tokens() as usize;
        let logits = |(index, _)| {
            // SAFETY: the context is alive; it returns null for a row without logits.
            let logits = NonNull::new(unsafe { sys::llama_get_logits_ith(self.context.as_ptr(), index) });
            // SAFETY: a row has a logit for each token, and lasts until the next batch.
            Ok(unsafe { std::slice::from_raw_parts(logits.context("llama.cpp gave no logits")?.as_ptr(), vocabulary) }
                .into())
        };
        (0..).zip(rows).filter(|(_, row)| row.is_output).map(logits).collect()
    }

    /// Leaves `to` with what `from`, which may be the same sequence, has before `position`.
    pub fn branch(&mut self, from: usize, to: usize, position: usize) -> Result<()> {
        let [from, to, position] = [from, to, position].map(|number| number as i32);
        // SAFETY: the context is alive, and its cache is unified, so that a part of a sequence can be copied.
        unsafe {
            let memory = sys::llama_get_memory(self.context.as_ptr());
            let kept = if from == to { position } else { 0 };
            ensure!(sys::llama_memory_seq_rm(memory, to, kept, -1), "llama.cpp cannot go back in this model's cache");
            if from != to && position > 0 {
                sys::llama_memory_seq_cp(memory, from, to, -1, position);
            }
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        // SAFETY: the context is alive.
        unsafe { sys::llama_memory_clear(sys::llama_get_memory(self.context.as_ptr()), true) }
    }

    pub fn has_adapter(&self, name: &str) -> bool {
        self.adapters.contains_key(name)
    }

    /// Computes with this adapter from now on. The cache stays as the last one computed it.
    pub fn apply(&mut self, name: Option<&str>) -> Result<()> {
        let adapter =
            name.map(|name| self.adapters.get(name).copied().context("the adapter is not loaded")).transpose()?;
        if adapter != self.applied {
            let (mut list, mut scale) = (Vec::from_iter(adapter.map(NonNull::as_ptr)), 1.0);
            // SAFETY: the list has at most one adapter, of this model, and replaces the last list.
            let status = unsafe {
                sys::llama_set_adapters_lora(self.context.as_ptr(), list.as_mut_ptr(), list.len(), &mut scale)
            };
            ensure!(status == 0, "llama.cpp refused the adapter");
            self.applied = adapter;
        }
        Ok(())
    }

    pub fn free_adapter(&mut self, name: &str) -> Result<()> {
        self.apply(None)?;
        if let Some(old) = self.adapters.remove(name) {
            // SAFETY: it came from `llama_adapter_lora_init`, and the only context no longer refers to it.
            unsafe { sys::llama_adapter_lora_free(old.as_ptr()) };
        }
        Ok(())
    }

    /// Takes a GGUF file.
    pub fn load_adapter(&mut self, name: &str, file: &Path) -> Result<()> {
        self.free_adapter(name)?;
        let path = CString::new(file.as_os_str().as_encoded_bytes())?;
        // SAFETY: `&mut self` means that nothing else is using the model.
        let loaded = unsafe { sys::llama_adapter_lora_init(super::pointer(&self.model), path.as_ptr()) };
        self.adapters.insert(name.into(), NonNull::new(loaded).context("llama.cpp refused the adapter")?);
        Ok(())
    }
}
