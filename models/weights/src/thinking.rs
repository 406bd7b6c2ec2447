//! Reasoning models' templates open a block for thinking. Left open, it would take all of an answer's tokens.

use anyhow::{Result, ensure};

const TAGS: [[&str; 2]; 6] = [
    ["<think>", "</think>"],
    ["<thinking>", "</thinking>"],
    ["<thought>", "</thought>"],
    ["<seed:think>", "</seed:think>"],
    ["[THINK]", "[/THINK]"],
    ["<|START_THINKING|>", "<|END_THINKING|>"],
];

/// Closes a block that the prompt ends by opening. A tag that ends its line is closed as Qwen3 writes an empty block.
pub fn close(mut prompt: String) -> String {
    let Some([_, closing]) = TAGS.into_iter().find(|[opening, _]| prompt.trim_end().ends_with(*opening)) else {
        return prompt;
    };
    if prompt.ends_with('\n') {
        prompt += &format!("\n{closing}\n\n");
    } else {
        prompt += closing;
    }
    prompt
}

/// Refuses a generation prompt that goes on to write the first words of a thought.
pub fn check_closed(generation_prompt: &str) -> Result<()> {
    for [opening, closing] in TAGS {
        let thought = generation_prompt.rsplit_once(opening).map(|(_, thought)| thought);
        ensure!(
            thought.is_none_or(|thought| thought.contains(closing)),
            "its chat template begins each answer with a thought after `{opening}`, which cannot be turned off; use a \
             model that can answer without thinking"
        );
    }
    Ok(())
}
