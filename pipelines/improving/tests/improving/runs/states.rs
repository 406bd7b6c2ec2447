//! The states that each kind of run goes through, and what each of them decides.

use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::{Broken, Passage, PassageId, Turn};
use ragwell_improving::records::{FigureQuestions, RunSource, Standing};
use ragwell_improving::{Improve, Material, Stage, Trial};

use super::script::{BUDGET, GATE, Skill, TRAINED, on_library, on_rows, questions};
use super::world::World;

#[test]
fn a_run_on_the_library_writes_assembles_trains_and_judges_within_its_budget() {
    let world = World::new(&[Stage::Sft]);
    let report = world.run(on_library()).unwrap();
    assert_eq!(
        world.events(),
        "fetch, timing answers, timing answers, write held-out, trying the live model, write, assemble, \
         scoring the live model, train sft, judge"
    );
    assert!(world.notes().starts_with("this machine answers in 1.0 s and trains on 100 tokens a second"));
    assert!(report.promoted);

    let script = world.script();
    assert!(script.now <= BUDGET && script.now > BUDGET.mul_f64(0.99), "{:?}", script.now);
    assert_eq!(script.stage, "gate");
    assert!(script.open_run.is_none() && script.dataset_json.is_none());
    let finished = script.finished.as_ref().unwrap();
    assert_eq!(finished.newest_example, 7);
    assert_eq!(finished.judged_by, (1000..1050).collect::<Vec<i64>>());
}

#[test]
fn labelled_rows_need_no_writing_and_wear_out_no_gate_question() {
    let world = World::new(&[Stage::Sft]);
    world.run(on_rows()).unwrap();
    assert_eq!(world.events(), "curate, scoring the live model, train sft, judge");
    assert!(world.script().finished.as_ref().unwrap().judged_by.is_empty());
}

#[test]
fn downloads_do_not_count_against_the_budget() {
    let world = World::new(&[Stage::Sft]).with_incident("fetch", |script| {
        script.now += 2 * BUDGET;
        Ok(())
    });
    assert!(world.run(on_library()).unwrap().promoted);
}

#[test]
fn an_order_that_cannot_succeed_opens_no_run() {
    let world = World::new(&[Stage::Sft]);
    let error = world.error_of(Improve { seconds: 120.0, ..on_library() });
    assert!(error.starts_with("a budget of 2m is too short for a sound gate"), "{error}");
    let error = world.error_of(Improve::new(Material::Library { forget: false, figures: true }, BUDGET));
    assert!(error.starts_with("the library has 0 pictures"), "{error}");
    assert_eq!(world.script().runs_started, 0);

    assert!(World::new(&[]).error_of(on_rows()).starts_with("no stage was named"));
    assert!(World::new(&[Stage::Cream]).error_of(on_rows()).starts_with("`cream` needs an adapter"));
}

#[test]
fn too_few_gate_questions_pause_the_run_before_training() {
    let world = World::new(&[Stage::Sft]);
    world.script().dataset.gate = questions(GATE, 9);
    let error = world.error_of(on_library());
    assert!(error.starts_with("run-1 is paused, and the same command resumes it: only 9 good questions"), "{error}");
}

#[test]
fn the_figures_and_the_text_take_turns() {
    let world = World::new(&[Stage::Sft]);
    world.script().figures = 30;
    world.script().figure_questions = FigureQuestions { training: (21..=80).collect(), gate: (1..=20).collect() };
    world.run(on_library()).unwrap();
    assert_eq!(world.events(), "write on figures, assemble figures, scoring the live model, train sft, judge");
    assert_eq!(world.script().memo.as_deref(), Some("80"));

    world.run(on_library()).unwrap();
    assert!(world.events().contains("write on figures, write held-out, "), "{}", world.events());
}

#[test]
fn the_questions_that_people_asked_add_cream() {
    let world = World::new(&[Stage::Sft]);
    world.script().dataset.prompts = vec![Example::default()];
    let report = world.run(on_library()).unwrap();
    assert_eq!(report.stages.iter().map(|stage| stage.name).collect::<Vec<_>>(), [Stage::Sft, Stage::Cream]);
}

