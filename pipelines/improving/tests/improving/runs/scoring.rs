//! Scoring with the cache, and evaluating a file of questions.

use anyhow::Result;
use ragwell_core::{AdapterSet, Call, Inference, Modality, Passage, Question, Span};
use ragwell_improving::Stage;
use ragwell_improving::parts::Scorer;
use ragwell_improving::scoring::{Evaluate, MetricModels, Reader, Score, evaluate, evaluate_reader};

use super::script::{GATE, RIGHT, Skill, TRAINED, questions};
use super::world::World;

/// The number of ten questions that are scored in this time.
fn score(world: &World, seconds: f64) -> usize {
    let adapter_set = AdapterSet::only(Modality::Text, None);
    let order = Score { questions: questions(GATE, 10), adapter_set, seconds, task: "scoring".into() };
    world.score(order, &Call::detached()).unwrap().outcomes.len()
}

#[test]
fn scoring_stops_in_time_and_cached_answers_cost_none() {
    for batch_size in [1, 4] {
        let mut world = World::new(&[Stage::Sft]);
        world.batch_size = batch_size;
        assert_eq!(score(&world, 4.5), 4);
        assert_eq!(score(&world, 0.0), 4);
        assert_eq!(score(&world, 100.0), 10);
        assert_eq!(world.script().answers_given, 10);

        world.script().revision += 1;
        assert_eq!(score(&world, 0.0), 0);
    }
}

struct Encoders;

impl MetricModels for Encoders {
    fn bert_score(&self, _: &str, _: &[String], _: &Call) -> Result<f64> {
        Ok(0.25)
    }

    fn has_entailment(&self) -> bool {
        false
    }

    fn infer(&self, _: &[(String, String)], _: &Call) -> Result<Vec<Inference>> {
        Ok(Vec::new())
    }
}

impl Reader for Encoders {
    fn passages(&self, _: &Question, _: &Call) -> Result<Vec<Passage>> {
        Ok(vec![Passage { text: format!("{RIGHT} pipes"), ..Passage::default() }])
    }

    fn read(&self, question: &str, _: &str, _: &Call) -> Result<Span> {
        let end = if question.contains("1000") { RIGHT.len() } else { 0 };
        Ok(Span { bytes: 0..end, confidence: 1.0 })
    }
}

#[test]
fn an_evaluation_keeps_the_order_of_its_file_and_gives_further_metrics_on_request() {
    let mut world = World::new(&[Stage::Sft]).with_skill("base", Skill { gate: 1, ..TRAINED });
    world.batch_size = 3;
    for all_metrics in [false, true] {
        let order = Evaluate { questions: questions(GATE, 4), adapter_set: AdapterSet::default(), all_metrics };
        let evaluation = evaluate(&order, &world, &Encoders, &Call::detached()).unwrap();
        let ids: Vec<&str> = evaluation.predictions.iter().map(|prediction| prediction.id.as_str()).collect();
        assert_eq!(ids, ["1000", "1001", "1002", "1003"]);
        assert_eq!(evaluation.scores.f1, 25.0);
        for name in ["rouge_l", "bertscore"] {
            let mean = evaluation.metrics.get(name).map(|estimate| estimate.mean);
            assert_eq!(mean, if all_metrics { Some(25.0) } else { None }, "{name}");
        }
    }
}

#[test]
fn a_reader_that_finds_nothing_refuses() {
    let evaluation = evaluate_reader(&questions(GATE, 2), &Encoders, &Call::detached()).unwrap();
    assert_eq!(evaluation.predictions[0].answer, RIGHT);
    assert!(evaluation.predictions[1].refused);
    assert_eq!(evaluation.scores.f1, 50.0);
}
