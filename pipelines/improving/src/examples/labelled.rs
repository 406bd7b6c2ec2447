//! Training examples and held-out questions from files of labelled questions.

use anyhow::{Context, Result};
use ragwell_answering::gather::training;
use ragwell_core::example::{Example, Origin};
use ragwell_core::images::Image;
use ragwell_core::{Call, Fault, Passage, Question, Style, digest};
use rand::seq::SliceRandom;

use super::choices::choices;
use super::dataset::Dataset;
use super::encoding::ExampleEncoder;
use super::orders::{Curate, Rows};
use super::parts::Parts;
use super::sorting::{Row, Sorted, sort};

/// The sorted rows of a report's last trial, with the digest of what they were made from.
#[derive(Default)]
pub struct TrialCache(Option<(String, Sorted)>);

impl TrialCache {
    /// Empties the cache, whether the key matches or not.
    fn take(&mut self, key: Option<&str>) -> Option<Sorted> {
        let (known, sorted) = self.0.take()?;
        if key == Some(known.as_str()) { Some(sorted) } else { None }
    }
}

pub fn curate(order: Curate, cache: &mut TrialCache, parts: &Parts, call: &Call) -> Result<Dataset> {
    let encoder = ExampleEncoder::load(order.modality, parts, call)?;
    let key = trial_key(&order, parts)?;
    let sorted = match cache.take(key.as_deref()) {
        Some(sorted) => sorted,
        None => {
            let is_served = order.is_served;
            let to_row = |(number, (origin, question)): (usize, (Origin, Question))| -> Result<Option<Row>> {
                let found = candidates(&question, &encoder, parts, call)?;
                Ok(found.map(|candidates| Row { number, origin, question, candidates, is_served, images: Vec::new() }))
            };
            let rows = interleaved(order.files, parts).into_iter().enumerate().map(to_row);
            sort(rows, order.modality, &order.excluded, order.seconds, parts, call)?
        }
    };
    if let Some(key) = key
        && sorted.dataset.counts.not_reached == 0
    {
        cache.0 = Some((key, sorted.clone()));
    }

    let mut dataset = sorted.dataset;
    dataset.choices = choices(sorted.questions, order.choosing_seconds, &encoder, parts, call)?;
    let is_about_an_image = |example: &&Example| !example.images.is_empty() && example.style != Style::Auto;
    dataset.choices.extend(dataset.examples.iter().filter(is_about_an_image).cloned());
    Ok(dataset)
}

/// A digest of what a trial's examples are made from; `None` if the order is no trial.
fn trial_key(order: &Curate, parts: &Parts) -> Result<Option<String>> {
    if !order.is_trial {
        return Ok(None);
    }
    let library = (parts.records.revision()?, parts.records.training_scope()?);
    let inputs = (&order.files, &order.excluded, order.is_served, library);
    Ok(Some(digest(serde_json::to_vec(&inputs)?)))
}

/// Shuffles the rows, so that any start of the list has the files in the shares of their weights.
fn interleaved(files: Vec<Rows>, parts: &Parts) -> Vec<(Origin, Question)> {
    let mut rows = Vec::new();
    for (file, Rows { mut questions, weight, reward_threshold }) in files.into_iter().enumerate() {
        questions.shuffle(&mut parts.random("rows", file as u64));
        // An image is costly to encode, so its questions come together.
        questions.sort_by_cached_key(|question| question.images.first().map(Image::id));
        let origin = Origin { file, weight, reward_threshold };
        for (index, question) in questions.into_iter().enumerate() {
            rows.push(((index + 1) as f64 / weight, origin, question));
        }
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows.into_iter().map(|(_, origin, question)| (origin, question)).collect()
}

/// The passages that a row's example is drafted from. `None` if the row is too long.
fn candidates(
    question: &Question,
    encoder: &ExampleEncoder,
    parts: &Parts,
    call: &Call,
) -> Result<Option<Vec<Passage>>> {
    if question.is_chat {
        return Ok(encoder.chat(question, &[])?.map(|_| Vec::new()));
    }
    let scope = question.scope_within(parts.records.training_scope()?);
    if question.images.is_empty() {
        let found = training::candidates(question, &scope, encoder.chat_encoder(), parts.answering, call);
        if question.is_scoped && found.as_ref().is_err_and(|error| !error.is::<Fault>()) {
            let id = &question.id;
            return found.with_context(|| format!("cannot search the documents for training on question `{id}`"));
        }
        return found;
    }
    let shown = training::shown(question, &scope, parts.answering, call);
    shown.map(Some).with_context(|| format!("cannot use question `{}`", question.id))
}
