//! Finds where an answer came from by matching its words to the passages.

use std::collections::HashSet;

use ragwell_core::Passage;
use ragwell_core::text::holds_phrase;
use serde::{Deserialize, Serialize};

use crate::english::words::is_yes_or_no;
use crate::text::{content_words, sentences, share, stems};

/// A sentence is cited only if it has this share of the claim's words.
const MIN_SHARE: f64 = 0.3;

/// Where a part of an answer came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Citation {
    /// The file's path.
    pub source: String,
    /// The number of the page, slide or sheet, where the format has those.
    pub page: Option<u32>,
    /// The page in words, such as "slide 3" or "sheet Costs".
    pub place: Option<String>,
    /// The day of the file's last change, as YYYY-MM-DD.
    #[schemars(extend("format" = "date"))]
    pub date: Option<String>,
    /// A sentence or table row, verbatim. It is empty for a figure without a caption.
    pub quote: String,
    /// The headings above the quote.
    pub title: String,
    /// The passage that the quote stands in.
    pub passage: String,
    /// How much the adapter's context gate, if it has one, makes of that passage, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub weight: Option<f32>,
    /// The id of the picture, if the passage is a figure's caption or the text in an image.
    pub figure: Option<String>,
}

fn quoting(passage: &Passage, quote: &str) -> Citation {
    let Passage { source, page, place, date, title, text, weight, figure, .. } = passage.clone();
    Citation { source, page, place, date, quote: quote.into(), title, passage: text, weight, figure }
}

/// Cites a figure that the model looked at, by the opening of its caption.
pub fn of_figure(figure: &Passage) -> Citation {
    // "Figure 3." counts as a sentence.
    let opening = sentences(&figure.text)
        .into_iter()
        .take(2)
        .fold(0, |end, sentence| end + figure.text[end..].find(sentence).unwrap_or(0) + sentence.len());
    quoting(figure, figure.text[..opening].trim())
}

/// Cites the sentence of the passage that has most of the query's words, and the first among equals.
pub fn closest(query: &str, passage: &Passage) -> Citation {
    let asked = stems(query);
    let best =
        sentences(&passage.text).into_iter().rev().max_by_key(|sentence| stems(sentence).intersection(&asked).count());
    quoting(passage, best.unwrap_or_default())
}

/// The share of the answer's content words that the passages hold.
pub fn overlap(question: &str, answer: &str, passages: &[Passage]) -> f64 {
    let known = passages.iter().flat_map(|passage| content_words(&passage.titled())).collect();
    share(&claimed_words(question, answer), &known)
}

/// A bare yes or no claims something about the question's words.
fn claimed_words(question: &str, claim: &str) -> HashSet<String> {
    let words = content_words(claim);
    let is_bare = !words.is_empty() && words.iter().all(|word| is_yes_or_no(word));
    if is_bare { content_words(question) } else { words }
}

/// The best-matching sentence for each sentence of the answer. The question breaks ties, since a short answer
/// such as a year can stand in several places.
pub fn cite(question: &str, answer: &str, passages: &[Passage]) -> Vec<Citation> {
    let asked = content_words(question);
    let candidates: Vec<_> = passages
        .iter()
        .flat_map(|passage| {
            sentences(&passage.text).into_iter().map(move |quote| (passage, quote, content_words(quote)))
        })
        .collect();
    let mut citations: Vec<Citation> = Vec::new();
    for claim in sentences(answer) {
        let claimed = claimed_words(question, claim);
        let rank = |quote: &str, words: &HashSet<String>| {
            share(&claimed, words) + 0.5 * f64::from(holds_phrase(quote, claim)) + 0.25 * share(&asked, words)
        };
        // Reversed, so that among equals the first passage wins.
        let matching = candidates.iter().rev().filter(|(_, _, words)| share(&claimed, words) >= MIN_SHARE);
        // A caption also stands in its page's text.
        let best = matching.max_by(|a, b| {
            rank(a.1, &a.2).total_cmp(&rank(b.1, &b.2)).then(a.0.figure.is_some().cmp(&b.0.figure.is_some()))
        });
        if let Some((passage, quote, _)) = best {
            let citation = quoting(passage, quote);
            if !citations.iter().any(|cited| {
                (&cited.source, cited.page, &cited.quote) == (&citation.source, citation.page, &citation.quote)
            }) {
                citations.push(citation);
            }
        }
    }
    citations
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dock() -> [Passage; 1] {
        let text = "The cafe opens at 17:40. Bay 4 closes at 17:40. Bay 2 never closes.".into();
        [Passage { source: "dock.md".into(), text, ..Passage::default() }]
    }

    #[test]
    fn the_question_picks_among_sentences_that_hold_the_answer() {
        let citations = cite("When does bay 4 close?", "17:40", &dock());
        assert_eq!(citations.iter().map(|c| c.quote.as_str()).collect::<Vec<_>>(), ["Bay 4 closes at 17:40."]);
    }

    #[test]
    fn an_invented_answer_has_no_citation_and_no_support() {
        assert_eq!(cite("When does bay 4 close?", "see appendix", &dock()), []);
        assert_eq!(overlap("When?", "see appendix", &dock()), 0.0);
        assert_eq!(overlap("When?", "The cafe burned", &dock()), 0.5);
        assert_eq!(overlap("Is bay 4 wet?", "Yes.", &dock()), 2.0 / 3.0);
    }
}
