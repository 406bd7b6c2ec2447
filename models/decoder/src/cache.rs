//! A sequence's keys and values in bf16, in pages that sequences with the same beginning share.

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

use ragwell_kernels::{Aligned, Isa, Matrix, Pairs, zeros};
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

pub const PAGE_TOKENS: usize = 64;

/// One layer's. For each head: its keys with a column for each token, then its values with a row for each.
type Page = Aligned<u32>;

/// The pages of each layer.
#[derive(Clone, Default)]
pub struct Cache(Vec<Vec<Arc<Page>>>);

/// Keys and values to store, with a row for each of `places`.
pub struct Entries<'a> {
    pub places: Range<usize>,
    pub keys: Matrix<'a>,
    pub values: Matrix<'a>,
}

impl Entries<'_> {
    pub fn swapped(self) -> Self {
        Self { keys: self.values, values: self.keys, ..self }
    }
}

/// One head's part of a page.
pub(crate) struct HeadPage<'a> {
    pub positions: Range<usize>,
    /// All of the page's.
    pub keys: Pairs<'a>,
    /// Those of `positions`.
    pub values: Pairs<'a>,
}

/// The words of one head's keys in a page, and so of its values.
fn head_words(shape: &Architecture) -> usize {
    PAGE_TOKENS * shape.head_size / 2
}

impl Cache {
    pub fn truncate(&mut self, tokens: usize) {
        self.0.iter_mut().for_each(|pages| pages.truncate(tokens.div_ceil(PAGE_TOKENS)));
    }

    /// The entries follow each other, and begin no later than the tokens so far end.
    pub(crate) fn put(&mut self, isa: Isa, shape: &Architecture, layer: usize, entries: &[Entries]) {
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return };
        let numbers = first.places.start / PAGE_TOKENS..last.places.end.div_ceil(PAGE_TOKENS);
        let words = 2 * head_words(shape);
        self.0.resize_with(self.0.len().max(layer + 1), Vec::new);
        let pages = &mut self.0[layer];
        let missing = numbers.end.saturating_sub(pages.len());
        pages.par_extend((0..missing).into_par_iter().map(|_| Arc::new(zeros(words * shape.kv_heads))));
        let heads_at_once = PAGE_TOKENS.div_ceil(last.places.end - first.places.start);
        pages[numbers.clone()].par_iter_mut().zip(numbers).for_each(|(page, number)| {
            Arc::make_mut(page).par_chunks_mut(words).with_min_len(heads_at_once).enumerate().for_each(
                |(head, page)| {
                    entries.iter().for_each(|entries| put_head(isa, shape, entries, [number, head], page));
                },
            );
        });
    }

    /// The pages of the first `tokens`.
    pub(crate) fn pages(
        &self,
        shape: &Architecture,
        layer: usize,
        head: usize,
        tokens: usize,
    ) -> impl Iterator<Item = HeadPage<'_>> {
        let size = shape.head_size;
        let words = head_words(shape);
        zip((0..tokens).step_by(PAGE_TOKENS), &self.0[layer]).map(move |(first, page)| {
            let positions = first..tokens.min(first + PAGE_TOKENS);
            let (keys, values) = page[2 * words * head..][..2 * words].split_at(words);
            let values = Pairs::new(values, size).rows(0..positions.len());
            HeadPage { positions, keys: Pairs::new(keys, PAGE_TOKENS), values }
        })
    }
}

/// Stores what belongs into one head's part of the page with this number.
fn put_head(isa: Isa, shape: &Architecture, entries: &Entries, [number, head]: [usize; 2], page: &mut [u32]) {
    let size = shape.head_size;
    let first = number * PAGE_TOKENS;
    let places = entries.places.start.max(first)..entries.places.end.min(first + PAGE_TOKENS);
    if places.is_empty() {
        return;
    }
    let rows = places.start - entries.places.start..places.end - entries.places.start;
    let [keys, values] =
        [entries.keys, entries.values].map(|all| all.rows(rows.clone()).columns(head * size..(head + 1) * size));
    let (key_words, value_words) = page.split_at_mut(head_words(shape));
    isa.write_pairs(keys.transposed(), &mut key_words[places.start - first..], PAGE_TOKENS);
    for (row, slot) in (places.start - first..places.end - first).enumerate() {
        isa.write_half(values.row(row), slot % 2 == 1, &mut value_words[slot / 2 * size..][..size]);
    }
}
