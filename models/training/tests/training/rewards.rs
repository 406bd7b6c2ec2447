//! What a sampled answer earns with a label, and how it ranks without one.

use ragwell_core::Passage;
use ragwell_core::example::Example;
use ragwell_core::prompt::REFUSAL;
use ragwell_improving::grader::WordGrader;
use ragwell_training::stages::merit::Merit;
use ragwell_training::stages::rewards::{image_reward, reward};

#[test]
fn worked_values_of_the_rewards() {
    let hastings = ["Hastings".to_string()];
    assert_eq!(reward("the Battle of Hastings", &hastings, 0.3, &WordGrader), 0.5);
    assert_eq!(reward("the Battle of Hastings", &hastings, 0.7, &WordGrader), 0.0);
    assert!((image_reward("the Battle of Hastings", &hastings, &WordGrader) - 0.924541).abs() < 1e-6);
    assert_eq!(reward(REFUSAL, &hastings, 0.3, &WordGrader), 0.0);
    assert_eq!(reward(REFUSAL, &[], 0.3, &WordGrader), 1.0);
    assert_eq!(reward("", &[], 0.3, &WordGrader), 0.0);
}

#[test]
fn a_confident_and_popular_invention_ranks_under_a_supported_answer() {
    let passages = vec![Passage { text: "Bay 4 closes at 17:40.".into(), ..Passage::default() }];
    let example = Example { question: "Is bay 4 closed at 17:40?".into(), passages, ..Example::default() };
    let samples = ["noon", "noon", "noon", "17:40"].map(String::from);
    let invention = Merit::of("noon", 1.0, &samples, &example, &WordGrader);
    let supported = Merit::of("17:40", 0.0, &samples, &example, &WordGrader);
    assert!(invention < supported);

    let samples = ["Yes", "Yes", REFUSAL].map(String::from);
    let chat = Example::default();
    for example in [example, chat] {
        let popular = Merit::of("Yes", 0.4, &samples, &example, &WordGrader);
        let refusal = Merit::of(REFUSAL, 0.4, &samples, &example, &WordGrader);
        assert!(popular > refusal);
    }
}

#[test]
fn by_worth_a_wordy_right_answer_earns_all_and_a_refusal_beats_a_near_miss() {
    let example = |references: &[&str]| ragwell_core::example::Example {
        question: "When does bay 4 close?".into(),
        references: references.iter().map(|&one| one.into()).collect(),
        ..Default::default()
    };
    let replies = ["at 17:40", "Bay 4 closes at 17:40 on weekdays.", "The documents do not say.", "at 17:45", " "];
    let earned =
        |example| replies.map(|reply| ragwell_training::stages::rewards::worth_reward(reply, &example, &WordGrader));
    assert_eq!(earned(example(&["at 17:40"])), [1.0, 1.0, 0.5, 0.0, 0.0]);
    assert_eq!(earned(example(&[])), [0.0, 0.0, 1.0, 0.0, 0.0]);
}
