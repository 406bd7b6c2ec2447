//! Samples for the trainer: several answers side by side, after a prompt that is computed once.

use std::path::Path;

use anyhow::Result;
use ragwell_core::Random;
use ragwell_core::sampling::{Drawn, Sampler};
use ragwell_weights::features::Features;

use super::{Generator, SAMPLES_AT_ONCE};
use crate::engine::{Engine, Piece, Step};

/// The name of the adapter that samples, beside those that answer.
const SAMPLING: &str = "sampling";

impl Generator {
    /// Takes a GGUF file. It samples until another does.
    pub fn set_sampling_adapter(&mut self, file: &Path) -> Result<()> {
        self.session.load_adapter(SAMPLING, file)
    }

    pub fn sample(
        &mut self,
        prompt: &[u32],
        images: &[Features],
        sampler: Sampler,
        random: &mut Random,
    ) -> Result<Vec<Drawn>> {
        self.options.check_fits(prompt.len() + sampler.max_tokens)?;
        let at_once = SAMPLES_AT_ONCE.min((self.options.context_tokens - prompt.len()) / sampler.max_tokens);
        let adapter = self.session.has_adapter(SAMPLING).then_some(SAMPLING);
        let logits = self.logits(prompt, images, adapter)?;
        let start = Start { position: prompt.len(), logits, sampler, adapter };
        let mut answers = vec![Drawn::default(); sampler.answers];
        for wave in answers.chunks_mut(at_once) {
            start.draw(wave, self, random)?;
        }
        self.clear();
        Ok(answers)
    }
}

/// Where every answer begins.
struct Start<'a> {
    adapter: Option<&'a str>,
    position: usize,
    logits: Vec<f32>,
    sampler: Sampler,
}

impl Start<'_> {
    fn draw(&self, answers: &mut [Drawn], generator: &mut Generator, random: &mut Random) -> Result<()> {
        let mut open = Vec::new();
        for (index, answer) in answers.iter_mut().enumerate() {
            generator.branch(0, index + 1, self.position)?;
            open.extend(self.sampler.extend(answer, &self.logits, random).map(|token| (index, token)));
        }
        let mut start = self.position;
        while !open.is_empty() {
            let piece = |&(index, token): &(usize, u32)| Piece {
                sequence: index + 1,
                start,
                tokens: vec![token],
                outputs: 1,
                ..Piece::default()
            };
            let pieces = &Vec::from_iter(open.iter().map(piece));
            let logits = generator.step(Step { adapter: self.adapter, pieces, background: false })?;
            start += 1;
            for ((index, _), logits) in std::mem::take(&mut open).into_iter().zip(logits) {
                open.extend(self.sampler.extend(&mut answers[index], &logits, random).map(|token| (index, token)));
            }
        }
        (1..=answers.len()).try_for_each(|sequence| generator.branch(sequence, sequence, 0))
    }
}
