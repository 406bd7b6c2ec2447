//! The store, on real SQLite and usearch.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_store::*;

const EMBEDDER: EmbedderId = EmbedderId { name: "first", hash: "1" };

fn put(store: &Store, source: &str, text: &str, vector: [f32; 2]) {
    let chunk = Chunk { text: text.into(), ..Chunk::default() };
    put_chunks(store, source, text, &[(chunk, vector.into())]);
}

fn put_chunks(store: &Store, source: &str, hash: &str, chunks: &[(Chunk, Vec<f32>)]) {
    let file = FileRecord { source: source.into(), ..FileRecord::default() };
    store.put_file(&file, Some(Contents { hash, chunks, tables: &[], pictures: &[], embedder: EMBEDDER })).unwrap();
}

/// Records an answer that was drawn from the text, and returns its id.
fn answer(store: &Store, question: &str, source: &str, text: &str) -> String {
    let asked = Asked {
        question: question.into(),
        history: "[]".into(),
        earlier: "[]".into(),
        key: question.into(),
        ..Asked::default()
    };
    store.record_answer(&asked, text, None, None, &[Excerpt { source, text }], Presentation::default()).unwrap()
}

fn correct(store: &Store, id: &str, text: &str, basis: Option<Excerpt>, replaces: &[String]) {
    store.put_correction(id, Correction { text, liked: false, basis, audience: None, replaces }).unwrap();
}

/// Gives the document's passage an example, a correction and a pin.
fn build_on(store: &Store, source: &str, text: &str) {
    let (question, excerpt) = (format!("What about {text}?"), Some(Excerpt { source, text }));
    let example = Example {
        sentence: text.into(),
        question: question.clone(),
        answer: text.into(),
        marks: [8.0; 3],
        ..Example::default()
    };
    store.put_examples(&[(&Chunk { text: text.into(), ..Chunk::default() }, vec![example])], false).unwrap();
    correct(store, &answer(store, &question, source, text), text, excerpt, &[]);
    store.put_pin(&question, &question, Some(text), excerpt).unwrap();
}

fn promote(store: &Store, id: &str, rival: Option<&str>, learned: &Learned) -> anyhow::Result<()> {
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
    store.finish_run(&run, "{}", Some(&record), learned)
}

fn texts(store: &Store, found: anyhow::Result<Vec<Scored>>) -> Vec<String> {
    let ids = Vec::from_iter(found.unwrap().iter().map(|one| one.id));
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
        assert_eq!(texts(&store, store.search_keywords(query, None, 5)), ["Valve K-12 needs 9 Nm"], "{query}");
    }
    assert!(store.search_keywords("^^^", None, 5).unwrap().is_empty());
}

#[test]
fn chinese_and_japanese_words_are_found_inside_sentences_and_leave_with_them() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let sentences = ["冷蔵庫のフィルターはR7型です。", "锅炉每年三月检修。", "蔵の中は冷たい。", "Tea is at four."];
    sentences.iter().for_each(|text| put(&store, text, text, [1.0, 0.0]));
    for (query, best) in
        [("冷蔵", 0), ("ﾌｨﾙﾀｰ", 0), ("r7", 0), ("Ｒ７", 0), ("锅炉什么时候检修？", 1), ("炉", 1), ("teas", 3)]
    {
        assert_eq!(texts(&store, store.search_keywords(query, None, 1)), [sentences[best]], "{query}");
    }
    store.remove_documents(&[sentences[1].into()]).unwrap();
    assert!(store.search_keywords("锅炉", None, 5).unwrap().is_empty());
    let database = rusqlite::Connection::open(folder.path().join("ragwell.db")).unwrap();
    database.execute("INSERT INTO chunk_words (chunk_words, rank) VALUES ('integrity-check', 1)", []).unwrap();
}

