//! Lists of single words, and the stemmer.

use rust_stemmers::{Algorithm, Stemmer};

const FUNCTION_WORDS: &str = "a an and are as at be been but by did do does for from had has have he her his how in \
    is it its of on or s she that the their there they this to was were what when where which who why with";
/// A full stop after one of these ends no sentence.
pub const ABBREVIATIONS: &[&str] = &["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Fig", "vs", "approx", "e.g", "i.e"];
/// A full stop after it ends no sentence if a number follows.
pub const NUMBER_ABBREVIATION: &str = "No";
pub const QUESTION_WORDS: &[&str] = &["what", "when", "where", "which", "who", "whom", "whose", "why", "how"];
pub const NEGATIONS: &[&str] = &["not", "no", "never", "t", "cannot", "none", "nor", "neither", "nobody", "nothing"];
/// Words that speak of the answer or its sources, and claim nothing about the world.
pub const FRAMING: &str = "passage passages text context document documents based given provided according therefore \
    answer question here information mentioned mentions states stated following follow step steps sure also \
    additionally however overall can you your i";
/// A number after one of these points into the prompt or the answer, and is no fact.
pub const NUMBERED_PARTS: &[&str] = &["passage", "step"];
/// Words that ask for a whole list, and say nothing of its items.
pub const LIST_WORDS: &str = "all every mentioned listed";

/// Whether `word` is in a list of words with spaces between them.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn is_function_word(word: &str) -> bool {
    is_among(word, FUNCTION_WORDS)
}

pub fn is_yes_or_no(word: &str) -> bool {
    word == "yes" || word == "no"
}

pub fn stemmer() -> Stemmer {
    Stemmer::create(Algorithm::English)
}
