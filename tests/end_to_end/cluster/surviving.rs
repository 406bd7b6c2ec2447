//! A run goes on through the loss of any one part, and takes each step once.

use super::*;

const TRAIN: [&str; 4] = ["train", "--data=lesson.jsonl", "--set=sft.epochs=12", "--set=train.checkpoint_seconds=1"];

fn desk() -> (Desk, Nats) {
    let mut desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let nats = Nats::start(&mut desk, &[]);
    (desk, nats)
}

#[test]
fn a_run_outlasts_a_killed_a_frozen_and_a_leaving_worker_and_restarts_of_the_server_and_the_coordinator() {
    let (mut desk, mut nats) = desk();
    let unbroken = desk.alone(&TRAIN);
    let [killed, frozen] = [(); 2].map(|()| desk.worker(&["--roles=trainer,generator"]));
    let mut run = Process(desk.command(&TRAIN).stderr(Stdio::null()).spawn().unwrap());
    let steps = || std::fs::read_to_string(desk.path("data/runs/run-1.jsonl")).map_or(0, |log| log.lines().count());
    let mut after_more_steps = |harm: &mut dyn FnMut()| {
        let wanted = steps() + 8;
        wait_for("more steps", || {
            assert!(run.0.try_wait().unwrap().is_none(), "the run ended");
            (steps() >= wanted).then_some(())
        });
        harm();
    };
    after_more_steps(&mut || killed.signal("KILL"));
    let mut leaving = desk.worker(&["--roles=trainer"]);
    after_more_steps(&mut || frozen.signal("STOP"));
    after_more_steps(&mut || frozen.signal("CONT"));
    after_more_steps(&mut || nats.restart());
    after_more_steps(&mut || leaving.signal("TERM"));
    after_more_steps(&mut || ());
    drop(run);

    let report = desk.json(&TRAIN);
    assert_eq!((report["adapter"].clone(), desk.losses()), unbroken);
    let status = desk.json(&["status"]);
    assert!(report["run"] == "run-1" && report["promoted"] == true && status["set_aside"] == json!([]), "{status}");
    assert!(leaving.exit_status() == Some(0) && list(&status["workers"]).len() == 1, "{status}");
}

#[test]
fn a_job_that_keeps_failing_is_set_aside_but_not_while_another_worker_can_do_it() {
    let (mut desk, _nats) = desk();
    let train = [&TRAIN[..], &["--set=train.max_steps=4", "--set=cluster.roles=trainer"]].concat();
    let _broken = desk.worker(&["--roles=trainer", "--set=train.memory_limit_mb=1"]);
    desk.assert_fails(&train, 1, &["failed 3 times, and was set aside", "train.memory_limit_mb"]);
    let status = desk.json(&["status"]);
    let (job, worker) = (&status["set_aside"][0], &status["workers"][0]);
    assert!(
        job["role"] == "trainer" && job["workers"] == json!([worker["name"]]) && worker["state"] == "failing",
        "{status}"
    );
    assert!(desk.words(&["status"], "").contains("1 MB are allowed"));

    let _sound = desk.worker(&["--roles=trainer"]);
    assert_eq!((desk.json(&train)["adapter"].clone(), desk.losses()), desk.alone(&train));
    assert_eq!(desk.json(&["status"])["set_aside"], status["set_aside"]);
}

#[test]
fn a_server_that_is_too_small_pauses_the_run_and_no_job_is_blamed() {
    let mut desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    // The weights fit, but not with a gradient beside them.
    desk.write("small.conf", "jetstream { max_memory_store: 3MB }");
    let _nats = Nats::start(&mut desk, &["--config=small.conf"]);
    desk.options.extend(["--set=cluster.wait_seconds=2", "--set=train.rank=256"].map(String::from));
    let _worker = desk.worker(&[]);
    desk.assert_fails(&TRAIN, 1, &["run-1 is paused", "JetStream's limits"]);
    assert_eq!(desk.json(&["status"])["set_aside"], json!([]));
}

#[test]
fn a_server_that_stays_away_pauses_the_run_and_ends_the_worker() {
    let (mut desk, mut nats) = desk();
    desk.options.push("--set=cluster.wait_seconds=1".into());
    let mut worker = desk.worker(&[]);
    let run = desk.command(&TRAIN).spawn().unwrap();
    wait_for("a step", || desk.path("data/runs/run-1.jsonl").exists().then_some(()));
    nats.process = None;
    let log = String::from_utf8(run.wait_with_output().unwrap().stderr).unwrap();
    assert!(log.contains("run-1 is paused") && log.contains("is lost; start that again"), "{log}");
    assert_eq!(worker.exit_status(), Some(1));
}

#[test]
fn workers_that_start_together_on_a_new_server_all_join() {
    // Only some starts collide.
    for _ in 0..10 {
        let mut desk = Desk::new();
        let _nats = Nats::start(&mut desk, &[]);
        let _workers = [(); 6].map(|()| desk.start_worker(&[])).map(joined);
    }
}
