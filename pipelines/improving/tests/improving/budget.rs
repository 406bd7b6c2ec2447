//! The budget's formulas, on worked values and on random ones.

use ragwell_core::{Modality, Random, random};
use ragwell_improving::Stage;
use ragwell_improving::budget::{
    self, AnswerTimes, JudgingLoad, Schedule, Speeds, Time, TooShort, Workload, WritingProgress,
};
use rand::RngExt;

use crate::runs::script::settings;

const SPEEDS: Speeds = Speeds { anchor_seconds: 0.5, answer_seconds: 1.0, tokens_per_second: 100.0 };
const WORKLOAD: Workload = Workload { anchors: 36, pins: 0, prompts: 0 };
const TIME: Time = Time { budget: 1000.0, spent: 20.0 };
const WRITING: WritingProgress = WritingProgress {
    seconds: 1000.0,
    seconds_to_learn_one: 10.0,
    max_questions: None,
    seconds_spent: 0.0,
    accepted: 0,
    to_learn: 0,
};

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn the_gate_gets_as_many_questions_as_its_share_can_afford() {
    // Judging n questions takes 2 × (36 × 0.5 + n) seconds.
    let plan = budget::plan(Time { budget: 1001.0, ..TIME }, SPEEDS, WORKLOAD, &settings(&[Stage::Sft])).unwrap();
    assert_eq!(plan.gate_questions, 132);
    assert_near(plan.trained_by, 701.0);
    // Two passes over 200 / 4 + 50 tokens.
    assert_near(plan.seconds_to_learn_one, 2.0);
}

#[test]
fn the_least_budget_pays_for_twenty_gate_questions_and_fifty_examples() {
    // 20 spent + 76 for judging + 2 × 50 × 2 for writing and learning.
    let plan = |seconds| budget::plan(Time { budget: seconds, ..TIME }, SPEEDS, WORKLOAD, &settings(&[Stage::Sft]));
    assert!(plan(296.0).is_ok());
    assert_eq!(plan(295.0), Err(TooShort { judging_seconds: 76.0, suggested_minutes: 7.0 }));
}

#[test]
fn questions_from_people_set_time_aside_for_cream() {
    let time = Time { budget: 2000.0, ..TIME };
    let plan = budget::plan(time, SPEEDS, Workload { prompts: 8, ..WORKLOAD }, &settings(&[Stage::Sft])).unwrap();
    assert_eq!(plan.validation_questions, 20);
    assert_eq!(plan.tokens(24.0), 136_000);
    assert_near(plan.feedback_seconds, 32.0);
    // (8 + 8) prompts of 1500 tokens take 240 seconds, of the 1624 − 24 that are left.
    let stages = vec![(Stage::Sft, 1360.0), (Stage::Cream, 240.0)];
    assert_eq!(plan.schedule(&[Stage::Sft, Stage::Cream], 24.0), Schedule { stages, first_look: 50 });
}

#[test]
fn a_stage_gets_its_share_of_what_judging_leaves() {
    let schedule = Schedule { stages: vec![(Stage::Sft, 3.0), (Stage::Dapo, 1.0)], first_look: 50 };
    let times = AnswerTimes::of(&[9.0, 0.5, 7.0, 1.0], 2, 4);
    assert_eq!(times, AnswerTimes { anchor_seconds: 0.5, answer_seconds: 1.0, unanswered: 0 });
    let load = JudgingLoad { times, anchors: 36, pins: 1, gate_questions: 60, validation_questions: 20 };
    let time = Time { budget: 1000.0, spent: 97.0 };
    // 18 for the anchors + 2 for the pin + 50 for the first look + 2 × 10 for the second + 2 × 20 for validation + 3.
    assert_near(budget::reserve(time, &schedule, 0, &load), 133.0);
    assert_near(budget::stage_seconds(time, &schedule, 0, &load), 0.75 * (900.0 - 133.0));
}

fn random_stages(random: &mut Random) -> Vec<Stage> {
    let mut stages = vec![Stage::Sft];
    for stage in [Stage::Context, Stage::Dapo, Stage::Cream] {
        if random.random_bool(0.5) {
            stages.push(stage);
        }
    }
    stages
}

