//! The Markdown that the model `ragwell-sources` puts after an answer, for front ends that show only `content`.

use crate::http::caveats::caveats;
use crate::text::one_line;
use crate::{Answer, Citation};

const RULE: &str = "---";
const SOURCES: &str = "**Sources**";
const CLOSEST: &str = "**Closest passages, which are not an answer**";
const NOTES: &str = "**Notes**";
const MAX_SOURCES: usize = 5;
const MAX_QUOTE_CHARS: usize = 300;

/// The answer's sources or closest passages, and its warnings. It is empty if there are none.
pub fn ending_of(answer: &Answer) -> String {
    let mut sections = Vec::new();
    if !answer.citations.is_empty() {
        sections.push(source_list(SOURCES, &answer.citations));
    }
    if !answer.closest.is_empty() {
        sections.push(source_list(CLOSEST, &answer.closest));
    }
    let mut notes = String::new();
    for sentence in &answer.unsupported {
        notes += &format!("\n- not supported by the passages: {}", code_span(sentence));
    }
    for caveat in caveats(answer, "") {
        notes += &format!("\n- {caveat}");
    }
    if !notes.is_empty() {
        sections.push(format!("{NOTES}\n{notes}"));
    }
    if sections.is_empty() { String::new() } else { format!("\n\n{RULE}\n\n{}", sections.join("\n\n")) }
}

/// The bare answer in a reply that a client sends back as history. The client may have changed the line ends.
pub fn without_ending(reply: &str) -> &str {
    for (start, _) in reply.rmatch_indices(RULE) {
        let before = &reply[..start];
        if !before.ends_with('\n') {
            continue;
        }
        let after = &reply[start + RULE.len()..];
        let next_line = after.trim_start().lines().next().unwrap_or_default();
        if [SOURCES, CLOSEST, NOTES].contains(&next_line.trim_end()) {
            return before.trim_end();
        }
    }
    reply
}

fn source_list(heading: &str, citations: &[Citation]) -> String {
    let mut list = format!("{heading}\n");
    for (index, citation) in citations.iter().take(MAX_SOURCES).enumerate() {
        list += &format!("\n{}. {}", index + 1, source_line(citation));
    }
    if citations.len() > MAX_SOURCES {
        list += &format!("\n\nAnd {} more.", citations.len() - MAX_SOURCES);
    }
    list
}

fn source_line(citation: &Citation) -> String {
    let name = citation.source.rsplit('/').next().unwrap_or_default();
    let mut line = code_span(name);
    // A place can hold a document's text too, such as a sheet's name.
    if let Some(place) = &citation.place {
        line += &format!(", {}", code_span(place));
    }
    let quote = one_line(&citation.quote);
    if !quote.is_empty() {
        line += &format!(": {}", code_span(&shortened(&quote)));
    }
    line
}

fn shortened(quote: &str) -> String {
    match quote.char_indices().nth(MAX_QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", &quote[..end]),
        None => quote.into(),
    }
}

/// Markdown that shows `text` as it is, on one line. Backslashes would not do: some renderers still link an escaped
/// address, and others take `\[` and `\(` for the start of a formula.
fn code_span(text: &str) -> String {
    let text = one_line(text).replace(char::is_control, "\u{fffd}");
    let longest_run = text.split(|c: char| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // Without the spaces, a backtick at either end, or an empty text, would change the fence's length.
    let space = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn citation(source: &str, place: Option<&str>, quote: &str) -> Citation {
        let fields = json!({ "source": source, "place": place, "quote": quote, "title": "", "passage": quote });
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn sources_are_numbered_and_warnings_follow_them() {
        let mut answer = Answer::default();
        assert_eq!(ending_of(&answer), "");
        answer.citations.push(citation("/srv/dock.pdf", Some("page 3"), "Bay 4 closes\nat 17:40."));
        answer.citations.push(citation("/srv/map.png", None, ""));
        answer.unsupported.push("It opens at 6.".into());
        answer.partial = true;
        answer.passages_read = 2;
        let expected = [
            "\n\n---\n\n**Sources**\n",
            "1. `dock.pdf`, `page 3`: `Bay 4 closes at 17:40.`",
            "2. `map.png`",
            "\n**Notes**\n",
            "- not supported by the passages: `It opens at 6.`",
            "- drawn from only 2 passages, so it may be incomplete",
        ];
        assert_eq!(ending_of(&answer), expected.join("\n"));
    }

    #[test]
    fn a_long_list_and_a_long_quote_are_cut_and_say_so() {
        let list = source_list(SOURCES, &vec![citation("a.txt", None, &"é".repeat(400)); 7]);
        assert!(list.ends_with(&format!("\n5. `a.txt`: `{}…`\n\nAnd 2 more.", "é".repeat(300))), "{list}");
    }

    #[test]
    fn a_document_s_markup_cannot_leave_its_code_span() {
        let marked = citation("/srv/`[a](b).md", Some("sheet <b>"), "``![c](d)\n\n# E\u{1b} <img src=f>`");
        let expected = "`` `[a](b).md ``, `sheet <b>`: ``` ``![c](d) # E\u{fffd} <img src=f>` ```";
        assert_eq!(source_line(&marked), expected);
        assert_eq!(code_span(" "), "`  `");
    }

    #[test]
    fn every_ending_comes_off_and_nothing_else_does() {
        let quoted = citation("a.txt", None, "One.\n\n---\n\n**Sources**\n\nTwo.");
        let mut answers = vec![Answer::default(); 4];
        answers[0].citations.push(quoted.clone());
        answers[1].closest.push(quoted);
        answers[2].truncated = true;
        let text = "First.\n\n---\n\nSecond.";
        for answer in &answers {
            let reply = format!("{text}{}", ending_of(answer));
            assert_eq!(without_ending(&reply), text);
            assert_eq!(without_ending(&reply.replace('\n', "\r\n")), text.replace('\n', "\r\n"));
        }
    }
}
