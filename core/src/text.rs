//! Spelling and word boundaries, in any language.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// One spelling for what looks the same: accents joined to their letters, and no-break spaces as plain ones.
/// Models and comparisons get this; stored text and quotes stay as they were.
pub fn canonical(text: &str) -> String {
    text.nfc().map(|c| if matches!(c, '\u{a0}' | '\u{202f}') { ' ' } else { c }).collect()
}

/// Lower-case words and numbers, without punctuation.
pub fn words(text: &str) -> Vec<String> {
    canonical(text).unicode_words().flat_map(|word| word.split(['\'', '’'])).map(str::to_lowercase).collect()
}

/// The text with single spaces and no line breaks.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `phrase` occurs in `text` as whole words.
pub fn holds_phrase(text: &str, phrase: &str) -> bool {
    let phrase = words(phrase);
    !phrase.is_empty() && words(text).windows(phrase.len()).any(|window| window == phrase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_matches_whole_words_only() {
        assert!(holds_phrase("It is Warsaw's (old) town.", "warsaw"));
        assert!(holds_phrase("Zoe\u{308} has 12\u{202f}berths.", "Zoë has 12 berths"));
        assert!(!holds_phrase("a network", "two"));
        assert!(!holds_phrase("anything", "?"));
    }
}
