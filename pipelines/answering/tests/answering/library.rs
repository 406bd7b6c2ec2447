//! Greetings, questions about the library itself, and documents that a question names.

use ragwell_core::{Passage, Scope, Turn};

use crate::scripted::{BAY, RAMP, Script, in_file, passage, request};

fn of(name: &str, text: &str, relevance: f32) -> Passage {
    Passage { source: format!("/docs/{name}"), ..passage(text, relevance) }
}

fn office(replies: &[&'static str]) -> Script {
    let tea = "Tea is free.";
    let passages = [of("dock.md", BAY, 5.0), of("a/notes.md", RAMP, 1.0), of("b/notes.md", tea, 0.0)];
    Script::new(passages, replies)
}

#[test]
fn a_greeting_needs_neither_documents_nor_the_model() {
    let script = Script::new([], &[]);
    assert!(script.answer(&request("Hello!")).answer.starts_with("Ask me about your documents"));
    let answer = script.answer(&request("Thanks a lot"));
    assert_eq!((answer.answer.as_str(), answer.refused), ("You are welcome.", false));
}

#[test]
fn the_documents_are_listed_exactly_and_the_answer_is_kept_under_each() {
    let script = office(&[]);
    let answer = script.answer(&request("How many files do you have?"));
    assert_eq!(answer.answer, "There are 3 documents:\n- a/notes.md\n- b/notes.md\n- dock.md");
    assert_eq!(script.recorded.borrow()[0].0.len(), 3);
    assert_eq!(script.recorded.borrow()[0].1, None);
}

#[test]
fn a_long_list_counts_what_it_does_not_name() {
    let script = Script::new((100..160).map(|number| of(&format!("{number}.md"), BAY, 0.0)), &[]);
    let answer = script.answer(&request("List the files")).answer;
    assert!(answer.starts_with("There are 60 documents:") && answer.ends_with("- 149.md\nand 10 more"), "{answer}");
}

#[test]
fn asked_of_one_file_a_count_of_documents_is_about_what_it_says() {
    assert_eq!(office(&["two"]).answer(&in_file("How many documents are there?")).answer, "two");
}

#[test]
fn the_documents_that_mention_something_are_quoted_and_none_is_a_refusal() {
    let answer = office(&[]).answer(&request("Which documents mention the ramp?"));
    assert_eq!(answer.answer, "1 document mentions \"ramp\":\n- notes.md");
    assert_eq!(answer.citations[0].quote, RAMP);
    let answer = office(&[]).answer(&request("Which documents mention cranes?"));
    assert!(answer.refused && !answer.closest.is_empty());
}

#[test]
fn a_named_file_is_the_only_one_searched_and_its_name_is_not() {
    let script = office(&["Mondays"]);
    script.answer(&request("When is the work done in A/Notes.md?"));
    assert_eq!(script.recorded.borrow()[0].0, [RAMP]);
    assert_eq!(script.queries.borrow()[0].0, "when is the work done in ?");
}

#[test]
fn a_file_that_is_only_spoken_of_does_not_narrow_the_search() {
    for question in
        ["Who approves changes to a/notes.md?", "Apart from a/notes.md, what closes?", "Summarize a/notes.md, dock.md"]
    {
        let script = office(&["Ana"]);
        script.answer(&request(question));
        assert_eq!(script.recorded.borrow()[0].0, [BAY, RAMP], "{question}");
    }
}

#[test]
fn a_follow_up_stays_in_the_file_that_was_named_or_moves_to_the_one_that_it_names() {
    for (earlier, question) in
        [("According to a/notes.md, who greases?", "And when?"), ("Who greases?", "And in a/notes.md?")]
    {
        let script = office(&["Mondays"]);
        let mut request = request(question);
        request.question.history = vec![Turn::new("user", earlier), Turn::new("assistant", "Ana")];
        script.answer(&request);
        assert_eq!(script.recorded.borrow()[0].0, [RAMP], "{question}");
        assert!(script.queries.borrow()[1].0.contains("who greases? ana and"), "{:?}", script.queries);
    }
}

#[test]
fn a_named_file_is_summarized_whole() {
    for question in ["Summarize dock.md", "What's in dock.md?", "What does dock.md say?", "Summarize the dock file"] {
        let script = office(&[BAY]);
        let answer = script.answer(&request(question));
        assert_eq!((answer.answer.as_str(), answer.partial), (BAY, false), "{question}");
        assert!(script.prompts()[0].ends_with("Summarize the text."), "{question}");
    }
}

#[test]
fn a_name_that_fits_two_files_is_asked_back_and_one_that_fits_none_is_refused() {
    let answer = office(&[]).answer(&request("Summarize notes.md"));
    assert_eq!(answer.answer, "2 documents have that name; ask again with one of these:\n- a/notes.md\n- b/notes.md");
    for question in ["Summarize budget.xlsx", "What is in lease.pdf?", "According to lease.pdf, when does bay 4 close?"]
    {
        assert!(office(&[]).answer(&request(question)).refused, "{question}");
    }
    assert!(!office(&["It runs scripts."]).answer(&request("Summarize Node.js")).refused);
}

#[test]
fn a_name_cannot_lead_out_of_the_scope() {
    let mut request = request("Summarize dock.md");
    request.scope = Scope { source: Some("/docs/a".into()), ..Scope::default() };
    assert!(office(&[]).answer(&request).refused);
}
