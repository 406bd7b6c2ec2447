//! Each verdict, and what it does to the live adapter.

use ragwell_core::example::Example;
use ragwell_core::{AdapterSet, Call, Modality};
use ragwell_improving::parts::Scorer;
use ragwell_improving::records::{Pin, Standing};
use ragwell_improving::scoring::{Judge, Score};
use ragwell_improving::{Improve, Material, Stage};

use super::script::{BUDGET, GATE, RIGHT, Skill, TRAINED, on_library, on_rows, questions};
use super::world::World;

fn candidate(skill: Skill) -> World {
    World::new(&[Stage::Sft]).with_skill("sft", skill)
}

#[track_caller]
fn assert_verdict(world: &World, standing: Standing, reason: &str) {
    let report = world.run(on_rows()).unwrap();
    assert!(report.reason.contains(reason), "{}", report.reason);
    let script = world.script();
    assert_eq!(script.adapters[0].standing, standing);
    assert_eq!(report.promoted, standing == Standing::Promoted);
    assert_eq!(report.promoted, script.live == report.adapter);
}

#[test]
fn a_clear_gain_is_promoted_at_the_first_look() {
    let reason =
        "It answered 50 of 50 right, up from 0, and 0 wrongly, down from 50. Promoted: worth changed by +200.0";
    assert_verdict(&candidate(TRAINED), Standing::Promoted, reason);
}

#[test]
fn short_phrases_with_a_higher_f1_and_fewer_right_answers_are_rejected() {
    let world =
        candidate(Skill { gate: 38, ..TRAINED }).with_skill("base", Skill { gate: 40, is_wordy: true, ..TRAINED });
    world.script().dataset.gate = questions(GATE, 50);
    let report = world.run(on_rows()).unwrap();
    assert!(report.after.f1 > report.before.f1 + 40.0, "{report:?}");
    let reason = "It answered 38 of 50 right, down from 40, and 12 wrongly, up from 10. Rejected: it has fewer right";
    assert!(report.reason.starts_with(reason), "{}", report.reason);
    assert!(world.script().adapters[0].standing == Standing::Rejected && world.script().live.is_none());
}

#[test]
fn improve_does_not_train_on_what_is_answered_right_already() {
    let world = candidate(TRAINED).with_skill("base", TRAINED);
    let report = world.run(on_library()).unwrap();
    let reason = "It answers 50 of 50 questions about the documents right already. Nothing to gain: ";
    assert!(report.reason.starts_with(reason) && report.adapter.is_none(), "{}", report.reason);
    assert!(world.events().ends_with("write held-out, trying the live model"), "{}", world.events());
    assert!(world.script().now < BUDGET / 4 && world.script().open_run.is_none());

    world.script().dataset.prompts = vec![Example { preferred: true, ..Example::default() }];
    world.run(on_library()).unwrap();
    assert!(world.events().contains("train sft"), "{}", world.events());
}

#[test]
fn an_adapter_that_is_there_already_goes_live_only_by_winning_the_gate() {
    let contest = |skill| {
        let world =
            World::new(&[Stage::Sft]).with_skill("old", skill).with_skill("starter", Skill { gate: 20, ..TRAINED });
        world.script().live = Some("starter".into());
        let report = world.run(Improve::new(Material::Contest { adapter: "old".into() }, BUDGET)).unwrap();
        assert_eq!(world.events(), "fetch, write held-out, scoring the live model, judge");
        let script = world.script();
        assert!(script.adapters.is_empty() && script.deleted.is_empty());
        (report.promoted, script.live.clone().unwrap())
    };
    assert_eq!(contest(TRAINED), (true, "old".into()));
    assert_eq!(contest(Skill { gate: 22, ..TRAINED }), (false, "starter".into()));
}

#[test]
fn shorter_answers_alone_gain_nothing() {
    let world = candidate(TRAINED).with_skill("base", Skill { is_wordy: true, ..TRAINED });
    assert_verdict(&world, Standing::Inconclusive, "Inconclusive: the outcome changed on only 0 of");
}

