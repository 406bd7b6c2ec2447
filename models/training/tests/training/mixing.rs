//! The order in which a stage meets its examples.

use std::collections::HashSet;

use ragwell_core::Turn;
use ragwell_core::example::{Example, Origin};
use ragwell_improving::grader::WordGrader;
use ragwell_training::mixing::{Cursor, Mixer};

/// Examples from files that each have a weight and a count.
fn examples(files: &[(f64, usize)]) -> Vec<Example> {
    let mut examples = Vec::new();
    for (file, &(weight, count)) in files.iter().enumerate() {
        let origin = Origin { file, weight, reward_threshold: None };
        examples.extend(vec![Example { origin, ..Example::default() }; count]);
    }
    examples
}

/// One file of 60 examples, which starts with this many refusals.
fn with_refusals(refusals: usize) -> Vec<Example> {
    let mut examples = examples(&[(1.0, 60)]);
    for example in &mut examples[..refusals] {
        example.target = vec![0];
    }
    examples
}

fn draws(examples: &[Example], count: usize, has_curriculum: bool) -> Vec<usize> {
    let mixer = Mixer::new(examples, 1, "test", &WordGrader);
    let mut cursor = Cursor::default();
    let mut drawn = Vec::new();
    for done in 0..count {
        let curriculum = if has_curriculum { Some(done as f64 / count as f64) } else { None };
        drawn.push(mixer.draw(&mut cursor, curriculum));
    }
    drawn
}

fn count_below(drawn: &[usize], limit: usize) -> usize {
    drawn.iter().filter(|&&index| index < limit).count()
}

#[test]
fn files_mix_by_weight_in_every_batch_and_a_tiny_one_is_not_learned_by_heart() {
    let mixed = draws(&examples(&[(3.0, 40), (1.0, 60)]), 200, false);
    assert!(mixed.chunks(4).all(|batch| count_below(batch, 40) == 3));
    let lopsided = draws(&examples(&[(1.0, 2), (1.0, 98)]), 100, false);
    assert_eq!(count_below(&lopsided, 2), 8);
}

#[test]
fn an_epoch_of_one_file_meets_every_example_once_with_its_refusals_spread_out() {
    let mut drawn = draws(&with_refusals(12), 60, false);
    assert!(drawn.chunks(5).all(|batch| count_below(batch, 12) == 1));
    drawn.sort_unstable();
    assert_eq!(drawn, Vec::from_iter(0..60));
}

#[test]
fn refusals_are_held_to_a_fifth_of_a_file_that_has_answers_too() {
    for (refusals, expected) in [(30, 20), (60, 100)] {
        let drawn = draws(&with_refusals(refusals), 100, false);
        assert_eq!(count_below(&drawn, refusals), expected);
    }
}

#[test]
fn the_curriculum_goes_from_single_turns_to_conversations() {
    let mut examples = examples(&[(1.0, 100)]);
    for example in &mut examples[50..] {
        example.history = vec![Turn::new("user", "Who?")];
    }
    let drawn = draws(&examples, 200, true);
    let conversations: Vec<usize> = drawn.chunks(20).map(|part| part.len() - count_below(part, 50)).collect();
    assert!(conversations[0] <= 2 && conversations[9] >= 12, "{conversations:?}");

    let distinct: HashSet<usize> = draws(&examples[50..], 50, true).into_iter().collect();
    assert_eq!(distinct.len(), 50);
}
