//! The layouts that public data sets come in, each on a few rows written for this test.

use ragwell_core::prompt::REFUSAL;
use ragwell_core::{Question, Style, Turn};
use ragwell_datasets::questions::parse_json;
use serde_json::{Value, json};

fn read(file: Value) -> Vec<Question> {
    parse_json(&file.to_string()).unwrap()
}

fn one(file: Value) -> Question {
    <[Question; 1]>::try_from(read(file)).map(|[row]| row).unwrap()
}

fn contexts(row: &Question) -> Vec<String> {
    row.contexts.iter().map(|context| format!("{}|{}", context.title, context.text)).collect()
}

fn messages(turns: &[(&str, &str)]) -> Value {
    turns.iter().map(|(role, content)| json!({ "role": role, "content": content })).collect()
}

#[test]
fn squad_2_s_impossible_question_is_a_refusal_whatever_is_plausible() {
    let qas = json!([{ "id": "a", "question": "Who?", "is_impossible": true, "answers": [], "plausible_answers": [{ "text": "Ana" }] }]);
    let row = one(
        json!({ "version": "v2.0", "data": [{ "title": "The_Dock", "paragraphs": [{ "context": "Ana rows.", "qas": qas }] }] }),
    );
    assert!(row.answers.is_empty() && contexts(&row) == ["The Dock|Ana rows."], "{row:?}");
}

#[test]
fn hotpotqa_reads_the_same_as_published_and_as_exported() {
    let published = one(json!([{
        "_id": "h", "question": "Who?", "answer": "Ana", "supporting_facts": [["Dock", 1]],
        "context": [["Cafe", ["Tea."]], ["Dock", ["It is wet.", " Ana rows."]]],
    }]));
    let exported = one(json!({
        "id": "h", "question": "Who?", "answer": "Ana", "supporting_facts": { "title": ["Dock"], "sent_id": [1] },
        "context": { "title": ["Cafe", "Dock"], "sentences": [["Tea."], ["It is wet.", " Ana rows."]] },
    }));
    assert_eq!(contexts(&published), ["Dock|It is wet. Ana rows.", "Cafe|Tea."]);
    assert_eq!(published, exported);
}

#[test]
fn triviaqa_has_its_aliases_and_its_pages_where_their_text_is_in_the_file() {
    let published = one(json!({ "Domain": "Wikipedia", "Data": [{
        "QuestionId": "t", "Question": "Who?", "Answer": { "Value": "Ana", "Aliases": ["Ana", "A. Brand"] },
        "EntityPages": [{ "Filename": "Dock.txt", "Title": "Dock" }],
    }] }));
    let exported = one(json!({
        "question_id": "t", "question": "Who?", "answer": { "value": "Ana", "aliases": ["A. Brand"] },
        "entity_pages": { "title": ["Dock"], "wiki_context": ["Ana rows."] }, "search_results": { "title": [], "search_context": [] },
    }));
    assert!(published.answers == ["Ana", "A. Brand"] && contexts(&exported) == ["Dock|Ana rows."]);
    assert_eq!(published, Question { contexts: Vec::new(), ..exported });
}

#[test]
fn a_paragraph_of_quac_or_doqa_is_a_conversation() {
    let turn = |question: &str, labels: &[&str]| {
        let answers = Vec::from_iter(labels.iter().map(|text| json!({ "text": text })));
        json!({ "question": question, "orig_answer": answers[0], "answers": answers })
    };
    let qas = [
        turn("Who?", &["Ana", "CANNOTANSWER", "Ana rows"]),
        turn("Why?", &["CANNOTANSWER", "rows"]),
        turn("And?", &["rows"]),
    ];
    let paragraphs = json!([{ "context": "Ana rows. CANNOTANSWER", "qas": qas }]);
    let rows = read(json!({ "data": [{ "title": "Dock", "section_title": "Crew", "paragraphs": paragraphs }] }));
    assert!(rows[0].answers == ["Ana", "Ana rows"] && rows[1].answers.is_empty());
    assert_eq!(Vec::from_iter(rows[2].history.iter().map(|turn| &turn.content)), ["Who?", "Ana", "Why?", REFUSAL]);
    assert!(rows[2].style == Style::Full && contexts(&rows[2]) == ["Dock > Crew|Ana rows."]);
}

