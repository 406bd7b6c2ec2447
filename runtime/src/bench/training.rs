//! Times the trainer's steps.

use anyhow::Result;
use ragwell_cluster::{Cluster, Part, Role};
use ragwell_core::Call;
use ragwell_platform::memory::peak_resident_bytes;
use ragwell_team::trainer::{StepTimer, TimedSteps, TrainerParts};
use ragwell_team::wiring::{self, Actors};
use ragwell_training::bench::Workload;
use ragwell_training::decoder::Backend;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::device::Device;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The training steps to time.
#[derive(Clone, Copy, Debug)]
pub struct Bench {
    /// What each step does.
    pub workload: Workload,
    /// The steps that are timed, after one to warm up.
    pub steps: usize,
    /// The length of each prompt.
    pub prompt_tokens: usize,
}

/// How fast the trainer is, and the memory that it takes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BenchReport {
    /// What each step did.
    #[schemars(with = "String")]
    pub workload: Workload,
    /// The model's name.
    pub model: String,
    /// The kernels that ran the model.
    pub kernels: String,
    /// The threads that trained.
    pub threads: usize,
    /// The median time of a step.
    pub seconds_per_step: f64,
    /// The tokens of prompts and answers that were trained on in a second.
    pub tokens_per_second: f64,
    /// The most memory that this process held.
    pub peak_rss_mb: usize,
    /// The most GPU memory that was in use, by all programs together.
    pub peak_gpu_mb: Option<usize>,
    /// The GPU memory that was planned for, with the part that is kept for answering.
    pub planned_gpu_mb: Option<usize>,
    /// The layers that were computed again in the backward pass, to save memory.
    pub recomputed_layers: usize,
    /// The operations in products with the layers' frozen weights, over the whole step's time, in 10⁹ a second.
    pub useful_gops: f64,
    /// The operations that these threads reach in 8 bits with every operand in a register, in 10⁹ a second.
    pub peak_gops: Option<f64>,
    /// Set if a cluster's workers did the work. The memory figures are then the coordinator's.
    pub cluster: Option<Traffic>,
}

/// A coordinator's network traffic for each training step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Traffic {
    /// The workers that trained.
    pub workers: usize,
    /// The bytes that the coordinator sent.
    pub sent_bytes: u64,
    /// The bytes that the coordinator received.
    pub received_bytes: u64,
}

/// Times training steps on made-up prompts.
pub fn training(actors: &Actors, bench: Bench, call: &Call) -> Result<BenchReport> {
    measure(&wiring::parts::trainer(&actors.resources, actors.generator.clone()), bench, call)
}

pub(super) fn measure(parts: &TrainerParts, bench: Bench, call: &Call) -> Result<BenchReport> {
    let Bench { workload, steps, prompt_tokens } = bench;
    let model = &parts.models.text;
    let pool = parts.threads.background_pool("trainer")?;
    let mut meter = TrafficMeter { cluster: &parts.cluster, steps, first: [0; 2], last: [0; 2] };
    let timer = StepTimer { workload, steps, prompt_tokens };
    let (timed, peak_gpu_mb) = model.memory.watch_card(|| timer.run(parts, &pool, call, |step| meter.read(step)))?;
    let TimedSteps { seconds_per_step, tokens_per_second, shape, kernels, plan } = timed?;
    let peak_gops = match plan.map(|plan| plan.backend) {
        Some(Backend::Fast(isa, _)) => Some(pool.broadcast(|_| isa.measure_peak()).iter().sum::<f64>() / 1e9),
        _ => None,
    };
    Ok(BenchReport {
        workload,
        model: model.base(call)?.name.clone(),
        kernels: kernels.into(),
        threads: parts.threads.count,
        seconds_per_step,
        tokens_per_second,
        peak_rss_mb: peak_resident_bytes() >> 20,
        peak_gpu_mb,
        planned_gpu_mb: plan.filter(|plan| plan.backend.device() != Device::Cpu).map(|plan| plan.bytes >> 20),
        recomputed_layers: plan.map_or(0, |plan| shape.layers - plan.kept_layers),
        useful_gops: tokens_per_second * operations_per_token(&shape, workload) / 1e9,
        peak_gops,
        cluster: meter.per_step(call)?,
    })
}

/// Counts the coordinator's bytes from the end of the step that warms up to the end of the last step.
struct TrafficMeter<'a> {
    cluster: &'a Cluster,
    steps: usize,
    /// The bytes sent and the bytes received, at the first reading.
    first: [u64; 2],
    /// The bytes sent and the bytes received, at the last reading.
    last: [u64; 2],
}

impl TrafficMeter<'_> {
    fn read(&mut self, step: usize) -> Result<()> {
        if !self.cluster.spreads(Role::Trainer) {
            return Ok(());
        }
        if step == 0 {
            self.first = self.cluster.traffic()?;
        } else if step == self.steps {
            self.last = self.cluster.traffic()?;
        }
        Ok(())
    }

    /// `None` if this machine trained.
    fn per_step(&self, call: &Call) -> Result<Option<Traffic>> {
        let Some(workers) = self.cluster.workers(Role::Trainer, Part::Model, call)? else { return Ok(None) };
        Ok(Some(Traffic {
            workers: workers.size,
            sent_bytes: (self.last[0] - self.first[0]) / self.steps as u64,
            received_bytes: (self.last[1] - self.first[1]) / self.steps as u64,
        }))
    }
}

/// Counts a forward and a backward pass, and a second forward pass for the reference or the sampler. One layer is left
/// out, since most rows skip the last.
fn operations_per_token(shape: &Architecture, workload: Workload) -> f64 {
    let mut weights: usize = 0;
    for (layer, projection) in shape.projections() {
        if layer > 0 {
            weights += shape.shape(projection).iter().product::<usize>();
        }
    }
    let passes = match workload {
        Workload::Sample => 1.0,
        Workload::Sft => 2.0,
        Workload::Dpo | Workload::Rl => 3.0,
    };
    2.0 * weights as f64 * passes
}
