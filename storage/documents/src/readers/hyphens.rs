//! Joins the words that a printed page splits at its line ends, and spells out its ligatures.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pdf_mending::texts;
use crate::outline::Block;

/// A hyphen before one of these may stand for a word that is left out, as in "short- and long-term".
const CONJUNCTIONS: [&str; 6] = ["and", "or", "nor", "to", "through", "versus"];
/// In these languages it nearly always does.
const OTHER_CONJUNCTIONS: [&str; 6] = ["und", "oder", "bzw", "sowie", "och", "og"];
/// One of the first kind and one of the second make a compound.
const FIRST_HALVES: &str = "first second third long short high low full part mid large small real end one two three";
const SECOND_HALVES: &str = "class cost dimensional hand level party quality range risk scale term time user way year";
/// These keep their hyphen.
const PREFIXES: [&str; 8] = ["self", "well", "non", "half", "all", "ex", "cross", "anti"];
/// Shorter words are often syllables too.
const LEAST_WORD: usize = 4;
const LIGATURES: [(char, &str); 7] =
    [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl"), ('ﬅ', "st"), ('ﬆ', "st")];

static SPLIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"((?:\S*[-@/])?)(\p{L}+)([-‐\u{ad}])\s+(\p{Ll}+)").expect("a test compiles it"));

pub fn mend<'a>(pages: impl Iterator<Item = &'a mut Vec<Block>>) {
    let mut all = Vec::new();
    for blocks in pages {
        join_paragraphs(blocks);
        all.extend(texts(blocks));
    }
    let mut known = HashSet::new();
    for text in &mut all {
        **text = without_ligatures(text);
        let whole = SPLIT.replace_all(text, " ");
        for compound in whole.split(|c: char| !c.is_alphabetic() && c != '-') {
            known.extend(compound.split('-').chain([compound]).map(str::to_lowercase));
        }
    }
    for text in all {
        *text = SPLIT.replace_all(text, |split: &Captures| joined(split, text, &known)).replace('\u{ad}', "");
    }
}

pub fn without_ligatures(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for sign in text.chars() {
        match LIGATURES.iter().find(|(ligature, _)| *ligature == sign) {
            Some((_, letters)) => plain += letters,
            None => plain.push(sign),
        }
    }
    plain
}

/// A word may be split between two paragraphs, where a column ends.
fn join_paragraphs(blocks: &mut Vec<Block>) {
    blocks.dedup_by(|next, last| {
        let (Block::Paragraph(last), Block::Paragraph(next)) = (last, next) else { return false };
        let is_split = last.strip_suffix(['-', '\u{ad}']).is_some_and(|stem| stem.ends_with(char::is_alphabetic));
        let goes_on = is_split && next.starts_with(char::is_lowercase);
        if goes_on {
            last.extend([" ", next]);
        }
        goes_on
    });
}

/// `known` are the words that the document has in one piece.
fn joined(split: &Captures, text: &str, known: &HashSet<String>) -> String {
    let (whole, [compound, first, hyphen, second]) = split.extract();
    let has = |word: &str| known.contains(&word.to_lowercase());
    let is_word = |half: &str| half.chars().count() >= LEAST_WORD && has(half);
    let is_among = |word: &str, all: &str| all.split(' ').any(|one| one.eq_ignore_ascii_case(word));
    let next_word = text[split.get_match().end()..].split_whitespace().next().unwrap_or_default();
    let is_address = compound.contains('@') || compound.contains("//");
    let is_compound = is_among(first, FIRST_HALVES) && is_among(second, SECOND_HALVES)
        || has(&format!("{compound}{first}-{second}"))
        || PREFIXES.contains(&first.to_lowercase().as_str())
            && second.len() >= LEAST_WORD
            && (first.len() > 3 || has(second))
        || first.chars().count() == 1
        || (is_word(first) || compound.ends_with('-')) && is_word(second);
    match () {
        () if is_address => format!("{compound}{first}-{second}"),
        () if hyphen == "\u{ad}" || has(&format!("{first}{second}")) => format!("{compound}{first}{second}"),
        () if OTHER_CONJUNCTIONS.contains(&second) => whole.into(),
        () if CONJUNCTIONS.contains(&second) && (has(first) || next_word.contains('-')) => whole.into(),
        () if is_compound => format!("{compound}{first}-{second}"),
        () => format!("{compound}{first}{second}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_word_is_joined_and_a_compound_keeps_its_hyphen() {
        let given = [
            "An ef- ﬁcient, self- service ramp for short- and long-term use, with- out a low- tide stop. It pro-",
            "vides an x- ray, and a harbour- master\u{ad} ship. The low-tide berth is the master's, in the harbour.",
        ];
        let mut pages = [Vec::from(given.map(|text| Block::Paragraph(text.into())))];
        mend(pages.iter_mut());
        let mended = texts(&mut pages[0]);
        let expected = "An efficient, self-service ramp for short- and long-term use, without a low-tide stop. It provides an x-ray,";
        assert!(mended.len() == 1 && mended[0].starts_with(expected), "{mended:?}");

        let mut pages = [vec![Block::Paragraph("A third- party vend- or, at ana@north- quay.example.".into())]];
        mend(pages.iter_mut());
        assert_eq!(texts(&mut pages[0]), ["A third-party vendor, at ana@north-quay.example."]);
    }
}
