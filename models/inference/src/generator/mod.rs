//! Greedy, streaming generation from a quantized model.

mod footprint;
mod sampling;

use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Result, ensure};
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::params::{LlamaModelParams, LlamaSplitMode};
use llama_cpp_2::token::LlamaToken;
use ragwell_task::sampling::greedy;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::device::Device;
use serde::{Deserialize, Serialize};

use crate::llama::{self, Session, Slot};
use crate::utf8::Utf8Stream;

const BATCH_TOKENS: u32 = 512;
/// Answers that are sampled side by side.
const SAMPLES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct GeneratorOptions {
    pub device: Device,
    pub threads: usize,
    pub context_tokens: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    pub text: String,
    /// The token limit came before the model's own end.
    pub truncated: bool,
}

pub struct Generator {
    session: Session,
    context_tokens: usize,
}

impl Generator {
    pub fn load(gguf: &Path, options: GeneratorOptions) -> Result<Self> {
        let placement = match options.device {
            Device::Cpu => LlamaModelParams::default().with_n_gpu_layers(0).with_devices(&[])?,
            Device::Cuda(ordinal) => LlamaModelParams::default()
                .with_n_gpu_layers(u32::from(u16::MAX))
                .with_split_mode(LlamaSplitMode::None)
                .with_main_gpu(ordinal as i32),
        };
        let model = llama::load_model(gguf, &placement)?;
        tracing::info!("llama.cpp: {}", llama::system_info());
        let (context_tokens, trained) = (options.context_tokens, model.n_ctx_train() as usize);
        ensure!(
            context_tokens <= trained,
            "`context_tokens` is {context_tokens}, but the model reads {trained}; lower it"
        );
        let params = LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new(context_tokens as u32))
            .with_n_batch(BATCH_TOKENS)
            .with_n_ubatch(BATCH_TOKENS)
            // Sequence 0 holds the prompt, which the sampled answers share.
            .with_n_seq_max(1 + SAMPLES_AT_ONCE as u32)
            .with_kv_unified(true)
            .with_n_threads(options.threads as i32)
            .with_n_threads_batch(options.threads as i32)
            .with_op_offload(options.device != Device::Cpu);
        Ok(Self { session: Session::new(model, params)?, context_tokens })
    }

    /// Swaps the adapter; the base stays loaded. It reaches llama.cpp through a short-lived file in `scratch`.
    pub fn set_adapter(&mut self, adapter: Option<&Adapter>, scratch: &Path) -> Result<()> {
        let Some(adapter) = adapter else { return self.session.load_adapter(Slot::Answering, None) };
        adapter.check_finite()?;
        let folder = tempfile::tempdir_in(scratch)?;
        let file = folder.path().join("adapter.gguf");
        ragwell_weights::gguf::write_adapter(adapter, &file)?;
        self.session.load_adapter(Slot::Answering, Some(&file))
    }

    /// `on_text` gets whole characters, and is called for every token; an error from it stops the generation.
    pub fn generate(
        &mut self,
        prompt: &[u32],
        max_tokens: usize,
        mut on_text: impl FnMut(&str) -> Result<()>,
    ) -> Result<Generation> {
        self.check_fits(prompt.len() + max_tokens)?;
        let mut logits = self.logits(prompt)?;
        let (mut stream, mut text) = (Utf8Stream::new(), String::new());
        for position in prompt.len().. {
            let next = greedy(&logits);
            let (token, vocabulary) = (LlamaToken(next as i32), self.session.model().vocab());
            if vocabulary.is_eog(token) {
                return Ok(Generation { text, truncated: false });
            }
            if position == prompt.len() + max_tokens {
                break;
            }
            let piece = stream.push(&vocabulary.token_to_piece(token, false, None));
            on_text(&piece)?;
            text += &piece;
            logits = self.feed(&[next], position)?;
        }
        Ok(Generation { text, truncated: true })
    }

    /// The logits for the token after `prompt`. Nothing cached by an earlier prompt or adapter is used.
    pub fn logits(&mut self, prompt: &[u32]) -> Result<Vec<f32>> {
        self.begin(prompt, Slot::Answering)
    }

    fn begin(&mut self, prompt: &[u32], slot: Slot) -> Result<Vec<f32>> {
        ensure!(!prompt.is_empty(), "the prompt is empty");
        self.check_fits(prompt.len())?;
        self.session.restart_with(slot)?;
        self.feed(prompt, 0)
    }

    fn check_fits(&self, tokens: usize) -> Result<()> {
        let limit = self.context_tokens;
        ensure!(
            tokens <= limit,
            "prompt and answer take {tokens} tokens, and the limit is {limit}; raise `context_tokens`"
        );
        Ok(())
    }

    fn feed(&mut self, tokens: &[u32], start: usize) -> Result<Vec<f32>> {
        self.session.with_context(|context| {
            // A batch over the context's own limit aborts the process.
            let limit = context.n_batch() as usize;
            let (mut batch, mut position) = (LlamaBatch::new(limit.min(tokens.len()), 1), start);
            for chunk in tokens.chunks(limit) {
                batch.clear();
                for &token in chunk {
                    batch.add(LlamaToken(token as i32), position as i32, &[0], position + 1 == start + tokens.len())?;
                    position += 1;
                }
                context.decode(&mut batch)?;
            }
            Ok(context.get_logits_ith(batch.n_tokens() - 1).to_vec())
        })
    }
}
