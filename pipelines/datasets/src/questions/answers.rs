//! A question's labelled answers.

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::values::{Row, list, scalar};

/// The answers as text, with their repeats. Takes plain texts, SQuAD's `[{"text": …}]` and `{"text": […]}`, and
/// TriviaQA's value with its aliases.
pub fn answer_texts(answers: Value) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for answer in list(Some(answers)) {
        for spelling in spellings(answer)? {
            let text = scalar(spelling, "answers")?;
            if !text.is_empty() {
                texts.push(text);
            }
        }
    }
    Ok(texts)
}

fn spellings(answer: Value) -> Result<Vec<Value>> {
    if !answer.is_object() {
        return Ok(list(Some(answer)));
    }
    let mut answer = Row::new(answer, "")?;
    let main = answer.take(&["text", "value"]).context("`answers` should be text, or have a `text`")?;
    let mut spellings = list(Some(main));
    spellings.extend(list(answer.take(&["aliases"])));
    Ok(spellings)
}

/// Removes the labels that are the data set's `refusal`. As in QuAC's scorer, a question has no answer at all if at
/// least half of its labels are that refusal.
pub fn drop_refusals(labels: &mut Vec<String>, refusal: &str) {
    let refusals = labels.iter().filter(|label| *label == refusal).count();
    if 2 * refusals >= labels.len() {
        labels.clear();
    } else {
        labels.retain(|label| label != refusal);
    }
}
