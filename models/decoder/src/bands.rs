//! A pass's rows, cut into bands that one thread takes through half a layer at a time.
//!
//! What a band computes then stays in that core's caches. A thread that has no band left helps with another's steps.

use std::iter::zip;
use std::ops::Range;

use ragwell_kernels::TILE_ROWS;
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

use crate::activations::{Activations, Buffer};

/// Bands begin at multiples of this, which every instruction set's patch divides.
const GRAIN: usize = TILE_ROWS / 2;
/// With fewer rows, unpacking the weights again costs more than a band of its own saves.
const FEWEST_ROWS: usize = 2 * TILE_ROWS;
pub const MOST_ROWS: usize = 11 * TILE_ROWS;

/// Consecutive rows of one sequence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// The sequence's rows before these.
    pub first: usize,
    pub count: usize,
    /// The model's output is read for this many of the last rows. In the last layer, the others need only their keys
    /// and values.
    pub wanted: usize,
}

#[derive(Default)]
pub struct Band {
    /// Each with the number of its sequence in the pass.
    pub spans: Vec<(usize, Span)>,
    pub positions: Vec<usize>,
    /// The latest layer's output, and in the backward pass its gradient.
    pub hidden: Buffer,
    /// Queries, keys and values, as attention takes them. The backward pass leaves their gradients there.
    pub heads: Buffer,
    /// Layers' inputs.
    pub inputs: Vec<Buffer>,
    pub kept: Vec<Activations>,
}

/// The most rows in a band. Wide layers have more weights to fetch for each band, and narrow ones more to gain from the
/// cache.
pub fn height(shape: &Architecture) -> usize {
    (shape.hidden / 4).next_multiple_of(TILE_ROWS).clamp(FEWEST_ROWS, MOST_ROWS)
}

/// Cuts rows into bands of at most `height`, as many for each thread if there are rows enough.
pub fn cut(rows: usize, height: usize, threads: usize) -> Vec<Range<usize>> {
    let grains = rows.div_ceil(GRAIN);
    let fewest = rows.div_ceil(height);
    let bands = fewest.next_multiple_of(threads).min(rows / FEWEST_ROWS).max(fewest);
    let edge = |band: usize| rows.min(GRAIN * (grains * band / bands));
    (0..bands).map(|band| edge(band)..edge(band + 1)).collect()
}

/// The parts of `spans`, laid end to end, that lie in `rows`.
pub fn spans_within(spans: impl Iterator<Item = Span>, rows: &Range<usize>) -> Vec<(usize, Span)> {
    let mut within = Vec::new();
    let mut end = 0;
    for (sequence, span) in spans.enumerate() {
        let start = end;
        end += span.count;
        let own = start.max(rows.start)..end.min(rows.end);
        if !own.is_empty() {
            let wanted = span.wanted.saturating_sub(end - own.end).min(own.len());
            within.push((sequence, Span { first: span.first + own.start - start, count: own.len(), wanted }));
        }
    }
    within
}

/// Deals the bands out to and fro, since later rows attend to more keys. The deal is fixed, so that the workers' sums
/// come out the same every time.
pub fn deal<W: Send>(workers: &mut [W], bands: &mut [Band], work: impl Fn(&mut W, &mut Band) + Sync) {
    let count = workers.len().min(bands.len());
    let mut piles = Vec::from_iter((0..count).map(|_| Vec::new()));
    for (band, pile) in zip(bands, (0..count).chain((0..count).rev()).cycle()) {
        piles[pile].push(band);
    }
    let piles = workers.par_iter_mut().zip(piles).with_max_len(1);
    piles.for_each(|(worker, pile)| pile.into_iter().for_each(|band| work(worker, band)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_cover_the_rows_once_and_none_is_empty_or_too_high() {
        for (rows, threads) in (1..700).flat_map(|rows| [1, 2, 3, 16].map(|threads| (rows, threads))) {
            for height in [FEWEST_ROWS, 72, MOST_ROWS] {
                let bands = cut(rows, height, threads);
                assert!(bands.iter().all(|band| (1..=height).contains(&band.len())), "{bands:?}");
                assert!(bands.into_iter().flatten().eq(0..rows));
            }
        }
    }

    #[test]
    fn a_span_that_is_cut_keeps_its_places_and_its_wanted_rows() {
        let span = |first, count, wanted| Span { first, count, wanted };
        let within = |rows| spans_within([span(100, 1, 1), span(7, 20, 5)].into_iter(), &rows);
        assert_eq!(within(0..12), [(0, span(100, 1, 1)), (1, span(7, 11, 0))]);
        assert_eq!(within(12..18), [(1, span(18, 6, 2))]);
        assert_eq!(within(18..21), [(1, span(24, 3, 3))]);
    }
}
