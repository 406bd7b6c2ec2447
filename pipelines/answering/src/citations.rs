//! Finds where an answer came from by matching its words to the passages.

use std::collections::HashSet;

use ragwell_core::Passage;
use ragwell_core::text::{holds_phrase, words};
use serde::{Deserialize, Serialize};

use crate::english::words::is_yes_or_no;
use crate::text::{content_words, has_digit, keys, sentences, share, stems};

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
    /// The answer's sentences that rest on the quote.
    #[serde(default)]
    pub supports: Vec<String>,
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

pub fn quoting(passage: &Passage, quote: &str) -> Citation {
    let Passage { source, page, place, date, title, text, weight, figure, .. } = passage.clone();
    Citation {
        source,
        page,
        place,
        date,
        quote: quote.into(),
        supports: Vec::new(),
        title,
        passage: text,
        weight,
        figure,
    }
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
    quoting(passage, closest_sentence(query, passage))
}

pub(crate) fn closest_sentence<'a>(query: &str, passage: &'a Passage) -> &'a str {
    let asked = stems(query);
    let all = sentences(&passage.text).into_iter().rev();
    all.max_by_key(|sentence| stems(sentence).intersection(&asked).count()).unwrap_or_default()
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

/// A sentence or a table row of a passage.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub passage: &'a Passage,
    pub quote: &'a str,
}

/// The sentence or row that a claim most likely came from. It has the claim's numbers if any has. The question breaks
/// ties, since a short answer such as a year can stand in several places.
pub(crate) fn source_of<'a>(question: &str, claim: &str, passages: &'a [Passage]) -> Option<Place<'a>> {
    let asked = keys(question);
    let is_verdict = words(claim).iter().all(|word| is_yes_or_no(word));
    let claimed = if is_verdict { asked.clone() } else { keys(claim) };
    // What the claim adds to the question is what has to be found.
    let news = Some(&claimed - &asked).filter(|news| !news.is_empty()).unwrap_or(claimed.clone());
    let numbers: HashSet<String> = news.iter().filter(|key| has_digit(key)).cloned().collect();
    let mut best: Option<(f64, Place)> = None;
    for passage in passages {
        let headings = keys(&passage.under_headings(""));
        for quote in sentences(&passage.text) {
            let own = keys(quote);
            let context = &own | &headings;
            let is_verbatim = holds_phrase(quote, claim);
            // A caption also stands in its page's text.
            let rank = share(&news, &own)
                + 0.3 * share(&news, &context)
                + share(&numbers, &own)
                + 0.2 * f64::from(is_verbatim)
                + 0.4 * share(&asked, &own)
                + 0.2 * share(&asked, &context)
                + 1e-6 * f64::from(passage.figure.is_some());
            let matches = is_verbatim || share(&claimed, &own).max(share(&news, &context)) >= MIN_SHARE;
            if matches && best.is_none_or(|(highest, _)| rank > highest) {
                best = Some((rank, Place { passage, quote }));
            }
        }
    }
    best.map(|(_, place)| place)
}

/// A citation for each sentence of the answer that has a source. Sentences with the same source share one.
pub fn cite(question: &str, answer: &str, passages: &[Passage]) -> Vec<Citation> {
    let mut citations = Vec::new();
    for claim in sentences(answer) {
        if let Some(place) = source_of(question, claim, passages) {
            add(&mut citations, place, claim);
        }
    }
    citations
}

pub(crate) fn add(citations: &mut Vec<Citation>, Place { passage, quote }: Place, claim: &str) {
    let is_it = |cited: &Citation| cited.source == passage.source && cited.page == passage.page && cited.quote == quote;
    let index = citations.iter().position(is_it).unwrap_or_else(|| {
        citations.push(quoting(passage, quote));
        citations.len() - 1
    });
    citations[index].supports.push(claim.into());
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
