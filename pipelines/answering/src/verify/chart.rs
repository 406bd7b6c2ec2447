//! Weighs the vision model's reading of a chart against the text that is printed in it.

use ragwell_core::text::words;

use super::offer::{Case, Offer, Signals};
use crate::candidate::Form;
use crate::english::computing::{asks_how_many, is_arithmetic, operations};
use crate::english::words::is_yes_or_no;
use crate::text::{has_digit, keys, share};

/// A single unlikely token says no more than this, in log-probability.
const LEAST_LOG_PROBABILITY: f64 = -3.0;

pub fn offer(case: &Case, printed: &str, reply: &str) -> Offer {
    let question = &case.plan.question.question;
    let said = &keys(reply) - &keys(question);
    let is_verdict = words(reply).first().is_some_and(|first| is_yes_or_no(first));
    let is_number = said.iter().any(|key| has_digit(key));
    // OCR often drops a decimal point.
    let bare = |text: &str| keys(&text.replace('.', ""));
    let is_printed = share(&said, &keys(printed)) == 1.0 || share(&bare(reply), &bare(printed)) == 1.0;
    let is_computed = operations(question).iter().any(|operation| is_arithmetic(operation));
    let logs = || case.draft.log_probabilities.iter().map(|&log| f64::from(log));
    let mut signals = Signals::default();
    signals.set("model_whole", logs().sum::<f64>().max(2.0 * LEAST_LOG_PROBABILITY));
    signals.set("model_least", logs().fold(0.0, f64::min).max(LEAST_LOG_PROBABILITY));
    signals.set("printed", is_printed && !is_verdict);
    signals.set("unprinted_number", is_number && !is_printed);
    signals.set("computing", is_computed);
    signals.set("counting", asks_how_many(question));
    signals.set("verdict", is_verdict);
    signals.offer(Form::Chart, reply.into(), None, Vec::new())
}
