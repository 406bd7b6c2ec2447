//! The words that ask for an operation on a table.

use ragwell_tables::{Decimal, english};

use super::tokens::{Mask, Token, mask_of};
use crate::computing::query::Comparison;
use crate::english::words::{QUESTION_WORDS, is_among, is_auxiliary};

/// A number or a period is governed by words at most this far before it.
const REACH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cue {
    Count,
    Sum,
    Average,
    Median,
    Difference,
    Change,
    Percent,
    Ratio,
    Most,
    Least,
    /// A superlative whose direction depends on the column.
    Best,
    First,
    Last,
    More,
    Less,
    Before,
    After,
    Same,
    Negation,
    Or,
    Each,
    Distinct,
    Blank,
    Reason,
}

const CUES: [(Cue, &str); 24] = [
    (Cue::Count, "many number count times often"),
    (Cue::Sum, "total totals sum combined altogether overall together add plus aggregate"),
    (Cue::Average, "average averages mean avg typical"),
    (Cue::Median, "median"),
    (Cue::Difference, "difference differ gap margin minus variance apart spread range exceed exceeded exceeds"),
    (
        Cue::Change,
        "change changes changed increase increased decrease decreased growth grow grew rise rose fall fell decline drop",
    ),
    (Cue::Percent, "percent percentage proportion share fraction portion cent rate"),
    (Cue::Ratio, "ratio"),
    (
        Cue::Most,
        "most highest largest biggest greatest longest tallest maximum max dearest priciest costliest heaviest busiest \
         farthest furthest deepest widest peak majority commonest",
    ),
    (Cue::Least, "least lowest smallest fewest shortest minimum min cheapest lightest quietest closest nearest"),
    (Cue::Best, "best worst top bottom oldest youngest fastest slowest quickest leading popular"),
    (Cue::First, "first earliest soonest initial"),
    (Cue::Last, "last latest newest recent recently final current"),
    (
        Cue::More,
        "more higher larger greater bigger longer taller heavier older better over above farther further dearer",
    ),
    (Cue::Less, "less fewer lower smaller shorter younger worse faster slower cheaper under below closer lighter"),
    (Cue::Before, "before previous prior earlier preceding preceded ahead until"),
    (Cue::After, "after next following followed later behind succeeded since"),
    (Cue::Same, "same equal tied equally also"),
    (Cue::Negation, "not t no never without except excluding besides other aside outside non apart"),
    (Cue::Or, "or versus vs"),
    (Cue::Each, "each per breakdown respective respectively"),
    (Cue::Distinct, "different distinct unique"),
    (Cue::Blank, "missing blank empty still"),
    (Cue::Reason, "why reason reasons cause caused due comprise consist include includes mean means represent refer"),
];

pub const SOUGHT: [(&str, &str); 3] =
    [("who whom whose", "person name"), ("where", "location, place"), ("when", "date")];

pub fn cue(token: &Token) -> Option<Cue> {
    let listed = CUES.iter().find(|(_, words)| token.is(words)).map(|(cue, _)| *cue);
    listed.or((token.text.len() > 6 && token.text.ends_with("est") && !token.is("interest request contest"))
        .then_some(Cue::Best))
}

/// How a question opens, and the token that names what it asks for.
pub struct Head {
    /// Such as "how many", "who" or "is".
    pub opening: String,
    pub noun: Option<usize>,
    pub is_yes_or_no: bool,
    pub counts: bool,
}