#[test]
fn a_removed_document_is_in_no_index_and_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (store, mut index) = (Store::open(folder.path()).unwrap(), VectorIndex::default());
    put(&store, "/d/dock.md", "zanzibar closes", [1.0, 0.0]);
    put(&store, "/d2/cafe.md", "tea", [0.0, 1.0]);
    build_on(&store, "/d/dock.md", "zanzibar closes");
    assert!(store.put_thumb(&answer(&store, "Is zanzibar open?", "/d/dock.md", "zanzibar"), true).unwrap());
    assert_eq!(texts(&store, index.search(&store, &[1.0, 0.1], None, 5)), ["zanzibar closes", "tea"]);

    let deleted = store.remove_documents(&store.sources_under("/d").unwrap()).unwrap();
    assert_eq!(deleted, Dependents { corrections: 1, pins: 1 });
    assert_eq!(texts(&store, index.search(&store, &[1.0, 0.1], None, 5)), ["tea"]);
    assert!(store.search_keywords("zanzibar", None, 5).unwrap().is_empty());
    answer(&store, "Answered too late?", "/d/dock.md", "zanzibar closes");
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let path = file.unwrap().path();
        assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("zanzibar"), "{path:?}");
    }
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    Store::open(folder.path()).unwrap();
    rusqlite::Connection::open(folder.path().join("ragwell.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(format!("{:#}", Store::open(folder.path()).err().unwrap()).contains("upgrade ragwell"));
}

#[test]
fn a_stopped_reindex_leaves_the_old_vectors_and_goes_on_where_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (0..70).for_each(|n| put(&store, &format!("/{n}"), &format!("text {n}"), [(n as f32).cos(), (n as f32).sin()]));
    let [second, third] = ["2", "3"].map(|hash| EmbedderId { name: "other", hash });
    // Returns how many were done before.
    let reindex = |embedder, most: usize| {
        let mut resumed = None;
        let embed = |batch: &[StoredChunk], done| {
            resumed.get_or_insert(done);
            anyhow::ensure!(done < most, "stopped");
            Ok(vec![vec![0.0, 0.0, 1.0]; batch.len()])
        };
        assert_eq!(store.replace_vectors(embedder, embed, &|_, _| Ok(())).ok(), (most == 70).then_some(70));
        resumed.unwrap()
    };
    assert_eq!([reindex(second, 64), reindex(third, 64)], [0, 0]);
    assert!(store.check_embedder(third).is_err() && store.check_embedder(EMBEDDER).is_ok());
    assert_eq!(texts(&store, VectorIndex::default().search(&store, &[1.0, 0.0], None, 1)), ["text 0"]);
    assert_eq!(reindex(third, 70), 64);
    assert!(store.check_embedder(third).is_ok() && store.check_embedder(EMBEDDER).is_err());
}

#[test]
fn others_add_remove_and_search_during_a_reindex() {
    let folder = tempfile::tempdir().unwrap();
    let [store, rival] = [(); 2].map(|()| Store::open(folder.path()).unwrap());
    put(&store, "/a", "tea", [0.0, 1.0]);
    put(&store, "/gone", "toast", [0.6, 0.8]);
    let mut index = VectorIndex::default();
    let embed = |batch: &[StoredChunk], _| {
        if batch[0].chunk.text == "tea" {
            put(&rival, "/b", "cake", [1.0, 0.0]);
            rival.remove_documents(&["/gone".into()])?;
        }
        assert!(rival.is_reindexing()?);
        assert_eq!(texts(&rival, index.search(&rival, &[1.0, 0.0], None, 5)), ["cake", "tea"]);
        Ok(vec![vec![0.0, 0.0, 1.0]; batch.len()])
    };
    assert_eq!(store.replace_vectors(EmbedderId { name: "second", hash: "2" }, embed, &|_, _| Ok(())).unwrap(), 2);
    assert!(!rival.is_reindexing().unwrap());
    let found = index.search(&rival, &[0.0, 0.0, 1.0], None, 5).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|one| one.score)), [1.0; 2]);
}

