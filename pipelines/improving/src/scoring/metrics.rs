//! The metrics beyond SQuAD's.

use anyhow::Result;
use ragwell_answering::Answer;
use ragwell_answering::plan::plan;
use ragwell_core::grader::SUPPORTED;
use ragwell_core::{Call, Question, Scope};
use ragwell_datasets::estimate::Measures;
use ragwell_datasets::metrics::relaxed_accuracy;
use ragwell_datasets::{rouge, summac};

use super::parts::MetricModels;

/// Each metric that applies to the answer, from 0 to 100, and the answer's numbers of tokens.
pub fn further_metrics(
    question: &Question,
    answer: &Answer,
    models: &dyn MetricModels,
    call: &Call,
) -> Result<Measures> {
    // A refusal matches no reference.
    let text = if answer.refused { "" } else { answer.answer.as_str() };
    let mut shares = Vec::new();
    if !question.answers.is_empty() {
        shares.extend(against_references(text, &question.answers));
        shares.push(("bertscore", models.bert_score(text, &question.answers, call)?));
    }
    if !answer.refused && !question.is_chat && answer.images_read == 0 {
        shares.push(("unsupported", f64::from(answer.support < SUPPORTED)));
    }
    let is_summary = plan(question, &Scope::default()).summarizes_its_contexts();
    if !answer.refused && is_summary && models.has_entailment() {
        let sources: Vec<String> = question.contexts.iter().map(|context| context.text.clone()).collect();
        shares.push(("entailment", summac::summary_entailment(&sources, text, |pairs| models.infer(pairs, call))?));
    }

    let mut measures = Measures::new();
    for (name, share) in shares {
        measures.insert(name.into(), 100.0 * share);
    }
    measures.insert("prompt_tokens".into(), answer.usage.prompt_tokens as f64);
    measures.insert("answer_tokens".into(), answer.usage.generated_tokens as f64);
    Ok(measures)
}

/// Against several references, the best counts.
fn against_references(text: &str, references: &[String]) -> [(&'static str, f64); 4] {
    let best = |metric: fn(&str, &str) -> f64| references.iter().map(|one| metric(text, one)).fold(0.0, f64::max);
    [
        ("rouge_1", best(|reply, reference| rouge::n(1, reply, reference))),
        ("rouge_2", best(|reply, reference| rouge::n(2, reply, reference))),
        ("rouge_l", best(rouge::l)),
        ("relaxed_accuracy", best(|reply, reference| relaxed_accuracy(without_stop(reply), without_stop(reference)))),
    ]
}

/// SmolVLM ends every reply with a full stop.
fn without_stop(text: &str) -> &str {
    text.strip_suffix('.').unwrap_or(text)
}
