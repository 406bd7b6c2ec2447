//! A prompt and its answers as one sequence, with no padding.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use ragwell_core::images::IMAGE_ROW;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::features::Features;

use super::Group;

/// The prompt's tokens come first. Each later row belongs to one answer, and sees the prompt and that answer.
#[derive(Clone, Debug)]
pub struct Rows {
    pub(super) tokens: Vec<u32>,
    /// The rows that have an image's vector, rising. Their token is 0.
    image_rows: Vec<(usize, Vec<f32>)>,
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
    pub fn new(prompt: &[u32], images: &[PathBuf], answers: usize) -> Result<Self> {
        ensure!(!prompt.is_empty(), "the prompt is empty");
        let (positions, branches) = ((0..prompt.len()).collect(), vec![0; prompt.len()]);
        let images = images.iter().map(|file| Features::load(file)).collect::<Result<Vec<_>>>()?;
        let vectors = Vec::from_iter(images.iter().flat_map(Features::rows).map(|row| row.vector));
        let places = Vec::from_iter((0..prompt.len()).filter(|&row| prompt[row] == IMAGE_ROW));
        ensure!(places.len() == vectors.len(), "the prompt was built for other images");
        let tokens = prompt.iter().map(|&token| if token == IMAGE_ROW { 0 } else { token }).collect();
        Ok(Self {
            tokens,
            image_rows: places.into_iter().zip(vectors).collect(),
            positions,
            branches,
            tips: vec![prompt.len() - 1; answers],
        })
    }

    /// The rows that score a group. An answer's last token predicts nothing, so it has no row.
    pub(super) fn scoring(group: &Group, shape: &Architecture) -> Result<(Self, Vec<Target>)> {
        let (mut rows, mut targets) = (Self::new(&group.prompt, &group.images, group.answers.len())?, Vec::new());
        for (answer, tokens) in group.answers.iter().enumerate() {
            for (index, &token) in tokens.iter().enumerate() {
                targets.push(Target { row: rows.tip(answer), token });
                if index + 1 < tokens.len() {
                    rows.push(answer, token);
                }
            }
        }
        ensure!(!targets.is_empty(), "there is no answer token to score");
        let largest = group.answers.iter().flatten().chain(&rows.tokens).max().copied().unwrap_or(0);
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

    /// An image's, which the row has in place of its token's.
    pub(super) fn vector(&self, row: usize) -> Option<&[f32]> {
        Some(&self.image_rows[self.image_rows.binary_search_by_key(&row, |(row, _)| *row).ok()?].1)
    }

    /// The rows from `first` on as the first layer takes them, with their tokens' vectors from `table`.
    pub(super) fn embedded(&self, first: usize, table: &Tensor) -> Result<Tensor> {
        let is_image = |row: &usize| self.vector(*row).is_some();
        let run = |rows: &[usize]| match Vec::from_iter(rows.iter().filter_map(|&row| self.vector(row))) {
            vectors if vectors.is_empty() => {
                table.index_select(&Tensor::new(&self.tokens[rows[0]..][..rows.len()], table.device())?, 0)
            }
            vectors => Tensor::new(vectors, table.device())?.to_dtype(table.dtype()),
        };
        let rows = Vec::from_iter(first..self.count());
        let runs = rows.chunk_by(|a, b| is_image(a) == is_image(b)).map(run).collect::<Result<Vec<_>, _>>()?;
        Ok(Tensor::cat(&runs, 0)?)
    }

    pub(super) fn sees(&self, row: usize, key: usize) -> bool {
        key <= row && (self.branches[key] == 0 || self.branches[key] == self.branches[row])
    }
}