#[test]
fn promotion_is_atomic_and_rollback_retraces_activations() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let promote = |id, rival| promote(&store, id, rival, &Learned::default());
    promote("a", None).unwrap();
    promote("b", Some("a")).unwrap();
    assert!(promote("c", Some("a")).is_err());
    assert_eq!(store.adapters().unwrap().len(), 2);
    assert_eq!(store.live_adapter("another base").unwrap(), None);
    for expected in [Some("a"), None] {
        assert!(store.roll_back(["base"; 2]).unwrap());
        assert_eq!(store.live_adapter("base").unwrap().as_deref(), expected);
    }
    assert!(!store.roll_back(["base"; 2]).unwrap());
}

#[test]
fn what_rests_on_a_passage_follows_a_rename_and_is_flagged_by_an_edit() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/old", "closes at 17:40", [1.0, 0.0]);
    build_on(&store, "/old", "closes at 17:40");
    put(&store, "/new", "closes at\n17:40", [1.0, 0.0]);
    assert_eq!(store.remove_documents(&["/old".into()]).unwrap(), Dependents::default());
    assert_eq!(store.examples().unwrap()[0].passage.source, "/new");
    assert_eq!(store.flagged().unwrap(), Dependents::default());

    put(&store, "/new", "closes at 18:10", [1.0, 0.0]);
    assert!(store.examples().unwrap().is_empty());
    assert_eq!(store.flagged().unwrap(), Dependents { corrections: 1, pins: 1 });
    assert_eq!(store.pins().unwrap()[0].basis, Basis::Edited("/new".into()));
}

#[test]
fn what_rests_on_unchanged_text_outlives_a_new_cut() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let chunk = |text: &str| (Chunk { text: text.into(), ..Chunk::default() }, vec![1.0, 0.0]);
    put_chunks(&store, "/a", "", &["Tea is free.", "Bay 4 closes at 17:40."].map(chunk));
    build_on(&store, "/a", "Bay 4 closes at 17:40.");
    put(&store, "/a", "Tea is free. Bay 4 closes at 17:40.", [1.0, 0.0]);
    assert_eq!((store.examples().unwrap().len(), store.flagged().unwrap().pins), (1, 0));
    put(&store, "/a", "Tea is free. Bay 4 closes at 17:40. From May, it closes at 18:10.", [1.0, 0.0]);
    assert_eq!((store.examples().unwrap().len(), store.flagged().unwrap().pins), (0, 1));

    put(&store, "/b", "Bay 3\n17:40\nBay 4\n18:10", [1.0, 0.0]);
    build_on(&store, "/b", "Bay 3\n17:40\nBay 4\n18:10");
    put(&store, "/b", "Bay 3\n18:10\nBay 4\n17:40", [1.0, 0.0]);
    assert_eq!(store.flagged().unwrap().pins, 2);
}

