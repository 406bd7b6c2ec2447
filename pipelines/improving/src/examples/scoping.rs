//! Held-out questions are asked as a person would ask them: of one file, where the words alone do not say which.

use anyhow::Result;
use ragwell_answering::gather::training;
use ragwell_core::{Call, Question, Scope};

use super::parts::Parts;

/// Every contract has its own answer to "Which law governs this agreement?", and the label knows only one. So a question
/// whose best hit is in another file is asked of its own.
pub fn scope_ambiguous(questions: &mut [Question], parts: &Parts, call: &Call) -> Result<()> {
    for question in questions.iter_mut().filter(|question| question.contexts.is_empty() && !question.is_scoped) {
        call.keep_alive()?;
        let best = training::neighbours(&question.question, 1, &Scope::default(), parts.answering, call)?.pop();
        question.is_scoped = best.is_some_and(|best| Some(best.source) != question.source);
    }
    Ok(())
}
