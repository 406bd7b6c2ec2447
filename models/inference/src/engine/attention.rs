//! Attention over a paged cache. A token's result does not depend on which others are computed with it.

use ragwell_kernels::{Isa, Matrix, MatrixMut, Write};
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

use super::cache::{Cache, Head, PAGE_TOKENS};

/// `queries` are those of consecutive tokens from position `first` on. The results take their place.
pub fn attend(isa: Isa, shape: &Architecture, layer: usize, cache: &Cache, first: usize, queries: &mut [f32]) {
    let width = shape.heads * shape.head_size;
    let shared = width / shape.kv_heads;
    let of_head = |index: usize| {
        let own: Vec<&[f32]> = queries.chunks_exact(width).map(|row| &row[index * shared..][..shared]).collect();
        with_one_head(isa, Head { shape, layer, index }, cache, first, own.concat())
    };
    let results: Vec<Vec<f32>> = (0..shape.kv_heads).into_par_iter().map(of_head).collect();
    for (index, result) in results.iter().enumerate() {
        for (row, result) in queries.chunks_exact_mut(width).zip(result.chunks_exact(shared)) {
            row[index * shared..][..shared].copy_from_slice(result);
        }
    }
}

/// The query heads that share `head` are rows of one product, so that its keys and values are read once.
fn with_one_head(isa: Isa, head: Head, cache: &Cache, first: usize, mut queries: Vec<f32>) -> Vec<f32> {
    let (size, group) = (head.shape.head_size, head.shape.heads / head.shape.kv_heads);
    let rows = queries.len() / size;
    let tokens = first + rows / group;
    let width = tokens.next_multiple_of(PAGE_TOKENS);
    let mut weights = vec![0.0; rows * width];
    for (positions, keys, _) in cache.pages(head, tokens) {
        let scores = MatrixMut::new(&mut weights, width).columns(positions.start..positions.start + PAGE_TOKENS);
        isa.multiply(Matrix::new(&queries, size), keys, Write::Replace, scores);
    }
    for (row, weights) in weights.chunks_exact_mut(width).enumerate() {
        let (seen, unseen) = weights.split_at_mut(first + row / group + 1);
        isa.softmax(seen, seen.len(), (size as f32).sqrt().recip());
        unseen.fill(0.0);
    }
    queries.fill(0.0);
    for (positions, _, values) in cache.pages(head, tokens) {
        let weights = Matrix::new(&weights, width).columns(positions);
        isa.multiply(weights, values, Write::Add, MatrixMut::new(&mut queries, size));
    }
    queries
}
