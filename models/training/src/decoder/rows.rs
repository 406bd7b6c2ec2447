//! A prompt and its answers as one sequence, with no padding.

use anyhow::{Result, ensure};
use ragwell_weights::architecture::Architecture;

use super::Group;

/// The prompt's tokens come first. Each later row belongs to one answer, and sees the prompt and that answer.
#[derive(Clone, Debug)]
pub struct Rows {
    pub(super) tokens: Vec<u32>,
    pub(super) positions: Vec<usize>,
    /// 0 for the prompt; answers count from 1.
    pub(super) branches: Vec<u32>,
    /// The row of each answer's latest token; at first, of the prompt's.
    tips: Vec<usize>,
}

/// A token to score, and the row that predicts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Target {
    pub row: usize,
    pub token: u32,
}

impl Rows {
    pub fn new(prompt: &[u32], answers: usize) -> Result<Self> {
        ensure!(!prompt.is_empty(), "the prompt is empty");
        let (positions, branches) = ((0..prompt.len()).collect(), vec![0; prompt.len()]);
        Ok(Self { tokens: prompt.into(), positions, branches, tips: vec![prompt.len() - 1; answers] })
    }

    /// The rows that score a group. An answer's last token predicts nothing, so it has no row.
    pub(super) fn scoring(group: &Group, shape: &Architecture) -> Result<(Self, Vec<Target>)> {
        let (mut rows, mut targets) = (Self::new(&group.prompt, group.answers.len())?, Vec::new());
        for (answer, tokens) in group.answers.iter().enumerate() {
            for (index, &token) in tokens.iter().enumerate() {
                targets.push(Target { row: rows.tip(answer), token });
                if index + 1 < tokens.len() {
                    rows.push(answer, token);
                }
            }
        }
        ensure!(!targets.is_empty(), "there is no answer token to score");
        let largest = group.answers.iter().flatten().chain(&group.prompt).max().copied().unwrap_or(0);
        ensure!((largest as usize) < shape.vocabulary, "the tokenizer gave the id {largest}, which the model lacks");
        Ok((rows, targets))
    }

    pub fn push(&mut self, answer: usize, token: u32) {
        self.positions.push(self.positions[self.tips[answer]] + 1);
        self.tips[answer] = self.tokens.len();
        self.tokens.push(token);
        self.branches.push(answer as u32 + 1);
    }

    /// The row that predicts the answer's next token.
    pub fn tip(&self, answer: usize) -> usize {
        self.tips[answer]
    }

    pub fn count(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn sees(&self, row: usize, key: usize) -> bool {
        key <= row && (self.branches[key] == 0 || self.branches[key] == self.branches[row])
    }
}
