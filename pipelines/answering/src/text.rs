//! Content words, stems and sentences.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use ragwell_core::text::{one_line, words};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use crate::english::words::{
    ABBREVIATIONS, NUMBER_ABBREVIATION, american, is_function_word, is_light_word, points_back, stemmer,
};

/// Words count as the same if their stems agree this far, as "Mongols" and "Mongolian" do.
const KEY_LETTERS: usize = 6;
const HEADLINE_WORDS: usize = 10;

/// The distinct words that carry meaning.
pub fn content_words(text: &str) -> HashSet<String> {
    words(text).into_iter().filter(|word| !is_function_word(word)).collect()
}

/// The content words without their endings.
pub fn stems(text: &str) -> HashSet<String> {
    let stemmer = stemmer();
    content_words(text).iter().map(|word| stemmer.stem(word).into()).collect()
}

/// The words that a passage needs in order to be about the text, in a form that ignores endings and digit grouping.
pub fn keys(text: &str) -> HashSet<String> {
    let stemmer = stemmer();
    let key = |word: &String| {
        if has_digit(word) {
            word.replace(',', "")
        } else {
            stemmer.stem(&american(word)).chars().take(KEY_LETTERS).collect()
        }
    };
    words(&text.replace('_', " ")).iter().filter(|word| !is_light_word(word)).map(key).collect()
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// The text's letters and digits in lower case, so that `AB-12` equals `ab12`.
pub fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn word_count(text: &str) -> usize {
    text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count()
}

/// A link or a heading within the text matches a question's words well, and answers nothing.
pub fn is_headline(sentence: &str) -> bool {
    let is_link = list_item(sentence).unwrap_or(sentence).starts_with('[') && sentence.ends_with(')');
    let is_fragment = !sentence.ends_with(['.', ':', '!', '|']) && list_item(sentence).is_none();
    word_count(sentence) < HEADLINE_WORDS && (is_link || is_fragment)
}

pub fn is_row(line: &str) -> bool {
    line.starts_with('|')
}

/// The line without its bullet or number; `None` if it is no list item.
pub fn list_item(line: &str) -> Option<&str> {
    let (marker, rest) = line.trim_start().split_once([' ', '\t'])?;
    is_list_marker(marker).then(|| rest.trim_start())
}

fn is_list_marker(word: &str) -> bool {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([-*+•–]|\(?(\d{1,2}|[a-z]|[ivx]{1,4})[.)])$").expect("it is a valid pattern"));
    MARKER.is_match(word)
}

/// The share of `words` that are in `among`; 0 if there are none.
pub fn share(words: &HashSet<String>, among: &HashSet<String>) -> f64 {
    words.intersection(among).count() as f64 / words.len().max(1) as f64
}

/// The share of the smaller set that is in the other.
pub fn containment(one: &HashSet<String>, other: &HashSet<String>) -> f64 {
    share(one, other).max(share(other, one))
}

/// The English name of the text's language, if that is clear.
pub fn language(text: &str) -> Option<&'static str> {
    whatlang::detect(text).filter(whatlang::Info::is_reliable).map(|found| found.lang().eng_name())
}

/// The sentences, list items and table rows of `text`, each a verbatim slice of it.
pub fn sentences(text: &str) -> Vec<&str> {
    sentence_spans(text).into_iter().map(|span| &text[span]).collect()
}

/// The sentences as running text, in which each list item and table row has its own line.
pub fn joined(sentences: &[&str]) -> String {
    let mut text = String::new();
    for run in sentences.chunk_by(|one, next| !has_own_line(one) && !has_own_line(next)) {
        text += if text.is_empty() { "" } else { "\n" };
        text += &one_line(&run.join(" "));
    }
    text
}

pub fn has_own_line(sentence: &str) -> bool {
    is_row(sentence) || list_item(sentence).is_some()
}

/// Of these sentences, the one without which the one at `at` cannot be understood: what its pronoun points to, or the
/// line that introduces its list.
pub fn leaned_on(all: &[&str], at: usize) -> Option<usize> {
    let before = at.checked_sub(1).filter(|&before| !is_row(all[before]))?;
    if all[before].ends_with(':') || (points_back(all[at]) && list_item(all[at]).is_none()) {
        return Some(before);
    }
    list_item(all[at])?;
    (0..at)
        .rfind(|&earlier| all[earlier].ends_with(':') || list_item(all[earlier]).is_none())
        .filter(|&earlier| !all[earlier].ends_with('.'))
}

/// Where each of the [`sentences`] stands.
pub fn sentence_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (start, piece) in text.split_sentence_bound_indices() {
        match spans.last_mut() {
            Some(last) if continues(&text[last.clone()], piece) => last.end = start + piece.len(),
            _ => spans.push(start..start + piece.len()),
        }
    }
    let trimmed = |span: Range<usize>| {
        let start = span.end - text[span.clone()].trim_start().len();
        start..start + text[span].trim().len()
    };
    spans.into_iter().map(trimmed).filter(|span| !span.is_empty()).collect()
}

/// Unicode's rules end a sentence at every line break and after every initial; people do not.
fn continues(before: &str, next: &str) -> bool {
    let ending = before.trim_end();
    if is_row(before.trim_start()) || is_list_marker(before.trim()) {
        return !before.ends_with('\n');
    }
    let Some(last_word) = ending.split_whitespace().next_back() else { return false };
    if let Some(stem) = last_word.trim_start_matches('(').strip_suffix('.') {
        let initial = stem.len() == 1 && stem.chars().all(char::is_uppercase);
        let numbers = stem == NUMBER_ABBREVIATION
            && next.split_whitespace().next().is_some_and(|word| word.contains(char::is_numeric));
        return !before.ends_with('\n') && (initial || numbers || ABBREVIATIONS.contains(&stem));
    }
    let is_wrapped = before.ends_with('\n') && !ending.ends_with([':', '!', '?', '`', '>', '-', '=', '。']);
    let rest = next.trim_start_matches([' ', '\t']);
    let is_item = list_item(rest).is_some() || is_list_marker(rest.trim());
    let is_unfinished = ending.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let goes_on = rest.starts_with(char::is_lowercase)
        || (is_unfinished && rest.starts_with(|c: char| c.is_alphanumeric() || "(\"“`".contains(c)));
    is_wrapped && !is_item && goes_on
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
        assert_eq!(sentences("- It does not grant the (old)\n    trade names of\n    Orme.\n- Next").len(), 2);
        assert_eq!(
            sentences("1. Dry it.\n2. Fire it.\n| Acme Inc. | Paid. |"),
            ["1. Dry it.", "2. Fire it.", "| Acme Inc. | Paid. |"]
        );
    }
}
