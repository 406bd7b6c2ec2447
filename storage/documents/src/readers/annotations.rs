//! How every format's comments, checkboxes and page margins read.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::outline::{Block, one_line};

/// Enough of the commented text to find it.
const ANCHOR_CHARS: usize = 120;

/// `anchor` is the text or the cell that the comment is about.
pub fn comment(author: &str, anchor: &str, text: &str) -> Option<Block> {
    let text = Some(one_line(text)).filter(|text| !text.is_empty())?;
    let anchor: String = one_line(anchor).chars().take(ANCHOR_CHARS).collect();
    let by = if author.trim().is_empty() { String::new() } else { format!(" by {}", one_line(author)) };
    let on = if anchor.is_empty() { String::new() } else { format!(" on “{anchor}”") };
    Some(Block::Comment(format!("Comment{by}{on}: {text}")))
}

/// The small models have no token for these boxes, so their state is said in words too.
pub fn checkbox(is_ticked: bool) -> &'static str {
    if is_ticked { "☒ (ticked) " } else { "☐ (not ticked) " }
}

/// The lines of headers and footers, each once, and without those that only number the page.
pub fn margins(mut lines: Vec<String>) -> Vec<Block> {
    static FOLIO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\W*(page)?\W*(\d{1,3} ?((of|/) ?\d{1,3})?)?\W*$").expect("a test compiles it")
    });
    let mut seen = HashSet::new();
    lines.retain(|line| !FOLIO.is_match(line) && seen.insert(line.clone()));
    lines.into_iter().map(Block::Paragraph).collect()
}
