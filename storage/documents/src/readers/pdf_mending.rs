//! Mends a page's text from the PDF library by what the page prints. The two may differ in their spaces.

use std::collections::HashMap;
use std::ops::Range;

use super::pdf_print::Overprint;
use crate::outline::Block;

/// A text's characters without its spaces, each with its offset.
fn printed(text: &str) -> Vec<(usize, char)> {
    text.char_indices().filter(|(_, sign)| !sign.is_whitespace()).collect()
}

fn span(window: &[(usize, char)]) -> Range<usize> {
    window.first().zip(window.last()).map_or(0..0, |(first, last)| first.0..last.0 + last.1.len_utf8())
}

/// Where a printed line stands in the paragraphs and headings, as whole words: each block's index, and the bytes there.
pub fn places(blocks: &[Block], line: &str) -> Vec<(usize, Range<usize>)> {
    let wanted = Vec::from_iter(line.chars().filter(|sign| !sign.is_whitespace()));
    let mut places = Vec::new();
    for (index, block) in blocks.iter().enumerate().filter(|_| !wanted.is_empty()) {
        let (Block::Paragraph(text) | Block::Heading(_, text)) = block else { continue };
        let signs = printed(text);
        let found = signs.windows(wanted.len()).filter(|window| window.iter().map(|(_, sign)| sign).eq(&wanted));
        let is_whole = |found: &Range<usize>| {
            !text[..found.start].ends_with(char::is_alphanumeric)
                && !text[found.end..].starts_with(char::is_alphanumeric)
        };
        places.extend(found.map(span).filter(is_whole).map(|found| (index, found)));
    }
    places
}

pub fn replace(blocks: &mut [Block], (index, span): (usize, Range<usize>), new: &str) {
    if let Block::Paragraph(text) | Block::Heading(_, text) = &mut blocks[index] {
        let before = text[..span.start].trim_end();
        let after = text[span.end..].trim_start();
        let gap = if new.is_empty() { " " } else { "\n" };
        *text = [before, new, after].into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(gap);
    }
}

pub fn texts(blocks: &mut [Block]) -> Vec<&mut String> {
    let mut texts = Vec::new();
    for block in blocks {
        match block {
            Block::Paragraph(text) | Block::Heading(_, text) => texts.push(text),
            Block::Table(rows) => texts.extend(rows.iter_mut().flatten()),
            Block::Figure(_) | Block::Comment(_) => {}
        }
    }
    texts
}

/// `line` is a whole line, and then its stretches, which are looked for if the library has split or marked it.
pub fn undouble_line(blocks: &mut [Block], line: &[Overprint]) {
    if let Some((whole, stretches)) = line.split_first()
        && !undouble(blocks, whole)
    {
        for stretch in stretches {
            undouble(blocks, stretch);
        }
    }
}

/// Puts `meant` in place of the characters that are `drawn`. They may be repeated by letter, by word or by line, so
/// their order is not compared.
fn undouble(blocks: &mut [Block], Overprint { meant, drawn }: &Overprint) -> bool {
    let length = drawn.chars().count();
    for text in texts(blocks) {
        let signs = printed(text);
        // How many of each character the window lacks.
        let mut lacking: HashMap<char, isize> = HashMap::new();
        let mut count = |sign: char, change: isize| {
            let own = lacking.entry(sign).or_default();
            *own += change;
            if *own == 0 {
                lacking.remove(&sign);
            }
            lacking.is_empty()
        };
        for sign in drawn.chars() {
            count(sign, 1);
        }
        for (end, &(_, sign)) in signs.iter().enumerate() {
            if end >= length {
                count(signs[end - length].1, 1);
            }
            if count(sign, -1) && drawn.starts_with(signs[end + 1 - length].1) && drawn.ends_with(sign) {
                text.replace_range(span(&signs[end + 1 - length..=end]), meant);
                return true;
            }
        }
    }
    false
}
