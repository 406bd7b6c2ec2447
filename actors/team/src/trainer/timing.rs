//! Times training steps, so that a run can plan its budget. The training benchmark measures with the same code.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Modality};
use ragwell_improving::gate;
use ragwell_training::bench::{ANSWER_TOKENS, Bench, Workload};
use ragwell_training::memory::Plan;
use ragwell_weights::architecture::Architecture;
use rayon::ThreadPool;

use super::parts::{TrainerParts, TrainerSettings};
use super::planning::trainable_shape;
use super::setup::Setup;
use super::size::Size;

/// Times steps of the text model on made-up prompts, wherever a stage would run them.
#[derive(Clone, Copy)]
pub struct StepTimer {
    pub workload: Workload,
    /// The steps that are timed, after one to warm up.
    pub steps: usize,
    pub prompt_tokens: usize,
}

pub struct TimedSteps {
    /// The median over the steps.
    pub seconds_per_step: f64,
    pub tokens_per_second: f64,
    pub shape: Architecture,
    pub kernels: &'static str,
    /// `None` if a cluster's workers took the steps.
    pub plan: Option<Plan>,
}

impl StepTimer {
    /// `after_step` is told each step's number. The step that warms up is number 0.
    pub fn run(
        self,
        parts: &TrainerParts,
        pool: &ThreadPool,
        call: &Call,
        mut after_step: impl FnMut(usize) -> Result<()> + Send,
    ) -> Result<TimedSteps> {
        let Self { workload, steps, prompt_tokens } = self;
        let setup = Setup::new(parts, Modality::Text, call)?;
        let TrainerSettings { rank, sft, cream, dapo, .. } = setup.settings;
        let shape = trainable_shape(&setup.model, call)?;
        self.check(&shape)?;
        let size = self.size();
        setup.check_fit(rank, size, call)?;
        let base = setup.model.base(call)?;
        let tokenizer = setup.model.tokenizer(call)?;
        let prose = gate::prose();
        let bench = Bench { workload, prompt_tokens, sft, cream, dapo, tokenizer: &tokenizer, prose: &prose };
        pool.install(|| -> Result<TimedSteps> {
            let (learner, plan) = setup.learner(&base, None, size, call)?;
            let kernels = learner.kernels();
            let timing = bench.run(learner, steps, |step| {
                after_step(step)?;
                call.count("timing steps", step + 1, steps.saturating_add(1))
            })?;
            let tokens_per_second = timing.tokens as f64 / timing.seconds;
            Ok(TimedSteps { seconds_per_step: timing.seconds, tokens_per_second, shape, kernels, plan })
        })
    }

    fn check(self, shape: &Architecture) -> Result<()> {
        let limit = shape.max_positions;
        ensure!(self.steps > 0, "there must be at least one step to time");
        ensure!((1..=limit).contains(&self.prompt_tokens), "the prompt must have from 1 to {limit} tokens");
        Ok(())
    }

    fn size(self) -> Size {
        let answers = self.workload.answer_rows();
        let sampled =
            if self.workload.samples() { Some(self.prompt_tokens.saturating_add(ANSWER_TOKENS)) } else { None };
        Size { rows: self.prompt_tokens.saturating_add(answers), answers, sampled }
    }
}