#[test]
fn a_stage_that_helps_is_kept() {
    let world = World::new(&[Stage::Sft, Stage::Dapo]).with_skill("dapo", Skill { validation: 15, ..TRAINED });
    assert_eq!(world.run(on_rows()).unwrap().adapter.as_deref(), Some("run-1/dapo"));
    assert_eq!(world.script().starts, [None, Some("run-1/sft".to_string())]);
    assert_eq!(world.script().deleted, ["run-1/sft"]);
}

#[test]
fn a_stage_that_does_harm_is_undone_and_the_next_goes_on_from_the_one_before() {
    let world = World::new(&[Stage::Sft, Stage::Dapo, Stage::Cream])
        .with_skill("dapo", Skill { validation: 5, ..TRAINED })
        .with_skill("cream", Skill { validation: 15, ..TRAINED });
    let report = world.run(on_rows()).unwrap();
    assert_eq!(report.stages.iter().map(|stage| stage.kept).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!(
        report.stages[1].note.as_deref(),
        Some("it was undone: worth on the validation questions changed by -50.0 points")
    );
    assert_eq!(world.script().starts[2].as_deref(), Some("run-1/sft"));
}

#[test]
fn a_broken_stage_is_undone_unless_there_is_nothing_to_fall_back_on() {
    let broken_at = |event| {
        World::new(&[Stage::Sft, Stage::Dapo]).with_incident(event, |_| Err(Broken("the loss diverged".into()).into()))
    };
    let report = broken_at("train dapo").run(on_rows()).unwrap();
    assert_eq!(report.adapter.as_deref(), Some("run-1/sft"));
    assert_eq!(report.stages[1].note.as_deref(), Some("it was undone: the loss diverged"));

    let world = broken_at("train sft");
    assert_eq!(world.error_of(on_rows()), "the loss diverged");
    assert_eq!(world.script().failure.as_deref(), Some("the loss diverged"));
}

#[test]
fn a_trial_has_no_gate_and_changes_nothing_that_is_live() {
    let world = World::new(&[Stage::Sft]);
    let trial = Trial { start: Some("earlier".into()), is_verified: false };
    let report = world.run(Improve { trial: Some(trial), ..on_rows() }).unwrap();
    assert_eq!(world.events(), "curate, train sft");
    assert_eq!(report.reason, "made for a report, and not put to the gate");
    let script = world.script();
    assert_eq!(script.starts[0].as_deref(), Some("earlier"));
    assert_eq!(script.adapters[0].standing, Standing::Measured);
    assert_eq!(script.live, None);
}

#[test]
fn only_a_verified_trial_trains_on_served_prompts_and_pays_by_worth() {
    for (is_verified, reward) in [(false, Reward::F1), (true, Reward::Worth)] {
        let world = World::new(&[Stage::Sft]);
        world.run(Improve { trial: Some(Trial { start: None, is_verified }), ..on_rows() }).unwrap();
        let script = world.script();
        assert_eq!((script.is_served, script.reward), (is_verified, Some(reward)));
    }
}

#[test]
fn an_outdated_live_adapter_gives_way_before_the_run() {
    let world = World::new(&[Stage::Sft]);
    let first = world.run(on_rows()).unwrap();
    world.script().outdated_adapter = first.adapter;
    world.run(on_rows()).unwrap();
    assert!(world.notes().starts_with("run-1/sft learned from /notes/old.md"), "{}", world.notes());
    assert_eq!(world.script().starts[1], None);
}

#[test]
fn a_run_records_the_documents_that_it_drew_on() {
    let passage = |source: &str| Passage { source: source.into(), text: "Pipes.".into(), ..Passage::default() };
    let world = World::new(&[Stage::Sft]);
    world.script().dataset.examples[0].passages = vec![passage("/notes/pipes.md"), passage("context 1")];
    world.script().dataset.examples[0].history = vec![Turn::new("assistant", "Copper.")];
    world.script().dataset.gate[0].source = Some("/notes/gate.md".into());
    world.run(on_library()).unwrap();

    let digest = PassageId::of("", "Pipes.", None).as_str().to_string();
    let expected = [
        RunSource { source: "/notes/answered.md".into(), passages: Vec::new(), trained: true },
        RunSource { source: "/notes/gate.md".into(), passages: Vec::new(), trained: false },
        RunSource { source: "/notes/pipes.md".into(), passages: vec![digest], trained: true },
    ];
    assert_eq!(world.script().sources, expected);
}
