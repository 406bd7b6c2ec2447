//! Sizes a stage, and fits it to the host and the card before anything is loaded.

use anyhow::{Result, bail, ensure};
use ragwell_task::examples::Example;
use ragwell_training::decoder::Backend;
use ragwell_training::memory::{self, Needs, Plan};
use ragwell_training::stages::{bundles, sft};
use ragwell_weights::architecture::Architecture;
use serde::{Deserialize, Serialize};

use super::{Stage, Trainer};
use crate::settings::Settings;
use crate::supervision::Call;

/// The rows of the largest pass.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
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
        let Settings { context, dapo, cream, retrieval, .. } = self.environment.settings;
        let sampling = |example: &Example| match stage {
            Stage::Sft => example.target.is_empty().then_some((sft::SAMPLES, sft::SAMPLE_TOKENS)),
            Stage::Context => Some((context.samples, context.sample_tokens)),
            Stage::Dapo => Some((dapo.samples, dapo.sample_tokens)),
            Stage::Cream => Some((cream.samples, cream.sample_tokens)),
        };
        let mut size = Size { rows: 1, answers: 1, sampled: None };
        let mut admit = |prompt: usize, answers: usize| {
            (size.rows, size.answers) = (size.rows.max(prompt + answers), size.answers.max(answers));
        };
        for group in
            bundles::of(examples).into_iter().filter(|_| stage == Stage::Sft).map(|one| bundles::join(one).group)
        {
            admit(group.prompt.len(), group.answer_tokens());
        }
        for example in examples {
            let rated = example.disliked.as_ref().map_or(0, Vec::len)
                + if example.preferred || stage == Stage::Context { example.target.len() } else { 0 };
            let drawn = sampling(example).map(|(samples, tokens)| samples * tokens + rated);
            // The gate may choose longer passages than the reranker did.
            let longer = if stage == Stage::Context { retrieval.passage_tokens } else { 0 };
            admit(example.prompt.len() + longer, drawn.unwrap_or(0));
        }
        size.sampled = examples.iter().filter_map(|example| Some(example.prompt.len() + sampling(example)?.1)).max();
        // With no examples yet, the stage's settings alone must fit.
        if examples.is_empty() && stage != Stage::Sft {
            size.sampled = sampling(&Example::default()).map(|(_, tokens)| 1 + tokens);
        }
        size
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
        let host = environment.host_room();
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
