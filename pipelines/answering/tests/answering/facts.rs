//! Questions that one prompt answers, refusals, and chats.

use ragwell_answering::chat::{Chat, Overlong, chat};
use ragwell_answering::settings::Chooser;
use ragwell_answering::{Asker, Request};
use ragwell_core::context_gate::ContextGate;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{AdapterSet, Call, Inference, Invalid, NoDocuments, Style, Turn};

use crate::scripted::{BAY, RAMP, Script, passage, request};

#[test]
fn a_fact_is_answered_cited_checked_and_recorded_with_the_cited_passage_first() {
    let script = Script::new([passage(RAMP, 3.0), passage(BAY, 2.0), passage("Tea is free.", 1.0)], &[" 17:40 "]);
    let answer = script.answer(&request("When does bay 4 close?"));
    assert_eq!((answer.answer.as_str(), answer.id.as_str(), answer.refused), ("17:40", "recorded", false));
    assert_eq!((answer.citations[0].quote.as_str(), answer.passages_read, answer.partial), (BAY, 2, false));
    assert!(answer.support > 0.9 && answer.unsupported.is_empty(), "{answer:?}");
    let expected = format!(
        "<user>{BAY}\n\n{RAMP}\n\nAnswer with a short phrase from the text above.\nQuestion: When does bay 4 close?"
    );
    assert_eq!(script.prompts(), [expected]);
    assert_eq!(*script.recorded.borrow(), [(vec![BAY.to_string(), RAMP.to_string()], Some(Style::Short))]);
    let completion = &script.completions.borrow()[0];
    assert_eq!((completion.stream, completion.background, completion.decoding.max_tokens), (true, false, Some(32)));
}

#[test]
fn a_passage_far_under_the_best_is_not_shown() {
    let script = Script::new([passage(BAY, 6.0), passage(RAMP, 0.5)], &["17:40"]);
    assert_eq!(script.answer(&request("When does bay 4 close?")).passages_read, 1);
}

#[test]
fn nothing_relevant_is_refused_without_asking_the_model() {
    let script = Script::new([passage(RAMP, -4.1)], &[]);
    let answer = script.answer(&request("Who is the captain?"));
    assert_eq!((answer.answer.as_str(), answer.refused, answer.passages_read), (REFUSAL, true, 0));
    assert!(!Script::new([passage(RAMP, -4.0)], &["Ana"]).answer(&request("Who is the captain?")).refused);
}

#[test]
fn a_model_that_declines_or_says_nothing_is_a_refusal() {
    for reply in ["the documents do not say who that is…", "  "] {
        let answer = Script::new([passage(RAMP, 1.0)], &[reply]).answer(&request("Who is the captain?"));
        assert_eq!((answer.answer.as_str(), answer.refused, answer.truncated), (REFUSAL, true, false));
        assert_eq!((answer.passages_read, answer.usage.generated_tokens, answer.citations.len()), (1, 10, 0));
    }
}

#[test]
fn a_person_s_refusal_shows_the_closest_sentences_whoever_refused() {
    let text = format!("{RAMP} {BAY}");
    for (relevance, replies) in [(-9.0, &[][..]), (1.0, &[REFUSAL])] {
        let answer = Script::new([passage(&text, relevance)], replies).answer(&request("When does bay 9 close?"));
        assert_eq!(Vec::from_iter(answer.closest.iter().map(|near| near.quote.as_str())), [BAY]);
        assert!(answer.refused && answer.citations.is_empty());
    }
    assert_eq!(Script::new([passage(BAY, 1.0)], &["17:40"]).answer(&request("When?")).closest, []);
}

#[test]
fn a_sentence_that_the_passages_contradict_is_marked() {
    let mut script = Script::new([passage(BAY, 3.0)], &["Bay 4 closes at 18:10.…"]);
    script.inference = Some(Inference { entails: 0.0, contradicts: 1.0 });
    let answer = script.answer(&request("Explain when bay 4 closes"));
    assert_eq!((answer.unsupported, answer.truncated), (vec!["Bay 4 closes at 18:10.".to_string()], true));
    assert!(script.prompts()[0].contains("Answer in full sentences"));
    assert_eq!(script.queries.borrow()[0].0, "when bay 4 closes");
}

#[test]
fn the_evaluator_waits_is_not_recorded_and_has_only_sentences_checked() {
    let script = Script::new([passage(BAY, 3.0)], &["17:40", BAY, "17:40"]);
    let evaluated = |question| Request { asker: Asker::Evaluator, ..request(question) };
    assert_eq!(script.answer(&evaluated("When does bay 4 close?")).support, 0.0);
    assert!(script.answer(&evaluated("Explain when bay 4 closes")).support > 0.9);
    assert!(script.answer(&Request { is_checked: true, ..evaluated("When does bay 4 close?") }).support > 0.9);
    assert!(script.recorded.borrow().is_empty());
    assert!(script.completions.borrow().iter().all(|completion| completion.background && !completion.stream));
}

