//! Questions to start a conversation with.

use ragwell_core::Passage;
use ragwell_core::text::words;

use super::words::is_among;

const MAX_HEADING_WORDS: usize = 6;
const MAX_QUESTION_WORDS: usize = 16;
/// Headings with one of these words say nothing about their section.
const EMPTY_HEADINGS: &str = "introduction contents overview general summary notes references appendix index chapter \
    section part page slide sheet untitled";

/// A question that the passage answers, made from its heading. `None` if that names no topic.
pub fn about(passage: &Passage) -> Option<String> {
    let heading = passage.title.rsplit(" > ").next()?.trim_start_matches(|sign: char| !sign.is_alphabetic()).trim();
    let words = words(heading);
    if heading.ends_with('?') {
        return (words.len() <= MAX_QUESTION_WORDS).then(|| heading.into());
    }
    let is_topic = (1..=MAX_HEADING_WORDS).contains(&words.len())
        && !words.iter().any(|word| is_among(word, EMPTY_HEADINGS) || word.contains(char::is_numeric));
    is_topic.then(|| format!("Tell me about {}", heading.trim_end_matches([':', '.'])))
}

pub fn summary_of(file_name: &str) -> String {
    format!("Summarize {file_name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_heading_that_names_a_topic_gives_a_question() {
        let of = |title: &str| about(&Passage { title: title.into(), ..Passage::default() });
        assert_eq!(of("Handbook > 4.2 Sick leave:").unwrap(), "Tell me about Sick leave");
        assert_eq!(of("FAQ > Can I bring a dog?").unwrap(), "Can I bring a dog?");
        assert_eq!(["", "Handbook > Introduction", "Sheet1"].map(of), [None, None, None]);
    }
}
