//! People's corrections, and who gets them.

use ragwell_answering::parts::{Basis, Correction};
use ragwell_answering::{Asker, Request};
use ragwell_core::Scope;
use ragwell_core::prompt::REFUSAL;

use crate::scripted::{BAY, Script, passage, request};

fn correction(text: &str, collection: &str, basis: Basis) -> Correction {
    Correction {
        id: format!("of {collection}"),
        text: text.into(),
        other_wording: None,
        basis,
        audience: Some([collection.into()].into()),
    }
}

fn with(corrections: Vec<Correction>) -> Script {
    Script { corrections, ..Script::new([passage(BAY, 3.0)], &["the model's"]) }
}

fn asked(scope: Scope) -> Request {
    Request { scope, ..request("When does bay 4 close?") }
}

#[test]
fn a_correction_answers_in_place_of_the_model_and_cites_its_passage() {
    let script = with(vec![correction("17:40", "dock", Basis::Current(Box::new(passage(BAY, 0.0))))]);
    let answer = script.answer(&asked(Scope::default()));
    assert_eq!((answer.answer.as_str(), answer.id.as_str(), answer.corrected), ("17:40", "of dock", true));
    assert_eq!((answer.citations[0].quote.as_str(), answer.passages_read), (BAY, 0));
    assert!(script.completions.borrow().is_empty() && script.recorded.borrow().is_empty());
}

#[test]
fn a_correction_can_be_a_refusal() {
    let answer = with(vec![correction(REFUSAL, "dock", Basis::None)]).answer(&asked(Scope::default()));
    assert!(answer.refused && answer.corrected);
}

#[test]
fn a_key_gets_only_corrections_that_it_may_see_and_the_picked_collection_s_first() {
    let script = with(vec![correction("noon", "hr", Basis::None), correction("dusk", "dock", Basis::None)]);
    let allowed = |name: &str| Scope { allowed: Some(vec![name.into()]), ..Scope::default() };
    let picked = Scope { collection: Some("Dock".into()), ..Scope::default() };
    let scopes = [Scope::default(), picked, allowed("dock"), allowed("handbook")];
    assert_eq!(scopes.map(|scope| script.answer(&asked(scope)).answer), ["noon", "dusk", "dusk", "the model's"]);
}

#[test]
fn a_correction_whose_passage_changed_or_left_is_passed_over() {
    let edited = correction("noon", "dock", Basis::Edited("/docs/dock.md".into()));
    let script = with(vec![correction("dusk", "hr", Basis::SetAside), edited]);
    assert_eq!(script.answer(&asked(Scope::default())).answer, "the model's");
    let note = "correction of dock is not used, because its passage in /docs/dock.md has changed";
    assert_eq!(*script.notes.lock().unwrap(), [note]);
}

#[test]
fn whoever_names_an_adapter_or_evaluates_gets_the_model_s_own_answer() {
    for asker in [Asker::PersonComparing, Asker::Evaluator] {
        let script = with(vec![correction("noon", "dock", Basis::None)]);
        assert_eq!(script.answer(&Request { asker, ..asked(Scope::default()) }).answer, "the model's");
    }
}

#[test]
fn a_correction_does_not_hide_a_mistyped_collection() {
    let scope = Scope { collection: Some("missing".into()), ..Scope::default() };
    assert!(with(vec![correction("noon", "dock", Basis::None)]).error(&asked(scope)).contains("no collection"));
}

#[test]
fn a_correction_answers_a_rewording_and_not_a_question_that_only_looks_alike() {
    let other_wording = Some("When does bay 4 close?".to_string());
    for (question, expected) in [("What time does bay 4 close?", "noon"), ("When does bay 4 open?", "the model's")] {
        let reworded = Correction { other_wording: other_wording.clone(), ..correction("noon", "dock", Basis::None) };
        assert_eq!(Script { inference: None, ..with(vec![reworded]) }.ask(question).answer, expected);
    }
}
