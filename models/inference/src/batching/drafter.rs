//! Guesses from a small model, for a long reply that does not copy from its prompt.

use anyhow::Result;
use ragwell_core::sampling::{greedy, log_sum_exp};

use super::CPU_PROMPT_TOKENS;
use super::sequences::Lineage;
use crate::engine::{Engine, Piece, Step};

/// It must first read the prompt, which a reply shorter than this would not repay.
pub const FIRST_TOKEN: usize = 8;
pub const LONGEST: usize = 4;
/// It stops once the chance that it gives to all of its guesses falls under this.
const LEAST_CHANCE: f32 = 0.3;

/// It must have the large model's vocabulary. It keeps one sequence.
pub struct Drafter {
    engine: Box<dyn Engine>,
    lineage: Lineage,
    cached: Vec<u32>,
}

impl Drafter {
    pub fn new(engine: Box<dyn Engine>) -> Self {
        Self { engine, lineage: Lineage::default(), cached: Vec::new() }
    }

    /// At most `most` tokens that may follow `tokens`.
    pub(super) fn draft(&mut self, lineage: &Lineage, tokens: &[u32], most: usize) -> Result<Vec<u32>> {
        let common = self.cached.iter().zip(&tokens[..tokens.len() - 1]).take_while(|(cached, token)| cached == token);
        let known = if self.lineage == *lineage { common.count() } else { 0 };
        self.lineage = lineage.clone();
        self.cached.truncate(known);
        self.engine.branch(0, 0, known)?;
        let mut unread = tokens[known..].to_vec();
        let mut guesses = Vec::new();
        let mut chance = 1.0;
        while guesses.len() < most.min(LONGEST) && chance >= LEAST_CHANCE {
            let logits = self.read(&unread)?;
            let guess = greedy(&logits);
            chance *= (logits[guess as usize] - log_sum_exp(&logits)).exp();
            guesses.push(guess);
            unread = vec![guess];
        }
        Ok(guesses)
    }

    /// Returns the logits after the last token.
    fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let mut logits = Vec::new();
        for part in tokens.chunks(CPU_PROMPT_TOKENS) {
            let pieces = &[Piece { start: self.cached.len(), tokens: part.into(), outputs: 1, ..Piece::default() }];
            logits = self.engine.step(Step { adapter: None, pieces, background: false })?.concat();
            self.cached.extend(part);
        }
        Ok(logits)
    }
}
