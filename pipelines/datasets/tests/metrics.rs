//! Each metric against its reference implementation; see `tests/reference/make_metrics.py`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_answering::ranking;
use ragwell_datasets::{estimate, metrics, retrieval, rouge};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn reference(key: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../../../tests/reference/metrics.json")).unwrap()[key].take()
}

fn of<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: &Value, tolerance: f64) {
    assert!((found - of::<f64>(expected)).abs() < tolerance, "{found} for {expected}");
}

#[test]
fn the_scores_of_a_reply_agree_with_squad_rouge_score_and_chartqa() {
    for pair in of::<Vec<Value>>(&reference("pairs")) {
        let reply = pair["reply"].as_str().unwrap();
        let wanted = pair["reference"].as_str().unwrap();
        assert_near(metrics::f1(reply, wanted), &pair["f1"], 1e-6);
        assert_near(metrics::exact_match(reply, wanted), &pair["exact_match"], 1e-6);
        assert_near(metrics::relaxed_accuracy(reply, wanted), &pair["relaxed_accuracy"], 1e-6);
        assert_near(rouge::n(1, reply, wanted), &pair["rouge"][0], 1e-6);
        assert_near(rouge::n(2, reply, wanted), &pair["rouge"][1], 1e-6);
        assert_near(rouge::l(reply, wanted), &pair["rouge"][2], 1e-6);
    }
}

#[test]
fn rankings_agree_with_trec_eval_and_bm25s() {
    for case in of::<Vec<Value>>(&reference("rankings")) {
        let ranked: Vec<String> = of::<String>(&case["ranked"]).split(' ').map(String::from).collect();
        let grades = of(&case["grades"]);
        assert_near(retrieval::ndcg(&ranked, &grades, 10), &case["ndcg"], 1e-6);
        assert_near(retrieval::recall(&ranked, &grades), &case["recall"], 1e-6);
    }
    let case = reference("bm25");
    let found = ranking::bm25(&of::<String>(&case["query"]), &of::<Vec<String>>(&case["texts"]));
    assert_eq!(found.len(), of::<Vec<f64>>(&case["scores"]).len());
    for (text, score) in found.into_iter().enumerate() {
        assert_near(score, &case["scores"][text], 1e-6);
    }
}

#[test]
fn the_interval_agrees_with_scipy_s_bootstrap() {
    let case = reference("interval");
    let [first, second]: [Vec<f64>; 2] = of(&case["sets"]);
    let found = estimate::of_sets(&[&first, &second]);
    // The interval is 19 wide, and 4,000 resamples place its ends to about 0.2.
    assert_near(found.low, &case["low"], 0.6);
    assert_near(found.high, &case["high"], 0.6);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn rouge_l_is_symmetric_and_never_above_rouge_1(a in "[a-c ]{0,30}", b in "[a-c ]{0,30}") {
        prop_assert_eq!(rouge::l(&a, &b), rouge::l(&b, &a));
        prop_assert!(rouge::l(&a, &b) <= rouge::n(1, &a, &b) && rouge::n(1, &a, &b) <= 1.0);
    }
}
