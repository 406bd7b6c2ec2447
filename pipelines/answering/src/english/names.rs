//! The names in a text, known by their capital letters, and the parties that a document's opening names.

use std::collections::HashSet;

use ragwell_core::text::words;

use super::dates::is_month_or_day;
use super::words::{PREPOSITIONS, VERBS, is_among, is_english, is_light_word};
use crate::text::{has_digit, is_row, keys, sentences, word_count};

/// These may stand inside a name, as in "Bank of Leith".
const JOINERS: &str = "of de von van der la &";
const AGREEMENTS: &str = "agreement contract lease deed licence license invoice proposal quotation";
const PARTY_WORDS: &str = "between party parties landlord tenant client customer supplier";
const UNITS: &str = "minute hour day week month year time euro pound dollar percent per km kg metre meter mile people \
    person guest million billion thousand am pm";
/// A line with no more words than this, and no full stop, is a title, a header or a field.
const HEADER_WORDS: usize = 12;

/// Runs of capitalised words, and identifiers such as `AB-12`. A word that only opens its sentence is none.
pub fn names(text: &str) -> Vec<String> {
    // German capitalises every noun, and a headline every word.
    let is_shouted = text
        .split_whitespace()
        .skip(1)
        .filter(|word| is_among(&word.to_lowercase(), "the is does what a"))
        .any(|word| word.len() > 1 && word != "The" && word.starts_with(char::is_uppercase));
    if !is_english(text) || is_shouted {
        return Vec::new();
    }
    sentences(text).into_iter().flat_map(|sentence| names_in(sentence, false)).collect()
}

/// The words that would be names if they were no ordinary words: those in lower case after "in", "for" or "at".
pub fn possible_names(question: &str) -> Vec<String> {
    let words = words(question);
    let is_bare = |word: &str| {
        word.len() > 3
            && !["ing", "ed", "ly", "ion", "s", "ment", "ance", "ence"].iter().any(|ending| word.ends_with(ending))
    };
    let fits = |pair: &&[String]| {
        is_among(&pair[0], "in for at with from")
            && is_bare(&pair[1])
            && pair[1].chars().all(|c| c.is_ascii_lowercase())
    };
    words.windows(2).filter(fits).map(|pair| pair[1].clone()).collect()
}

fn names_in(sentence: &str, counts_first_word: bool) -> Vec<String> {
    let tokens: Vec<&str> = sentence.split_whitespace().collect();
    let bare = |at: usize| {
        let word = tokens[at].trim_matches(|c: char| !c.is_alphanumeric() && c != '&');
        word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word)
    };
    let is_capital = |at: usize| {
        let word = bare(at);
        let is_identifier = has_digit(word) && word.starts_with(char::is_alphabetic);
        let is_common = words(word).iter().all(|part| is_light_word(part) || is_month_or_day(part));
        (word.starts_with(char::is_uppercase) || is_identifier) && !is_common
    };
    let goes_on = |at: usize| at + 1 < tokens.len() && tokens[at].ends_with(bare(at));
    let mut found = Vec::new();
    let mut start = usize::from(!counts_first_word);
    while start < tokens.len() {
        let mut end = start;
        if is_capital(start) {
            while goes_on(end) {
                let is_joined = is_among(bare(end + 1), JOINERS) && goes_on(end + 1) && is_capital(end + 2);
                if !is_joined && !is_capital(end + 1) {
                    break;
                }
                end += 1 + usize::from(is_joined);
            }
            found.push((start..=end).map(bare).collect::<Vec<_>>().join(" "));
        }
        start = end + 1;
    }
    found
}

/// What an opening says that its document is about: its title, header and front matter, and an agreement's parties.
pub fn subjects(opening: &str) -> Vec<String> {
    let has = |text: &str, list: &str| words(text).iter().any(|word| is_among(word, list));
    let is_agreement = has(opening, AGREEMENTS) && has(opening, PARTY_WORDS);
    let mut found = Vec::new();
    let mut is_in_head = true;
    for line in opening.lines().map(str::trim).filter(|line| word_count(line) > 0) {
        let is_short = word_count(line) <= HEADER_WORDS && !is_row(line);
        is_in_head &= is_short && !line.ends_with(['.', '?']);
        if is_in_head {
            found.push(line.trim_start_matches(['#', '-', ' ']).to_string());
        } else if is_agreement && (is_short || has(line, PARTY_WORDS)) {
            // Quotation marks hold defined terms, which every agreement has.
            let undefined: Vec<&str> = line.split(['"', '“', '”']).step_by(2).collect();
            found.extend(names_in(&undefined.join(", "), true));
        }
    }
    found
}

/// Each word that a number follows, with that number: "bay 4" and "clause 5.2" name one thing among its like.
pub fn numbered(text: &str) -> HashSet<(String, String)> {
    let tokens: Vec<&str> = text.split_whitespace().collect();
    let pair = |at: usize| {
        let noun = tokens[at].to_lowercase();
        let number = tokens[at + 1].trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_noun = noun.chars().all(char::is_alphabetic)
            && !is_month_or_day(&noun)
            && !is_among(&noun, VERBS)
            && !is_among(&noun, PREPOSITIONS);
        // In "costs 30 euros" the number is an amount.
        let has_unit = number == tokens[at + 1]
            && tokens
                .get(at + 2)
                .and_then(|next| words(next).pop())
                .is_some_and(|next| is_among(next.trim_end_matches('s'), UNITS));
        let is_number = number.starts_with(|c: char| c.is_ascii_digit())
            && !number.contains([':', ','])
            && !tokens[at + 1].contains('%');
        let key = keys(&noun).into_iter().next().filter(|_| is_noun && is_number && !has_unit)?;
        Some((key, number.to_lowercase()))
    };
    (0..tokens.len().saturating_sub(1)).filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_runs_of_capitals_and_identifiers() {
        let question = "Did I pay the Bank of Leith, Orme Bros or Ana's firm for part ab-12 on Monday?";
        assert_eq!(names(question), ["Bank of Leith", "Orme Bros", "Ana", "ab-12"]);
        for none in ["What Is The Night Fare?", "Wie lang ist die Überfahrt nach Skelder?", "Fares rose. Tea is free."]
        {
            assert_eq!(names(none), [""; 0], "{none}");
        }
    }

    #[test]
    fn an_opening_gives_its_head_and_an_agreement_its_parties() {
        let agreement = "Mooring agreement\n\nIt is made between Orme Marine of Leith (the \"Harbour Company\") and Ana Reyes, who keeps a boat there.";
        assert_eq!(subjects(agreement), ["Mooring agreement", "Orme Marine of Leith", "Ana Reyes"]);
        assert_eq!(subjects("---\nclient: orme\n---\n\nAna Reyes rows to Leith.\nSkelder"), ["client: orme"]);
    }
}
