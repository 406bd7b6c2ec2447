//! Labelled questions as chats: the prompt that serving would give the model, and the reply that it should learn.

use anyhow::{Context, Result};
use ragwell_answering::task;
use ragwell_core::{Call, Turn};

use super::holdout::side_of;
use super::orders::{ExampleChat, MakeChats, Message};
use super::parts::Parts;
use super::targets::target;

/// Leaves out the questions that the model is not asked, and those whose label does not settle its reply.
pub fn make_chats(MakeChats(questions): MakeChats, parts: &Parts, call: &Call) -> Result<Vec<ExampleChat>> {
    let library = parts.records.training_scope()?;
    let mut chats = Vec::new();
    for (done, question) in questions.iter().enumerate() {
        call.count("preparing examples", done, questions.len())?;
        let task = task::of(question, &question.scope_within(library.clone()), parts.answering, call);
        let Some(task) = task.with_context(|| format!("cannot use question `{}`", question.id))? else { continue };
        let Some(reply) = target(question, &task) else { continue };
        let opening = task.turns.iter().find(|turn| turn.role == "user");
        let side = side_of(opening.map_or("", |turn| &turn.content));
        let mut messages: Vec<Message> = task.turns.into_iter().map(Message::unlearned).collect();
        messages.push(Message { turn: Turn::new("assistant", reply), weight: None });
        chats.push(ExampleChat { id: question.id.clone(), messages, side });
    }
    Ok(chats)
}
