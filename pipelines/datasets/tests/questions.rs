//! Question files as people save them.

use ragwell_core::{Question, Scope};
use ragwell_datasets::questions;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<Question>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    questions::read(&folder.path().join(name)).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_spelling_gives_the_same_questions() {
    let utf16: Vec<u8> =
        "\u{feff}question\tanswer\nWhen, then?\t1303\nWho?\t\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, &[u8]); 7] = [
        ("a.jsonl", b"{\"question\":\"When, then?\",\"answers\":[\"1303\"]}\n{\"question\":\"Who?\",\"answers\":[]}"),
        ("a.jsonl", b"\xef\xbb\xbf{\"Question\":\"When, then?\",\"Answer\":1303}\r\n\r\n{\"question\":\"Who?\",\"answer\":\"\"}\r\n"),
        ("a.json", b"[{\"question\":\"When, then?\",\"answers\":{\"text\":[\"1303\"]}},\n{\"question\":\"Who?\",\"answers\":[]}]"),
        ("a.json", br#"{"data":[{"paragraphs":[{"context":"c","qas":[{"question":"When, then?","answers":[{"text":"1303"}]},{"question":"Who?","answers":[]}]}]}]}"#),
        ("a.csv", b"question,answer\n\"When, then?\",1303\nWho?,\n"),
        ("A.CSV", b"Our quiz;;\r\n\r\nNote; ANSWERS ;Question\r\nx;1303;When, then?\r\n;;\r\n;;Who?\r\n"),
        ("a.tsv", &utf16),
    ];
    for (name, bytes) in files {
        let found: Vec<_> = read(name, bytes).unwrap().into_iter().map(|row| (row.question, row.answers)).collect();
        assert_eq!(found, [("When, then?".into(), vec!["1303".to_string()]), ("Who?".into(), vec![])], "{name}");
    }
}

#[test]
fn a_bad_line_is_named_by_its_number() {
    let good = r#"{"question":"a","answers":["b"]}"#;
    for (name, text, expected) in [
        ("a.jsonl", format!("{good}\n\n{{\"question\": \"cut\n{good}"), "line 3 is not valid JSON"),
        ("a.jsonl", format!("{good}\n{{\"question\":\"a\"}}"), "line 2: `answers` is missing"),
        (
            "a.jsonl",
            format!("{good}\n{{\"question\":\"a\",\"answers\":[],\"style\":\"long\"}}"),
            "line 2: `long` is not a style",
        ),
        ("a.json", format!("[\n{good},\n{good},,\n]"), "line 3 is not valid JSON"),
        ("a.jsonl", "[".repeat(100_000), "line 1 is not valid JSON"),
        ("a.csv", "question,answer\r\n\r\na,b\r\nc,d,e\r\n".into(), "line 4: it has 3 cells"),
        ("a.csv", "question,answer\n\"a,b\nc,d\n".into(), "line 2: a quote opens"),
        ("a.csv", "question,answer\na,\"b\nc,d\n".into(), "line 2: a quote opens"),
        ("a.csv", "question,answer\na,\"b\nc,\"d\ne,f".into(), "line 2: a quote opens"),
        ("a.csv", "question,answer\na,\"b\n\"\"c\"\" \"\nd\n".into(), "line 4: it ends before"),
        ("a.csv", "question,answer,source,scoped\na,b,,true".into(), "line 2: the row is `scoped` and has no"),
        ("a.csv", "question,answer,source,scoped\na,b,c,maybe".into(), "line 2: `scoped` should be true or false"),
        ("a.jsonl", r#"{"question":"a","answers":[],"scoped":true}"#.into(), "line 1: the row is `scoped` and has no"),
        ("a.csv", "q,a\n1,2".into(), "no row names"),
        ("a.jsonl", "\n".into(), "no questions"),
    ] {
        let error = read(name, text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(read("a.csv", b"question,answer\ncaf\xe9,b").unwrap_err().contains("line 2 is not UTF-8"));
}

#[test]
fn a_row_may_have_a_kind_and_be_scoped_to_its_source() {
    let json = r#"{"question":"a","answer":"b","source":"dock.md","Kind":"Time","Scoped":true}
        {"question":"a","answer":"b","source":"dock.md","kind":"","scoped":false}"#;
    let csv = "question,answer,source,KIND,Scoped\na,b,dock.md,TIME,TRUE\na,b,dock.md,,\n";
    let library = Scope { allowed: Some(vec!["handbook".into()]), ..Scope::default() };
    for (name, text) in [("a.jsonl", json), ("a.csv", csv)] {
        let rows = read(name, text).unwrap();
        assert_eq!(rows[0].kind.as_deref(), Some("time"));
        assert_eq!(rows[0].scope_within(library.clone()), Scope { source: Some("dock.md".into()), ..library.clone() });
        assert_eq!(rows[1].scope_within(library.clone()), library);

        // Fingerprints hash this JSON, so a row without the two fields must not gain them.
        let stored = serde_json::to_value(&rows[1]).unwrap();
        assert!(stored.get("kind").is_none() && stored.get("scoped").is_none(), "{stored}");
    }
}
