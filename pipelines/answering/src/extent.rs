//! How much of the text around a sentence is quoted with it.

use std::ops::Range;

use crate::english::words::points_back;
use crate::text::{is_headline, is_row, list_item, sentence_spans, word_count};

/// The length of a reply that gives an answer with its conditions.
pub const PROSE_WORDS: usize = 72;
const LIST_WORDS: usize = 600;
/// After this many words, a heading ends the quotation.
const ENOUGH_WORDS: usize = 30;
const TITLE_WORDS: usize = 5;

/// The whole list that the sentence at `start` is in or leads to, with the sentence that introduces it.
pub fn list_near(text: &str, start: usize, budget: usize) -> Option<Range<usize>> {
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        lines.extend((!line.trim().is_empty()).then_some(offset..offset + line.trim_end().len()));
        offset += line.len();
    }
    // Numbered clauses are paragraphs, each of which stands alone.
    let is_item =
        |line: &Range<usize>| list_item(&text[line.clone()]).is_some_and(|item| word_count(item) <= budget.max(40));
    let belongs = |at: usize| {
        let is_wrapped = at > 0
            && text[lines[at - 1].end..lines[at].start].matches('\n').count() == 1
            && text[lines[at].clone()].starts_with(|c: char| c.is_lowercase() || c.is_whitespace());
        is_item(&lines[at]) || is_wrapped
    };
    let own = lines.iter().rposition(|line| line.start <= start)?;
    let is_near = |&at: &usize| at == own || word_count(&text[start..lines[at].start]) <= budget / 2;
    let item = (own..lines.len()).take_while(is_near).find(|&at| is_item(&lines[at]))?;
    let first = (0..=item).rev().take_while(|&at| belongs(at)).filter(|&at| is_item(&lines[at])).last()?;
    let last = (item..lines.len()).take_while(|&at| belongs(at)).last()?;
    let introduction =
        sentence_spans(&text[..lines[first].start]).pop().filter(|span| text[span.clone()].ends_with(':'));
    let from = introduction.map_or(lines[first].start, |span| span.start).min(start);
    let indent = text[from..].len() - text[from..].trim_start().len();
    (last > first).then_some(from + indent..lines[last].end)
}

/// Ends a list that is too long after a whole line, and says so.
pub fn within_limit(text: &str, list: Range<usize>) -> (Range<usize>, bool) {
    let mut end = list.start;
    let mut count = 0;
    for line in text[list.clone()].split_inclusive('\n') {
        count += word_count(line);
        if count > LIST_WORDS && end > list.start {
            return (list.start..list.start + text[list.start..end].trim_end().len(), true);
        }
        end += line.len();
    }
    (list, false)
}

/// The sentence at `start` and as many of its neighbours as fit, the later ones first. A table's row stands alone.
pub fn prose_around(text: &str, start: usize, budget: usize) -> Range<usize> {
    let spans = sentence_spans(text);
    let own = spans.iter().rposition(|span| span.start <= start).unwrap_or(0);
    let sentence = |at: usize| &text[spans[at].clone()];
    let fits = |first: usize, last: usize| word_count(&text[spans[first].start..spans[last].end]) <= budget;
    if !is_prose(sentence(own)) {
        return spans[own].clone();
    }
    let needs_previous = own > 0 && points_back(sentence(own)) && is_prose(sentence(own - 1)) && fits(own - 1, own);
    let mut first = own - usize::from(needs_previous);
    let last = last_that_fits(text, &spans, first, budget).max(own);
    while first > 0
        && is_prose(sentence(first - 1))
        && !is_headline(sentence(first - 1))
        && fits(first - 1, last)
        && !text[spans[first - 1].end..spans[first].start].contains("\n\n")
    {
        first -= 1;
    }
    spans[first].start..spans[last].end
}

/// The text's first sentence, and as many of the next as fit.
pub fn opening(text: &str, budget: usize) -> &str {
    let spans = sentence_spans(text);
    if spans.is_empty() { "" } else { &text[..spans[last_that_fits(text, &spans, 0, budget)].end] }
}

fn is_prose(sentence: &str) -> bool {
    !is_row(sentence) && !sentence.ends_with('?')
}

/// A quotation does not run on into the next subject or a page's menu, nor end with a heading or a colon.
fn last_that_fits(text: &str, spans: &[Range<usize>], first: usize, budget: usize) -> usize {
    let sentence = |at: usize| &text[spans[at].clone()];
    let length = |last: usize| word_count(&text[spans[first].start..spans[last].end]);
    let is_item = |at: usize| list_item(sentence(at)).is_some();
    // As in "7. Disclaimer of Warranty."
    let is_a_clause_title = |at: usize| {
        at > first
            && is_item(at)
            && !is_item(at - 1)
            && !sentence(at - 1).ends_with(':')
            && word_count(sentence(at)) <= TITLE_WORDS
    };
    let is_heading = |at: usize| is_headline(sentence(at)) || is_a_clause_title(at);
    let is_finished = |at: usize| !is_heading(at) && !sentence(at).ends_with(':');
    let opens_a_subject = |at: usize| {
        let is_on_a_new_line = text[spans[at - 1].end..spans[at].start].contains('\n');
        let is_next_bullet = is_item(first) && is_item(at) && !sentence(at).starts_with(char::is_numeric);
        is_next_bullet || (is_heading(at) && is_on_a_new_line && is_finished(at - 1) && length(at - 1) >= ENOUGH_WORDS)
    };
    let belongs = |&at: &usize| is_prose(sentence(at)) && length(at) <= budget && !opens_a_subject(at);
    let last = (first + 1..spans.len()).take_while(belongs).last().unwrap_or(first);
    let Some(finished) = (first..=last).rfind(|&at| is_finished(at)) else { return last };
    // Short lines after a colon are a list without bullets.
    let has_items = finished + 1 < last && sentence(finished + 1).ends_with(':');
    if has_items { last } else { finished }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_leaves_out_menus_headings_and_dangling_colons_but_keeps_a_bare_list() {
        let fact = "A kit is what a household needs after a storm.";
        for rest in [
            "\n\nHome\nContact us\nPrivacy",
            " There are other points, like:",
            "\n\nLaunching your boat",
            "\n\n7. Limits of Cover.",
        ] {
            assert_eq!(opening(&format!("{fact}{rest}"), PROSE_WORDS), fact);
        }
        let with_items = format!("{fact} It holds:\nWater\nA torch");
        assert_eq!(opening(&with_items, PROSE_WORDS), with_items);
        let long = format!("{fact} {fact} {fact}");
        assert_eq!(opening(&format!("{long}\n\nParking\n\nCars stand at the back."), PROSE_WORDS), long);
        assert_eq!(
            opening("- No pets. Guide dogs may come.\n- No fires.", PROSE_WORDS),
            "- No pets. Guide dogs may come."
        );
        assert_eq!(opening("", PROSE_WORDS), "");
    }
}
