//! Questions about the same passages are trained on together, with the passages computed once.

use std::iter::zip;

use ragwell_task::examples::Example;

use crate::decoder::Group;

const MAX_EXAMPLES: usize = 10;

/// Runs of labelled examples that show the same passages.
pub fn of(examples: &[Example]) -> Vec<&[Example]> {
    let belong = |a: &Example, b: &Example| {
        !a.passages.is_empty() && a.passages == b.passages && !a.target.is_empty() && !b.target.is_empty()
    };
    examples.chunk_by(belong).flat_map(|run| run.chunks(MAX_EXAMPLES)).collect()
}

/// The tokens that all prompts start with as the group's prompt, and where each answer starts in the rest.
pub fn join(bundle: &[Example]) -> (Group, Vec<usize>) {
    let first = &bundle[0].prompt;
    let alike = |example: &Example| zip(first, &example.prompt).take_while(|(a, b)| a == b).count();
    let shared = bundle.iter().map(alike).min().unwrap_or(0);
    let answers = bundle.iter().map(|example| [&example.prompt[shared..], &example.target].concat()).collect();
    (Group { prompt: first[..shared].into(), answers }, bundle.iter().map(|one| one.prompt.len() - shared).collect())
}

/// The tokens that an epoch over the examples computes.
pub fn tokens(examples: &[Example]) -> usize {
    of(examples).into_iter().map(|bundle| join(bundle).0.tokens()).sum()
}
