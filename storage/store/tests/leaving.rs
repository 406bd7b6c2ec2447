//! Documents that leave the library, and what that means for examples, adapters and verdicts.

use ragwell_store::*;

const EMBEDDER: EmbedderId = EmbedderId { name: "first", hash: "1" };
const PAY: &str = "The captain earns 91,000 pounds. The purser earns less. Deckhands are paid by the hour.";

fn chunk(text: &str) -> Chunk {
    Chunk { text: text.into(), ..Chunk::default() }
}

fn put(store: &Store, source: &str, text: &str) {
    let file = FileRecord { source: source.into(), collection: "hr".into(), ..FileRecord::default() };
    let chunks = [(chunk(text), vec![1.0, 0.0])];
    store
        .put_file(&file, Some(Contents { hash: text, chunks: &chunks, tables: &[], pictures: &[], embedder: EMBEDDER }))
        .unwrap();
}

fn start(store: &Store, parent: Option<&str>, source: &str) -> String {
    let run = store.start_run("").unwrap();
    store
        .put_run_sources(&run, parent, &[RunSource { source: source.into(), trained: true, ..RunSource::default() }])
        .unwrap();
    run
}

fn finish(store: &Store, run: &str, id: &str, parent: Option<&str>, reason: &str) -> anyhow::Result<()> {
    let record = AdapterRecord {
        id: id.into(),
        base_hash: "base".into(),
        base_name: "name".into(),
        parent: parent.map(Into::into),
        rival: parent.map(Into::into),
        run: Some(run.into()),
        standing: Standing::Promoted,
        reason: reason.into(),
    };
    let report = serde_json::json!({ "reason": reason }).to_string();
    store.finish_run(run, &report, Some(&record), &Learned { newest_example: 1, ..Learned::default() })
}

/// With a reviewed example about `/pay`, and the live adapter `a` that learned from it.
fn library(folder: &tempfile::TempDir) -> Store {
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/pay", PAY);
    let example = Example { sentence: "The captain earns 91,000 pounds.".into(), ..Example::default() };
    store.put_examples(&[(&chunk(PAY), vec![example.clone()])], false).unwrap();
    store.review_example(1, Review::Accepted, &example).unwrap();
    finish(&store, &start(&store, None, "/pay"), "a", None, "").unwrap();
    store
}

fn reviews(store: &Store) -> Vec<Option<Review>> {
    store.examples().unwrap().iter().map(|one| one.review).collect()
}

#[test]
fn a_review_returns_with_its_file_or_its_passage_until_a_person_removes_that() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    let is_outdated = || store.outdated_source("a", false).unwrap().is_some();
    store.set_documents_aside(&["/pay".into()]).unwrap();
    assert!(reviews(&store).is_empty() && is_outdated() && store.retirement("a").unwrap().is_none());
    put(&store, "/pay", PAY);
    assert!(reviews(&store) == [Some(Review::Accepted)] && !is_outdated());

    put(&store, "/pay", "The purser earns less.");
    assert!(reviews(&store).is_empty() && is_outdated());
    put(&store, "/pay", PAY);
    assert!(reviews(&store) == [Some(Review::Accepted)] && !is_outdated());

    put(&store, "/pay", "The purser earns less.");
    store.remove_documents(&["/pay".into()]).unwrap();
    put(&store, "/pay", PAY);
    assert!(reviews(&store).is_empty());
}

#[test]
fn an_edit_outdates_an_adapter_only_if_it_takes_out_what_that_learned() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    put(&store, "/pay", &format!("{PAY} Cooks get tips."));
    assert_eq!(store.outdated_source("a", false).unwrap(), None);
    assert_eq!(store.outdated_source("a", true).unwrap().as_deref(), Some("/pay"));
    put(&store, "/pay", &PAY.replace("91,000", "a secret number of"));
    assert_eq!(store.outdated_source("a", false).unwrap().as_deref(), Some("/pay"));
}

#[test]
fn a_withdrawn_correction_outdates_the_adapters_that_came_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    let basis = Excerpt { source: "/pay", text: PAY };
    let id = store.record_answer(&Asked::default(), "Less", None, None, &[basis], Presentation::default()).unwrap();
    let correction = Correction { text: "Nothing", liked: false, basis: Some(basis), audience: None, replaces: &[] };
    store.put_correction(&id, correction).unwrap();
    finish(&store, &start(&store, Some("a"), "/pay"), "b", Some("a"), "").unwrap();
    assert!(!store.withdraw_thumb(&id).unwrap() && store.outdated_source("b", false).unwrap().is_none());
    assert!(store.withdraw_feedback(&id).unwrap() && store.outdated_source("b", false).unwrap().is_some());
}

