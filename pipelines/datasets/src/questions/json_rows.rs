//! The rows of a JSON or JSON Lines file, with errors that name the line.

use anyhow::{Context as _, Result, anyhow};
use serde_json::Value;

/// Calls `take` with each value and its line number, or with each item of an array and its number there. `shape` tells
/// the user what was expected, if the text is not JSON.
pub fn each_row(text: &str, shape: &str, mut take: impl FnMut(Value, usize) -> Result<()>) -> Result<()> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut line = 1;
    let mut counted = 0;
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        match values.next() {
            None => return Ok(()),
            Some(Err(error)) => {
                let line = faulty_line(&text[start..], line, &error);
                return Err(anyhow!("line {line} is not valid JSON ({error}); {shape}"));
            }
            Some(Ok(Value::Array(rows))) => {
                for (number, row) in (1..).zip(rows) {
                    take(row, number).with_context(|| format!("item {number} of the array at line {line}"))?;
                }
            }
            Some(Ok(row)) => take(row, line).with_context(|| format!("line {line}"))?,
        }
    }
}

/// The parser notices a row that is cut short only on the next line, so the value's first line is named. In an indented
/// file that line is not at fault, and the parser's line is named.
fn faulty_line(value: &str, first_line: usize, error: &serde_json::Error) -> usize {
    let is_indented = value.lines().next().is_some_and(|first| matches!(first.trim(), "{" | "["));
    if is_indented { error.line() } else { first_line }
}
