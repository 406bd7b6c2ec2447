//! The Rust interface, in one long-lived process.

use std::sync::Arc;

use ragwell::{Cancel, Config, ErrorKind, Progress, Question, Ragwell, Style, Training};

use crate::*;

fn open(desk: &Desk) -> Ragwell {
    Ragwell::open(desk.path("data"), &Config::load("tiny").unwrap()).unwrap()
}

#[test]
fn a_deleted_file_is_never_cited_again() {
    let desk = Desk::new();
    desk.add_handbook();
    let (ragwell, question) = (open(&desk), Question::new(BAY_4));
    assert!(ragwell.ask(&question).unwrap().answer.contains("17:40"));
    std::fs::remove_file(desk.path("docs/dock.md")).unwrap();
    assert_eq!(ragwell.add([desk.path("docs")]).unwrap().removed, 1);
    for ragwell in [ragwell, open(&desk)] {
        let reply = ragwell.ask(&question).unwrap();
        assert!(reply.refused && reply.citations.is_empty() && !reply.answer.contains("17:40"));
        assert!(ragwell.search(BAY_4, 10).unwrap().iter().all(|hit| hit.source.ends_with("boiler.txt")));
    }

    let ragwell = open(&desk);
    desk.write("docs/dock.md", DOCK);
    std::fs::remove_file(desk.path("docs/boiler.txt")).unwrap();
    ragwell.add([desk.path("docs")]).unwrap();
    assert!(!ragwell.ask(&question).unwrap().refused);
    std::fs::remove_file(desk.path("docs/dock.md")).unwrap();
    desk.json(&["add", "docs"]);
    for ragwell in [ragwell, open(&desk)] {
        assert!(ragwell.ask(&question).unwrap_err().to_string().contains("the library is empty"));
    }
}

#[test]
fn answers_stream_and_can_be_cancelled() {
    let desk = Desk::new();
    desk.add_handbook();
    let (ragwell, pieces) = (open(&desk), Arc::new(Mutex::new(Vec::new())));
    let heard = pieces.clone();
    let listening = ragwell.with_progress(move |progress| {
        if let Progress::Text(piece) = progress {
            heard.lock().unwrap().push(piece);
        }
    });
    let question = Question::new(BAY_4).style(Style::Full);
    let reply = listening.ask(&question).unwrap();
    let pieces = pieces.lock().unwrap().clone();
    assert!(!reply.refused && pieces.concat().trim() == reply.answer);

    let cancel = Cancel::default();
    cancel.cancel();
    assert_eq!(ragwell.with_cancel(&cancel).ask(&question).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(ragwell.ask(&question).unwrap().answer, reply.answer);
}

#[test]
fn questions_are_answered_while_a_run_trains() {
    let desk = Desk::new();
    desk.add_handbook();
    desk.write_lesson("lesson.jsonl", "aft");
    let (ragwell, cancel, (stepped, steps)) = (open(&desk), Cancel::default(), std::sync::mpsc::channel());
    let training = ragwell.with_cancel(&cancel).with_progress(move |progress| {
        if matches!(progress, Progress::Step { .. }) {
            stepped.send(()).unwrap();
        }
    });
    let lesson = Training::new(desk.path("lesson.jsonl"));
    let run = std::thread::spawn(move || training.train(&lesson));
    steps.recv().unwrap();
    assert!(ragwell.ask(&Question::new(BAY_4)).unwrap().answer.contains("17:40"));
    assert!(ragwell.status().unwrap().run.is_some_and(|run| run.running));
    desk.assert_fails(&["train", "--data=lesson.jsonl"], 1, &["another run is training"]);
    cancel.cancel();
    assert_eq!(run.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}
