//! A sequence's keys and values, in pages that sequences with the same beginning share.

use std::ops::Range;
use std::sync::Arc;

use ragwell_kernels::{Aligned, Matrix, zeros};
use ragwell_weights::architecture::Architecture;

pub const PAGE_TOKENS: usize = 64;

/// For each layer and head: its keys with a column for each token, then its values with a row for each.
type Page = Aligned<f32>;

/// The values in a page.
pub fn page_length(shape: &Architecture) -> usize {
    2 * PAGE_TOKENS * shape.head_size * shape.kv_heads * shape.layers
}

#[derive(Clone, Default)]
pub struct Cache(Vec<Arc<Page>>);

/// One key and value head of one layer.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub shape: &'a Architecture,
    pub layer: usize,
    pub index: usize,
}

impl Head<'_> {
    fn place(self) -> [Range<usize>; 2] {
        let length = PAGE_TOKENS * self.shape.head_size;
        let start = 2 * length * (self.layer * self.shape.kv_heads + self.index);
        [start..start + length, start + length..start + 2 * length]
    }
}

impl Cache {
    pub fn truncate(&mut self, tokens: usize) {
        self.0.truncate(tokens.div_ceil(PAGE_TOKENS));
    }

    /// `position` is at most the number of tokens so far.
    pub fn put(&mut self, shape: &Architecture, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        let (number, row, size) = (position / PAGE_TOKENS, position % PAGE_TOKENS, shape.head_size);
        if number == self.0.len() {
            self.0.push(zeros(page_length(shape)).into());
        }
        let page = Arc::make_mut(&mut self.0[number]);
        for (index, (key, value)) in keys.chunks_exact(size).zip(values.chunks_exact(size)).enumerate() {
            let [keys, values] = Head { shape, layer, index }.place();
            page[keys][row..].iter_mut().step_by(PAGE_TOKENS).zip(key).for_each(|(to, from)| *to = *from);
            page[values][row * size..][..size].copy_from_slice(value);
        }
    }

    /// For each page of the first `tokens`: its positions, all of its keys, and the values of those positions.
    pub fn pages(&self, head: Head, tokens: usize) -> impl Iterator<Item = (Range<usize>, Matrix<'_>, Matrix<'_>)> {
        let ([keys, values], size) = (head.place(), head.shape.head_size);
        (0..tokens).step_by(PAGE_TOKENS).zip(&self.0).map(move |(first, page)| {
            let positions = first..tokens.min(first + PAGE_TOKENS);
            let values = Matrix::new(&page[values.clone()][..positions.len() * size], size);
            (positions, Matrix::new(&page[keys.clone()], PAGE_TOKENS), values)
        })
    }
}
