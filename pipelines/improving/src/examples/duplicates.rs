//! Near-duplicates, by MinHash.

use gaoya::minhash::{MinHashIndex, MinHasher, MinHasher32};
use ragwell_core::text::words;

const JACCARD: f64 = 0.9;
const BANDS: usize = 16;
const BAND_WIDTH: usize = 8;

type Sign = dyn Fn(&[String]) -> Vec<u32>;

/// The texts seen so far, as sets of word pairs.
pub struct Distinct {
    sign: Box<Sign>,
    index: MinHashIndex<u32, usize>,
}

impl Default for Distinct {
    fn default() -> Self {
        let hasher = MinHasher32::new(BANDS * BAND_WIDTH);
        let sign = Box::new(move |words: &[String]| hasher.create_signature(words.windows(words.len().clamp(1, 2))));
        Self { sign, index: MinHashIndex::new(BANDS, BAND_WIDTH, JACCARD) }
    }
}

impl Distinct {
    /// Adds the text, unless it nearly repeats an earlier one. Returns whether it was added.
    pub fn insert(&mut self, text: &str) -> bool {
        let signature = (self.sign)(&words(text));
        let is_new = self.index.query(&signature).is_empty();
        if is_new {
            self.index.insert(self.index.size(), signature);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_with_one_word_changed_repeats_and_one_with_a_fifth_changed_does_not() {
        let text = |changed: usize| {
            (0..100).map(|n| format!("{}{n} ", if n < changed { "x" } else { "w" })).collect::<String>()
        };
        let mut distinct = Distinct::default();
        assert_eq!([0, 1, 20].map(|changed| distinct.insert(&text(changed))), [true, false, true]);
        let questions = ["When does bay 4 close?", "when does  Bay 4 close", "When does bay 5 close?", "Why?", "Who?"];
        assert_eq!(questions.map(|question| distinct.insert(question)), [true, false, true, true, true]);
    }
}
