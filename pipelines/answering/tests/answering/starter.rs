//! What is made of the starter adapter's refusals.

use ragwell_answering::{Answer, Request};
use ragwell_core::AdapterSet;
use ragwell_core::prompt::REFUSAL;

use crate::scripted::{BAY, Script, passage, request};

fn ask(script: &Script, question: &str) -> Answer {
    let adapter_set = AdapterSet { text: Some("tuned".into()), ..AdapterSet::default() };
    script.answer(&Request { adapter_set, ..request(question) })
}

#[test]
fn the_starter_is_made_to_answer_and_another_adapter_is_taken_at_its_word() {
    let script =
        |abstention| Script { abstention, ..Script::guarded([passage(BAY, 8.0)], &[REFUSAL, "17:40"], &["17:40"]) };
    let starter = script(Some(0.6));
    assert_eq!(ask(&starter, "When does bay 4 close?").answer, "17:40");
    assert_eq!(starter.completions.borrow()[1].barred, Some(u32::from(b'T')));
    assert!(ask(&script(None), "When does bay 4 close?").refused);
}

#[test]
fn its_reluctance_lowers_the_confidence_of_a_phrase_and_of_a_verdict() {
    for (question, reply) in [("When does bay 4 close?", "17:40"), ("Does bay 4 close at 17:40?", "Yes")] {
        let confidence = |abstention| {
            let script =
                Script { abstention: Some(abstention), ..Script::guarded([passage(BAY, 8.0)], &[reply], &["17:40"]) };
            ask(&script, question).support
        };
        assert!(confidence(0.9) < confidence(0.01), "{question}");
    }
}

#[test]
fn its_refusal_to_explain_stands_if_it_is_sure() {
    let completions = |abstention| {
        let replies = [REFUSAL, "Bay 4 closes at 17:40."];
        let script = Script { abstention: Some(abstention), ..Script::guarded([passage(BAY, 8.0)], &replies, &[]) };
        ask(&script, "Explain when bay 4 closes.");
        script.completions.borrow().len()
    };
    assert_eq!([0.6, 0.99].map(completions), [2, 1]);
}

#[test]
fn a_passage_in_other_words_is_read_for_a_short_reply_and_a_far_one_is_not() {
    let is_read = |question, relevance| {
        let script = Script::guarded([passage(BAY, relevance)], &["17:40"], &["17:40"]);
        ask(&script, question);
        !script.completions.borrow().is_empty()
    };
    assert!(is_read("When does bay 4 shut?", -7.0));
    assert!(!is_read("When does bay 4 shut?", -10.0) && !is_read("Why does bay 4 shut?", -7.0));
}
