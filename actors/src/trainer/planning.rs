//! Sizes a stage, and fits it to the host and the card before anything is loaded.

use anyhow::{Result, bail, ensure};
use ragwell_task::examples::Example;
use ragwell_training::decoder::Backend;
use ragwell_training::memory::{self, Needs, Plan, Room};
use ragwell_weights::architecture::Architecture;

use super::{Stage, Trainer};
use crate::process;
use crate::supervision::Call;

/// The rows of the largest pass.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub answers: usize,
    /// If answers are sampled: the longest prompt with one of them.
    pub sampled: Option<usize>,
}

pub struct Placed {
    pub plan: Plan,
    /// The card has no room for another process's generator.
    pub shuts_out_others: bool,
}

impl Trainer {
    pub(super) fn size(&self, stage: Stage, examples: &[Example]) -> Size {
        let (dapo, cream) = (self.environment.settings.dapo, self.environment.settings.cream);
        let sampling = match stage {
            Stage::Sft => None,
            Stage::Dapo => Some((dapo.samples, dapo.sample_tokens)),
            Stage::Cream => Some((cream.samples, cream.sample_tokens)),
        };
        let answers = |example: &Example| sampling.map_or(example.target.len(), |(samples, tokens)| samples * tokens);
        let longest_prompt = examples.iter().map(|example| example.prompt.len()).max().unwrap_or(1);
        Size {
            sampled: sampling.map(|(_, tokens)| longest_prompt + tokens),
            rows: examples.iter().map(|example| example.prompt.len() + answers(example)).max().unwrap_or(1),
            answers: examples.iter().map(answers).max().unwrap_or(1),
        }
    }

    /// Without downloading the weights.
    pub(super) fn shape(&self, call: &Call) -> Result<Architecture> {
        match self.environment.shape(call)? {
            Some(shape) => Ok(shape),
            None => Ok(self.environment.base(call)?.trainable()?.architecture.clone()),
        }
    }

    pub(super) fn plan(&self, shape: &Architecture, rank: usize, size: Size) -> Result<Placed> {
        let (environment, settings) = (&self.environment, &self.environment.settings);
        let candidates = Backend::candidates(&settings.train.kernels, settings.device, settings.quantization)?;
        let is_gpu_decoder = matches!(candidates[0], Backend::Gpu(_));
        if let Some(card) = environment.card()?.as_ref().as_ref().filter(|card| is_gpu_decoder && card.generation < 80)
        {
            bail!("the {} has no bf16, which training needs; set device=cpu to train", card.name);
        }
        let (sampled, context) = (size.sampled.filter(|_| is_gpu_decoder), settings.context_tokens);
        ensure!(
            sampled.is_none_or(|tokens| tokens <= context),
            "a prompt and a sampled answer take up to {} tokens, and the limit is {context}; raise `context_tokens`, or \
             lower the stage's `sample_tokens`",
            sampled.unwrap_or(0)
        );
        process::return_freed_memory();
        let wanted = Some(settings.train.memory_limit_mb << 20).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let host = Room { limit: wanted.min(process::attainable_bytes()), used: process::resident_bytes() };
        let needs = Needs { rows: size.rows, answer_rows: size.answers, rank, threads: settings.threads() };
        let beside =
            |generators| memory::plan(&candidates, shape, needs, host, environment.training_room(shape, generators)?);
        // A stage that samples fills the first generator's place itself.
        match beside(1 + usize::from(sampled.is_some())) {
            Ok(plan) => Ok(Placed { plan, shuts_out_others: false }),
            Err(_) => Ok(Placed { plan: beside(1)?, shuts_out_others: true }),
        }
    }
}