#[test]
fn a_caller_can_shorten_a_reply_and_cannot_lengthen_it() {
    let script = Script::new([passage(BAY, 3.0)], &["17:40", "17:40"]);
    for (asked, expected) in [(12, 12), (500, 32)] {
        let mut request = request("When does bay 4 close?");
        request.decoding.max_tokens = Some(asked);
        script.answer(&request);
        assert_eq!(script.completions.borrow().last().unwrap().decoding.max_tokens, Some(expected));
    }
}

#[test]
fn bad_requests_fail_before_any_search() {
    let script = Script::new([], &[]);
    assert!(script.try_answer(&request(" \n")).unwrap_err().is::<Invalid>());
    assert!(script.error(&request(&"x".repeat((1 << 20) + 1))).contains("1048577 bytes"));
    assert!(script.try_answer(&request("Who?")).unwrap_err().is::<NoDocuments>());
    assert!(script.queries.borrow().is_empty());
}

fn after_the_ramp(question: &str) -> Request {
    let mut request = request(question);
    request.question.history = vec![Turn::new("user", "How long is the ramp?"), Turn::new("assistant", "32 metres")];
    request
}

#[test]
fn a_follow_up_is_searched_with_what_it_leans_on() {
    let script = Script::new([passage(RAMP, 3.0)], &["Mondays"]);
    script.answer(&after_the_ramp("When is it greased?"));
    assert_eq!(script.queries.borrow()[1].0, "How long is the ramp? 32 metres When is it greased?");
}

#[test]
fn a_weak_search_is_tried_again_in_context_and_counts_only_if_it_is_about_the_new_question() {
    for (question, is_answered) in [("Greased on which day?", true), ("Who cooks the lunch?", false)] {
        let mut script = Script::new([passage(BAY, -9.0)], &["Mondays"]);
        script.hits_for = Some(("ramp", vec![passage(RAMP, 4.0)]));
        assert_eq!(!script.answer(&after_the_ramp(question)).refused, is_answered, "{question}");
        assert!(script.queries.borrow()[2].0.starts_with("How long is the ramp?"));
    }
}

#[test]
fn an_adapter_s_context_gate_chooses_unless_the_settings_say_reranker() {
    for (chooser, shown) in [(Chooser::Gate, RAMP), (Chooser::Reranker, BAY)] {
        let mut script = Script::new([passage(BAY, 8.0), passage(RAMP, 1.0)], &["Mondays"]);
        script.gate = Some(ContextGate { embedder: "scripted".into(), weights: vec![0.0, 20.0, 0.0, 1.0, 0.0] });
        script.settings.retrieval.chooser = chooser;
        let adapter_set = AdapterSet { text: Some("a1".into()), ..AdapterSet::default() };
        let answer = script.answer(&Request { adapter_set, ..request("When is the work done?") });
        assert_eq!(script.recorded.borrow()[0].0, [shown]);
        assert_eq!(answer.adapter.as_deref(), Some("a1"));
    }
}

#[test]
fn a_context_gate_can_prefer_the_passage_that_has_what_the_first_one_lacks() {
    let mut script = Script::new([passage(BAY, 8.0), passage(RAMP, 1.0)], &["Mondays"]);
    let of_cues = [0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0];
    let weights = [0.0, 0.0, 0.0, 1.0, 0.0].into_iter().chain(of_cues).collect();
    script.gate = Some(ContextGate { embedder: "scripted".into(), weights });
    let adapter_set = AdapterSet { text: Some("a1".into()), ..AdapterSet::default() };
    script.answer(&Request { adapter_set, ..request("When is the ramp?") });
    assert_eq!(script.recorded.borrow()[0].0, [RAMP]);
}

#[test]
fn a_list_from_the_whole_library_says_that_it_is_partial() {
    let bays = ["Bay 1 is dry.", "Bay 2 is wet.", "Bay 3 is new."].map(|text| passage(text, 1.0));
    assert!(Script::new(bays.clone(), &["1 and 2"]).answer(&request("List the bays")).partial);
    assert!(!Script::new(bays[..2].to_vec(), &["1 and 2"]).answer(&request("List the bays")).partial);
}

#[test]
fn a_row_that_is_a_chat_needs_no_library_and_keeps_the_model_s_words() {
    let script = Script::new([], &["The documents do not say that."]);
    let mut request = request("Hello");
    request.question.is_chat = true;
    let answer = script.answer(&request);
    assert_eq!((answer.answer.as_str(), answer.refused), ("The documents do not say that.", true));
    assert_eq!(script.prompts(), ["<user>Hello"]);
    assert!(script.recorded.borrow().is_empty());
}

#[test]
fn a_chat_is_streamed_and_one_that_overflows_the_context_is_an_error() {
    let script = Script::new([], &["Hello."]);
    let send = |text: &str| {
        let turns = vec![Turn::new("user", text)];
        let message = Chat {
            turns,
            images: Vec::new(),
            adapter_set: AdapterSet::default(),
            name: None,
            decoding: Default::default(),
        };
        chat(message, &script, &Call::detached())
    };
    assert_eq!(send("Hi").unwrap().text, "Hello.");
    assert!(script.completions.borrow()[0].stream);
    assert!(send(&"x".repeat(600)).unwrap_err().is::<Overlong>());
}
