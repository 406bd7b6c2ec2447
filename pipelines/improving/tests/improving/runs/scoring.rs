//! Scoring with the cache, and evaluating a file of questions.

use anyhow::Result;
use ragwell_answering::{Answer, Request};
use ragwell_core::{AdapterSet, Call, Inference, Modality, Passage, Question, Span};
use ragwell_improving::Stage;
use ragwell_improving::parts::Scorer;
use ragwell_improving::scoring::{Evaluate, MetricModels, Reader, Score, Serving, evaluate, evaluate_reader};

use super::script::{GATE, RIGHT, Skill, TRAINED, questions};
use super::world::World;

/// The number of ten questions that are scored in this time.
fn score(world: &World, seconds: f64) -> usize {
    let adapter_set = AdapterSet::only(Modality::Text, None);
    let order = Score { questions: questions(GATE, 10), adapter_set, seconds, task: "scoring".into() };
    world.score(order, &Call::detached()).unwrap().grades.len()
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
        let order = Evaluate {
            questions: questions(GATE, 4),
            adapter_set: AdapterSet::default(),
            is_checked: all_metrics,
            all_metrics,
        };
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
    assert_eq!([evaluation.outcomes.right, evaluation.outcomes.refused], [50.0, 50.0]);
}

/// Replies with the source that it is asked of.
struct NamesItsScope;

impl Serving for NamesItsScope {
    fn answer(&self, request: Request, _: &Call) -> Result<Answer> {
        assert!(request.question.source.is_none() && request.question.kind.is_none(), "the labels reached the model");
        let mut answer = Answer::default();
        answer.answer = request.scope.source.map_or("everything".into(), |path| path.display().to_string());
        Ok(answer)
    }

    fn batch_size(&self, _: Modality, _: &Call) -> Result<usize> {
        Ok(1)
    }
}

#[test]
fn a_scoped_row_is_asked_of_its_source_and_outcomes_are_counted_by_kind() {
    let row = |kind: Option<&str>, is_scoped: bool| Question {
        question: "What was searched?".into(),
        answers: vec!["dock.md".into()],
        source: Some("dock.md".into()),
        kind: kind.map(String::from),
        is_scoped,
        ..Question::default()
    };
    let rows = vec![row(Some("mixed"), true), row(Some("mixed"), false), row(Some("scoped"), true), row(None, true)];
    let order = Evaluate { questions: rows, adapter_set: AdapterSet::default(), is_checked: false, all_metrics: false };
    let evaluation = evaluate(&order, &NamesItsScope, &Encoders, &Call::detached()).unwrap();
    assert_eq!(evaluation.predictions[1].answer, "everything");
    assert_eq!([evaluation.outcomes.right, evaluation.outcomes.wrong], [75.0, 25.0]);
    let kinds = evaluation.outcomes_by_kind.iter();
    let kinds: Vec<_> = kinds.map(|(kind, shares)| (kind.as_str(), shares.count, shares.right)).collect();
    assert_eq!(kinds, [("mixed", 2, 50.0), ("scoped", 1, 100.0)]);
}