#[test]
fn a_small_gain_is_inconclusive_after_every_question_and_the_next_run_goes_on_from_it() {
    let world = candidate(Skill { gate: 3, ..TRAINED });
    world.script().dataset.gate = questions(GATE, 54);
    assert_verdict(&world, Standing::Inconclusive, "Inconclusive: the outcome changed on only 3 of 54 questions");
    world.run(on_rows()).unwrap();
    assert!(world.notes().starts_with("going on from run-1/sft"), "{}", world.notes());
    assert_eq!(world.script().starts[1].as_deref(), Some("run-1/sft"));
}

#[test]
fn too_few_questions_prove_nothing() {
    let world = candidate(TRAINED);
    world.script().dataset.gate = questions(GATE, 9);
    assert_verdict(&world, Standing::Inconclusive, "Inconclusive: 9 held-out questions were answered");
}

#[test]
fn each_guard_vetoes() {
    let forgetful = candidate(Skill { knows_anchors: false, ..TRAINED });
    assert_verdict(&forgetful, Standing::Rejected, "Rejected: of 104 built-in anchor questions it got 14 right");
    let credulous = candidate(Skill { can_refuse: false, ..TRAINED });
    assert_verdict(&credulous, Standing::Rejected, "Rejected: of 104 built-in anchor questions it got 90 right");
    let worse = candidate(Skill { gate: 20, ..TRAINED }).with_skill("base", TRAINED);
    assert_verdict(&worse, Standing::Rejected, "Rejected: on held-out facts, worth changed by -120.0");
}

#[test]
fn a_pin_vetoes_unless_its_passage_has_changed() {
    let with_pin = |is_outdated| {
        let world = candidate(Skill { knows_pins: false, ..TRAINED });
        world.script().pins = vec![Pin { question: "Which metal?".into(), answer: Some(RIGHT.into()), is_outdated }];
        world
    };
    assert_verdict(&with_pin(false), Standing::Rejected, "Rejected: the pinned question \"Which metal?\" was right");
    assert_verdict(&with_pin(true), Standing::Promoted, "Promoted");
}

#[test]
fn no_adapter_is_promoted_over_one_that_it_was_not_compared_with() {
    let world = candidate(TRAINED).with_incident("judge", |script| {
        script.live = Some("imported".into());
        Ok(())
    });
    assert_verdict(&world, Standing::Inconclusive, "Inconclusive: another adapter was made live during the run");
}

#[test]
fn no_adapter_is_promoted_whose_document_has_left() {
    let world = candidate(TRAINED);
    world.script().lost_source = Some("/notes/a.md".into());
    assert_verdict(&world, Standing::Inconclusive, "Inconclusive: it learned from /notes/a.md, which left");
}

#[test]
fn no_adapter_is_promoted_before_the_anchors_are_answered() {
    let world = candidate(TRAINED);
    let call = Call::detached();
    let held_out = questions(GATE, 20);
    for adapter in [None, Some("sft".to_string())] {
        let adapter_set = AdapterSet::only(Modality::Text, adapter);
        let order = Score { questions: held_out.clone(), adapter_set, seconds: 100.0, task: "caching".into() };
        world.score(order, &call).unwrap();
    }
    let order = Judge {
        questions: held_out,
        pins: Vec::new(),
        first_look: 20,
        modality: Modality::Text,
        live: None,
        candidate: "sft".into(),
        seconds: 10.0,
    };
    let judgement = world.judge(order, &call).unwrap();
    assert!(judgement.verdict.reason().contains("Inconclusive: the budget ran out"), "{:?}", judgement.verdict);
    assert_eq!(judgement.samples.len(), 12);
    assert_eq!(judgement.samples[0].before, "tin");
    assert_eq!(judgement.samples[0].after, RIGHT);
}

#[test]
fn a_run_whose_stages_took_no_step_has_nothing_to_judge() {
    let world = World::new(&[Stage::Context, Stage::Cream]);
    let report = world.run(on_rows()).unwrap();
    assert_eq!(report.reason, "nothing to judge: `context` took no step, because no example suits it");
    assert_eq!(report.stages[1].note.as_deref(), Some("no stage before it made an adapter"));
    assert_eq!(report.before, report.after);
    assert!(world.script().adapters.is_empty());
}
