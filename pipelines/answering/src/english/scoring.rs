//! The words that decide whether a reply matches its reference. Changing one changes every evaluation's outcomes.

const ARTICLES: &[&str] = &["a", "an", "the"];
/// Sharing one of these with a long reference earns a reply nothing.
const STOP_WORDS: &str = "and are as at be been but by can did do does for from had has have how i if in is it its \
    may no not of on or our so that their then there these they this those to was we were what when which who will \
    with would you your";
/// Each word's index is its value.
const NUMBER_WORDS: &[&str] =
    &["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
/// A reference that is a number followed by one of these still counts as that number.
pub const MAGNITUDES: &[&str] = &["thousand", "million", "billion"];

pub fn is_article(word: &str) -> bool {
    ARTICLES.contains(&word)
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|common| common == word)
}

/// The value of a small number that is spelled out in lower case.
pub fn number_of(word: &str) -> Option<f64> {
    NUMBER_WORDS.iter().position(|name| *name == word).map(|value| value as f64)
}
