//! Where replies are verified, examples have serving's prompts, and the time goes to what the adapter gets wrong.

use std::collections::HashSet;

use ragwell_core::example::Example;
use ragwell_core::{Passage, Question, Style};
use ragwell_improving::examples::holdout::{Side, side_of};

use super::harbour::Harbour;
use super::script::{BUILDER, StoredRating, crane, payslip, text_of};

fn examples(reply: Option<&'static str>) -> Vec<Example> {
    Harbour { is_guarded: true, reply, ..Harbour::with_questions() }.assemble(Vec::new()).examples
}

#[test]
fn an_example_keeps_the_documents_that_its_prompt_came_from() {
    let examples = examples(None);
    assert!(examples.len() > 80);
    for example in examples {
        assert!(!example.passages.is_empty() && example.passages.iter().all(|one| one.source == "cranes/all.md"));
    }
}

#[test]
fn most_of_what_the_adapter_knows_is_left_out() {
    let about_builders = |reply| examples(reply).iter().filter(|one| one.references == [BUILDER]).count() as f64;
    let all = about_builders(None);
    assert!((0.2..0.5).contains(&(about_builders(Some(BUILDER)) / all)));
    assert!((0.8..1.2).contains(&(about_builders(Some("Ana")) / all)));
}

#[test]
fn the_gate_asks_every_fact_once_before_it_asks_any_in_another_way() {
    let mut harbour = Harbour { is_guarded: true, ..Harbour::with_bays(120) };
    // A near-miss needs something to be left of its passage.
    harbour.passages.iter_mut().for_each(|passage| passage.text += " It is grey.");
    harbour.write_for(3600.0, 0.0);
    let gate = harbour.assemble(Vec::new()).gate;
    let facts: HashSet<&String> = gate.iter().map(|question| &question.id).collect();
    let first: HashSet<&String> = gate[..facts.len()].iter().map(|question| &question.id).collect();
    let wordings: HashSet<_> = gate.iter().map(|question| (&question.question, &question.answers)).collect();
    assert!(first == facts && wordings.len() == gate.len() && gate.len() > facts.len(), "{gate:?}");
}

#[test]
fn held_out_rules_are_asked_without_the_writer_and_none_is_taught() {
    let mut harbour = Harbour { is_guarded: true, ..Harbour::with_questions() };
    let rule = |bay| Passage { text: format!("The crew shall not climb crane {bay}."), ..crane(bay) };
    harbour.passages.extend((200..260).map(rule));
    let dataset = harbour.assemble(Vec::new());
    let judged = Vec::from_iter(dataset.gate.iter().filter(|row| row.question.contains("climb")));
    assert!(judged.len() > 5 && judged.iter().all(|row| side_of(&row.evidence[0]) == Side::Gate));
    assert!(judged.iter().all(|row| (row.answers == ["no"]) == row.question.starts_with("May")));
    assert!(dataset.examples.iter().all(|one| !one.question.contains("climb")));
}

#[test]
fn a_held_out_question_that_another_file_answers_first_is_asked_of_its_own() {
    let gate = |hits| Harbour { hits, ..Harbour::with_questions() }.assemble(Vec::new()).gate;
    assert!(gate(Vec::new()).iter().all(|question| !question.is_scoped));
    let ambiguous = gate(vec![("crane", vec![payslip()])]);
    assert!(!ambiguous.is_empty());
    assert!(ambiguous.iter().all(|one| one.is_scoped && one.source.as_deref() == Some("cranes/all.md")));
}

fn asked(question: &str) -> Question {
    Question { question: question.into(), style: Style::Short, ..Question::default() }
}

#[test]
fn feedback_teaches_what_the_model_itself_writes() {
    let pair = |question: &str, answer: &str, correction: &str| {
        let rating = StoredRating::new(asked(question), answer, false).corrected_to(correction).resting_on(crane(4));
        let dataset =
            Harbour { is_guarded: true, ratings: vec![rating], ..Harbour::with_questions() }.assemble(Vec::new());
        let example = &dataset.prompts[0];
        assert!(example.preferred && example.passages.iter().all(|passage| passage.source == "cranes/all.md"));
        [text_of(&example.target), text_of(example.disliked.as_ref().unwrap())]
    };
    assert_eq!(pair("Did Ana build crane 4?", "Yes. It was built.", "no, someone else did"), ["No", "Yes"]);
    assert_eq!(pair("Is crane 4 blue?", "No. It was built.", "The documents do not say."), ["Unknown", "No"]);
    assert_eq!(pair("Who built crane 4?", "Ana.\nIt was built.", BUILDER), [BUILDER, "Ana"]);
    let nearly_the_document = "The crane in bay 4 was not built by Marta Quill, whatever is said of it.";
    assert_eq!(pair("Who built crane 4?", BUILDER, nearly_the_document), [nearly_the_document, BUILDER]);
    assert_eq!(pair("Who built crane 4?", BUILDER, "Zed Yew"), ["Zed Yew", BUILDER]);
}

#[test]
fn the_verifier_weighs_the_reply_to_a_question_that_nobody_rated() {
    let own = (0..).map(crane).find(|passage| side_of(&passage.text) == Side::Training).unwrap();
    let bay: String = own.text.chars().skip_while(|c| !c.is_ascii_digit()).take_while(char::is_ascii_digit).collect();
    let confidence = |reply| {
        let harbour = Harbour {
            is_guarded: true,
            reply: Some(reply),
            unrated: vec![asked(&format!("Who made crane {bay}?"))],
            hits: vec![("made", vec![own.clone()])],
            ..Harbour::with_questions()
        };
        let example = harbour.assemble(Vec::new()).prompts.remove(0);
        assert!(example.target.is_empty() && example.checked[0].text == reply, "{:?}", example.checked);
        example.checked[0].confidence
    };
    assert!(confidence(BUILDER) > 0.5 && confidence("Zed Yew") == 0.0);
}
