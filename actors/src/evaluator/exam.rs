//! Answers a file of questions, and gives each metric with its confidence interval.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_task::citations::{self, Citation};
use ragwell_task::estimate::{self, Estimate, Measures};
use ragwell_task::metrics::{Outcome, Scores, relaxed_accuracy, summarise};
use ragwell_task::questions::Question;
use ragwell_task::support::SUPPORTED;
use ragwell_task::{prompt, rouge};
use serde::{Deserialize, Serialize};

use super::{Evaluator, grading};
use crate::answerer::{Answer, Choose};
use crate::checker::{CheckSummary, Read};
use crate::retriever::BertScore;
use crate::supervision::{Call, Handle, Request};
use crate::team::Desk;
use crate::{Lineup, Scope};

#[derive(Serialize, Deserialize)]
pub struct Evaluate {
    pub questions: Vec<Question>,
    pub lineup: Lineup,
    pub all_metrics: bool,
}

/// Scores the reader, which labels the examples that `improve` trains on, with the passages that `ask` would show.
#[derive(Serialize, Deserialize)]
pub struct EvaluateReader(pub Vec<Question>);

/// The scores on a file of questions, and each reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The means.
    pub scores: Scores,
    /// Each metric, by its name, over the replies that it applies to.
    pub metrics: BTreeMap<String, Estimate>,
    /// In the file's order.
    pub predictions: Vec<Prediction>,
}

/// The reply to one question of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The question's id.
    pub id: String,
    /// The reply.
    pub answer: String,
    /// Whether it is a refusal.
    pub refused: bool,
    /// The sentences that it matches.
    pub citations: Vec<Citation>,
    /// Its value of each metric that applies to it.
    pub metrics: BTreeMap<String, f64>,
}

impl Request for Evaluate {
    type Reply = Evaluation;
}

impl Request for EvaluateReader {
    type Reply = Evaluation;
}

impl Desk {
    /// Those beyond SQuAD's. Against several references the best counts, and a refusal matches none.
    fn further_metrics(&self, question: &Question, reply: &Answer, call: &Call) -> Result<Measures> {
        let (text, references, mut shares) =
            (if reply.refused { "" } else { &reply.answer }, &question.answers, Vec::new());
        if !references.is_empty() {
            let best =
                |metric: fn(&str, &str) -> f64| references.iter().map(|one| metric(text, one)).fold(0.0, f64::max);
            let bertscore =
                self.retriever.call(BertScore { reply: text.into(), references: references.clone() }, call)?;
            shares.extend([
                ("rouge_1", best(|reply, reference| rouge::n(1, reply, reference))),
                ("rouge_2", best(|reply, reference| rouge::n(2, reply, reference))),
                ("rouge_l", best(rouge::l)),
                ("relaxed_accuracy", best(|reply, reference| relaxed_accuracy(unstopped(reply), unstopped(reference)))),
                ("bertscore", bertscore),
            ]);
        }
        if !reply.refused && !question.is_chat && reply.images_read == 0 {
            shares.push(("unsupported", f64::from(reply.support < SUPPORTED)));
        }
        if !reply.refused && question.sums_up_its_contexts() {
            let sources = question.contexts.iter().map(|context| context.text.clone()).collect();
            let entailment = self.checker.call(CheckSummary { summary: text.into(), sources }, call)?;
            shares.extend(entailment.map(|score| ("entailment", score)));
        }
        let percentages = shares.into_iter().map(|(name, share)| (name.into(), 100.0 * share));
        let counts = [("prompt_tokens", reply.usage.prompt_tokens), ("answer_tokens", reply.usage.generated_tokens)];
        Ok(percentages.chain(counts.map(|(name, count)| (name.into(), count as f64))).collect())
    }
}

/// SmolVLM ends every reply with a full stop.
fn unstopped(text: &str) -> &str {
    text.strip_suffix('.').unwrap_or(text)
}

fn evaluate(
    questions: &[Question],
    width: impl Fn() -> Result<usize>,
    call: &Call,
    reply: impl Fn(&Question) -> Result<(Answer, Measures)> + Sync,
) -> Result<Evaluation> {
    let (mut outcomes, mut predictions) = (Vec::new(), Vec::new());
    while let left @ [_, ..] = &questions[outcomes.len()..] {
        call.count("answering", outcomes.len(), questions.len())?;
        let replies = grading::together(&left[..width()?.min(left.len())], &reply)?;
        for (question, (Answer { answer, refused, citations, .. }, mut metrics)) in left.iter().zip(replies) {
            let outcome = Outcome::score(&answer, refused, &question.answers);
            metrics.extend(outcome.measures());
            outcomes.push(outcome);
            predictions.push(Prediction { id: question.id.clone(), answer, refused, citations, metrics });
        }
    }
    let metrics = estimate::of_each(predictions.iter().map(|prediction| &prediction.metrics));
    Ok(Evaluation { scores: summarise(&outcomes), metrics, predictions })
}

impl Handle<Evaluate> for Evaluator {
    fn handle(&mut self, Evaluate { questions, lineup, all_metrics }: Evaluate, call: &Call) -> Result<Evaluation> {
        let desk = &self.desk;
        evaluate(
            &questions,
            || self.width(&lineup, call),
            call,
            |question| {
                let answer = desk.ask(question, &lineup, all_metrics, call)?;
                let further = all_metrics.then(|| desk.further_metrics(question, &answer, call)).transpose()?;
                Ok((answer, further.unwrap_or_default()))
            },
        )
    }
}

impl Handle<EvaluateReader> for Evaluator {
    fn handle(&mut self, EvaluateReader(questions): EvaluateReader, call: &Call) -> Result<Evaluation> {
        let desk = &self.desk;
        evaluate(
            &questions,
            || Ok(1),
            call,
            |question| {
                let shown = desk.answerer.call(Choose(question.clone(), Scope::default()), call)?;
                let text = shown.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n\n");
                let spans = desk.checker.call(Read(vec![(question.question.clone(), text.clone())]), call)?;
                let answer = Some(spans[0].of(&text)).filter(|answer| !answer.is_empty()).unwrap_or(prompt::REFUSAL);
                let (citations, refused) =
                    (citations::cite(&question.question, answer, &shown), prompt::is_refusal(answer));
                Ok((Answer { answer: answer.into(), refused, citations, ..Answer::default() }, Measures::new()))
            },
        )
    }
}
