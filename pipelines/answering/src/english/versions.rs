//! The words that tell one version of a document from another.

use std::sync::LazyLock;

use ragwell_core::text::{holds_phrase, words};
use regex::Regex;

use super::dates::{Date, first_date, month_number};
use super::words::is_among;

const OUTDATED: &str = "old older archive archived superseded obsolete previous former deprecated expired replaced";
const CURRENT: &str = "current latest final new updated revised signed";
/// Words of a file's name that say nothing of its subject.
const OTHER_MARKS: &str = "draft copy v ver version rev revision fy re fw fwd";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Outdated,
    Draft,
    Unmarked,
    Current,
}

/// The words of a path or a title, with letters and digits apart.
fn pieces(name: &str) -> Vec<String> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\p{L}+|\d+").expect("it is a valid pattern"));
    PIECE.find_iter(name).map(|piece| piece.as_str().to_lowercase()).collect()
}

/// What the versions of a document have in common: its name without dates, version numbers and words such as "old".
pub fn family_name(name: &str) -> Vec<String> {
    let pieces = pieces(name);
    let has_date = first_date(name).is_some();
    let is_mark = |at: usize| {
        let piece = pieces[at].as_str();
        let Ok(number) = piece.parse::<u32>() else {
            let is_listed = [OUTDATED, CURRENT, OTHER_MARKS].iter().any(|list| is_among(piece, list));
            return is_listed || (has_date && month_number(piece).is_some());
        };
        let counts_versions = pieces[..at].iter().rev().take(2).any(|before| is_among(before, OTHER_MARKS));
        (1990..2100).contains(&number) || (piece.len() <= 2 && (has_date || counts_versions))
    };
    (0..pieces.len()).filter(|&at| !is_mark(at)).map(|at| pieces[at].clone()).collect()
}

/// What a document's path and opening say of its standing.
pub fn standing(path: &str, opening: &str) -> Standing {
    static WITHDRAWN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)\b(superseded|replaced) by\b|\bno longer (in force|valid|applies)\b|^\W*(status: *)?(superseded|obsolete|archived|withdrawn)\b")
            .expect("it is a valid pattern")
    });
    let pieces = pieces(path);
    let has = |list: &str| pieces.iter().any(|piece| is_among(piece, list));
    if has(OUTDATED) || (WITHDRAWN.is_match(opening) && !replaces_others(opening)) {
        Standing::Outdated
    } else if has("draft drafts") {
        Standing::Draft
    } else if has(CURRENT) {
        Standing::Current
    } else {
        Standing::Unmarked
    }
}

pub fn replaces_others(opening: &str) -> bool {
    let phrases = ["replaces", "supersedes", "replaced by this", "superseded by this"];
    phrases.iter().any(|phrase| holds_phrase(opening, phrase))
}

/// The date that an opening gives for the document itself.
pub fn own_date(opening: &str) -> Option<Date> {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)(\b(effect(ive)?|in force|valid from|applies from|as of|updated|revised|issued|dated|adopted)\b|^\W*date:)(.{0,45})")
            .expect("it is a valid pattern")
    });
    CUE.captures_iter(opening).find_map(|found| first_date(found.get(4)?.as_str()))
}

/// The 2 and 1 of "v2.1" or "revision 2.1".
pub fn version_number(text: &str) -> Option<Vec<u32>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:^|[^\p{L}])(?:v|ver|version|rev|revision)[ .:_-]*(\d{1,3}(?:\.\d{1,3})*)(?:$|\D)")
            .expect("it is a valid pattern")
    });
    NUMBER.captures(text)?[1].split('.').map(|part| part.parse().ok()).collect()
}

/// Whether the question is about what used to hold. In "How do I return my old laptop?" it is not. `family` are the
/// words of the document's name.
pub fn asks_for_older(question: &str, family: &[String]) -> bool {
    let words = words(question);
    let is_past = words.iter().any(|word| is_among(word, "was were did"));
    let names_a_document = |word: &String| is_among(word, "version edition policy document") || family.contains(word);
    let qualifies = |at: usize| {
        let next = &words[at + 1..words.len().min(at + 3)];
        let is_a_time = next.first().is_some_and(|word| is_among(word, "year month week day"));
        at > 0 && is_among(&words[at - 1], "the an our") && !is_a_time && (is_past || next.iter().any(names_a_document))
    };
    let is_older = |at: usize| (is_among(&words[at], OUTDATED) || words[at] == "earlier") && qualifies(at);
    (0..words.len()).any(is_older) || (is_past && words.iter().any(|word| is_among(word, "previously formerly")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_question_about_what_used_to_hold_asks_for_an_older_version() {
        let asks = |question| asks_for_older(question, &["leave".into()]);
        assert!(["What does the old leave policy say?", "What was the previous allowance?"].into_iter().all(asks));
        assert!(!["How do I return my old laptop?", "What was left from the previous year?"].into_iter().any(asks));
    }

    #[test]
    fn versions_share_a_family_name_and_numbered_documents_do_not() {
        for name in [
            "Fares 2023",
            "fares_v2.1",
            "OLD fares (copy 2)",
            "fares-2026-03-05",
            "Re: Fares",
            "fares March 2026 final",
        ] {
            assert_eq!(family_name(name), ["fares"], "{name}");
        }
        assert_ne!(family_name("invoice-17"), family_name("invoice-18"));
    }
}