#[test]
fn a_plan_never_gives_out_more_than_the_budget() {
    let mut plans = 0;
    for case in 0..2000 {
        let mut random = random(1, "plan", case);
        let seconds: f64 = random.random_range(60.0..20_000.0);
        let time = Time { budget: seconds, spent: seconds * random.random_range(0.0..0.4_f64) };
        let speeds = Speeds {
            anchor_seconds: random.random_range(0.01..10.0),
            answer_seconds: random.random_range(0.01..20.0),
            tokens_per_second: random.random_range(10.0..5000.0),
        };
        let workload = Workload { anchors: 36, pins: random.random_range(0..20), prompts: random.random_range(0..30) };
        let Ok(plan) = budget::plan(time, speeds, workload, &settings(&random_stages(&mut random))) else { continue };
        plans += 1;

        let others: f64 = plan.other_stages.iter().map(|(_, seconds)| seconds).sum();
        let gate = 2.0 * (36.0 * speeds.anchor_seconds + plan.gate_questions as f64 * speeds.answer_seconds);
        assert!(plan.seconds_left(time.spent) > 0.0, "case {case}");
        assert!(plan.other_stages.iter().all(|&(_, seconds)| seconds > 0.0), "case {case}");
        assert!(time.spent + plan.seconds_left(time.spent) + others + gate <= seconds + 1e-6, "case {case}");
        assert!((budget::SOUND_GATE..=150).contains(&plan.gate_questions), "case {case}");
    }
    assert!(plans > 1000, "only {plans} budgets were long enough");
}

#[test]
fn stages_that_use_all_their_time_never_pass_the_budget() {
    for case in 0..2000 {
        let mut random = random(1, "stages", case);
        let settings = settings(&random_stages(&mut random));
        let schedule = Schedule::of(&settings.stages, &settings.shares);
        let times = AnswerTimes {
            anchor_seconds: random.random_range(0.01..10.0),
            answer_seconds: random.random_range(0.01..20.0),
            unanswered: random.random_range(0..50),
        };
        let load = JudgingLoad {
            times,
            anchors: 36,
            pins: random.random_range(0..20),
            gate_questions: random.random_range(0..400),
            validation_questions: random.random_range(0..100),
        };
        let seconds: f64 = random.random_range(60.0..20_000.0);
        let modality = if random.random_bool(0.5) { Modality::Text } else { Modality::Image };
        let preparing = budget::curating_seconds(seconds, modality) + budget::choosing_seconds(seconds, &schedule);
        let mut time = Time { budget: seconds, spent: preparing + budget::baseline_seconds(seconds) };
        for position in 0..schedule.stages.len() {
            let reserve = budget::reserve(time, &schedule, position, &load);
            let stage = budget::stage_seconds(time, &schedule, position, &load);
            assert!(stage > 0.0 && reserve > 0.0, "case {case}");
            time.spent += stage;
            assert!(time.spent + reserve <= seconds, "case {case}");
        }
    }
}

#[test]
fn writing_has_half_of_the_time_and_held_out_questions_three_tenths_of_that() {
    let after = |seconds_spent| WritingProgress { seconds_spent, ..WRITING };
    assert!(after(149.0).has_time_for_held_out() && !after(151.0).has_time_for_held_out());
    assert!(after(499.0).is_in_time() && !after(500.0).is_in_time());
    assert!(after(499.0).has_time_to_learn_more() && !after(500.0).has_time_to_learn_more());
}

#[test]
fn a_limit_on_questions_is_shared_out_as_the_time_is() {
    let with = |accepted| WritingProgress { max_questions: Some(100), accepted, ..WRITING };
    assert!(with(29).has_time_for_held_out() && !with(31).has_time_for_held_out());
    assert!(with(99).is_in_time() && !with(100).is_in_time());
}

#[test]
fn no_more_is_written_than_there_is_time_to_learn() {
    // The 800 seconds that are left are enough to learn 80 questions.
    let with = |to_learn| WritingProgress { seconds_spent: 200.0, to_learn, ..WRITING };
    assert!(with(79).has_time_to_learn_more() && !with(80).has_time_to_learn_more());
}

#[test]
fn the_expected_questions_follow_the_limit_that_is_nearest() {
    assert_eq!(WRITING.expected_questions(), None);
    // A quarter of the time for writing is spent.
    let progress = WritingProgress { seconds_spent: 125.0, accepted: 30, ..WRITING };
    assert_eq!(progress.expected_questions(), Some(120));
    // Writing and learning take (125 + 25 * 15) / 1000, or half, of the whole time.
    assert_eq!(WritingProgress { to_learn: 25, seconds_to_learn_one: 15.0, ..progress }.expected_questions(), Some(60));
    assert_eq!(WritingProgress { max_questions: Some(40), ..progress }.expected_questions(), Some(40));
    assert_eq!(WritingProgress { seconds_spent: 600.0, ..progress }.expected_questions(), Some(30));
}

#[test]
fn questions_without_a_label_get_a_fifth_of_the_tokens_at_a_thousand_each() {
    assert_eq!([0, 100, 20_000, 21_000].map(|tokens| budget::unlabelled_questions(tokens, 8)), [0, 1, 4, 5]);
    assert_eq!(budget::unlabelled_questions(1_000_000, 8), 8);
}
