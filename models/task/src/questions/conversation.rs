//! Rows that are conversations: chat `messages`, `chosen` and `rejected` pairs, and ChatRAG-Bench.

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use super::Question;
use super::values::{Row, list};
use crate::Turn;
use crate::prompt::REFUSAL;

/// Each reply becomes a row with all that came before it, so memory grows with the square of this.
const MAX_MESSAGES: usize = 500;
const MESSAGE_SHAPE: &str = r#"a message should be like {"role": "user", "content": "…"}"#;
/// ChatRAG-Bench's refusal.
pub const CANNOT_FIND: &str = "Sorry. I cannot find the answer based on the context.";

pub fn check_length(messages: usize) -> Result<()> {
    ensure!(messages <= MAX_MESSAGES, "its conversation is over the limit of {MAX_MESSAGES} messages; split it");
    Ok(())
}

pub fn turns(messages: Option<Value>) -> Result<Vec<Turn>> {
    let turn = |message| {
        let mut message = Row::new(message, MESSAGE_SHAPE)?;
        let role = message.text(&["role"])?.context(MESSAGE_SHAPE)?.to_lowercase();
        ensure!(
            ["system", "user", "assistant"].contains(&role.as_str()),
            "`{role}` is not a role; use system, user or assistant"
        );
        let part = |part: Value| match part.get("text").unwrap_or(&part) {
            Value::String(text) => Ok(text.clone()),
            _ => bail!("a message holds something other than text, which a text-only model cannot use; leave it out"),
        };
        let parts = list(Some(message.take(&["content"]).context(MESSAGE_SHAPE)?));
        let content: String = parts.into_iter().map(part).collect::<Result<_>>()?;
        Ok(Turn::new(&role, if content == CANNOT_FIND { REFUSAL.into() } else { content }))
    };
    let messages = list(messages);
    check_length(messages.len())?;
    messages.into_iter().map(turn).collect()
}

/// The user's last message, and what came before it.
pub fn split_question(mut turns: Vec<Turn>) -> Result<(String, Vec<Turn>)> {
    let last = turns.pop().filter(|turn| turn.role == "user" && !turn.content.trim().is_empty());
    Ok((last.context("the message before the answer should be the user's, and not be empty")?.content, turns))
}

/// A row for each reply to the user, but for those with OpenAI's `weight` of 0.
pub fn replies(id: &str, messages: Value) -> Result<Vec<Question>> {
    let turns = turns(Some(messages.clone()))?;
    let is_wanted = |&at: &usize| {
        let is_reply = turns[at].role == "assistant" && turns[at - 1].role == "user";
        is_reply && !turns[at].content.trim().is_empty() && messages[at]["weight"].as_f64() != Some(0.0)
    };
    let wanted = Vec::from_iter((1..turns.len()).filter(is_wanted));
    ensure!(!wanted.is_empty(), "`messages` has no reply of the assistant to the user; add one, or give `answers`");
    let row = |(number, &at): (usize, &usize)| {
        let id = if wanted.len() == 1 { id.into() } else { format!("{id}#{number}") };
        chat(id, turns[..at].into(), turns[at].content.clone())
    };
    (1..).zip(&wanted).map(row).collect()
}

/// The prompt is a field of its own, or is the start of both conversations.
pub fn pair(id: String, row: &mut Row) -> Result<Question> {
    let system = row.text(&["system"])?.filter(|text| !text.is_empty()).map(|text| Turn::new("system", text));
    let mut side = |names: &[&str], role| match row.take(names) {
        Some(Value::String(text)) => Ok(transcript(&text).unwrap_or_else(|| vec![Turn::new(role, text)])),
        messages => turns(messages).with_context(|| format!("`{}`", names[0])),
    };
    let prompt = side(&["prompt", "question"], "user")?;
    let (mut chosen, mut rejected) = (side(&["chosen"], "assistant")?, side(&["rejected"], "assistant")?);
    let reply = |turns: &mut Vec<Turn>| turns.pop().filter(|turn| turn.role == "assistant").map(|turn| turn.content);
    let (Some(better), Some(worse)) = (reply(&mut chosen), reply(&mut rejected)) else {
        bail!("a pair needs both `chosen` and `rejected`, each as text or as messages that end with the assistant's");
    };
    ensure!(chosen == rejected, "`chosen` and `rejected` differ before their last message; give both the same prompt");
    ensure!(!better.trim().is_empty(), "`chosen` is empty; fill it in or delete the row");
    let turns = system.into_iter().chain(if chosen.is_empty() { prompt } else { chosen }).collect();
    Ok(Question { rejected: Some(worse), ..chat(id, turns, better)? })
}

/// HH-RLHF writes a conversation as one text.
fn transcript(text: &str) -> Option<Vec<Turn>> {
    let mut turns = Vec::new();
    for exchange in text.strip_prefix("\n\nHuman:")?.split("\n\nHuman:") {
        let roles = std::iter::once("user").chain(std::iter::repeat("assistant"));
        turns.extend(roles.zip(exchange.split("\n\nAssistant:")).map(|(role, said)| Turn::new(role, said.trim())));
    }
    // As a prompt, it ends with the assistant's cue.
    turns.pop_if(|last| last.content.is_empty() && !text.ends_with(' '));
    Some(turns)
}

fn chat(id: String, turns: Vec<Turn>, reply: String) -> Result<Question> {
    let (question, history) = split_question(turns)?;
    Ok(Question { id, question, history, answers: vec![reply], is_chat: true, ..Question::default() })
}
