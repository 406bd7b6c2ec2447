//! Questions about the same passages are trained on together, with the passages computed once.

use std::iter::zip;

use ragwell_core::example::{Example, refusal_weight};

use crate::decoder::Group;
use crate::mixing::MOST_REFUSALS;

const MAX_EXAMPLES: usize = 10;
/// Of questions and answers, about; a pass needs memory for each.
const MAX_OWN_TOKENS: usize = 640;

pub struct Joined {
    /// Its prompt is the tokens that all the examples start with.
    pub group: Group,
    /// Where each answer starts in the rest, and what it weighs.
    pub starts: Vec<usize>,
    pub weights: Vec<f64>,
}

/// Runs of labelled examples that show the same passages and images.
pub fn of(examples: &[Example]) -> Vec<&[Example]> {
    let belong = |a: &Example, b: &Example| {
        // An image must lie in the start that they share.
        let shares = if a.images.is_empty() { !a.passages.is_empty() } else { a.history == b.history };
        shares && a.images == b.images && a.passages == b.passages && !a.target.is_empty() && !b.target.is_empty()
    };
    let size = |run: &[Example]| {
        let all: usize = run.iter().map(|one| one.prompt.len() + one.target.len()).sum();
        let own = (all - run.len() * shared_tokens(run)).div_ceil(run.len());
        run.len().div_ceil(run.len().div_ceil((MAX_OWN_TOKENS / own.max(1)).clamp(1, MAX_EXAMPLES)))
    };
    examples.chunk_by(belong).flat_map(|run| run.chunks(size(run))).collect()
}

fn shared_tokens(bundle: &[Example]) -> usize {
    let alike = |example: &Example| zip(&bundle[0].prompt, &example.prompt).take_while(|(a, b)| a == b).count();
    bundle.iter().map(alike).min().unwrap_or(0)
}

/// The example by which the mixer files the bundle. Only one of nothing but refusals counts as a refusal.
pub fn typical(bundle: &[Example]) -> &Example {
    bundle.iter().find(|example| !example.is_refusal()).unwrap_or(&bundle[0])
}

/// The mixer cannot hold back the refusals that come with answers, so their weights do.
pub fn join(bundle: &[Example]) -> Joined {
    let shared = shared_tokens(bundle);
    let answers = bundle.iter().map(|example| [&example.prompt[shared..], &example.target].concat()).collect();
    let refusals = bundle.iter().filter(|example| example.is_refusal()).count() as f64;
    let others = bundle.len() as f64 - refusals;
    let together = if others > 0.0 { (others * MOST_REFUSALS / (1.0 - MOST_REFUSALS)).min(1.0) } else { 1.0 };
    let weight = |one: &Example| if one.is_refusal() { together * refusal_weight(one.style) / refusals } else { 1.0 };
    Joined {
        group: Group { prompt: bundle[0].prompt[..shared].into(), images: bundle[0].features(), answers },
        starts: bundle.iter().map(|one| one.prompt.len() - shared).collect(),
        weights: bundle.iter().map(weight).collect(),
    }
}

/// The tokens that an epoch over the examples computes.
pub fn tokens(examples: &[Example]) -> usize {
    of(examples).into_iter().map(|bundle| join(bundle).group.tokens()).sum()
}

#[cfg(test)]
mod tests {
    use ragwell_core::Style;

    use super::*;

    #[test]
    fn a_long_run_is_cut_evenly_and_its_refusals_are_held_back() {
        let refusal =
            Example { prompt: vec![1], target: vec![2], passages: vec![Default::default()], ..Example::default() };
        let mut examples = vec![Example { references: vec!["4".into()], ..refusal.clone() }; 12];
        (examples[0], examples[2]) = (refusal.clone(), Example { style: Style::Full, ..refusal });
        let bundles = of(&examples);
        assert_eq!(join(bundles[0]).weights, [0.5, 1.0, 0.125, 1.0, 1.0, 1.0]);
        assert!(bundles.len() == 2 && !typical(bundles[0]).is_refusal());
        assert_eq!(join(&examples[..2]).weights, [0.25, 1.0]);
        examples.iter_mut().for_each(|example| example.target = vec![2; 300]);
        assert_eq!(Vec::from_iter(of(&examples).iter().map(|bundle| bundle.len())), [2; 6]);
    }
}