#[test]
fn chatrag_s_last_message_is_the_question_and_its_apology_a_refusal() {
    let sorry = "Sorry. I cannot find the answer based on the context.";
    let turns = messages(&[("user", "Who?"), ("assistant", sorry), ("user", "Why?")]);
    let row =
        one(json!([{ "messages": turns, "ctxs": [{ "title": "Dock", "text": "Ana rows." }], "answers": [sorry] }]));
    assert!(row.question == "Why?" && row.answers.is_empty() && !row.is_chat && contexts(&row) == ["Dock|Ana rows."]);
    assert_eq!(row.history, [Turn::new("user", "Who?"), Turn::new("assistant", REFUSAL)]);
    let answers = |labels: [&str; 3]| one(json!({ "messages": turns, "answers": labels })).answers;
    assert!(answers([sorry, sorry, "Ana"]).is_empty() && answers([sorry, "Ana", "Ana"]) == ["Ana"]);
}

#[test]
fn each_reply_of_a_chat_is_a_row_unless_its_weight_is_0() {
    let mut turns =
        messages(&[("System", "Be brief."), ("user", "a"), ("assistant", "b"), ("user", "c"), ("assistant", "d")]);
    turns[3]["content"] = json!([{ "type": "text", "text": "c" }]);
    let rows = read(json!({ "messages": turns }));
    assert!(rows.len() == 2 && rows.iter().all(|row| row.is_chat) && rows[1].turns().len() == 4 && rows[1].id == "1#2");
    turns[2]["weight"] = 0.into();
    assert_eq!(one(json!({ "messages": turns })), Question { id: "1".into(), ..rows[1].clone() });
}

#[test]
fn every_spelling_of_a_pair_gives_the_same_row() {
    let asked = messages(&[("user", "Who?")]);
    let said = |text| messages(&[("assistant", text)]);
    let whole = |text| messages(&[("user", "Who?"), ("assistant", text)]);
    for file in [
        json!({ "prompt": "Who?", "chosen": "Ana", "rejected": "Bo" }),
        json!({ "prompt": asked, "chosen": said("Ana"), "rejected": said("Bo") }),
        json!({ "prompt": "Who?", "chosen": whole("Ana"), "rejected": whole("Bo") }),
        json!({ "chosen": "\n\nHuman: Who?\n\nAssistant: Ana", "rejected": "\n\nHuman: Who?\n\nAssistant: Bo" }),
        json!({ "system": "", "Question": "Who?", "Chosen": "Ana", "Rejected": "Bo" }),
    ] {
        let row = one(file);
        assert!(row.turns() == [Turn::new("user", "Who?")] && row.answers == ["Ana"] && row.is_chat, "{row:?}");
        assert_eq!(row.rejected.as_deref(), Some("Bo"));
    }
}

#[test]
fn a_row_that_is_amiss_names_its_cause() {
    let exchange = |asked| messages(&[("user", asked), ("assistant", "Ana")]);
    for (file, cause) in [
        (json!({ "prompt": "Who?", "chosen": "Ana" }), "both `chosen` and `rejected`"),
        (json!({ "chosen": "Ana", "rejected": "Bo" }), "should be the user's"),
        (json!({ "chosen": exchange("Who?"), "rejected": exchange("Why?") }), "differ before"),
        (json!({ "messages": messages(&[("user", "Who?")]) }), "no reply"),
        (json!({ "messages": messages(&[("tool", "7")]) }), "`tool` is not a role"),
        (json!({ "messages": [{ "role": "user", "content": [{ "type": "image_url" }] }] }), "text-only"),
        (json!({ "messages": messages(&[("user", "Who?"); 501]) }), "limit of 500"),
    ] {
        let error = format!("{:#}", parse_json(&file.to_string()).unwrap_err());
        assert!(error.contains("line 1") && error.contains(cause), "{error}");
    }
}
