//! What a run starts from: the model, the adapter, and the examples that count as learned.

use ragwell_core::images::Image;
use ragwell_improving::examples::orders::Rows;
use ragwell_improving::{Improve, Material, Stage};

use super::script::{BUDGET, GATE, Skill, TRAINED, on_library, on_rows, questions};
use super::world::World;

#[test]
fn only_a_run_that_forgets_leaves_an_adapter_whose_document_was_edited() {
    let second_start = |skill: Skill, forget: bool| {
        let world = World::new(&[Stage::Sft]).with_skill("sft", skill);
        world.script().dataset.gate = questions(GATE, 54);
        let first = world.run(on_rows()).unwrap();
        world.script().edited_adapter = first.adapter;
        world.run(Improve::new(Material::Library { forget, figures: false }, BUDGET)).unwrap();
        world.script().starts[1].clone()
    };
    // The first skill makes a live adapter, and the second an undecided one.
    for skill in [Skill { gate: 40, ..TRAINED }, Skill { gate: 3, ..TRAINED }] {
        assert_eq!(second_start(skill, false).as_deref(), Some("run-1/sft"));
        assert_eq!(second_start(skill, true), None);
    }
}

#[test]
fn what_the_starting_adapter_has_learned_does_not_count_as_new() {
    let world = World::new(&[Stage::Sft]).with_skill("sft", Skill { gate: 40, ..TRAINED });
    world.script().newest_learned = 7;
    world.run(on_library()).unwrap();
    world.run(on_library()).unwrap();
    assert_eq!(world.script().newest_learned_in_orders, [0, 0, 7, 7]);
}

#[test]
fn one_model_for_text_and_images_keeps_its_mark_for_the_text() {
    let after_figures = |has_one_model: bool| {
        let world = World::new(&[Stage::Sft]);
        world.script().has_one_model = has_one_model;
        world.script().figures = 30;
        world.script().memo = Some("40".into());
        world.run(Improve::new(Material::Library { forget: false, figures: true }, BUDGET)).unwrap();
        world
    };
    let one = after_figures(true);
    assert_eq!(one.script().newest_learned_in_orders, [40]);
    assert_eq!(one.script().finished.as_ref().unwrap().newest_example, 0);
    let two = after_figures(false);
    assert_eq!(two.script().newest_learned_in_orders, [0]);
    assert_eq!(two.script().finished.as_ref().unwrap().newest_example, 7);
}

#[test]
fn only_one_model_for_text_and_images_takes_rows_of_both_kinds() {
    let mut rows = Rows { questions: questions(0, 2), weight: 1.0, reward_threshold: None };
    rows.questions[0].images = vec![Image::Figure { figure: "pipe".into() }];
    let order = Improve::new(Material::Labelled { files: vec![rows], stages: None }, BUDGET);
    let world = World::new(&[Stage::Sft]);
    let error = world.error_of(order.clone());
    assert!(error.starts_with("question `0` has images and `1` has none"), "{error}");
    world.script().has_one_model = true;
    assert_eq!(world.run(order).unwrap().adapter.as_deref(), Some("run-1/sft"));
}

#[test]
fn a_run_names_each_restricted_collection_that_it_leaves_out() {
    let world = World::new(&[Stage::Sft]);
    world.script().notes_on_restricted = vec!["`legal` is left out".into(), "`staff` is left out".into()];
    world.run(on_library()).unwrap();
    assert!(world.notes().starts_with("`legal` is left out\n`staff` is left out\n"), "{}", world.notes());
}
