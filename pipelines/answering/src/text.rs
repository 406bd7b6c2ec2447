//! Content words, stems and sentences.

use std::collections::HashSet;
use std::ops::Range;

use ragwell_core::text::words;
use unicode_segmentation::UnicodeSegmentation;

use crate::english::words::{ABBREVIATIONS, NUMBER_ABBREVIATION, is_function_word, stemmer};

/// The distinct words that carry meaning.
pub fn content_words(text: &str) -> HashSet<String> {
    words(text).into_iter().filter(|word| !is_function_word(word)).collect()
}

/// The content words without their endings.
pub fn stems(text: &str) -> HashSet<String> {
    let stemmer = stemmer();
    content_words(text).iter().map(|word| stemmer.stem(word).into()).collect()
}

/// The share of `words` that are in `among`; 0 if there are none.
pub fn share(words: &HashSet<String>, among: &HashSet<String>) -> f64 {
    words.intersection(among).count() as f64 / words.len().max(1) as f64
}

/// The English name of the text's language, if that is clear.
pub fn language(text: &str) -> Option<&'static str> {
    whatlang::detect(text).filter(whatlang::Info::is_reliable).map(|found| found.lang().eng_name())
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
        let numbers = stem == NUMBER_ABBREVIATION
            && next.split_whitespace().next().is_some_and(|word| word.contains(char::is_numeric));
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
}
