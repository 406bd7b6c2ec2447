//! Finds the cells that a question mentions.

use std::collections::{BTreeMap, HashMap};

use ragwell_tables::Column;

use crate::english::tables::tokens::{Mask, Token, folded, indices, is_light, key, mask_of, pieces};

/// The most tokens of a question that one identifier is spread over.
const MAX_SPAN: usize = 8;
/// A longer cell is prose, and only its opening is searched.
const MAX_PIECES: usize = 60;

/// How well the tokens fit the cells, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// By an alias or a similar word.
    Loose,
    /// The cells hold the words among others.
    Part,
    Whole,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub mask: Mask,
    pub fit: Fit,
    /// Indices into the column's `texts`.
    pub codes: Vec<u32>,
}

/// The tokens that one piece of a cell equals, and those that it equals or resembles.
#[derive(Clone, Copy, Default)]
pub struct Matched {
    pub exact: Mask,
    pub any: Mask,
}

pub struct Matcher<'a> {
    tokens: &'a [Token],
    content: Mask,
    /// The letters and digits of each short run of tokens.
    runs: HashMap<String, Mask>,
    known: HashMap<&'a str, Matched>,
}

/// The letters and digits, with decimal points, so that "3.5" is not "35".
fn squeezed(pieces: &[&str]) -> String {
    pieces.iter().map(|piece| folded(piece)).collect()
}

/// As "Italy" and "Italian" are.
fn are_similar(one: &str, other: &str) -> bool {
    let shared = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let shorter = one.len().min(other.len());
    let ending = one.len().max(other.len()) - shared;
    let is_near = if shared == shorter { ending <= 4 } else { shared + 1 == shorter && ending <= 3 };
    shared >= 4 && is_near && one.starts_with(char::is_alphabetic)
}

pub fn matching(tokens: &[Token], key: &str) -> Matched {
    let mut matched = Matched::default();
    for (at, token) in tokens.iter().enumerate() {
        let is_exact = token.key == key;
        let is_near =
            token.aliases.iter().any(|alias| alias == key) || (!token.is_light && are_similar(&token.key, key));
        matched.exact |= Mask::from(is_exact) << at;
        matched.any |= Mask::from(is_exact || is_near) << at;
    }
    matched
}

impl<'a> Matcher<'a> {
    pub fn new(tokens: &'a [Token]) -> Self {
        let mut runs = HashMap::new();
        for start in 0..tokens.len() {
            for end in start + 1..=tokens.len().min(start + MAX_SPAN) {
                let text: String = tokens[start..end].iter().map(|token| token.text.as_str()).collect();
                if text.len() > 3 && text.contains(char::is_alphabetic) || text.len() > 6 {
                    runs.entry(text).or_insert(mask_of(start..end));
                }
            }
        }
        let content = (0..tokens.len()).filter(|&at| !tokens[at].is_light).fold(0, |mask, at| mask | 1 << at);
        Self { tokens, content, runs, known: HashMap::new() }
    }

    fn matched(&mut self, piece: &'a str) -> Matched {
        let tokens = self.tokens;
        // A large table has too many numbers to remember.
        if piece.bytes().all(|byte| byte.is_ascii_digit()) {
            let digits = piece.trim_start_matches('0');
            return matching(tokens, if digits.is_empty() { "0" } else { digits });
        }
        *self.known.entry(piece).or_insert_with(|| matching(tokens, &key(piece)))
    }

    /// Each set of tokens that some cells have. Numbers and dates are not searched: conditions on their values find them.
    pub fn mentions(&mut self, column: &'a Column) -> Vec<Mention> {
        let mut found: BTreeMap<(Mask, Fit), Vec<u32>> = BTreeMap::new();
        let is_large = column.texts.len() > 1000;
        for (code, (text, value)) in (0..).zip(column.texts.iter().zip(column.values())) {
            if is_large && (value.date.is_some() || (value.number.is_some() && !text.contains(' '))) {
                continue;
            }
            for place in self.places_of(text) {
                found.entry(place).or_default().push(code);
            }
        }
        let mut mentions = Vec::new();
        for (&(mask, fit), codes) in &found {
            // Whatever holds more of the question's words holds these too.
            let holders = found.iter().filter(|((other, other_fit), _)| other & mask == mask && *other_fit >= fit);
            let mut codes =
                if fit == Fit::Part { holders.flat_map(|(_, codes)| codes).copied().collect() } else { codes.clone() };
            codes.sort_unstable();
            codes.dedup();
            let is_within_a_whole = found
                .keys()
                .any(|&(other, other_fit)| other_fit == Fit::Whole && other & mask == mask && other != mask);
            if !is_within_a_whole {
                mentions.push(Mention { mask, fit, codes });
            }
        }
        mentions
    }

    fn places_of(&mut self, text: &'a str) -> Vec<(Mask, Fit)> {
        let mut pieces = pieces(text);
        pieces.truncate(MAX_PIECES);
        let matched: Vec<Matched> = pieces.iter().map(|piece| self.matched(piece)).collect();
        let mut places = Vec::new();
        for start in 0..matched.len() {
            let continued = if start > 0 { matched[start - 1].any << 1 } else { 0 };
            for at in indices(matched[start].any & !continued) {
                let is_at = |offset: usize, mask: Mask| {
                    mask.checked_shr((at + offset) as u32).is_some_and(|bits| bits & 1 == 1)
                };
                let length =
                    (0..matched.len() - start).take_while(|&offset| is_at(offset, matched[start + offset].any)).count();
                let is_exact = (0..length).all(|offset| is_at(offset, matched[start + offset].exact));
                let mask = mask_of(at..at + length);
                match (length == matched.len(), is_exact) {
                    (true, true) => places.push((mask, Fit::Whole)),
                    (_, true) if mask & self.content != 0 => places.push((mask & self.content, Fit::Part)),
                    (_, false) => places.push((mask, Fit::Loose)),
                    _ => {}
                }
            }
        }
        if places.iter().all(|(_, fit)| *fit != Fit::Whole) {
            places.extend(self.scattered(&pieces, &matched, &places));
            places.extend(self.runs.get(&squeezed(&pieces)).map(|mask| (*mask, Fit::Whole)));
        }
        places
    }

    /// The cell's words in another order, as "Ada Orme" has those of "Orme, Ada".
    fn scattered(&self, pieces: &[&str], matched: &[Matched], runs: &[(Mask, Fit)]) -> Option<(Mask, Fit)> {
        let longest =
            runs.iter().map(|(mask, _)| *mask).max_by_key(|mask| mask.count_ones()).filter(|_| runs.len() > 1)?;
        let centre = longest.trailing_zeros() as usize;
        let mut mask = longest;
        for one in matched.iter().filter(|one| one.exact & longest == 0) {
            let nearest = indices(one.exact & self.content).min_by_key(|at| at.abs_diff(centre));
            mask |= nearest.map_or(0, |at| 1 << at);
        }
        let is_whole = pieces.iter().zip(matched).all(|(piece, one)| one.exact & mask != 0 || is_light(&folded(piece)));
        (mask != longest).then_some((mask, if is_whole { Fit::Whole } else { Fit::Part }))
    }
}
