//! Examples for the `context` stage: questions with the very candidates that serving would offer their gate.

use anyhow::Result;
use ragwell_answering::english::style;
use ragwell_answering::gather::training;
use ragwell_answering::text::word_count;
use ragwell_core::context_gate::Choice;
use ragwell_core::example::{Example, Origin};
use ragwell_core::{Call, Question, Scope, Style};

use super::drafts::{draft_for_gate, holds_any};
use super::encoding::ExampleEncoder;
use super::holdout::{Side, side_of};
use super::parts::Parts;
use super::targets::LEAST_EVIDENCE_WORDS;
use crate::clock::Stopwatch;

/// Makes examples of as many questions as there is time for, and as the stage has steps for.
pub fn choices(
    questions: Vec<(Origin, Question)>,
    seconds: f64,
    encoder: &ExampleEncoder,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<Example>> {
    let training_scope = parts.records.training_scope()?;
    let stopwatch = Stopwatch::start(parts.clock);
    let steps = parts.settings.max_steps.unwrap_or(usize::MAX);
    let wanted = steps.saturating_mul(parts.settings.context_batch).min(questions.len());
    let about_passages = questions.into_iter().filter(|(_, question)| !question.is_chat && question.images.is_empty());

    let mut examples = Vec::new();
    for (row, (origin, mut question)) in about_passages.enumerate() {
        if stopwatch.seconds() >= seconds || examples.len() == wanted {
            break;
        }
        call.count("ranking passages for the context gate", examples.len(), wanted)?;
        question.evidence.retain(|piece| word_count(piece) >= LEAST_EVIDENCE_WORDS);
        let scope = question.scope_within(training_scope.clone());
        let Some(mut choice) = training_choice(&question, &scope, parts, call)? else { continue };
        let draft = draft_for_gate(&question, &mut choice, parts.mix(), &mut parts.random("choice", row as u64));
        let supporting = question.contexts.iter().take(question.supporting.unwrap_or(0));
        let supporting = supporting.map(|context| context.title.clone()).collect();
        let question = Question { style: draft.style, answers: draft.references, ..question };
        if let Some(example) = encoder.example(&question, &draft.passages, &[], Some(&draft.target))? {
            examples.push(Example { origin, choice: Some(choice), supporting, evidence: question.evidence, ..example });
        }
    }
    Ok(examples)
}

/// The candidates that the gate may learn from. `None` if there are none, or if the search missed a short answer.
fn training_choice(question: &Question, scope: &Scope, parts: &Parts, call: &Call) -> Result<Option<Choice>> {
    let style = question.answers.first().map_or(question.style, |answer| style::for_answer(question.style, answer));
    let asked = Question { style, ..question.clone() };
    let Some(mut choice) = training::gate_candidates(&asked, scope, parts.answering, call)? else { return Ok(None) };
    if !question.contexts.is_empty() {
        return Ok(Some(choice));
    }
    // Held-out passages would only ever be wrong, and the gate would learn to drop what it is judged on.
    choice.passages.retain(|one| side_of(&one.passage.text) == Side::Training);
    let is_found =
        choice.offered().any(|passage| holds_any(&question.answers, passage) || holds_any(&question.evidence, passage));
    let was_missed = !is_found && style == Style::Short && !question.answers.is_empty();
    if was_missed || choice.passages.is_empty() {
        return Ok(None);
    }
    Ok(Some(choice))
}
