//! Which corrections are for a question, and who may get them.

use std::collections::BTreeSet;

use anyhow::Result;
use ragwell_answering::english::follow_up;
use ragwell_answering::rewording;
use ragwell_core::{Question, Turn, require};
use ragwell_store::{Asked, Basis, Rating, Store};

const MAX_TEXT_BYTES: usize = 16 << 10;

/// Returns what a person typed, trimmed. Fails if it is empty or too long; `what` names it in the error.
pub fn checked_text<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    require!(!text.trim().is_empty(), "the {what} is empty; write it out");
    require!(
        text.len() <= MAX_TEXT_BYTES,
        "the {what} has {} bytes, and the limit is {MAX_TEXT_BYTES}; shorten it",
        text.len()
    );
    Ok(text.trim())
}

/// A recorded question, to be asked again.
pub fn question_of(asked: &Asked) -> Result<Question> {
    Ok(Question {
        question: asked.question.clone(),
        history: serde_json::from_str(&asked.history)?,
        style: asked.style.as_deref().and_then(|name| name.parse().ok()).unwrap_or_default(),
        ..Question::default()
    })
}

/// How a question reads alone and, if it leans on its conversation, with that. The latter comes first.
/// It is worked out anew each time, so that better wording rules hold for stored questions too.
pub fn wordings(asked: &Asked) -> Result<Vec<String>> {
    let earlier: Vec<String> = serde_json::from_str(&asked.earlier)?;
    let history = earlier.into_iter().map(|text| Turn::new("user", text)).collect();
    Ok(follow_up::keys(&Question { question: asked.question.clone(), history, ..Question::default() }))
}

/// A value that is equal for two askings of one question. "Summarize" is another for each file, and "What is this?" for each image.
pub fn identity(asked: &Asked) -> Result<(String, Option<String>, String)> {
    Ok((wordings(asked)?.swap_remove(0), asked.within.clone(), asked.images.clone()))
}

/// The corrections of a question. Those that were given in the same conversation come first, and then the newest.
pub fn of(asked: &Asked, store: &Store) -> Result<Vec<Rating>> {
    let own = wordings(asked)?;
    let plain = follow_up::plain_key(&asked.question);
    let mut found = Vec::new();
    for rating in store.corrections_where(|question| follow_up::plain_key(question) == plain)? {
        let (wording, within, images) = identity(&rating.asked)?;
        if within == asked.within
            && images == asked.images
            && let Some(rank) = own.iter().position(|one| *one == wording)
        {
            found.push((rank, rating));
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    Ok(found.into_iter().map(|(_, rating)| rating).collect())
}

/// The corrections of other questions that may be rewordings of this one, newest first.
pub fn of_similar(asked: &Asked, store: &Store) -> Result<Vec<Rating>> {
    let plain = follow_up::plain_key(&asked.question);
    let is_similar =
        |other: &str| follow_up::plain_key(other) != plain && rewording::may_be_the_same(&asked.question, other);
    let mut found = store.corrections_where(is_similar)?;
    found.retain(|rating| rating.asked.within == asked.within && rating.asked.images == asked.images);
    Ok(found)
}

/// The collections that a key must see to get the correction; `None` is all of them.
pub fn audience(rating: &Rating, store: &Store) -> Result<Option<BTreeSet<String>>> {
    let Some(others) = &rating.audience else { return Ok(None) };
    let mut needed = BTreeSet::from_iter(others.iter().cloned());
    let source = match &rating.basis {
        Basis::None => return Ok(Some(needed)),
        Basis::Current(chunk) => &chunk.source,
        Basis::Edited(source) | Basis::SetAside(source) => source,
    };
    let Some(trace) = store.trace_at(source)? else { return Ok(None) };
    needed.insert(trace.collection);
    Ok(Some(needed))
}
