//! `ask`, `chat` and `eval`.

use crate::*;

#[test]
fn an_answer_quotes_its_source_and_an_off_topic_question_is_refused() {
    let desk = Desk::verifying();
    desk.add_handbook();
    let reply = desk.json(&["ask", BAY_4]);
    assert!(text(&reply["answer"]).contains("17:40") && !text(&reply["id"]).is_empty(), "{reply}");
    let cited = |one: &Value| json!([one["source"], one["page"], one["quote"]]);
    let expected = json!([desk.path("docs/dock.md"), null, "Bay 4 closes at 17:40."]);
    assert!(list(&reply["citations"]).iter().any(|one| cited(one) == expected), "{reply}");
    assert!(reply["refused"] == false && reply["adapter"].is_null() && number(&reply["support"]) > 0.5);

    let streamed = desk.words(&["ask"], BAY_4);
    assert!(streamed.starts_with(text(&reply["answer"])) && streamed.contains("dock.md"), "{streamed}");

    for refused in
        [desk.json(&["ask", "Who painted the Mona Lisa?"]), desk.json(&["ask", BAY_4, "--source", "docs/boiler.txt"])]
    {
        assert!(refused["refused"] == true && list(&refused["citations"]).is_empty(), "{refused}");
    }
}

#[test]
fn chat_answers_each_line_and_goes_on_after_an_error() {
    let desk = Desk::verifying();
    desk.add_handbook();
    let input = format!("{BAY_4}\n\n{}\n/new\nWhen is the boiler serviced?\n/quit\n{BAY_4}\n", "word ".repeat(2000));
    let (replies, status) = desk.chat(&input);
    assert_eq!((replies.len(), status), (3, Some(1)));
    assert!(
        text(&replies[0]["answer"]).contains("17:40") && text(&replies[2]["answer"]).contains("March"),
        "{replies:?}"
    );
    assert!(text(&replies[1]["error"]).contains("shorten it"));
}

#[test]
fn a_follow_up_is_searched_with_the_conversation_in_view() {
    let desk = Desk::verifying();
    desk.write("docs/boiler.txt", "The boiler burns wood pellets. The boiler is serviced every March.");
    desk.write("docs/crane.txt", "The crane lifts nine tonnes. The crane is serviced every October.");
    desk.json(&["add", "docs"]);
    for (first, file) in [("What does the boiler burn?", "boiler.txt"), ("What does the crane lift?", "crane.txt")] {
        let (replies, _) = desk.chat(&format!("{first}\nWhen is it serviced?\nWho painted the Mona Lisa?\n"));
        assert!(text(&replies[1]["citations"][0]["source"]).ends_with(file), "{replies:?}");
        assert_eq!(replies[2]["refused"], true);
    }
}

#[test]
fn passages_that_do_not_fit_are_counted_and_an_oversized_question_is_refused() {
    let desk = Desk::new();
    for n in 0..8 {
        // Digits take a token each in the generator and far fewer in the embedder, so each file stays one chunk.
        let readings: String = (0..52).map(|day| format!("{} ", 1950 + day)).collect();
        desk.write(&format!("docs/{n}.txt"), format!("Bay 4 closes at 17:4{n}. It was painted in {readings}"));
    }
    desk.json(&["add", "docs"]);
    let wide = ["--set=retrieval.passages=8", "--set=retrieval.passage_tokens=9000", "--set=retrieval.margin=99"];
    let reply = desk.json(&[&wide[..], &["ask", BAY_4]].concat());
    assert_eq!(reply["passages_left_out"], 5, "{reply}");
    let hits = desk.json(&["search", BAY_4, "-k", "3"]);
    let shown = |citation: &Value| list(&hits["hits"]).iter().any(|hit| hit["source"] == citation["source"]);
    assert!(!list(&reply["citations"]).is_empty() && list(&reply["citations"]).iter().all(shown), "{reply}");

    desk.assert_fails(&["ask", &"word ".repeat(2000)], 1, &["takes 20", "the limit is 928"]);
}

#[test]
fn eval_scores_replies_and_writes_them() {
    let desk = Desk::verifying();
    desk.add_handbook();
    desk.write("exam.csv", format!("ID;Question;Answer\na;{BAY_4};17:40\nb;Who painted the Mona Lisa?;\nc;Why?;No\n"));
    let scores = desk.json(&["eval", "exam.csv", "--limit", "2", "--predictions", "out.jsonl"]);
    assert_eq!([&scores["count"], &scores["contains"], &scores["refusal_rate"]].map(number), [2.0, 100.0, 50.0]);
    let written = std::fs::read_to_string(desk.path("out.jsonl")).unwrap();
    let rows: Vec<Value> = written.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        rows[0]["id"] == "a"
            && list(&rows[0]["citations"]).iter().any(|citation| citation["quote"] == "Bay 4 closes at 17:40.")
            && rows[1]["refused"] == true
    );
    assert_eq!(desk.json(&["eval", "exam.csv", "--limit=2", "--reader"])["f1"], 100.0);
    desk.assert_fails(&["eval", "exam.csv", "--predictions", "./exam.csv"], 1, &["would overwrite"]);
}
