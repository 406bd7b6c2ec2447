//! What the engine has cached, so that a prompt need not compute a beginning that another had.

use anyhow::{Context, Result};
use ragwell_core::images::IMAGE_ROW;

use crate::engine::Engine;

/// Cached tokens serve only the same weights, and only the same audience: another could time them to guess a prompt.
#[derive(Clone, Default, PartialEq)]
pub struct Lineage {
    pub adapter: Option<String>,
    pub audience: String,
    /// Their ids, since all images have the same tokens.
    pub images: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Sequence {
    lineage: Lineage,
    pub tokens: Vec<u32>,
    pub last_used: u64,
}

pub struct Sequences(pub Vec<Sequence>);

impl Sequences {
    /// Returns a sequence, none of `taken`, that holds as much of `wanted` as any does.
    pub fn take(
        &mut self,
        lineage: &Lineage,
        wanted: &[u32],
        taken: &[usize],
        engine: &mut dyn Engine,
    ) -> Result<usize> {
        let common = |one: &Sequence| match one.lineage == *lineage {
            true => one.tokens.iter().zip(wanted).take_while(|(cached, token)| cached == token).count(),
            false => 0,
        };
        let (from, length) =
            self.0.iter().map(common).enumerate().max_by_key(|(_, length)| *length).unwrap_or_default();
        // llama.cpp cannot keep a part of an image whose vectors share a position.
        let length = (1..=length).rfind(|&end| wanted[end - 1] != IMAGE_ROW).unwrap_or(0);
        // One that has much besides is left for whoever comes back to it.
        let is_superseded = !taken.contains(&from) && 2 * length >= self.0[from].tokens.len();
        let to = if is_superseded { Some(from) } else { self.idle(taken).first().copied() };
        let to = to.context("there are more replies than sequences")?;
        engine.branch(from, to, length)?;
        (self.0[to].lineage, self.0[to].tokens) = (lineage.clone(), wanted[..length].into());
        Ok(to)
    }

    /// Leaves at most `tokens` in those that are not `taken`.
    pub fn shrink(&mut self, mut tokens: usize, taken: &[usize], engine: &mut dyn Engine) -> Result<()> {
        for index in self.idle(taken).into_iter().rev() {
            let kept = tokens.min(self.0[index].tokens.len());
            self.truncate(index, kept, engine)?;
            tokens -= kept;
        }
        Ok(())
    }

    pub fn truncate(&mut self, index: usize, length: usize, engine: &mut dyn Engine) -> Result<()> {
        if length < self.0[index].tokens.len() {
            self.0[index].tokens.truncate(length);
            engine.branch(index, index, length)?;
        }
        Ok(())
    }

    /// The least recently used first.
    fn idle(&self, taken: &[usize]) -> Vec<usize> {
        let mut idle = Vec::from_iter((0..self.0.len()).filter(|index| !taken.contains(index)));
        idle.sort_by_key(|&index| self.0[index].last_used);
        idle
    }
}
