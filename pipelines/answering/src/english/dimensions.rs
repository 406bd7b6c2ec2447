//! A thing's length is no answer to how wide it is.

use ragwell_core::text::words;

use super::words::is_among;

const DIMENSIONS: [&str; 4] = [
    "long length",
    "wide width broad across diameter",
    "deep depth shallow",
    "high height tall above elevation altitude",
];

/// Whether the question asks for one dimension, and the text gives only others.
pub fn differ(question: &str, text: &str) -> bool {
    let asking = words(question);
    let told = words(text);
    let is_asked = |names: &&str| asking.windows(2).any(|pair| pair[0] == "how" && is_among(&pair[1], names));
    let is_told = |names: &&str| told.iter().any(|word| is_among(word, names));
    // "How long" mostly asks for a time.
    DIMENSIONS[1..].iter().copied().find(is_asked).is_some_and(|asked| !is_told(&asked))
        && DIMENSIONS.into_iter().any(|names| is_told(&names))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_dimension_differs() {
        let texts = ["The ramp is 32 metres long.", "It is 32 metres long and 6 wide.", "It measures 32 by 6 metres."];
        assert_eq!(texts.map(|text| differ("How wide is the ramp?", text)), [true, false, false]);
        assert!(!differ("How long is the wait?", "The queue is two deep."));
    }
}
