//! Standard input, up to a limit.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};

const MAX_INPUT_BYTES: u64 = 1 << 20;

/// Returns the next line, trimmed, or `None` at the end of the input.
pub fn read_line() -> Result<Option<String>> {
    let line = read_input(|input, text| input.read_line(text))?;
    if line.is_empty() { Ok(None) } else { Ok(Some(line.trim().into())) }
}

pub fn read_all() -> Result<String> {
    read_input(|input, text| input.read_to_string(text))
}

fn read_input(read: impl FnOnce(&mut dyn BufRead, &mut String) -> std::io::Result<usize>) -> Result<String> {
    let mut text = String::new();
    let length = read(&mut std::io::stdin().lock().take(MAX_INPUT_BYTES + 1), &mut text)
        .context("cannot read the question from standard input; send it as UTF-8")?;
    ensure!(length as u64 <= MAX_INPUT_BYTES, "the question is over the limit of {MAX_INPUT_BYTES} bytes; shorten it");
    Ok(text)
}
