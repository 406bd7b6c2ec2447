//! The PDF library writes a page as Markdown, but does not escape the page's own text. A Markdown parser would lose
//! some of that text, so only the marks that the library adds are taken off.

use std::sync::LazyLock;

use ragwell_tables::markdown::{cells, is_rule};
use regex::Regex;

use crate::outline::Block;

static MARKS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        (r"<sup>([-−]?\d)", "^$1"),
        (r"</?(?:u|s|sub|sup)>", ""),
        (r"\[([^\]]*)\]\(https?://[^)]*\)", "$1"),
        (r"(^|[^0-9A-Za-z*])\*{1,3}([^*\s](?:[^*]*[^*\s])?)\*{1,3}", "$1$2"),
    ]
    .map(|(pattern, replacement)| (Regex::new(pattern).expect("a test compiles the patterns"), replacement))
});

static PICTURE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[Image: [^\]\s]*\]").expect("a test compiles it"));

/// In a page's plain text, the library names each picture.
pub fn without_pictures(text: &str) -> String {
    PICTURE.replace_all(text, "").into()
}

fn plain(text: &str) -> String {
    MARKS.iter().fold(text.into(), |text, (pattern, replacement)| pattern.replace_all(&text, *replacement).into())
}

pub fn blocks(markdown: &str) -> Vec<Block> {
    let (mut blocks, mut in_code, mut goes_on) = (Vec::new(), false, false);
    for line in markdown.lines() {
        let heading = line
            .split_once(' ')
            .filter(|(marks, _)| (1..=6).contains(&marks.len()) && marks.bytes().all(|mark| mark == b'#'));
        let is_row = line.strip_prefix('|').is_some_and(|row| row.trim_end().ends_with('|'));
        let block = match (heading, is_row) {
            _ if line.starts_with("```") || line.trim().is_empty() => {
                (in_code, goes_on) = (in_code != line.starts_with("```"), false);
                continue;
            }
            _ if in_code => Block::Paragraph(line.into()),
            (Some((marks, text)), _) => Block::Heading(marks.len() as u8, plain(text)),
            (_, true) if is_rule(line) && line.contains("---") => continue,
            (_, true) => Block::Table(vec![cells(line).iter().map(|cell| plain(cell)).collect()]),
            _ => Block::Paragraph(plain(line)),
        };
        match (blocks.last_mut().filter(|_| goes_on), block) {
            (Some(Block::Paragraph(text)), Block::Paragraph(line)) => text.extend(["\n", &line]),
            (Some(Block::Table(rows)), Block::Table(row)) => rows.extend(row),
            (_, block) => blocks.push(block),
        }
        goes_on = true;
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_and_the_page_s_own_signs_stay() {
        let marked = r"A **bold** and *slanted* <u>word</u>: 2*3*4 < 10<sup>3</sup>, C:\*.txt, <name>, a_b_c";
        assert_eq!(plain(marked), r"A bold and slanted word: 2*3*4 < 10^3, C:\*.txt, <name>, a_b_c");
    }
}
