//! Times the trainer.

use anyhow::{Result, ensure};
use ragwell_training::decoder::Backend;
use ragwell_weights::architecture::Architecture;
use serde::{Deserialize, Serialize};

use super::{Size, Trainer, Workload};
use crate::process;
use crate::supervision::{Call, Handle, Request};

#[derive(Serialize, Deserialize)]
pub struct Bench {
    pub workload: Workload,
    pub steps: usize,
    pub prompt_tokens: usize,
}

#[derive(Serialize, Deserialize)]
pub struct BenchReport {
    pub workload: Workload,
    pub model: String,
    pub kernels: String,
    pub threads: usize,
    pub seconds_per_step: f64,
    pub tokens_per_second: f64,
    pub peak_rss_mb: usize,
    pub recomputed_layers: usize,
    /// Of products with the layers' frozen weights, over the whole step's time, in 10⁹ a second.
    pub useful_gops: f64,
    /// What these threads reach in 8 bits with every operand in a register.
    pub peak_gops: Option<f64>,
}

impl Request for Bench {
    type Reply = BenchReport;
}

impl Handle<Bench> for Trainer {
    fn handle(&mut self, Bench { workload, steps, prompt_tokens }: Bench, call: &Call) -> Result<BenchReport> {
        let (settings, base, tokenizer) =
            (&self.environment.settings, self.environment.base(call)?, self.environment.tokenizer(call)?);
        let (shape, size) = (
            &base.trainable()?.architecture,
            Size { rows: prompt_tokens.saturating_add(workload.answer_rows()), answers: workload.answer_rows() },
        );
        ensure!(steps > 0, "there must be at least one step to time");
        ensure!(
            (1..=shape.max_positions).contains(&prompt_tokens),
            "the prompt must have from 1 to {} tokens",
            shape.max_positions
        );
        let (sft, cream, dapo) = (settings.sft, settings.cream, settings.dapo);
        let bench = ragwell_training::bench::Bench { workload, prompt_tokens, sft, cream, dapo, tokenizer: &tokenizer };
        let (timing, kernels, kept_layers) = self.threads.install(|| {
            let (mut learner, kept_layers) = self.learner(&base, None, size)?;
            let kernels = learner.decoder().name().into();
            anyhow::Ok((
                bench.run(learner, steps, |step| call.count("timing steps", step + 1, steps + 1))?,
                kernels,
                kept_layers,
            ))
        })?;
        let peak_gops = match Backend::choose(&settings.train.kernels, settings.device, settings.quantization)? {
            Backend::Fast(isa, _) => Some(self.threads.broadcast(|_| isa.measure_peak()).iter().sum::<f64>() / 1e9),
            Backend::Plain(_) => None,
        };
        let tokens_per_second = timing.tokens as f64 / timing.seconds;
        Ok(BenchReport {
            workload,
            model: base.name.clone(),
            kernels,
            threads: settings.threads(),
            seconds_per_step: timing.seconds,
            tokens_per_second,
            peak_rss_mb: process::peak_resident_bytes() >> 20,
            recomputed_layers: shape.layers - kept_layers,
            useful_gops: tokens_per_second * operations_per_token(shape, workload) / 1e9,
            peak_gops,
        })
    }
}

/// A forward and a backward pass, and for the reference or the sampler a second forward one. The last layer is left
/// out, since most rows skip it.
fn operations_per_token(shape: &Architecture, workload: Workload) -> f64 {
    let weights =
        shape.projections().filter(|&(layer, _)| layer > 0).map(|(_, one)| shape.shape(one).iter().product::<usize>());
    2.0 * weights.sum::<usize>() as f64 * if workload == Workload::Sft { 2.0 } else { 3.0 }
}
