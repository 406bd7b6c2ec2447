//! Training examples get their passages from the code that answers.

use ragwell_answering::gather::training;
use ragwell_answering::parts::SearchMode;
use ragwell_answering::task::{self, Wanted};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Scope};

use crate::fitting::with_contexts;
use crate::scripted::{BAY, Bytes, RAMP, Script, passage, request};

#[test]
fn an_example_is_shown_what_an_answer_would_be() {
    let script = Script::new([passage(BAY, 3.0), passage(RAMP, 2.0), passage("Tea is free.", 1.0)], &["17:40"]);
    let request = request("When does bay 4 close?");
    let shown = training::shown(&request.question, &request.scope, &script.parts(), &Call::detached()).unwrap();
    script.answer(&request);
    assert_eq!(Vec::from_iter(shown.into_iter().map(|passage| passage.text)), script.recorded.borrow()[0].0);
}

#[test]
fn a_gate_gets_ranked_candidates_and_none_for_a_summary_or_a_refusal() {
    let script = Script::new([passage(RAMP, -10.0)], &[]);
    let candidates = |question: &str, contexts: &[&str]| {
        let question = with_contexts(question, contexts).question;
        training::gate_candidates(&question, &Scope::default(), &script.parts(), &Call::detached()).unwrap()
    };
    assert_eq!(candidates("When does bay 4 close?", &[BAY]).unwrap().passages[0].passage.relevance, Some(6.0));
    assert_eq!(candidates("Summarize", &[BAY]), None);
    assert_eq!(candidates("Who is the captain?", &[]), None);
}

#[test]
fn a_labelled_row_gets_every_candidate_unless_its_question_leaves_no_room() {
    let script = Script::new([passage(BAY, 3.0), passage(RAMP, -10.0), passage("Tea is free.", -10.0)], &[]);
    let candidates = |question: &str| {
        let question = request(question).question;
        training::candidates(&question, &Scope::default(), &Bytes, &script.parts(), &Call::detached()).unwrap()
    };
    assert_eq!(candidates("When does bay 4 close?").unwrap().len(), 3);
    assert_eq!(script.queries.borrow()[0].1, SearchMode::WithoutReranking);
    assert_eq!(candidates(&"x".repeat(450)), None);
}

#[test]
fn a_task_has_the_very_prompt_that_serving_sends() {
    let cases =
        [("When does bay 4 close?", "17:40", Wanted::Phrase), ("Does bay 4 close at 17:40?", "Yes", Wanted::Verdict)];
    for (question, reply, wanted) in cases {
        let script = Script::guarded(
            [passage(&format!("{BAY} {RAMP}"), 3.0), passage("Tea is free.", 1.0)],
            &[reply],
            &["17:40"],
        );
        let request = request(question);
        let task = task::of(&request.question, &request.scope, &script.parts(), &Call::detached()).unwrap().unwrap();
        assert!(script.prompts().is_empty() && task.wanted == wanted);
        script.answer(&request);
        assert_eq!(script.completions.borrow()[0].prompt, Bytes.encode_chat(&task.turns, &[]).unwrap());
    }
}

#[test]
fn there_is_no_task_where_the_model_is_not_asked() {
    let script = Script::guarded([passage(RAMP, -10.0)], &[], &[]);
    for question in ["When does bay 4 close?", "Hello"] {
        let task = task::of(&request(question).question, &Scope::default(), &script.parts(), &Call::detached());
        assert_eq!(task.unwrap(), None);
    }
}
