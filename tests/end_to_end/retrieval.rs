//! Embedders, languages, and the measures of search.

use safetensors::tensor::{Dtype, TensorView};

use crate::*;

/// A BERT with no layers, so that its vectors are means of its word vectors.
pub fn write_embedder(desk: &Desk, name: &str, width: usize, seed: usize) {
    let config = json!({
        "model_type": "bert", "vocab_size": 272, "hidden_size": width, "num_hidden_layers": 0, "num_attention_heads": 1,
        "intermediate_size": 4, "hidden_act": "gelu", "hidden_dropout_prob": 0.0, "max_position_embeddings": 512,
        "type_vocab_size": 2, "initializer_range": 0.02, "layer_norm_eps": 1e-12, "pad_token_id": 0,
    });
    copy_model(&fixture("reference/llama"), &desk.path(name), |old| *old = config);
    let values: Vec<u8> = (0..512 * width).flat_map(|n| ((n * n + seed) as f32).sin().to_le_bytes()).collect();
    let tensors = [
        ("word_embeddings.weight", vec![272, width]),
        ("position_embeddings.weight", vec![512, width]),
        ("token_type_embeddings.weight", vec![2, width]),
        ("LayerNorm.weight", vec![width]),
        ("LayerNorm.bias", vec![width]),
    ]
    .map(|(name, shape)| {
        let bytes = &values[..4 * shape.iter().product::<usize>()];
        (format!("embeddings.{name}"), TensorView::new(Dtype::F32, shape, bytes).unwrap())
    });
    desk.write(&format!("{name}/model.safetensors"), safetensors::serialize(tensors, None).unwrap());
}

#[test]
fn a_changed_embedder_is_refused_until_the_library_is_embedded_again() {
    let desk = Desk::new();
    desk.add_handbook();
    desk.write("tea.txt", "Tea is at four.");
    desk.json(&["add", "tea.txt"]);
    // The same size as the default's, another size, then other weights under the same name.
    for (width, seed) in [(384, 0), (32, 0), (32, 1)] {
        write_embedder(&desk, "other", width, seed);
        // It reads less than the chunks hold.
        desk.write("other/sentence_bert_config.json", r#"{"max_seq_length": 32}"#);
        for command in [["search", BAY_4], ["ask", BAY_4], ["add", "tea.txt"]] {
            desk.assert_fails(&[&command[..], &["--set", "embedder=other"]].concat(), 1, &["ragwell reindex"]);
        }
        assert_eq!(desk.json(&["--set", "embedder=other", "reindex"])["chunks"], 3);
        let found = desk.json(&["--set", "embedder=other", "search", BAY_4]);
        assert!(text(&found["hits"][0]["text"]).contains("17:40"));
    }
}

#[test]
fn search_goes_on_during_a_reindex_and_an_open_library_follows_it() {
    let desk = Desk::new();
    desk.add_handbook();
    write_embedder(&desk, "other", 32, 0);
    let open = |config: ragwell::Config| ragwell::Ragwell::open(desk.path("data"), &config).unwrap();
    let tiny = ragwell::Config::load("tiny").unwrap();
    let other = tiny.clone().set("embedder", desk.path("other").display()).unwrap();
    let (old, new) = (open(tiny), open(other));
    let finds = |ragwell: &ragwell::Ragwell, query| ragwell.search(query, 1).unwrap()[0].text.contains("17:40");
    assert!(finds(&old, BAY_4) && new.search(BAY_4, 1).is_err());

    // A rival writer keeps the reindex waiting, once it has begun.
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let reindexing = scope.spawn(|| new.reindex());
        let is_served = (0..500).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            new.search("bay 4", 1).is_ok()
        });
        database.execute_batch("ROLLBACK").unwrap();
        assert!(is_served && finds(&new, "bay 4"));
        assert_eq!(reindexing.join().unwrap().unwrap(), 2);
    });
    assert!(finds(&old, "closing of bay 4") && finds(&new, "closing of bay 4"));
}

#[test]
fn another_language_searches_by_meaning_and_says_what_it_cannot_do() {
    let mut desk = Desk::new();
    desk.options.push("--set=language=de".into());
    desk.write("docs/a.txt", "Der Heizkessel wird jedes Jahr im März gewartet.");
    desk.write("docs/b.txt", "Die Kantine öffnet um zwölf Uhr.");
    desk.write("docs/c.txt", "冷蔵庫のフィルターはR7型です。毎年三月に交換します。");
    desk.json(&["add", "docs"]);
    assert!(number(&desk.json(&["search", "フィルターの型は？"])["hits"][0]["score"]) > -3.0);
    for query in ["Wann gibt es Mittagessen?", "食堂几点开门？"] {
        assert!(text(&desk.json(&["search", query])["hits"][0]["text"]).contains("Kantine"), "{query}");
    }
    assert_eq!(desk.json(&["ask", "Wer schrieb die Zauberflöte?"])["refused"], true);
    assert_eq!(desk.json(&["ask", "Wann wird der Heizkessel gewartet?"])["passages_read"], 1);
    desk.assert_fails(&["improve"], 1, &["no reader", "train --data"]);
    desk.assert_fails(&["docs", "--set=language=Germn"], 2, &["`language` is `Germn`"]);
}

#[test]
fn a_beir_folder_is_scored_apart_from_the_library() {
    let desk = Desk::new();
    let documents = [("dock", DOCK), ("boiler", BOILER), ("empty", "")];
    desk.write_rows("beir/corpus.jsonl", documents.map(|(id, text)| json!({ "_id": id, "title": "", "text": text })));
    desk.write_rows("beir/queries.jsonl", [1, 2, 3].map(|id| json!({ "_id": id, "text": BAY_4 })));
    desk.assert_fails(&["eval", "beir"], 1, &["has no qrels/test.tsv"]);
    desk.write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\r\n1\tdock\t1\r\n\r\n2\tboiler\t2\r\n2\tdock\t0\r\n");
    let scores = desk.json(&["eval", "beir"]);
    // The first query's document comes first, and the second's second.
    assert!((number(&scores["ndcg_at_10"]) - (1.0 + 1.0 / 3f64.log2()) / 2.0).abs() < 1e-9, "{scores}");
    assert!(scores["count"] == 2 && list(&desk.json(&["docs"])["documents"]).is_empty());
    desk.write("beir/qrels/test.tsv", "1\tdock\t1\n9\tdock\t1\n");
    desk.assert_fails(&["eval", "beir"], 1, &["the query `9`"]);
}

#[test]
fn the_search_benchmark_makes_a_library_of_the_size_asked_for() {
    let desk = Desk::new();
    desk.add_handbook();
    let report = desk.json(&["bench", "search", "--chunks=250", "--keep=made"]);
    assert!(report["chunks"] == 250 && number(&report["vector_recall_at_10"]) == 1.0, "{report}");
    assert!(number(&report["keyword_recall_at_10"]) == 1.0, "{report}");
    // Each of the two real chunks gives a query. Of two times, the median is the shorter and p95 is the longer.
    let times = &report["search_seconds"];
    assert!(report["queries"] == 2, "{report}");
    assert!(0.0 < number(&times["p50"]) && number(&times["p50"]) < number(&times["p95"]), "{report}");
    desk.assert_fails(&["bench", "search", "--chunks=5", "--keep=data"], 1, &["holds a library already"]);
    let own = desk.json(&["bench", "search", "--queries=1"]);
    assert!(own["chunks"] == 2 && own["queries"] == 1 && own["storing_seconds"].is_null(), "{own}");
}
