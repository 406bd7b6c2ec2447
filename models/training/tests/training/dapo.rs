//! Stage `dapo` and its two rivals.

use ragwell_training::stages::dapo::{Dapo, DapoSettings, Method, State};
use ragwell_training::step_loop::{Stage, Work};

use crate::lesson::{DAPO, Lesson, Record};

const METHODS: [Method; 3] = [Method::DsDapo, Method::Dapo, Method::Grpo];

#[test]
fn every_method_makes_right_answers_likelier_and_resumes_exactly() {
    let (lesson, weak) = Lesson::half_learned();
    for method in METHODS {
        let (trained, _) = lesson.train(&Dapo::new(lesson.data(), DapoSettings { method, ..DAPO }), &weak);
        let (before, after) = (lesson.chance_of_being_right(&weak), lesson.chance_of_being_right(&trained.adapter));
        assert!(after > before + 0.1, "{method:?}: {before} to {after}");
        lesson.assert_resumes(&Dapo::new(lesson.data(), DapoSettings { method, epochs: 6, ..DAPO }), &weak);
    }
}

#[test]
fn only_dapo_samples_more_to_fill_a_batch_and_only_grpo_trains_on_groups_that_teach_nothing() {
    let (mut lesson, weak) = Lesson::half_learned();
    lesson.examples[..16].iter_mut().for_each(|example| example.references = vec!["unreachable".into()]);
    let [once, oversampled, grpo] = METHODS.map(|method| {
        let records = lesson.train(&Dapo::new(lesson.data(), DapoSettings { method, epochs: 4, ..DAPO }), &weak).1;
        let first: Record = records[0].clone();
        (first["groups"], first["groups_kept"], records.iter().filter(|one| one["samples"] == first["samples"]).count())
    });
    assert!(once.0 == 8.0 && once.1 <= 4.0 && once.2 == 1, "{once:?}");
    assert!(oversampled.0 > 16.0 && oversampled.1 == 8.0 && oversampled.2 == 2, "{oversampled:?}");
    assert_eq!(grpo, (8.0, once.1, 2));
}

#[test]
fn near_the_end_of_its_time_it_steps_as_soon_as_a_mini_batch_is_usable() {
    let (lesson, weak) = Lesson::half_learned();
    let stage = Dapo::new(lesson.data(), DapoSettings { method: Method::Dapo, ..DAPO });
    let kept = [0.5, 0.95].map(|spent| {
        let (mut state, mut learner) = (State::default(), lesson.learner(&weak));
        loop {
            if let Work::Stepped(_, facts) = stage.advance(&mut state, &mut learner, spent).unwrap() {
                return Record::from_iter(facts)["groups_kept"];
            }
        }
    });
    assert_eq!(kept, [8.0, 4.0]);
}

#[test]
fn with_no_usable_group_the_adapter_stays_as_it_was_and_the_cause_is_named() {
    let (lesson, weak) = Lesson::half_learned();
    for method in METHODS {
        // A digit and its end token take two.
        let settings = DapoSettings { method, epochs: 1, sample_tokens: 1, ..DAPO };
        let (trained, _) = lesson.train(&Dapo::new(lesson.data(), settings), &weak);
        let notes = trained.summary.notes.join("; ");
        assert!(trained.adapter == weak && notes.contains("same reward") && notes.contains("cut off"), "{notes}");
    }
}

#[test]
fn a_file_s_own_threshold_decides_its_rewards() {
    let (mut lesson, weak) = Lesson::half_learned();
    // The best answer then has an F1 of two thirds.
    lesson.examples.iter_mut().for_each(|example| example.references[0] += " aft");
    let [lenient, strict] = [None, Some(0.7)].map(|threshold| {
        lesson.examples.iter_mut().for_each(|example| example.origin.reward_threshold = threshold);
        lesson.train(&Dapo::new(lesson.data(), DapoSettings { epochs: 1, ..DAPO }), &weak).0.summary.mean_reward
    });
    assert!(lenient > Some(0.0) && strict == Some(0.0), "{lenient:?} and {strict:?}");
}
