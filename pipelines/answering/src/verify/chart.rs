//! Weighs the vision model's reading of a chart against the text that is printed in it.

use ragwell_core::generation::Generation;
use ragwell_core::text::words;
use ragwell_tables::{Amount, Decimal};

use super::offer::{Case, Signals};
use crate::candidate::{Candidate, Form};
use crate::english::charts::{self, Operation};
use crate::english::computing::{asks_how_many, is_arithmetic, operations};
use crate::english::words::is_yes_or_no;
use crate::text::{has_digit, keys, share};

/// A single unlikely token says no more than this, in log-probability.
const LEAST_LOG_PROBABILITY: f64 = -3.0;
const DECIMALS: u32 = 3;

/// The model's reply or, where it has read several values, what is computed from those.
pub fn candidate(case: &Case, printed: &str, reply: &str) -> Candidate {
    let Case { plan, draft, .. } = *case;
    let Some(calculation) = charts::calculation(plan.asking()).filter(|_| !draft.readings.is_empty()) else {
        return weighed(&plan.question.question, reply, &draft.log_probabilities, printed);
    };
    let weigh = |((_, question), reading): (&(String, String), &Generation)| {
        weighed(question, &reading.text, &reading.log_probabilities, printed)
    };
    let each: Vec<Candidate> = calculation.values.iter().zip(&draft.readings).map(weigh).collect();
    let number = |one: &Candidate| Amount::of(one.text.trim())?.value('.');
    let numbers: Option<Vec<Decimal>> = each.iter().map(number).collect();
    let text = numbers
        .and_then(|numbers| Some(charts::telling(&calculation, result(calculation.operation, &numbers)?, &numbers)));
    let confidence = if text.is_some() { each.iter().map(|one| one.confidence).fold(1.0, f64::min) } else { 0.0 };
    // The signals are each value's, and say nothing about the result.
    Candidate { form: Form::Chart, text: text.unwrap_or_default(), signals: Default::default(), flaw: None, confidence }
}

/// `None` if two values are the same, which is how the model reads a label that it cannot find.
fn result(operation: Operation, numbers: &[Decimal]) -> Option<Decimal> {
    let sum: Decimal = numbers.iter().sum();
    let result = match operation {
        Operation::Difference => (numbers[0] - numbers[1]).abs(),
        Operation::Ratio => numbers[0].checked_div(numbers[1])?,
        Operation::Sum => sum,
        Operation::Average => sum / Decimal::from(numbers.len()),
    };
    (numbers[0] != numbers[1]).then(|| result.round_dp(DECIMALS).normalize())
}

fn weighed(question: &str, reply: &str, log_probabilities: &[f32], printed: &str) -> Candidate {
    let said = &keys(reply) - &keys(question);
    let is_verdict = words(reply).first().is_some_and(|first| is_yes_or_no(first));
    let is_number = said.iter().any(|key| has_digit(key));
    // OCR often drops a decimal point.
    let bare = |text: &str| keys(&text.replace('.', ""));
    let is_printed = share(&said, &keys(printed)) == 1.0 || share(&bare(reply), &bare(printed)) == 1.0;
    let is_computed = operations(question).iter().any(|operation| is_arithmetic(operation));
    let logs = || log_probabilities.iter().map(|&log| f64::from(log));
    let mut signals = Signals::default();
    signals.set("model_whole", logs().sum::<f64>().max(2.0 * LEAST_LOG_PROBABILITY));
    signals.set("model_least", logs().fold(0.0, f64::min).max(LEAST_LOG_PROBABILITY));
    signals.set("printed", is_printed && !is_verdict);
    signals.set("unprinted_number", is_number && !is_printed);
    signals.set("computing", is_computed);
    signals.set("counting", asks_how_many(question));
    signals.set("verdict", is_verdict);
    signals.offer(Form::Chart, reply.into(), None, Vec::new()).candidate
}
