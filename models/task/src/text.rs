//! Words and sentences.

use std::collections::HashSet;
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

const FUNCTION_WORDS: &str = "a an and are as at be been but by did do does for from had has have he her his how in \
    is it its of on or s she that the their there they this to was were what when where which who why with";
const ABBREVIATIONS: &[&str] = &["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "vs", "approx", "e.g", "i.e"];

/// One spelling for what looks the same: accents joined to their letters, and no-break spaces as plain ones.
/// Models and comparisons get this; stored text and quotes stay as they were.
pub fn canonical(text: &str) -> String {
    text.nfc().map(|c| if matches!(c, '\u{a0}' | '\u{202f}') { ' ' } else { c }).collect()
}

/// Lower-case words and numbers, without punctuation.
pub fn words(text: &str) -> Vec<String> {
    canonical(text).unicode_words().flat_map(|word| word.split(['\'', '’'])).map(str::to_lowercase).collect()
}

/// The distinct words that carry meaning.
pub fn content_words(text: &str) -> HashSet<String> {
    words(text).into_iter().filter(|word| !is_function_word(word)).collect()
}

pub(crate) fn is_function_word(word: &str) -> bool {
    FUNCTION_WORDS.split(' ').any(|common| common == word)
}

/// The content words without their English endings.
pub fn stems(text: &str) -> HashSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    content_words(text).iter().map(|word| stemmer.stem(word).into()).collect()
}

/// The share of `words` that are in `among`; 0 if there are none.
pub fn share(words: &HashSet<String>, among: &HashSet<String>) -> f64 {
    words.intersection(among).count() as f64 / words.len().max(1) as f64
}

/// With single spaces and no line breaks.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The English name of the text's language, if that is clear.
pub fn language(text: &str) -> Option<&'static str> {
    whatlang::detect(text).filter(whatlang::Info::is_reliable).map(|found| found.lang().eng_name())
}

/// Whether `phrase` occurs in `text` as whole words.
pub fn holds_phrase(text: &str, phrase: &str) -> bool {
    let phrase = words(phrase);
    !phrase.is_empty() && words(text).windows(phrase.len()).any(|window| window == phrase)
}

/// The sentences, list items and table rows of `text`, each a verbatim slice of it.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (start, piece) in text.split_sentence_bound_indices() {
        match spans.last_mut() {
            Some(last) if continues(&text[last.clone()], piece) => last.end = start + piece.len(),
            _ => spans.push(start..start + piece.len()),
        }
    }
    spans.into_iter().map(|span| text[span].trim()).filter(|sentence| !sentence.is_empty()).collect()
}

/// Unicode's rules end a sentence at every line break and after every initial; people do not.
fn continues(before: &str, next: &str) -> bool {
    let ending = before.trim_end();
    let Some(last_word) = ending.split_whitespace().next_back() else { return false };
    if let Some(stem) = last_word.trim_start_matches('(').strip_suffix('.') {
        let initial = stem.len() == 1 && stem.chars().all(char::is_uppercase);
        let numbers =
            stem == "No" && next.split_whitespace().next().is_some_and(|word| word.contains(char::is_numeric));
        return !before.ends_with('\n') && (initial || numbers || ABBREVIATIONS.contains(&stem));
    }
    let wrapped_line = before.ends_with('\n') && ending.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let numbered_item = next.trim().strip_suffix('.').is_some_and(|number| number.parse::<u32>().is_ok());
    wrapped_line && !numbered_item && next.starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_survive_wrapping_and_initials_and_rows_stay_apart() {
        let text = "Gate B. Street is\nshut at 5. Open at 6.\n\n| a | 1 |\n| b | 2 |\n- one\n- two";
        let expected = ["Gate B. Street is\nshut at 5.", "Open at 6.", "| a | 1 |", "| b | 2 |", "- one", "- two"];
        assert_eq!(sentences(text), expected);
        assert_eq!(sentences("No. Use gate No. B4."), ["No.", "Use gate No. B4."]);
    }

    #[test]
    fn a_phrase_matches_whole_words_only() {
        assert!(holds_phrase("It is Warsaw's (old) town.", "warsaw"));
        assert!(holds_phrase("Zoe\u{308} has 12\u{202f}berths.", "Zoë has 12 berths"));
        assert!(!holds_phrase("a network", "two"));
        assert!(!holds_phrase("anything", "?"));
    }
}
