//! Answers a file of questions, counts the replies that are right, refused and wrong, and estimates each metric.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_answering::Answer;
use ragwell_answering::candidate::Candidate;
use ragwell_answering::citations::{self, Citation};
use ragwell_core::{AdapterSet, Call, Question, Request, prompt};
use ragwell_datasets::correctness::{Correctness, OutcomeShares};
use ragwell_datasets::estimate::{self, Estimate, Measures};
use ragwell_datasets::metrics::{Outcome, Scores, summarise};
use serde::{Deserialize, Serialize};

use super::asking::{ask, in_parallel, naming_question};
use super::metrics::further_metrics;
use super::parts::{MetricModels, Reader, Serving};

#[derive(Serialize, Deserialize)]
pub struct Evaluate {
    pub questions: Vec<Question>,
    pub adapter_set: AdapterSet,
    /// Whether the replies are verified as a person's are. Otherwise they are the model's own.
    pub is_checked: bool,
    /// Whether the metrics beyond SQuAD's are wanted too.
    pub all_metrics: bool,
}

impl Request for Evaluate {
    type Reply = Evaluation;
}

/// Scores the reader, which labels the examples that `improve` trains on, with the passages that `ask` would show.
#[derive(Serialize, Deserialize)]
pub struct EvaluateReader(pub Vec<Question>);

impl Request for EvaluateReader {
    type Reply = Evaluation;
}

/// The scores on a file of questions, and each reply.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Evaluation {
    /// The shares of replies that are right, refused and wrong.
    pub outcomes: OutcomeShares,
    /// The same shares for each `kind` that the file's rows give.
    pub outcomes_by_kind: BTreeMap<String, OutcomeShares>,
    /// The means.
    pub scores: Scores,
    /// Each metric, by its name, over the replies that it applies to.
    pub metrics: BTreeMap<String, Estimate>,
    /// The replies, in the file's order.
    pub predictions: Vec<Prediction>,
}

/// The reply to one question of a file.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Prediction {
    /// The question's id.
    pub id: String,
    /// The reply.
    pub answer: String,
    /// Whether the reply is a refusal.
    pub refused: bool,
    /// Whether the reply is a passage of the documents, word for word.
    pub quoted: bool,
    /// The confidence in the reply, from 0 to 1.
    pub support: f64,
    /// Whether the reply is right, refused or wrong.
    pub outcome: Correctness,
    /// The sentences that the reply matches.
    pub citations: Vec<Citation>,
    /// The reply's value of each metric that applies to it.
    pub metrics: BTreeMap<String, f64>,
    /// The replies that were weighed, each with the outcome that it would have had.
    pub candidates: Vec<Weighed>,
}

/// A reply that was weighed for a question of a file.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Weighed {
    /// The reply and its signals.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// Whether it is right or wrong.
    pub outcome: Correctness,
}

pub fn evaluate(order: &Evaluate, serving: &dyn Serving, models: &dyn MetricModels, call: &Call) -> Result<Evaluation> {
    let Evaluate { questions, adapter_set, is_checked, all_metrics } = order;
    let predict = |question: &Question| -> Result<Prediction> {
        let reply = ask(question, adapter_set, *is_checked, serving, call)?;
        let metrics = if *all_metrics { further_metrics(question, &reply, models, call)? } else { Measures::new() };
        let Answer { answer, refused, quoted, support, citations, candidates, .. } = reply;
        let weighed =
            |candidate: Candidate| Weighed { outcome: Correctness::of(question, &candidate.text, false), candidate };
        let candidates = candidates.into_iter().map(weighed).collect();
        let outcome = Correctness::of(question, &answer, refused);
        Ok(Prediction {
            id: question.id.clone(),
            answer,
            refused,
            quoted,
            support,
            outcome,
            citations,
            metrics,
            candidates,
        })
    };
    let mut predictions = Vec::new();
    while predictions.len() < questions.len() {
        call.count("answering", predictions.len(), questions.len())?;
        let rest = &questions[predictions.len()..];
        let size = serving.batch_size(adapter_set.only.unwrap_or_default(), call)?;
        predictions.extend(in_parallel(&rest[..size.min(rest.len())], predict)?);
    }
    Ok(summarise_predictions(questions, predictions))
}

pub fn evaluate_reader(questions: &[Question], reader: &dyn Reader, call: &Call) -> Result<Evaluation> {
    let mut predictions = Vec::new();
    for question in questions {
        call.count("answering", predictions.len(), questions.len())?;
        predictions.push(read(question, reader, call)?);
    }
    Ok(summarise_predictions(questions, predictions))
}

fn read(question: &Question, reader: &dyn Reader, call: &Call) -> Result<Prediction> {
    let shown = naming_question(question, reader.passages(question, call))?;
    let text = shown.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n\n");
    let span = reader.read(&question.question, &text, call)?;
    let found = span.of(&text);
    let answer = if found.is_empty() { prompt::REFUSAL } else { found };
    let refused = prompt::is_refusal(answer);
    Ok(Prediction {
        id: question.id.clone(),
        answer: answer.into(),
        refused,
        quoted: !refused,
        support: span.confidence,
        candidates: Vec::new(),
        outcome: Correctness::of(question, answer, refused),
        citations: citations::cite(&question.question, answer, &shown),
        metrics: Measures::new(),
    })
}

/// Adds SQuAD's metrics to each prediction, and estimates each metric's mean.
fn summarise_predictions(questions: &[Question], mut predictions: Vec<Prediction>) -> Evaluation {
    let mut scores = Vec::new();
    for (question, prediction) in questions.iter().zip(&mut predictions) {
        let score = Outcome::score(&prediction.answer, prediction.refused, &question.answers);
        prediction.metrics.extend(score.measures());
        scores.push(score);
    }
    let metrics = estimate::of_each(predictions.iter().map(|prediction| &prediction.metrics));
    let outcomes: Vec<Correctness> = predictions.iter().map(|prediction| prediction.outcome).collect();
    Evaluation {
        outcomes: OutcomeShares::of(&outcomes),
        outcomes_by_kind: shares_by_kind(questions, &outcomes),
        scores: summarise(&scores),
        metrics,
        predictions,
    }
}

fn shares_by_kind(questions: &[Question], outcomes: &[Correctness]) -> BTreeMap<String, OutcomeShares> {
    let mut groups = BTreeMap::<String, Vec<Correctness>>::new();
    for (question, outcome) in questions.iter().zip(outcomes) {
        if let Some(kind) = &question.kind {
            groups.entry(kind.clone()).or_default().push(*outcome);
        }
    }
    groups.into_iter().map(|(kind, group)| (kind, OutcomeShares::of(&group))).collect()
}
