//! The words by which a reply and its reference are compared.

use std::collections::HashSet;

use ragwell_answering::english::scoring::{is_article, is_stop_word};
use ragwell_core::text::canonical;

/// Words that begin with this many equal letters count as one, such as "renewal" and "renewals".
const STEM_CHARS: usize = 6;

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text's words in lower case, without articles. "1,250" is the one word "1250".
pub fn words(text: &str) -> Vec<String> {
    let plain = without_thousands_separators(&canonical(text).to_lowercase());
    let pieces = plain.split(|c: char| !is_word_char(c));
    pieces.filter(|word| !word.is_empty() && !is_article(word)).map(String::from).collect()
}

/// The stems of the words that carry meaning.
pub fn key_stems(words: &[String]) -> HashSet<String> {
    let meaningful = words.iter().filter(|word| !is_stop_word(word));
    meaningful.map(|word| word.chars().take(STEM_CHARS).collect()).collect()
}

/// Whether the first `count` words include the phrase. No text includes an empty phrase.
pub fn has_within(words: &[String], count: usize, phrase: &[String]) -> bool {
    let opening = &words[..count.min(words.len())];
    !phrase.is_empty() && opening.windows(phrase.len()).any(|window| window == phrase)
}

fn without_thousands_separators(text: &str) -> String {
    let mut kept = String::new();
    for (index, c) in text.char_indices() {
        if c != ',' || !is_thousands_separator(text, index) {
            kept.push(c);
        }
    }
    kept
}

fn is_thousands_separator(text: &str, comma: usize) -> bool {
    let digits_after = text[comma + 1..].bytes().take_while(u8::is_ascii_digit).count();
    digits_after >= 3 && text[..comma].ends_with(|c: char| c.is_ascii_digit())
}
