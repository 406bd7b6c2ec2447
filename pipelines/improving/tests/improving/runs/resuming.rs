//! Runs that are stopped: resumed, given up, retired or damaged.

use anyhow::Result;
use ragwell_core::{Fault, digest};
use ragwell_improving::{Improve, Material, Stage};
use serde::Serialize;

use super::script::{BUDGET, Script, Skill, TRAINED, on_library, on_rows};
use super::world::World;

fn stop(_: &mut Script) -> Result<()> {
    Err(Fault::Cancelled.into())
}

fn two_stages() -> World {
    World::new(&[Stage::Sft, Stage::Dapo]).with_skill("dapo", Skill { validation: 15, ..TRAINED })
}

fn stopped_at(event: &'static str, order: Improve) -> World {
    let world = two_stages().with_incident(event, stop);
    assert_eq!(world.error_of(order), "run-1 is paused, and the same command resumes it: it was cancelled");
    world
}

#[test]
fn a_run_that_is_stopped_in_any_state_resumes_there_and_ends_as_an_unbroken_one() {
    let from_dapo = "train dapo, scoring the stage before, scoring the stage, judge";
    let from_baseline = format!("scoring the live model, train sft, {from_dapo}");
    let writing = "write held-out, trying the live model, write";
    let from_start = format!("fetch, timing answers, timing answers, {writing}, assemble, {from_baseline}");
    let cases = [
        ("trying the live model", from_start.clone()),
        ("write", from_start.clone()),
        ("assemble", from_start),
        ("scoring the live model", from_baseline.clone()),
        ("train sft", from_baseline),
        ("train dapo", format!("scoring the live model, {from_dapo}")),
        ("scoring the stage", format!("scoring the live model, {from_dapo}")),
        ("judge", "scoring the live model, judge".to_string()),
    ];
    let unbroken = serde_json::to_string(&two_stages().run(on_library()).unwrap()).unwrap();
    for (event, expected) in cases {
        let world = stopped_at(event, on_library());
        let report = world.run(on_library()).unwrap();
        assert_eq!(world.events(), expected, "stopped at {event}");
        assert!(world.notes().contains("resuming run-1"), "stopped at {event}");
        assert_eq!(serde_json::to_string(&report).unwrap(), unbroken, "stopped at {event}");
    }
}

#[test]
fn a_paused_run_on_the_figures_keeps_its_turn() {
    for event in ["write on figures", "assemble figures"] {
        let world = World::new(&[Stage::Sft]).with_incident(event, stop);
        world.script().figures = 30;
        world.error_of(Improve::new(Material::Library { forget: false, figures: true }, BUDGET));
        assert_eq!(world.run(on_library()).unwrap().run, "run-1");
        assert!(world.events().starts_with("write on figures, assemble figures"), "{}", world.events());
    }
}

#[test]
fn a_changed_library_gives_the_paused_run_up() {
    let world = stopped_at("train dapo", on_rows());
    world.script().revision += 1;
    assert_eq!(world.run(on_rows()).unwrap().run, "run-2");
    assert!(world.notes().starts_with("giving up the paused run-1"), "{}", world.notes());
    assert_eq!(world.script().deleted, ["run-1/sft", "run-2/sft"]);
}

#[test]
fn after_a_crash_the_run_goes_on_whatever_the_library_has_gained() {
    let world = stopped_at("train dapo", on_rows());
    world.script().revision += 1;
    assert_eq!(world.run(Improve { recovering: true, ..on_rows() }).unwrap().run, "run-1");
}

#[test]
fn an_order_that_cannot_start_leaves_the_paused_run_alone() {
    let world = stopped_at("train dapo", on_rows());
    world.error_of(Improve { seconds: 1.0, ..on_library() });
    assert_eq!(world.run(on_rows()).unwrap().run, "run-1");
}

#[test]
fn a_damaged_state_ends_the_run_and_the_next_starts_afresh() {
    let world = stopped_at("train dapo", on_rows());
    world.script().open_run.as_mut().unwrap().state = Some("{\"stages\":".into());
    let error = world.error_of(on_rows());
    assert!(error.starts_with("run-1 cannot be resumed, as its saved state is damaged"), "{error}");
    assert_eq!(world.script().failure, Some(error));
    assert_eq!(world.run(on_rows()).unwrap().run, "run-2");
}

#[test]
fn a_retired_run_stops_and_its_files_are_deleted() {
    for event in ["assemble", "train dapo"] {
        let world = two_stages().with_incident(event, |script| {
            script.retirement = Some("/notes/a.md, which was removed".into());
            Ok(())
        });
        let error = world.error_of(on_library());
        assert!(error.starts_with("run-1 is given up, because it drew on /notes/a.md"), "{error}");
        assert!(world.events().ends_with(event), "{}", world.events());
        let script = world.script();
        assert!(script.open_run.is_none() && script.dataset_json.is_none());
        assert_eq!(script.deleted.len(), script.starts.len());
    }
}

#[test]
fn the_fingerprint_and_the_saved_state_keep_their_released_forms() {
    #[derive(Serialize)]
    struct Deciding {
        model: &'static str,
        language: &'static str,
    }
    let world = stopped_at("train dapo", on_library());
    let paused = world.script().open_run.clone().unwrap();

    let none = None::<String>;
    let data = (&none, Vec::<String>::new(), &none);
    let settings = Deciding { model: "small", language: "en" };
    let hashed = (env!("CARGO_PKG_VERSION"), data, settings, ("hash", &none, &none), ["payroll"]);
    assert_eq!(paused.fingerprint, format!("{} 0 2", digest(serde_json::to_vec(&hashed).unwrap())));

    let state = concat!(
        r#"{"stages":[{"name":"sft","kept":true,"steps":5,"tokens":0,"seconds":0.0,"first_loss":null,"last_loss":null,"#,
        r#""consistency":null,"mean_reward":null,"note":null}],"candidate":"run-1/sft","made":["run-1/sft"]}"#
    );
    assert_eq!(paused.state.as_deref(), Some(state));
}
