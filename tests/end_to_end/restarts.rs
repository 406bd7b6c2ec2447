//! A crash of an actor that holds a real model.

use std::time::Duration;

use anyhow::Result;
use ragwell_answering::Asker;
use ragwell_core::{Call, Cancel, Context, Fault, Question, Request};
use ragwell_supervision::{Address, Handle};
use ragwell_team::generator::Generator;
use ragwell_team::settings::Settings;
use ragwell_team::wiring::{Actors, Resources};
use serde::{Deserialize, Serialize};

use crate::processes::wait_for;
use crate::{BAY_4, Desk};

#[derive(Serialize, Deserialize)]
struct Panic;

impl Request for Panic {
    type Reply = ();
}

impl Handle<Panic> for Generator {
    fn handle(&mut self, _: Panic, _: &Call) -> Result<()> {
        panic!("on purpose")
    }
}

fn send<M: Request, W: Handle<M>>(address: &Address<W>, message: M) -> Result<M::Reply> {
    let (call, _events) = Call::new(Cancel::default(), Duration::from_secs(600));
    address.call(message, &call)
}

fn ask(actors: &Actors) -> String {
    let contexts = vec![Context { title: String::new(), text: "Bay 4 closes at 17:40.".into() }];
    let question = Question { question: BAY_4.into(), contexts, ..Question::default() };
    let request = ragwell_answering::Request { question, asker: Asker::Evaluator, ..Default::default() };
    send(&actors.answerer, request).unwrap().answer
}

#[test]
fn the_next_question_is_answered_after_the_generator_panics() {
    let desk = Desk::new();
    let defaults = include_str!("../../configs/defaults.toml");
    let settings =
        Settings { model: "HuggingFaceTB/SmolLM2-135M-Instruct".into(), ..toml::from_str(defaults).unwrap() };
    let cache = std::env::home_dir().unwrap().join(".cache/ragwell");
    let actors = Actors::start(Resources::new(settings, desk.folder.path().into(), cache, false)).unwrap();

    let before = ask(&actors);
    assert!(before.contains("17:40"), "{before}");
    let fault: Fault = send(&actors.generator, Panic).unwrap_err().downcast().unwrap();
    assert_eq!(fault, Fault::Crashed("generator".into(), "on purpose".into()));
    assert_eq!(ask(&actors), before);
    // A spare worker may answer before the one that crashed is replaced.
    let statuses = wait_for("the restart", || {
        Some(actors.supervision.statuses()).filter(|all| all.iter().all(|status| status.state == "running"))
    });
    for status in statuses {
        assert_eq!(status.restarts, usize::from(status.name == "generator"), "{}", status.name);
    }
}
