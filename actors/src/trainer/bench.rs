//! Times the trainer.

use anyhow::{Result, ensure};
use ragwell_training::bench::ANSWER_TOKENS;
use ragwell_training::decoder::Backend;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::device::Device;
use serde::{Deserialize, Serialize};

use super::{Size, Trainer, Workload};
use crate::cluster::{Part, Role};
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
    /// By all programs on the card.
    pub peak_gpu_mb: Option<usize>,
    /// With the part that is kept for answering.
    pub planned_gpu_mb: Option<usize>,
    pub recomputed_layers: usize,
    /// Of products with the layers' frozen weights, over the whole step's time, in 10⁹ a second.
    pub useful_gops: f64,
    /// What these threads reach in 8 bits with every operand in a register.
    pub peak_gops: Option<f64>,
    /// Set if a cluster's workers did the work; the memory above is then the coordinator's.
    pub cluster: Option<Traffic>,
}

/// The coordinator's, for each step.
#[derive(Serialize, Deserialize)]
pub struct Traffic {
    pub workers: usize,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl Request for Bench {
    type Reply = BenchReport;
}

impl Handle<Bench> for Trainer {
    fn handle(&mut self, Bench { workload, steps, prompt_tokens }: Bench, call: &Call) -> Result<BenchReport> {
        let (settings, shape) = (&self.environment.settings, &self.shape(call)?);
        let (rows, answers) = (prompt_tokens.saturating_add(workload.answer_rows()), workload.answer_rows());
        let size =
            Size { rows, answers, sampled: workload.samples().then(|| prompt_tokens.saturating_add(ANSWER_TOKENS)) };
        ensure!(steps > 0, "there must be at least one step to time");
        ensure!(
            (1..=shape.max_positions).contains(&prompt_tokens),
            "the prompt must have from 1 to {} tokens",
            shape.max_positions
        );
        self.check_fit(settings.train.rank, size, call)?;
        let (base, tokenizer) = (self.environment.base(call)?, self.environment.tokenizer(call)?);
        let (sft, cream, dapo) = (settings.sft, settings.cream, settings.dapo);
        let bench = ragwell_training::bench::Bench { workload, prompt_tokens, sft, cream, dapo, tokenizer: &tokenizer };
        let (cluster, mut counters) = (&self.environment.cluster, Vec::new());
        let run = || {
            let (learner, plan) = self.learner(&base, None, size, call)?;
            let kernels = learner.kernels().into();
            let timing = bench.run(learner, steps, |step| {
                if plan.is_none() && [0, steps].contains(&step) {
                    counters.push(cluster.traffic()?);
                }
                call.count("timing steps", step + 1, steps.saturating_add(1))
            })?;
            anyhow::Ok((timing, kernels, plan))
        };
        let (result, peak_gpu_mb) = self.environment.watching_card(|| self.threads.install(run))?;
        let (timing, kernels, plan) = result?;
        let peak_gops = match plan.map(|plan| plan.backend) {
            Some(Backend::Fast(isa, _)) => {
                Some(self.threads.broadcast(|_| isa.measure_peak()).iter().sum::<f64>() / 1e9)
            }
            _ => None,
        };
        let per_step = |way: usize| (counters[1][way] - counters[0][way]) / steps as u64;
        let crew = cluster.crew(Role::Trainer, Part::Model, call)?;
        let tokens_per_second = timing.tokens as f64 / timing.seconds;
        Ok(BenchReport {
            workload,
            model: base.name.clone(),
            kernels,
            threads: settings.threads(),
            seconds_per_step: timing.seconds,
            tokens_per_second,
            peak_rss_mb: process::peak_resident_bytes() >> 20,
            peak_gpu_mb,
            planned_gpu_mb: plan.filter(|plan| plan.backend.device() != Device::Cpu).map(|plan| plan.bytes >> 20),
            recomputed_layers: plan.map_or(0, |plan| shape.layers - plan.kept_layers),
            useful_gops: tokens_per_second * operations_per_token(shape, workload) / 1e9,
            peak_gops,
            cluster: crew.map(|crew| Traffic {
                workers: crew.size,
                sent_bytes: per_step(0),
                received_bytes: per_step(1),
            }),
        })
    }
}

/// A forward and a backward pass, and for the reference or the sampler a second forward one. The last layer is left
/// out, since most rows skip it.
fn operations_per_token(shape: &Architecture, workload: Workload) -> f64 {
    let weights =
        shape.projections().filter(|&(layer, _)| layer > 0).map(|(_, one)| shape.shape(one).iter().product::<usize>());
    let passes = match workload {
        Workload::Sample => 1.0,
        Workload::Sft => 2.0,
        Workload::Dpo | Workload::Rl => 3.0,
    };
    2.0 * weights.sum::<usize>() as f64 * passes
}
