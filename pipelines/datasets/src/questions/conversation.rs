//! Rows that are conversations: chat `messages`, `chosen` and `rejected` pairs, and ChatRAG-Bench.

use anyhow::{Context as _, Result, bail, ensure};
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{Question, Turn};
use serde_json::Value;

use super::values::{Row, list};

/// Each reply becomes a row with all that came before it, so memory grows with the square of this limit.
const MAX_MESSAGES: usize = 500;
const MESSAGE_SHAPE: &str = r#"a message should be like {"role": "user", "content": "…"}"#;
/// ChatRAG-Bench's refusal.
pub const CANNOT_FIND: &str = "Sorry. I cannot find the answer based on the context.";

pub fn check_length(messages: usize) -> Result<()> {
    ensure!(messages <= MAX_MESSAGES, "its conversation is over the limit of {MAX_MESSAGES} messages; split it");
    Ok(())
}

pub fn turns(messages: Option<Value>) -> Result<Vec<Turn>> {
    let messages = list(messages);
    check_length(messages.len())?;
    messages.into_iter().map(turn).collect()
}

fn turn(message: Value) -> Result<Turn> {
    let mut message = Row::new(message, MESSAGE_SHAPE)?;
    let role = message.text(&["role"])?.context(MESSAGE_SHAPE)?.to_lowercase();
    ensure!(
        ["system", "user", "assistant"].contains(&role.as_str()),
        "`{role}` is not a role; use system, user or assistant"
    );
    let parts = message.take(&["content"]).context(MESSAGE_SHAPE)?;
    let mut content = String::new();
    for part in list(Some(parts)) {
        let Value::String(text) = part.get("text").unwrap_or(&part) else {
            bail!("a message holds something other than text, which a text-only model cannot use; leave it out");
        };
        content.push_str(text);
    }
    if content == CANNOT_FIND {
        content = REFUSAL.into();
    }
    Ok(Turn::new(&role, content))
}

/// The user's last message, and the turns before it.
pub fn split_question(mut turns: Vec<Turn>) -> Result<(String, Vec<Turn>)> {
    let last = turns.pop().filter(|turn| turn.role == "user" && !turn.content.trim().is_empty());
    let last = last.context("the message before the answer should be the user's, and not be empty")?;
    Ok((last.content, turns))
}

/// A row for each reply to the user, except for the replies that have OpenAI's `weight` of 0.
pub fn replies(id: &str, messages: Value) -> Result<Vec<Question>> {
    let turns = turns(Some(messages.clone()))?;
    let is_wanted = |&at: &usize| {
        let is_reply = turns[at].role == "assistant" && turns[at - 1].role == "user";
        is_reply && !turns[at].content.trim().is_empty() && messages[at]["weight"].as_f64() != Some(0.0)
    };
    let wanted: Vec<usize> = (1..turns.len()).filter(is_wanted).collect();
    ensure!(!wanted.is_empty(), "`messages` has no reply of the assistant to the user; add one, or give `answers`");

    let mut rows = Vec::new();
    for (index, &at) in wanted.iter().enumerate() {
        let id = if wanted.len() == 1 { id.to_string() } else { format!("{id}#{}", index + 1) };
        rows.push(chat(id, turns[..at].to_vec(), turns[at].content.clone())?);
    }
    Ok(rows)
}

/// A preference pair. Its prompt is a field of its own, or is the start of both conversations.
pub fn pair(id: String, row: &mut Row) -> Result<Question> {
    let system = row.text(&["system"])?.unwrap_or_default();
    let prompt = take_turns(row, &["prompt", "question"], "user")?;
    let mut chosen = take_turns(row, &["chosen"], "assistant")?;
    let mut rejected = take_turns(row, &["rejected"], "assistant")?;
    let incomplete =
        "a pair needs both `chosen` and `rejected`, each as text or as messages that end with the assistant's";
    let better = pop_reply(&mut chosen).context(incomplete)?;
    let worse = pop_reply(&mut rejected).context(incomplete)?;
    ensure!(chosen == rejected, "`chosen` and `rejected` differ before their last message; give both the same prompt");
    ensure!(!better.trim().is_empty(), "`chosen` is empty; fill it in or delete the row");

    let mut turns = if chosen.is_empty() { prompt } else { chosen };
    if !system.is_empty() {
        turns.insert(0, Turn::new("system", system));
    }
    Ok(Question { rejected: Some(worse), ..chat(id, turns, better)? })
}

/// Takes a field that holds messages, a transcript, or the text of one message of this `role`.
fn take_turns(row: &mut Row, names: &[&str], role: &str) -> Result<Vec<Turn>> {
    match row.take(names) {
        Some(Value::String(text)) => Ok(transcript(&text).unwrap_or_else(|| vec![Turn::new(role, text)])),
        messages => turns(messages).with_context(|| format!("`{}`", names[0])),
    }
}

fn pop_reply(turns: &mut Vec<Turn>) -> Option<String> {
    let last = turns.pop_if(|turn| turn.role == "assistant")?;
    Some(last.content)
}

/// The turns of a conversation that is written as one text, as in HH-RLHF.
fn transcript(text: &str) -> Option<Vec<Turn>> {
    let mut turns = Vec::new();
    for exchange in text.strip_prefix("\n\nHuman:")?.split("\n\nHuman:") {
        for (index, said) in exchange.split("\n\nAssistant:").enumerate() {
            let role = if index == 0 { "user" } else { "assistant" };
            turns.push(Turn::new(role, said.trim()));
        }
    }
    // A transcript that is a prompt ends with the assistant's cue, which is no turn.
    turns.pop_if(|last| last.content.is_empty() && !text.ends_with(' '));
    Some(turns)
}

fn chat(id: String, turns: Vec<Turn>, reply: String) -> Result<Question> {
    let (question, history) = split_question(turns)?;
    Ok(Question { id, question, history, answers: vec![reply], is_chat: true, ..Question::default() })
}
