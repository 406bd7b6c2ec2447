//! Samples for the trainer: several answers side by side, after a prompt that is computed once.

use std::path::Path;

use anyhow::Result;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use ragwell_task::Random;
use ragwell_task::sampling::{Drawn, Sampler};

use super::{Generator, SAMPLES_AT_ONCE};

/// The name of the adapter that samples, beside those that answer.
const SAMPLING: &str = "sampling";

impl Generator {
    /// Takes a GGUF file. It samples until another does.
    pub fn set_sampling_adapter(&mut self, file: &Path) -> Result<()> {
        self.session.load_adapter(SAMPLING, file)
    }

    pub fn sample(&mut self, prompt: &[u32], sampler: Sampler, random: &mut Random) -> Result<Vec<Drawn>> {
        self.options.check_fits(prompt.len() + sampler.max_tokens)?;
        let at_once = SAMPLES_AT_ONCE.min((self.options.context_tokens - prompt.len()) / sampler.max_tokens);
        let adapter = self.session.has_adapter(SAMPLING).then_some(SAMPLING);
        let start = Start { position: prompt.len(), logits: self.logits(prompt, adapter)?, sampler };
        let mut answers = vec![Drawn::default(); sampler.answers];
        for wave in answers.chunks_mut(at_once) {
            self.session.with_context(|context| start.draw(wave, context, random))?;
        }
        self.clear();
        Ok(answers)
    }
}

/// Where every answer begins.
struct Start {
    position: usize,
    logits: Vec<f32>,
    sampler: Sampler,
}

impl Start {
    fn draw(&self, answers: &mut [Drawn], context: &mut LlamaContext, random: &mut Random) -> Result<()> {
        let (sequence, mut open) = (|answer: usize| answer as i32 + 1, Vec::new());
        for (index, answer) in answers.iter_mut().enumerate() {
            context.copy_kv_cache_seq(0, sequence(index), None, None)?;
            open.extend(self.sampler.extend(answer, &self.logits, random).map(|token| (index, token)));
        }
        let (mut batch, mut position) = (LlamaBatch::new(answers.len(), 1), self.position);
        while !open.is_empty() {
            batch.clear();
            for &(index, token) in &open {
                batch.add(LlamaToken(token as i32), position as i32, &[sequence(index)], true)?;
            }
            context.decode(&mut batch)?;
            position += 1;
            for (row, (index, _)) in std::mem::take(&mut open).into_iter().enumerate() {
                let next = self.sampler.extend(&mut answers[index], context.get_logits_ith(row as i32), random);
                open.extend(next.map(|token| (index, token)));
            }
        }
        context.llama_kv_cache_seq_keep(0);
        Ok(())
    }
}
