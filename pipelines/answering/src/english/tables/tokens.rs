//! Cuts questions, cells and column names into the same pieces, so that `AB-12` meets `ab12` and "Hinges" meets "hinge".

use std::ops::Range;

use ragwell_tables::{Amount, Decimal, english};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::forms;
use crate::english::words::{american, is_among, is_light_word, stemmer};

/// A set of a question's tokens, one bit each.
pub type Mask = u64;

const CARDINALS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty";
const ORDINALS: &str = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth";
/// Light words that tell what is asked, or that may be a column's name.
const TELLING: &str = "name type kind long other";

#[derive(Clone, Debug)]
pub struct Token {
    /// In lower case, without accents.
    pub text: String,
    pub key: String,
    /// The keys of what cells write in its place, such as "W" for "won".
    pub aliases: Vec<String>,
    pub number: Option<Decimal>,
    pub is_ordinal: bool,
    pub is_money: bool,
    pub is_light: bool,
    /// Within a sentence.
    pub is_capitalized: bool,
    /// All that stands between the spaces around it, and which such word of the question that is.
    pub word: String,
    pub word_index: usize,
    /// The number of questions before its own.
    pub turn: usize,
}

pub fn mask_of(tokens: Range<usize>) -> Mask {
    tokens.fold(0, |mask, at| mask | 1 << at)
}

pub fn indices(mask: Mask) -> impl Iterator<Item = usize> {
    (0..Mask::BITS as usize).filter(move |at| mask >> at & 1 == 1)
}

/// Runs of letters, and numbers with their separators. The "st" of "1st" and a possessive "s" are left out.
pub fn pieces(text: &str) -> Vec<&str> {
    let mut found: Vec<&str> = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|c: char| c.is_alphanumeric() || c == '%' || c == '#') {
        let (gap, from) = rest.split_at(start);
        let is_digit = |at: usize| from.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let length = if is_digit(0) {
            (0..).find(|&at| {
                !(is_digit(at) || (matches!(from.as_bytes().get(at), Some(b'.' | b',')) && is_digit(at + 1)))
            })
        } else if from.starts_with(['%', '#']) {
            Some(1)
        } else {
            from.find(|c: char| c.is_ascii_digit() || !(c.is_alphanumeric() || is_combining_mark(c)))
        };
        let length = length.unwrap_or(from.len());
        // "A+", "A-" and "C#" are other words than "A" and "C".
        let signs = from[length..].bytes().take_while(|byte| b"+-#".contains(byte)).count();
        let is_signed = length <= 2
            && from.starts_with(char::is_alphabetic)
            && !from[length + signs..].starts_with(char::is_alphanumeric);
        let piece;
        (piece, rest) = from.split_at(length + if is_signed { signs } else { 0 });
        let follows_number =
            gap.is_empty() && found.last().is_some_and(|last| last.ends_with(|c: char| c.is_ascii_digit()));
        let is_ending = (follows_number && english::is_ordinal_ending(piece))
            || (piece == "s" && (follows_number || gap.ends_with(['\'', '’'])));
        if !is_ending {
            found.push(piece);
        }
    }
    found
}

pub fn folded(piece: &str) -> String {
    match piece {
        "%" => "percent".into(),
        "#" => "number".into(),
        _ if piece.is_ascii() => piece.to_ascii_lowercase(),
        _ => piece.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect(),
    }
}

/// The form in which two pieces are compared.
pub fn key(piece: &str) -> String {
    if piece.starts_with(|c: char| c.is_ascii_digit()) {
        let number = Amount::of(piece).and_then(|amount| amount.value('.'));
        return number.map_or(piece.into(), |number| number.normalize().to_string());
    }
    let word = folded(piece);
    let month = english::month(&word).map(english::month_name);
    match month.or(english::weekday(&word).map(english::weekday_name)) {
        Some(name) => name.to_lowercase(),
        None => stemmer().stem(&american(forms::base_form(&word))).into(),
    }
}

pub fn is_light(word: &str) -> bool {
    is_light_word(word) && !is_among(word, TELLING)
}

/// A name's words in lower case, with abbreviations written out. `UnitPrice` has two, and a footnote mark has none.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let is_footnote = |piece: &&str| piece.len() == 1 && name.len() > 3 && name.contains(&format!("({piece})"));
    pieces(&spaced)
        .into_iter()
        .filter(|piece| !is_footnote(piece))
        .map(|piece| forms::written_out(&folded(piece)).into())
        .collect()
}

/// The keys of a name's words, without the light ones unless it has no others.
pub fn name_keys(name: &str) -> Vec<String> {
    let words = name_words(name);
    let has_content = words.iter().any(|word| !is_light(word));
    words.iter().filter(|word| !has_content || !is_light(word)).map(|word| key(word)).collect()
}

pub fn tokenize(question: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut opens_sentence = true;
    let mut turn = 0;
    for (word_index, word) in question.split_whitespace().enumerate() {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        for piece in pieces(word) {
            let text = folded(piece);
            let listed = |list: &str| list.split_whitespace().position(|name| name == text).map(Decimal::from);
            let is_negative = word.trim_start_matches('(').starts_with(['-', '−']);
            let written = Amount::of(piece).and_then(|amount| amount.value('.'));
            let number = written.map(|value| if is_negative { -value } else { value });
            let number = number.or(listed(CARDINALS)).or(listed(ORDINALS));
            let mut aliases = forms::aliases(&text).map(key).collect::<Vec<_>>();
            aliases.extend(Some(forms::written_out(&text)).filter(|long| *long != text).map(key));
            aliases.extend(number.filter(|_| written.is_none()).map(|number| number.to_string()));
            tokens.push(Token {
                key: key(piece),
                aliases,
                number,
                is_ordinal: listed(ORDINALS).is_some()
                    || bare.strip_prefix(piece).is_some_and(english::is_ordinal_ending),
                is_money: word.contains(['$', '€', '£', '¥']),
                is_light: is_light(&text),
                is_capitalized: !opens_sentence && piece.starts_with(char::is_uppercase) && piece != "I",
                word: bare.into(),
                word_index,
                turn,
                text,
            });
            opens_sentence = false;
        }
        turn += usize::from(word.ends_with('?'));
        opens_sentence = word.ends_with(['.', '?', '!', ':']);
    }
    tokens
}

impl Token {
    pub fn has_digits(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }

    /// Whether it is a part of a code such as `INV-1001`.
    pub fn is_in_identifier(&self) -> bool {
        self.word.starts_with(char::is_alphabetic) && self.word.contains(|c: char| c.is_ascii_digit())
    }

    pub fn is(&self, words: &str) -> bool {
        is_among(&self.text, words)
    }
}
