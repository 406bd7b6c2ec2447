//! Nothing that judges an adapter is trained on.

use std::collections::HashSet;

use ragwell_core::{Context, Modality, Question};
use ragwell_improving::examples::dataset::Dataset;
use ragwell_improving::examples::holdout::{Side, side_of};
use ragwell_improving::examples::orders::{Curate, Rows};
use ragwell_improving::examples::{self, TrialCache};

use super::harbour::Harbour;
use super::script::{BUILDER, StoredRating, asked, crane};

fn assert_nothing_held_out_is_trained_on(dataset: &Dataset) {
    assert!(!dataset.examples.is_empty() && !dataset.choices.is_empty());
    assert!(dataset.gate.len() >= 10 && !dataset.validation.is_empty());
    let held_out: HashSet<&String> = dataset.gate.iter().chain(&dataset.validation).map(|one| &one.question).collect();
    for example in dataset.examples.iter().chain(&dataset.choices) {
        assert!(!held_out.contains(&example.question), "{}", example.question);
        for passage in &example.passages {
            assert_eq!(side_of(&passage.text), Side::Training, "{}", passage.text);
        }
    }
}

#[test]
fn written_questions_that_are_held_out_never_reach_the_training_side() {
    let harbour = Harbour::with_questions();
    assert_nothing_held_out_is_trained_on(&harbour.assemble(Vec::new()));
}

#[test]
fn pinned_and_excluded_questions_are_not_trained_on() {
    let mut harbour = Harbour::with_questions();
    let before = harbour.assemble(Vec::new());
    let pinned = before.choices[0].question.clone();
    let excluded = before.choices[1].question.clone();
    harbour.pinned.push(pinned.clone());

    let after = harbour.assemble(vec![excluded.clone()]);
    assert_eq!(after.counts.overlapping, before.counts.overlapping + 2);
    for example in after.examples.iter().chain(&after.choices) {
        assert!(example.question != pinned && example.question != excluded, "{}", example.question);
    }
}

#[test]
fn a_labelled_question_that_is_held_out_once_is_never_trained_on() {
    // Each question comes twice, with two passages that may fall on different sides.
    let row = |bay: usize| Question {
        question: format!("Who built crane {}?", bay / 2),
        answers: vec![BUILDER.into()],
        contexts: vec![Context { title: String::new(), text: crane(bay).text }],
        ..Question::default()
    };
    let order = Curate {
        modality: Modality::Text,
        files: vec![Rows { questions: (0..120).map(row).collect(), weight: 1.0, reward_threshold: None }],
        excluded: Vec::new(),
        seconds: 600.0,
        choosing_seconds: 600.0,
        is_trial: false,
        is_served: true,
    };
    let mut cache = TrialCache::default();
    let dataset = Harbour::default().run(|parts, call| examples::curate(order, &mut cache, parts, call)).unwrap();
    assert_nothing_held_out_is_trained_on(&dataset);
    assert!(dataset.counts.overlapping > 0);
    assert_eq!(dataset.counts.training + dataset.counts.held_out + dataset.counts.overlapping, 120);
}

#[test]
fn a_rating_gives_way_to_an_excluded_question_and_a_gate_question_to_a_rating() {
    let mut harbour = Harbour::with_questions();
    let judged = harbour.assemble(Vec::new()).gate.remove(0).question;
    let excluded = "Who oils the hoist?";
    harbour.ratings =
        vec![StoredRating::new(asked(&judged), "Ana", true), StoredRating::new(asked(excluded), "Bo", true)];

    let dataset = harbour.assemble(vec![excluded.into()]);
    assert_eq!(dataset.prompts.len(), 1);
    assert_eq!(dataset.prompts[0].question, judged);
    assert!(dataset.gate.iter().all(|one| one.question != judged));
}
