//! The one function that turns a reply's signals into its chance of being right.
//!
//! It is a logistic regression for each form of reply; a yes or a no needs two, for whether the passages decide the
//! question and for which way. `scripts/fit_confidence.py` fits `weights.json`, once with each
//! judge left out, since a library in another language has neither. The starter adapter is surer of itself than a base
//! model and says when it is not, so it has fits of its own.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ragwell_core::context_gate::sigmoid;
use serde::Deserialize;

use crate::candidate::Form;

/// In log-odds. A wrong yes does more harm than a wrong no, so a yes has to be this much surer.
const YES_HANDICAP: f64 = 0.7;
/// The starter leans to no by itself.
const STARTER_YES_HANDICAP: f64 = 0.35;

#[derive(Deserialize)]
struct Fit {
    name: String,
    #[serde(default)]
    starter: bool,
    reader: bool,
    entailment: bool,
    bias: f64,
    weights: BTreeMap<String, f64>,
}

static FITS: LazyLock<Vec<Fit>> =
    LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("a test reads the file"));

pub fn of(form: Form, signals: &BTreeMap<String, f64>) -> f64 {
    let handicap = if signals.contains_key("starter_abstains") { STARTER_YES_HANDICAP } else { YES_HANDICAP };
    let yes = || sigmoid(log_odds("yes", signals) - handicap);
    match form {
        Form::Phrase => chance("phrase", signals),
        Form::Sentence => chance("sentence", signals),
        Form::Excerpt => chance("excerpt", signals),
        Form::Chart => chance("chart", signals),
        Form::Yes => chance("decided", signals) * yes(),
        Form::No => chance("decided", signals) * (1.0 - yes()),
    }
}

fn chance(name: &str, signals: &BTreeMap<String, f64>) -> f64 {
    sigmoid(log_odds(name, signals))
}

/// A signal that a reply lacks counts as 0. Those of a judge begin with its name.
fn log_odds(name: &str, signals: &BTreeMap<String, f64>) -> f64 {
    let has = |judge: &str| signals.keys().any(|signal| signal.starts_with(judge));
    let is_it = |fit: &&Fit| fit.name == name && fit.reader == has("reader") && fit.entailment == has("entailment");
    let with_starter = |starter: bool| FITS.iter().filter(is_it).find(|fit| fit.starter == starter);
    let fit = with_starter(has("starter")).or(with_starter(false)).expect("each form has a fit for each set of judges");
    fit.bias + signals.iter().map(|(name, value)| fit.weights.get(name).unwrap_or(&0.0) * value).sum::<f64>()
}

/// The log-odds of a chance, kept within the range in which a judge's figures mean something.
pub fn logit(chance: f64) -> f64 {
    let chance = chance.clamp(0.002, 0.998);
    (chance / (1.0 - chance)).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_has_weights_with_and_without_each_judge_and_loses_nothing_by_relevance() {
        for form in [Form::Phrase, Form::Sentence, Form::Excerpt, Form::Yes, Form::No] {
            for judges in [&[][..], &["reader"], &["entailment"], &["reader", "entailment"]] {
                let with = |relevance| {
                    let signals =
                        judges.iter().map(|judge| (judge.to_string(), 0.0)).chain([("relevance".into(), relevance)]);
                    of(form, &signals.collect())
                };
                assert!(with(8.0) >= with(-4.0) && (0.0..1.0).contains(&with(8.0)), "{form:?} {judges:?}");
            }
        }
    }
}
