//! How questions speak of figures.

use std::sync::LazyLock;

use ragwell_core::text::words;
use regex::Regex;

/// The number in "Figure 3" or "Fig. 2-1".
pub fn label(text: &str) -> Option<String> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bfig(?:ure|\.)?\s*(\d+(?:[-–.]\d+)*)").expect("it is a valid pattern"));
    Some(LABEL.captures(text)?[1].replace(['–', '.'], "-"))
}

/// Whether the question names a picture. Sales figures and a novel's plot are no pictures.
pub fn speaks_of_a_picture(question: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let plain = "chart|diagram|illustration|photo|photograph|picture|screenshot";
        let doubtful = "drawing|figure|graph|image|map|plot";
        let pattern = format!(
            r"(?i)\b(({plain})s?|(in|on|from) (the|this|that|which) ({doubtful})|({doubtful}) .*(show|depict)s?)\b"
        );
        Regex::new(&pattern).expect("it is a valid pattern")
    });
    PATTERN.is_match(question)
}

/// Whether the question is like "What does Figure 3 show?", which a phrase does not answer.
pub fn asks_what_is_shown(question: &str) -> bool {
    let words = words(question);
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["what", "does", "figure" | "fig", .., "show"] => true,
        ["what", "does", "the" | "this", _, "show"] => speaks_of_a_picture(question),
        _ => false,
    }
}
