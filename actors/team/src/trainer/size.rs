//! The size of a stage's largest pass, from which its memory is planned.

use ragwell_core::example::Example;
use ragwell_improving::stage::Stage;
use ragwell_training::stages::{bundles, sft};
use serde::{Deserialize, Serialize};

use super::parts::TrainerSettings;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Size {
    /// The tokens of a prompt and all of its answers.
    pub rows: usize,
    /// The tokens of the answers alone.
    pub answers: usize,
    /// The tokens of the longest prompt with one sampled answer; `None` if nothing is sampled.
    pub sampled: Option<usize>,
}

impl Size {
    pub fn of_stage(stage: Stage, examples: &[Example], settings: &TrainerSettings) -> Self {
        let mut size = Self { rows: 1, answers: 1, sampled: None };
        if stage == Stage::Sft {
            for bundle in bundles::of(examples) {
                let group = bundles::join(bundle).group;
                size.grow_to_hold(group.prompt.len(), group.answer_tokens());
            }
        }
        // The gate may choose longer passages than the reranker did.
        let spare = if stage == Stage::Context { settings.answering.retrieval.passage_tokens } else { 0 };
        for example in examples {
            let mut answers = 0;
            if let Some(samples) = samples_for(stage, example, settings) {
                answers = samples.count * samples.tokens + rated_tokens(stage, example);
                size.sampled = size.sampled.max(Some(example.prompt.len() + samples.tokens));
            }
            size.grow_to_hold(example.prompt.len() + spare, answers);
        }
        // With no examples yet, the stage's settings alone must fit.
        if examples.is_empty() && stage != Stage::Sft {
            size.sampled = samples_for(stage, &Example::default(), settings).map(|samples| 1 + samples.tokens);
        }
        size
    }

    fn grow_to_hold(&mut self, prompt: usize, answers: usize) {
        self.rows = self.rows.max(prompt + answers);
        self.answers = self.answers.max(answers);
    }
}

/// The answers that are sampled for one example.
struct Samples {
    count: usize,
    /// The most tokens in one answer.
    tokens: usize,
}

fn samples_for(stage: Stage, example: &Example, settings: &TrainerSettings) -> Option<Samples> {
    let TrainerSettings { context, dapo, cream, .. } = settings;
    match stage {
        Stage::Sft if example.target.is_empty() => Some(Samples { count: sft::SAMPLES, tokens: sft::SAMPLE_TOKENS }),
        Stage::Context => Some(Samples { count: context.samples, tokens: context.sample_tokens }),
        Stage::Dapo => Some(Samples { count: dapo.samples, tokens: dapo.sample_tokens }),
        Stage::Cream => Some(Samples { count: cream.samples, tokens: cream.sample_tokens }),
        _ => None,
    }
}

/// The tokens of the example's own answers that join the sampled ones in a pass.
fn rated_tokens(stage: Stage, example: &Example) -> usize {
    let disliked = example.disliked.as_ref().map_or(0, Vec::len);
    let target = if example.preferred || stage == Stage::Context { example.target.len() } else { 0 };
    disliked + target
}
