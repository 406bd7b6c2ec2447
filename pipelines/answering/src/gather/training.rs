//! The passages for training examples, found and fitted by the code that answers.

use std::borrow::Cow;

use anyhow::Result;
use ragwell_core::context_gate::Choice;
use ragwell_core::prompt::{self, ChatEncoder};
use ragwell_core::{AdapterSet, Call, Modality, Passage, Question, Scope, Style};

use super::fitting::Fitter;
use super::passages;
use crate::parts::{Parts, SearchMode};
use crate::plan::in_library;
use crate::view::View;

/// The passages that the base model would answer the question from, best first.
pub fn shown(question: &Question, scope: &Scope, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    let view = View::of(&question.images, &AdapterSet::default(), parts.model, call)?;
    passages::choose(&in_library(Cow::Borrowed(question), scope, parts.library)?, &view, parts, call)
        .map(|found| found.passages)
}

/// The passages that a context gate would choose from; `None` if there is nothing for it to choose.
pub fn gate_candidates(question: &Question, scope: &Scope, parts: &Parts, call: &Call) -> Result<Option<Choice>> {
    let view = View::of(&question.images, &AdapterSet::default(), parts.model, call)?;
    let plan = in_library(Cow::Borrowed(question), scope, parts.library)?;
    if plan.summarizes_its_contexts() {
        return Ok(None);
    }
    let (choice, _) = passages::gate_candidates(&plan, &view, parts, call)?;
    Ok(Some(choice).filter(|choice| !choice.passages.is_empty()))
}

/// Many passages for a labelled row, among which its right passage and its distractors are picked. They are not
/// reranked, and each fits the prompt. `None` if the question leaves no room for any.
pub fn candidates(
    question: &Question,
    scope: &Scope,
    encoder: &dyn ChatEncoder,
    parts: &Parts,
    call: &Call,
) -> Result<Option<Vec<Passage>>> {
    let plan = in_library(Cow::Borrowed(question), scope, parts.library)?;
    // The example's style is not settled yet, and a full answer leaves the least room.
    let limits = parts.settings.limits(Style::Full, parts.model.context_tokens(Modality::Text));
    let request = prompt::Request { style: Style::Full, ..plan.prompt_request(limits) };
    let Ok(room) = prompt::room_for_passages(encoder, request) else { return Ok(None) };
    let mut found = if plan.retrieves() {
        neighbours(&plan.query, parts.settings.retrieval.candidates, &plan.scope, parts, call)?
    } else {
        question.given_passages()
    };
    // A table keeps the rows that the label draws on, so that the model is not taught to make them up.
    let label = question.answers.first().map_or("", String::as_str);
    let fitter = Fitter { encoder, library: parts.library, room };
    fitter.narrow_tables(&mut found, &format!("{} {label}", question.question))?;
    fitter.split_oversized(found).map(Some)
}

/// The passages nearest to `query`, best first and without reranking.
pub fn neighbours(query: &str, limit: usize, scope: &Scope, parts: &Parts, call: &Call) -> Result<Vec<Passage>> {
    parts.library.search(query, limit, scope, SearchMode::WithoutReranking, call)
}
