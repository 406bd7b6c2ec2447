//! The store, on real SQLite and usearch.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_store::{AdapterRecord, Chunk, EmbedderId, Standing, Store, VectorIndex};

const EMBEDDER: EmbedderId = EmbedderId { name: "first", hash: "1" };

fn put(store: &Store, source: &str, text: &str, vector: [f32; 2]) {
    let chunk = Chunk { page: None, title: String::new(), text: text.into() };
    store.put_document(source, text, &[(chunk, vector.into())], EMBEDDER).unwrap();
}

fn texts(store: &Store, ids: anyhow::Result<Vec<i64>>) -> Vec<String> {
    let ids = ids.unwrap();
    let chunks = store.chunks(&ids).unwrap();
    assert_eq!(chunks.len(), ids.len(), "an index returned a chunk that is gone");
    chunks.into_iter().map(|stored| stored.chunk.text).collect()
}

#[test]
fn a_question_is_never_search_syntax() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/a", "Valve K-12 needs 9 Nm", [1.0, 0.0]);
    for query in ["valve: K-12 (torque", "\"valve", "NOT valve*", "valves\0", "va\u{301}lve"] {
        assert_eq!(texts(&store, store.search_keywords(query, 5)), ["Valve K-12 needs 9 Nm"], "{query}");
    }
    assert!(store.search_keywords("^^^", 5).unwrap().is_empty());
}

#[test]
fn a_removed_document_is_in_no_index_and_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mut index) = (Store::open(folder.path()).unwrap(), VectorIndex::new(2).unwrap());
    put(&store, "/d/dock.md", "zanzibar closes", [1.0, 0.0]);
    put(&store, "/d2/cafe.md", "tea", [0.0, 1.0]);
    store.record_answer("What closes?", "zanzibar", None, &["/d/dock.md"]).unwrap();
    assert_eq!(texts(&store, index.search(&store, &[1.0, 0.1], 5)), ["zanzibar closes", "tea"]);

    store.remove_documents(&store.sources_under("/d").unwrap()).unwrap();
    assert_eq!(texts(&store, index.search(&store, &[1.0, 0.1], 5)), ["tea"]);
    assert!(store.search_keywords("zanzibar", 5).unwrap().is_empty());
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let path = file.unwrap().path();
        assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("zanzibar"), "{path:?}");
    }
}

#[test]
fn a_damaged_vector_file_is_rebuilt_and_a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/a", "tea", [0.0, 1.0]);
    std::fs::write(folder.path().join("vectors.usearch"), [7; 500]).unwrap();
    assert_eq!(texts(&store, VectorIndex::new(2).unwrap().search(&store, &[0.0, 1.0], 5)), ["tea"]);

    rusqlite::Connection::open(folder.path().join("ragwell.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(format!("{:#}", Store::open(folder.path()).err().unwrap()).contains("upgrade ragwell"));
}

#[test]
fn a_failed_reindex_leaves_the_old_vectors_and_their_embedder() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (0..40).for_each(|n| put(&store, &format!("/{n}"), &format!("text {n}"), [1.0, n as f32]));
    let other = EmbedderId { name: "second", hash: "2" };
    let failing = store.replace_vectors(other, |batch| {
        anyhow::ensure!(batch.len() == 32, "the second batch fails");
        Ok(vec![vec![0.0, 1.0]; 32])
    });
    assert!(failing.is_err() && store.check_embedder(other).is_err() && store.check_embedder(EMBEDDER).is_ok());
    assert_eq!(texts(&store, VectorIndex::new(2).unwrap().search(&store, &[1.0, 0.0], 1)), ["text 0"]);
}

#[test]
fn a_document_that_is_added_during_a_reindex_is_embedded_too() {
    let folder = tempfile::tempdir().unwrap();
    let [store, rival] = [(); 2].map(|()| Store::open(folder.path()).unwrap());
    put(&store, "/a", "tea", [0.0, 1.0]);
    let count = store.replace_vectors(EmbedderId { name: "second", hash: "2" }, |batch| {
        if batch[0].chunk.text == "tea" {
            put(&rival, "/b", "cake", [1.0, 0.0]);
        }
        Ok(vec![vec![0.0, 0.0, 1.0]])
    });
    assert_eq!(count.unwrap(), 2);
    assert_eq!(VectorIndex::new(3).unwrap().search(&store, &[0.0, 0.0, 1.0], 5).unwrap().len(), 2);
}

#[test]
fn promotion_is_atomic_and_rollback_retraces_activations() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let promote = |id: &str, rival: Option<&str>| {
        let (run, rival) = (store.start_run(id).unwrap(), rival.map(String::from));
        let record = AdapterRecord {
            id: id.into(),
            base_hash: "base".into(),
            base_name: "name".into(),
            parent: rival.clone(),
            rival,
            run: Some(run.clone()),
            standing: Standing::Promoted,
            reason: String::new(),
        };
        store.finish_run(&run, "{}", Some(&record))
    };
    promote("a", None).unwrap();
    promote("b", Some("a")).unwrap();
    assert!(promote("c", Some("a")).is_err());
    assert_eq!(store.adapters().unwrap().len(), 2);
    assert_eq!(store.live_adapter("another base").unwrap(), None);
    for expected in [Some("a"), None] {
        store.roll_back("base").unwrap();
        assert_eq!(store.live_adapter("base").unwrap().as_deref(), expected);
    }
    assert!(store.roll_back("base").is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(12) })]

    #[test]
    fn both_indexes_follow_any_series_of_changes(changes in prop::collection::vec((0u8..4, 0u8..4), 1..16)) {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut index) = (Store::open(folder.path()).unwrap(), VectorIndex::new(2).unwrap());
        let mut expected = std::collections::BTreeMap::new();
        for (step, (action, file)) in changes.into_iter().enumerate() {
            let source = format!("/{file}");
            match action {
                0 => {
                    expected.remove(&source);
                    store.remove_documents(&[source]).unwrap();
                }
                1 => index = VectorIndex::new(2).unwrap(),
                _ => {
                    put(&store, &source, &format!("text {file} {step}"), [1.0, step as f32]);
                    expected.insert(source, format!("text {file} {step}"));
                }
            }
            for ids in [index.search(&store, &[1.0, 1.0], 10), store.search_keywords("text", 10)] {
                let mut found = texts(&store, ids);
                found.sort();
                prop_assert_eq!(found, expected.values().cloned().collect::<Vec<_>>());
            }
        }
    }
}
