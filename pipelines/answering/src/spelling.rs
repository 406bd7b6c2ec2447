//! Mends a question's misspelt words from the library's own.

use std::collections::BTreeSet;

use anyhow::Result;
use ragwell_core::text::words;
use ragwell_core::{Call, Modality, Scope};

use crate::english::words::{AUXILIARIES, QUESTION_WORDS, is_auxiliary, is_english, is_light_word};
use crate::parts::Parts;
use crate::text::stems;

/// Each misspelt word takes some hundred lookups.
const MAX_MENDED: usize = 4;
const LETTERS: std::ops::RangeInclusive<usize> = 4..=24;
/// A shorter name that differs by a letter is likely to be another's.
const LONG_NAME: usize = 7;

/// `None` if there is nothing to mend.
pub fn mended(question: &str, scope: &Scope, parts: &Parts, call: &Call) -> Result<Option<String>> {
    if !is_english(question) {
        return Ok(None);
    }
    let mut tokens: Vec<String> = question.split(' ').map(String::from).collect();
    let bare = |token: &str| token.trim_end_matches(['?', '.', ',', '!']).to_string();
    let is_plain = |word: &str| {
        word.len() > 2 && word.chars().all(|c| c.is_ascii_alphabetic()) && !word[1..].contains(char::is_uppercase)
    };
    let suspects: Vec<usize> = (0..tokens.len())
        .filter(|&at| is_plain(&bare(&tokens[at])) && !is_light_word(&bare(&tokens[at]).to_lowercase()))
        .collect();
    let typed: Vec<String> = suspects.iter().map(|&at| bare(&tokens[at])).collect();
    let uses = parts.library.first_uses(&typed, scope)?;
    let unknown = suspects.into_iter().zip(typed).zip(uses).filter(|(_, used)| used.is_none());
    let mut has_changed = false;
    for ((at, word), _) in unknown.take(MAX_MENDED) {
        let follows_a_question_word = at == 1 && QUESTION_WORDS.contains(&tokens[0].to_lowercase().as_str());
        let better = if follows_a_question_word && let Some(auxiliary) = swapped_auxiliary(&word) {
            Some(auxiliary)
        } else if is_a_common_word(&word, parts, call)?
            && !(at == 0 && tokens.get(1).is_some_and(|next| is_auxiliary(next)))
        {
            None
        } else if at == 0
            && let Some(question_word) = near_question_word(&word)
        {
            Some(question_word)
        } else {
            from_library(&word, at > 0 && word.starts_with(char::is_uppercase), scope, parts, call)?
        };
        if let Some(better) = better {
            tokens[at] = tokens[at].replacen(&word, &better, 1);
            has_changed = true;
        }
    }
    Ok(has_changed.then(|| tokens.join(" ")))
}

/// The model's vocabulary serves as a dictionary. Without one, a question about cats would get an answer about cars.
pub fn is_a_common_word(word: &str, parts: &Parts, call: &Call) -> Result<bool> {
    let encoder = parts.model.encoder(Modality::Text, call)?;
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word);
    for spelling in [word, singular, &word.to_lowercase()] {
        if encoder.encode_text(&format!(" {spelling}"))?.len() == 1 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn near_question_word(word: &str) -> Option<String> {
    let near = variants(&word.to_lowercase(), true);
    QUESTION_WORDS.iter().find(|known| near.contains(**known)).map(|known| known.to_string())
}

fn swapped_auxiliary(word: &str) -> Option<String> {
    let near = variants(word, false);
    AUXILIARIES.split_whitespace().find(|known| near.contains(*known)).map(String::from)
}

/// The library's word that is one slip away, if there is only one.
fn from_library(word: &str, is_name: bool, scope: &Scope, parts: &Parts, call: &Call) -> Result<Option<String>> {
    if !LETTERS.contains(&word.len()) {
        return Ok(None);
    }
    let word = word.to_lowercase();
    let mut near = Vec::from_iter(variants(&word, !is_name || word.len() >= LONG_NAME));
    near.retain(|variant| variant[..1] == word[..1]);
    let mut found = BTreeSet::new();
    for (variant, used) in near.iter().zip(parts.library.first_uses(&near, scope)?) {
        let Some(passage) = used else { continue };
        let text = format!("{} {}", passage.titled(), passage.source.replace(['_', '.'], " "));
        // The index also matches spellings that only share a stem with a word.
        let is_written = words(&text).iter().any(|own| own == variant || own.strip_suffix('s') == Some(variant));
        if is_written || (!is_name && is_a_common_word(variant, parts, call)?) {
            found.insert(if is_name { variant[..1].to_uppercase() + &variant[1..] } else { variant.clone() });
        }
    }
    // "berth" and "berths" are one word.
    let is_one_word = stems(&Vec::from_iter(found.iter().cloned()).join(" ")).len() == 1;
    Ok(found.pop_first().filter(|_| is_one_word))
}

/// The spellings that swap two letters, or double one or undo that; with `any_slip`, also those that add, drop or
/// change any one letter.
fn variants(word: &str, any_slip: bool) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for at in 0..=word.len() {
        let (head, tail) = word.split_at(at);
        let (own, rest) = tail.split_at(tail.len().min(1));
        let (next, after_next) = rest.split_at(rest.len().min(1));
        found.insert(format!("{head}{next}{own}{after_next}"));
        found.insert(format!("{head}{own}{tail}"));
        if any_slip || own == next {
            found.insert(format!("{head}{rest}"));
        }
        for letter in ('a'..='z').filter(|_| any_slip) {
            found.insert(format!("{head}{letter}{tail}"));
            found.insert(format!("{head}{letter}{rest}"));
        }
    }
    found.remove(word);
    found
}
