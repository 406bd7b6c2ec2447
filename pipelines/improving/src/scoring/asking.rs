//! Asks labelled questions through the serving path.

use std::panic::resume_unwind;

use anyhow::{Context, Result};
use ragwell_answering::{Answer, Asker, Request};
use ragwell_core::{AdapterSet, Call, Fault, Question, Scope};

use super::parts::Serving;

/// The labels are left out of the request, so that nothing on the way can use them. A scoped question's source
/// becomes the request's scope.
pub fn ask(
    question: &Question,
    adapter_set: &AdapterSet,
    is_checked: bool,
    serving: &dyn Serving,
    call: &Call,
) -> Result<Answer> {
    let unlabelled = Question {
        answers: Vec::new(),
        source: None,
        rejected: None,
        kind: None,
        is_scoped: false,
        ..question.clone()
    };
    let request = Request {
        question: unlabelled,
        scope: question.scope_within(Scope::default()),
        adapter_set: adapter_set.clone(),
        asker: Asker::Evaluator,
        is_checked,
        ..Request::default()
    };
    naming_question(question, serving.answer(request, call))
}

/// Adds the question's id to an error that the question may have caused.
pub fn naming_question<T>(question: &Question, result: Result<T>) -> Result<T> {
    match result {
        Err(error) if error.is::<Fault>() => Err(error),
        other => other.with_context(|| format!("cannot answer question `{}`", question.id)),
    }
}

/// Works on all the items at once, each on a thread of its own, and returns the results in their order.
pub fn in_parallel<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    if let [only] = items {
        return Ok(vec![work(only)?]);
    }
    let work = &work;
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            threads.push(scope.spawn(move || work(item)));
        }
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