pub fn head(tokens: &[Token]) -> Head {
    let is_yes_or_no = tokens.first().is_some_and(|first| is_auxiliary(&first.text))
        && !tokens.iter().any(|token| token.is("or what which how who when"));
    let asking = tokens.iter().position(|token| QUESTION_WORDS.contains(&token.text.as_str()));
    let at = asking.filter(|_| !is_yes_or_no).unwrap_or(0);
    let mut opening =
        if is_yes_or_no { "is".into() } else { tokens.get(at).map(|token| token.text.clone()).unwrap_or_default() };
    if opening == "how" {
        opening = format!("how {}", tokens.get(at + 1).map_or("", |token| &token.text));
    }
    let is_noun = |token: &Token| {
        !token.is_light
            && cue(token).is_none()
            && token.number.is_none()
            && !token.is("list show give name amount only")
    };
    let counts = tokens.iter().any(|token| cue(token) == Some(Cue::Count) || token.is("amount total"));
    Head { opening, noun: (at..tokens.len()).find(|&at| is_noun(&tokens[at])), is_yes_or_no, counts }
}

/// The comparison that the words around the number at `at` ask for, and those words.
pub fn comparison_at(tokens: &[Token], at: usize) -> Option<(Comparison, Mask)> {
    for after in at + 1..tokens.len().saturating_sub(1).min(at + 4) {
        let is_upwards = tokens[after + 1].is("more above over higher greater up longer older");
        if tokens[after].is("or and") && (is_upwards || tokens[after + 1].is("less fewer below under lower better")) {
            return Some((
                if is_upwards { Comparison::AtLeast } else { Comparison::AtMost },
                mask_of(after..after + 2),
            ));
        }
    }
    for before in (at.saturating_sub(REACH + 2)..at).rev() {
        let token = &tokens[before];
        let is_far = at - before > REACH && !tokens[at - 1].is("than");
        if token.has_digits() || is_far {
            break;
        }
        let follows = |words| before > 0 && tokens[before - 1].is(words);
        let (comparison, length) = match cue(token) {
            Some(Cue::Least) if follows("at") => (Comparison::AtLeast, 2),
            Some(Cue::Most) if follows("at") => (Comparison::AtMost, 2),
            Some(Cue::More) if follows("no not") => (Comparison::AtMost, 2),
            Some(Cue::Less) if follows("no not") => (Comparison::AtLeast, 2),
            Some(Cue::More | Cue::After) => (Comparison::Greater, 1),
            Some(Cue::Less | Cue::Before) => (Comparison::Less, 1),
            _ if token.is("exceed exceeds exceeded exceeding past beyond") => (Comparison::Greater, 1),
            _ if (token.is("to") && follows("up")) || token.is("within") => (Comparison::AtMost, 1),
            _ if token.is("top") && before + 1 == at => (Comparison::AtMost, 1),
            _ => continue,
        };
        return Some((comparison, mask_of(before + 1 - length..before + 1)));
    }
    None
}

/// The second number of "between 5 and 10" or "from 5 to 10", where the first is at `at`.
pub fn range_end(tokens: &[Token], at: usize) -> Option<usize> {
    let opens = tokens[at.checked_sub(1)?].is("between from");
    let joint = (at + 1..tokens.len().min(at + 3)).find(|&joint| tokens[joint].is("and to"))?;
    Some(joint + 1).filter(|&end| opens && tokens.get(end).is_some_and(|token| token.number.is_some()))
}

/// The number at `at` times a word such as "million" after it, if there is one.
pub fn scaled(tokens: &[Token], at: usize) -> Option<Decimal> {
    let next = tokens.get(at + 1)?;
    let scale = english::scale(&next.text, next.is("k") && next.word_index == tokens[at].word_index)?;
    tokens[at].number?.checked_mul(scale.into())
}

/// The word that denies what stands at `at`.
pub fn negation_before(tokens: &[Token], at: usize) -> Option<usize> {
    (at.saturating_sub(REACH + 1)..at).rev().find(|&before| cue(&tokens[before]) == Some(Cue::Negation))
}

/// The words that speak of none, as "out of stock" and "no medals" do.
pub fn none(tokens: &[Token]) -> Option<Mask> {
    let is_it = |at: &usize| tokens[*at].is("out none") || cue(&tokens[*at]) == Some(Cue::Negation);
    (0..tokens.len()).find(is_it).map(|at| 1 << at)
}

