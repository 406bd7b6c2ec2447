//! Whether a question wants a phrase or whole sentences.

use ragwell_core::Style;
use ragwell_core::text::words;

use super::figures::asks_what_is_shown;
use super::kind::{self, Kind};
use super::wording::without_courtesy;

const ASKS_FOR_PROSE: &[&str] = &["why", "explain", "describe", "compare", "tell", "list"];
const AFTER_HOW: &[&str] = &["do", "does", "can", "could", "should", "would", "to"];

/// `style`, with `Auto` settled by the question.
pub fn for_question(style: Style, question: &str) -> Style {
    for_kind(style, kind::of(question), question)
}

/// Like [`for_question`], where the question's kind is known.
pub fn for_kind(style: Style, kind: Kind, question: &str) -> Style {
    if style != Style::Auto {
        return style;
    }
    if matches!(kind, Kind::Summary | Kind::Draft) || asks_what_is_shown(question) {
        return Style::Full;
    }
    let words = words(without_courtesy(question));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [first, ..] if ASKS_FOR_PROSE.contains(&first) => Style::Full,
        ["how", second, ..] if AFTER_HOW.contains(&second) => Style::Full,
        _ => Style::Short,
    }
}

/// `style`, with `Auto` settled by a labelled answer.
pub fn for_answer(style: Style, answer: &str) -> Style {
    if style == Style::Auto { of_answer(answer) } else { style }
}

/// The style that a labelled answer is written in.
pub fn of_answer(answer: &str) -> Style {
    let length = answer.split_whitespace().count();
    let is_sentence = length >= 5 && answer.ends_with(['.', '!']) && answer.starts_with(char::is_uppercase);
    if length > 15 || is_sentence { Style::Full } else { Style::Short }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_question_or_the_label_sets_the_style() {
        assert_eq!(for_question(Style::Auto, "How many bays are there?"), Style::Short);
        assert_eq!(for_question(Style::Auto, "How do I bleed the pump?"), Style::Full);
        let about_pictures = ["What does Figure 3-1 show?", "What does this photo show?", "What does the bar show?"];
        assert_eq!(about_pictures.map(|one| for_question(Style::Auto, one)), [Style::Full, Style::Full, Style::Short]);
        assert_eq!(for_question(Style::Short, "Why?"), Style::Short);
        assert_eq!(of_answer("at 17:40"), Style::Short);
        assert_eq!(of_answer("Bay 4 closes at 17:40."), Style::Full);
    }
}
