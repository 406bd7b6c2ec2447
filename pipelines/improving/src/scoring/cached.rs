//! Scores an adapter within a time limit, and answers no question twice in the same circumstances.

use std::collections::HashMap;
use std::iter::zip;

use anyhow::Result;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{AdapterSet, Call, NoDocuments, Question, Request, digest};
use serde::{Deserialize, Serialize};

use super::asking::{ask, in_parallel};
use super::parts::{Cache, Parts};
use crate::clock::Stopwatch;
use crate::grade::Grade;

/// Asks for the grades of as many of the questions as the time allows. The replies are verified, as a person's are.
#[derive(Serialize, Deserialize)]
pub struct Score {
    pub questions: Vec<Question>,
    pub adapter_set: AdapterSet,
    pub seconds: f64,
    /// The words for the progress report.
    pub task: String,
}

impl Request for Score {
    type Reply = Scored;
}

/// Each list covers the same first questions.
#[derive(Default, Serialize, Deserialize)]
pub struct Scored {
    pub grades: Vec<Grade>,
    pub answers: Vec<String>,
    /// What each answer took when it was first given.
    pub seconds: Vec<f64>,
}

/// A grade, the seconds that it took, and its answer. The cache holds this tuple as JSON.
type Graded = (Grade, f64, String);

/// A question with its key in the cache.
struct Keyed<'a> {
    key: String,
    question: &'a Question,
}

pub fn score(order: &Score, parts: &Parts, call: &Call) -> Result<Scored> {
    let stopwatch = Stopwatch::start(parts.clock);
    let modality = order.adapter_set.only.unwrap_or_default();
    let questions = with_keys(order, &parts.cache.circumstances(modality, call)?)?;
    // The cache refuses grades once the library has changed, so those of this call are kept here too.
    let mut fresh: HashMap<String, Graded> = HashMap::new();
    let mut scored = Scored::default();
    for (index, Keyed { key, .. }) in questions.iter().enumerate() {
        let mut known = match fresh.get(key) {
            Some(graded) => Some(graded.clone()),
            None => cached(key, parts.cache)?,
        };
        let seconds_left = order.seconds - stopwatch.seconds();
        let seconds_each = scored.seconds.last().copied().unwrap_or(0.0);
        if known.is_none() && seconds_each < seconds_left {
            call.count(&order.task, index, questions.len())?;
            // The first answer also loads the models, and is timed alone.
            let most = if fresh.is_empty() { 1 } else { parts.serving.batch_size(modality, call)? };
            let affordable = (seconds_left / seconds_each) as usize;
            let batch = next_batch(&questions[index..], most.min(affordable), parts.cache);
            fresh.extend(grade_batch(&batch, &order.adapter_set, parts, call)?);
            known = fresh.get(key).cloned();
        }
        let Some((grade, seconds, answer)) = known else { break };
        scored.grades.push(grade);
        scored.seconds.push(seconds);
        scored.answers.push(answer);
    }
    Ok(scored)
}

fn with_keys<'a>(order: &'a Score, circumstances: &str) -> Result<Vec<Keyed<'a>>> {
    let mut keyed = Vec::new();
    for question in &order.questions {
        let key = digest(serde_json::to_string(&(circumstances, &order.adapter_set, question))?);
        keyed.push(Keyed { key, question });
    }
    Ok(keyed)
}

fn cached(key: &str, cache: &dyn Cache) -> Result<Option<Graded>> {
    match cache.get(key)? {
        Some(json) => Ok(Some(serde_json::from_str(&json)?)),
        None => Ok(None),
    }
}

/// The first of the questions and, up to `size` in all, the next ones that are not in the cache.
fn next_batch<'a>(questions: &'a [Keyed<'a>], size: usize, cache: &dyn Cache) -> Vec<&'a Keyed<'a>> {
    let mut batch = vec![&questions[0]];
    for later in &questions[1..] {
        if batch.len() >= size {
            break;
        }
        if !matches!(cache.get(&later.key), Ok(Some(_))) {
            batch.push(later);
        }
    }
    batch
}

/// Asks the questions together, and caches their outcomes. They share the time that they took.
fn grade_batch(
    batch: &[&Keyed],
    adapter_set: &AdapterSet,
    parts: &Parts,
    call: &Call,
) -> Result<Vec<(String, Graded)>> {
    let stopwatch = Stopwatch::start(parts.clock);
    let revision = parts.cache.revision()?;
    let serving = parts.serving;
    let answers = in_parallel(batch, |keyed| match ask(keyed.question, adapter_set, true, serving, call) {
        // Its file may have moved during the run, which is no reason to lose the run.
        Err(error) if keyed.question.is_scoped && error.is::<NoDocuments>() => Ok((REFUSAL.into(), true)),
        result => result.map(|answer| (answer.answer, answer.refused)),
    })?;
    let seconds = stopwatch.seconds() / batch.len() as f64;
    let mut all = Vec::new();
    for (keyed, (answer, refused)) in zip(batch, answers) {
        let graded = (Grade::of(keyed.question, &answer, refused), seconds, answer);
        parts.cache.put(&keyed.key, &serde_json::to_string(&graded)?, revision)?;
        all.push((keyed.key.clone(), graded));
    }
    Ok(all)
}