#[test]
fn a_removal_retires_the_children_too_and_no_run_that_drew_on_it_can_end() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    put(&store, "/tea", "Tea is at four.");
    put(&store, "/cake", "Cake is at five.");
    finish(&store, &start(&store, Some("a"), "/tea"), "b", Some("a"), "").unwrap();
    finish(&store, &start(&store, Some("b"), "/cake"), "c", Some("b"), "").unwrap();
    let run = start(&store, Some("c"), "/cake");
    store.rename("/tea", "/coffee").unwrap();
    store.remove_documents(&["/coffee".into()]).unwrap();
    let removed = Some(Retirement::Removed("/coffee".into()));
    assert_eq!(["a", "b", "c"].map(|id| store.retirement(id).unwrap()), [None, removed.clone(), removed]);
    assert!(finish(&store, &run, "d", Some("a"), "").is_err());
    assert_eq!(store.live_adapter("base").unwrap().as_deref(), Some("a"));

    // Another text under the same name undoes nothing.
    put(&store, "/coffee", "Tea is off.");
    assert_eq!(store.removed_sources("c").unwrap(), ["/coffee"]);
    assert!(store.roll_back(["base"; 2]).unwrap() && store.live_adapter("base").unwrap().is_none());
}

#[test]
fn a_removal_takes_a_pin_s_question_out_of_the_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    put(&store, "/tea", "Tea is at four.");
    let mut parent = "a";
    for (id, question, source) in [("b", "Does \"Zanzibar\" earn 91,000?", "/pay"), ("c", "When is tea?", "/tea")] {
        store.put_pin(question, question, None, Some(Excerpt { source, text: "" })).unwrap();
        let reason = format!("rejected: the pinned question \"{question}\" was right and is now wrong");
        finish(&store, &start(&store, Some(parent), source), id, Some(parent), &reason).unwrap();
        parent = id;
    }
    store.remove_documents(&["/pay".into()]).unwrap();
    let database = String::from_utf8_lossy(&std::fs::read(folder.path().join("ragwell.db")).unwrap()).into_owned();
    assert!(!database.contains("Zanzibar") && store.adapters().unwrap()[2].reason.contains("When is tea?"));
}

#[test]
fn a_removed_text_brings_its_adapter_back_though_it_had_grown_since() {
    let folder = tempfile::tempdir().unwrap();
    let store = library(&folder);
    let longer = format!("{PAY} Cooks get tips.");
    put(&store, "/pay", &longer);
    store.remove_documents(&["/pay".into()]).unwrap();
    assert!(store.live_adapter("base").unwrap().is_none());
    put(&store, "/pay", &longer);
    assert_eq!(store.live_adapter("base").unwrap().as_deref(), Some("a"));
}

#[test]
fn a_pin_that_followed_a_new_cut_goes_back_with_the_old_text() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let cut = |texts: &[&str]| {
        let file = FileRecord { source: "/a".into(), ..FileRecord::default() };
        let chunks = Vec::from_iter(texts.iter().map(|text| (chunk(text), vec![1.0, 0.0])));
        store
            .put_file(
                &file,
                Some(Contents { hash: texts[0], chunks: &chunks, tables: &[], pictures: &[], embedder: EMBEDDER }),
            )
            .unwrap();
    };
    let whole = ["Tea is free. Cake is not.", "Bay 4 closes at 17:40. Bay 5 does not."];
    cut(&whole);
    store.put_pin("When?", "when", Some("17:40"), Some(Excerpt { source: "/a", text: whole[1] })).unwrap();
    cut(&["Cake is not. Bay 4 closes at 17:40.", "Bay 5 does not."]);
    cut(&whole);
    assert!(matches!(&store.pins().unwrap()[0].basis, Basis::Current(stored) if stored.chunk.text == whole[1]));
}

#[test]
fn what_people_made_follows_a_better_reading_of_the_same_bytes_and_not_an_edit() {
    for (hash, is_kept) in [("same 5", true), ("other 5", false)] {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let read = |hash: &str, texts: [&str; 2]| {
            let file = FileRecord { source: "/a".into(), hash: hash.into(), ..FileRecord::default() };
            let chunks = texts.map(|text| (chunk(text), vec![1.0, 0.0]));
            let contents = Contents { hash, chunks: &chunks, tables: &[], pictures: &[], embedder: EMBEDDER };
            store.put_file(&file, Some(contents)).unwrap();
        };
        let old = ["1. Tea is free for all of the crew.", "2. The ef- ficient bay closes at 17:40. Lock it."];
        read("same 4", old);
        store.put_pin("When?", "when", Some("17:40"), Some(Excerpt { source: "/a", text: old[1] })).unwrap();
        let example = Example { sentence: "The ef- ficient bay closes at 17:40.".into(), ..Example::default() };
        store.put_examples(&[(&chunk(old[1]), vec![example.clone()])], false).unwrap();
        store.review_example(1, Review::Accepted, &example).unwrap();

        let new = ["5.1 Tea is free for all of the crew. Lock it.", "The efficient bay closes at 17:40. Go home."];
        read(hash, new);
        let is_pinned =
            matches!(&store.pins().unwrap()[0].basis, Basis::Current(stored) if stored.chunk.text == new[1]);
        let sentences = Vec::from_iter(store.examples().unwrap().into_iter().map(|one| one.example.sentence));
        assert_eq!([is_pinned, sentences == ["The efficient bay closes at 17:40."]], [is_kept; 2]);
        assert_eq!(reviews(&store) == [Some(Review::Accepted)], is_kept);
    }
}