#[test]
fn a_thumb_replaces_a_thumb_and_only_a_correction_replaces_a_correction() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/a", "tea", [1.0, 0.0]);
    let [first, second] = [(); 2].map(|()| answer(&store, "What?", "/a", "tea"));
    assert!(store.put_thumb(&first, true).unwrap() && store.put_thumb(&first, false).unwrap());
    assert_eq!(store.ratings().unwrap().iter().map(|rating| rating.liked).collect::<Vec<_>>(), [false]);

    let correction =
        || store.corrections_where(|question| question == "What?").unwrap().pop().and_then(|rating| rating.correction);
    correct(&store, &first, "cake", None, &[]);
    assert!(!store.put_thumb(&first, true).unwrap() && correction().unwrap() == "cake");
    correct(&store, &second, "toast", None, &[first]);
    assert_eq!(correction().unwrap(), "toast");
    assert!(store.withdraw_feedback(&second).unwrap() && correction().is_none());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(12) })]

    #[test]
    fn both_indexes_follow_any_series_of_changes(changes in prop::collection::vec((0u8..4, 0u8..4), 1..16)) {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut index) = (Store::open(folder.path()).unwrap(), VectorIndex::default());
        let mut expected = std::collections::BTreeMap::new();
        for (step, (action, file)) in changes.into_iter().enumerate() {
            let source = format!("/{file}");
            match action {
                0 => {
                    expected.remove(&source);
                    store.remove_documents(&[source]).unwrap();
                }
                1 => index = VectorIndex::default(),
                _ => {
                    put(&store, &source, &format!("text {file} {step}"), [1.0, step as f32]);
                    expected.insert(source, format!("text {file} {step}"));
                }
            }
            for ids in [index.search(&store, &[1.0, 1.0], None, 10), store.search_keywords("text", None, 10)] {
                let mut found = texts(&store, ids);
                found.sort();
                prop_assert_eq!(found, expected.values().cloned().collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn figures_without_captions_take_no_place_in_the_search_of_text() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let titled = |text: &str, picture| Chunk { title: "Ramp".into(), text: text.into(), picture, ..Chunk::default() };
    let pictures = Vec::from_iter((0..10).map(|number| (number.to_string(), vec![number])));
    let mut chunks = vec![(titled("It is greased on Mondays.", None), vec![1.0, 0.0])];
    chunks.extend(pictures.iter().map(|(id, _)| (titled("", Some(id.clone())), Vec::new())));
    let file = FileRecord { source: "/a".into(), ..FileRecord::default() };
    // The second time replaces the first.
    for hash in ["1", "2"] {
        store
            .put_file(
                &file,
                Some(Contents { hash, chunks: &chunks, tables: &[], pictures: &pictures, embedder: EMBEDDER }),
            )
            .unwrap();
    }
    let found = Vec::from_iter(store.search_keywords("ramp", None, 5).unwrap().iter().map(|one| one.id));
    assert_eq!(Vec::from_iter(store.chunks(&found).unwrap().into_iter().map(|one| one.chunk)), [chunks[0].0.clone()]);
    assert_eq!((store.chunk_count().unwrap(), store.pictures_without_vectors().unwrap().len()), (1, 10));
}

#[test]
fn a_document_is_found_by_its_path_and_its_opening_and_an_identifier_by_any_spelling() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    put(&store, "/d/Orme/terms.md", "fuel takes valve KX-12", [1.0, 0.0]);
    put(&store, "/d/b.md", "Agreed with Skua Ltd for rope RP400", [0.0, 1.0]);
    put(&store, "/d/c.md", "tea", [0.0, 1.0]);
    let named = |query| store.chunks_of_named(query, None).unwrap();
    assert_eq!([named("Orme's fuel"), named("the skua agreement"), named("rope")], [vec![1], vec![2], vec![]]);
    assert!(store.chunks_of_named("Orme", Some(&[2, 3])).unwrap().is_empty());
    let uses = |among| {
        store
            .first_uses(&["orme".into(), "ropes".into()], among)
            .unwrap()
            .into_iter()
            .map(|used| used.map(|chunk| chunk.id))
    };
    assert!(uses(None).eq([Some(1), Some(2)]) && uses(Some(&[3])).eq([None, None]));
    for (query, id) in [("kx12", 1), ("RP-400", 2)] {
        assert_eq!(store.search_keywords(query, None, 1).unwrap()[0].id, id, "{query}");
    }
    store.remove_documents(&["/d/b.md".into()]).unwrap();
    let bytes = std::fs::read(folder.path().join("ragwell.db")).unwrap().to_ascii_lowercase();
    assert!(named("skua").is_empty() && !bytes.windows(4).any(|window| window == b"skua"));
}

#[test]
fn a_question_about_several_files_and_folders_follows_their_renames() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let asked = Asked { within: Some("/d/a.md\n/d/m\n/d/mm.md".into()), ..Asked::default() };
    let id = store.record_answer(&asked, "Yes.", None, None, &[], Presentation::default()).unwrap();
    store.rename("/d/a.md", "/d/z.md").unwrap();
    store.copy_folder("/d/m", "/d/n").unwrap();
    assert_eq!(store.asked(&id).unwrap().unwrap().sources(), ["/d/mm.md", "/d/n", "/d/z.md"]);
}