/// The words that may hold one column against another, as "over budget" and "needs reordering" do.
pub fn holds_columns_together(token: &Token) -> bool {
    matches!(cue(token), Some(Cue::More | Cue::Less | Cue::Same))
        || token.is(
            "reorder reordering reordered restock restocking low late full exceed exceeded exceeds overspent missed",
        )
}

/// Whether an amount of money may be asked for that is a quantity times a price.
pub fn may_ask_for_worth(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| token.is("worth value valuable revenue cost earn earned spend spent much"))
}

/// Whether two things' distance may be asked for without the word "difference".
pub fn may_ask_for_a_gap(tokens: &[Token]) -> bool {
    let is_gap = |token: &Token| {
        matches!(cue(token), Some(Cue::Difference | Cue::Change | Cue::More | Cue::Less | Cue::Before | Cue::After))
    };
    tokens.iter().any(|token| is_gap(token) || token.is("long between left remaining remains take took short"))
}

/// Whether a column of dates may be wanted by month.
pub fn month_word(tokens: &[Token]) -> Option<usize> {
    tokens.iter().position(|token| token.is("month months monthly"))
}

pub fn year_word(tokens: &[Token]) -> Option<usize> {
    tokens.iter().position(|token| token.is("year years yearly"))
}

/// Whether several values may be wanted side by side.
pub fn may_ask_for_several(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| cue(token) == Some(Cue::Each) || token.is("and by to are were"))
}

/// What turns the number at `at` into a column's unit of time, as 60 does for "2 hours" and "Minutes".
pub fn time_factor(tokens: &[Token], at: usize, name_keys: &[String]) -> Option<Decimal> {
    const MINUTES: [(&str, i64); 4] = [("minut", 1), ("hour", 60), ("day", 1_440), ("week", 10_080)];
    let (_, asked) = MINUTES.iter().find(|(unit, _)| tokens.get(at + 1).is_some_and(|next| next.key == *unit))?;
    let (_, own) = MINUTES.iter().find(|(unit, _)| name_keys.iter().any(|key| key == unit))?;
    Some(Decimal::from(*asked) / Decimal::from(*own))
}

/// What a question that opens with "who", "where" or "when" asks for, as a text to embed.
pub fn sought(opening: &str) -> Option<&'static str> {
    SOUGHT.iter().find(|(openings, _)| is_among(opening, openings)).map(|(_, text)| *text)
}

pub fn speaks_of_money(token: &Token) -> bool {
    let words = "spend spent spending spends cost costs owe owes owed money dollars euros pounds expensive cheap cheapest \
        cheaper dearer dearest priciest costliest paid pay earn earns earned revenue sales worth value charged claimed billed \
        invoiced donated raised takings price fee fees";
    token.is_money || token.is(words)
}

/// Whether the word may bring in a value to filter by, as in "spent on catering".
pub fn introduces_a_value(token: &Token) -> bool {
    token.is("on for from to by at in with of did does has is")
}

pub fn looks_like_a_verb(token: &Token) -> bool {
    token.text.ends_with("ed") || token.text.ends_with("ing")
}

pub fn is_a_participle(word: &str) -> bool {
    word.ends_with("ed") && !word.contains(' ')
}

pub fn asks_for_a_list(token: &Token) -> bool {
    token.is("list listed show give name names every different distinct unique table sheet")
}

pub fn asks_for_worth(token: &Token) -> bool {
    token.is("worth value valuable")
}

/// Whether the word says plainly that the comparison goes the other way.
pub fn rules_out(token: &Token, comparison: Comparison) -> bool {
    let is_downwards = matches!(comparison, Comparison::Less | Comparison::AtMost);
    (token.is("below under") && !is_downwards)
        || (token.is("above over exceed exceeds exceeded") && comparison != Comparison::Greater)
}
