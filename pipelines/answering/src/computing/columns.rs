//! What each column holds, and which of a question's words name it.

use std::sync::LazyLock;

use ragwell_tables::{Amount, Column, Kind, Table, english};

use super::likeness::{Vectors, label, sample};
use super::values::matching;
use crate::english::tables::synonyms;
use crate::english::tables::tokens::{Mask, Token, indices, name_keys};

/// The distinct cells that show what a column holds.
const SAMPLE: usize = 50;
/// The cosine from which a word may mean the column that is nearest to it.
const SYNONYM: f32 = 0.5;

/// How well a question names a column, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    None,
    Synonym,
    Part,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Date,
    Year,
    Clock,
    Money,
    Percent,
    /// Whole numbers that only rise, as ranks and serial numbers do.
    Rank,
    Integer,
    Decimal,
    /// A number with more after it, such as a score.
    Score,
    Identifier,
    Flag,
    Weekday,
    /// Two or three capitalized words.
    Name,
    Prose,
    Words,
}

pub struct Profile {
    pub keys: Vec<String>,
    pub naming: Naming,
    /// The tokens that name it.
    pub mask: Mask,
    pub shape: Shape,
    pub is_unique: bool,
    /// How near it is in meaning to the question, to its nearest word, and to the word that says what is asked for.
    pub likeness: [f32; 3],
}

/// `free` are the tokens that may speak of a column: no cell's, no cue and no light word. `sought` says what the
/// question asks for.
pub fn profiles(
    table: &Table,
    question: &str,
    tokens: &[Token],
    free: Mask,
    sought: Option<&str>,
    vectors: &Vectors,
) -> Vec<Profile> {
    let mut profiles: Vec<Profile> = table.columns.iter().map(|column| profile(column, tokens)).collect();
    let labels: Vec<[String; 2]> = table.columns.iter().map(|column| [label(column), sample(column)]).collect();
    let near = |at: usize, [label, _]: &[String; 2]| vectors.cosine(&tokens[at].text, label);
    let named = |least| profiles.iter().filter(|one| one.naming >= least).fold(0, |mask, one| mask | one.mask);
    let whole = named(Naming::Whole);
    let part = named(Naming::Part);
    for (profile, own) in profiles.iter_mut().zip(&labels) {
        if profile.naming <= Naming::Synonym {
            let is_nearest =
                |&at: &usize| near(at, own) >= SYNONYM && labels.iter().all(|other| near(at, other) <= near(at, own));
            // A word that is another column's name is no synonym.
            profile.mask =
                indices(free & !part).filter(is_nearest).fold(profile.mask & !whole, |mask, at| mask | 1 << at);
            profile.naming = if profile.mask == 0 { Naming::None } else { Naming::Synonym };
        }
        let to_a_word = indices(free).map(|at| near(at, own)).fold(0.0, f32::max);
        profile.likeness = [
            vectors.cosine(question, &own[0]),
            to_a_word,
            sought.map_or(0.0, |text| vectors.cosine(text, &own[0]).max(vectors.cosine(text, &own[1]))),
        ];
    }
    profiles
}

fn profile(column: &Column, tokens: &[Token]) -> Profile {
    static SYNONYMS: LazyLock<Vec<(Vec<String>, Vec<String>)>> = LazyLock::new(synonyms::column_synonyms);
    let keys = name_keys(&column.name);
    let main_keys = name_keys(column.name.split('(').next().unwrap_or_default());
    let naming_tokens = |key: &String| {
        let matched = matching(tokens, key);
        // A number's alias names no column.
        if key.starts_with(char::is_alphabetic) { matched.any } else { matched.exact }
    };
    let named = keys.iter().map(naming_tokens).fold(0, |all, mask| all | mask);
    let mut implied = 0;
    for (asked, _) in SYNONYMS.iter().filter(|(_, names)| keys.iter().any(|key| names.contains(key))) {
        implied |= asked.iter().map(|key| matching(tokens, key).exact).fold(0, |all, mask| all | mask);
    }
    let naming = match () {
        () if !main_keys.is_empty() && main_keys.iter().all(|key| naming_tokens(key) != 0) => Naming::Whole,
        () if named != 0 => Naming::Part,
        () if implied != 0 => Naming::Synonym,
        () => Naming::None,
    };
    let is_unique = 10 * column.texts.len() >= 9 * column.codes.len();
    Profile {
        keys,
        naming,
        mask: if named != 0 { named } else { implied },
        shape: shape(column),
        is_unique,
        likeness: [0.0; 3],
    }
}

fn shape(column: &Column) -> Shape {
    let cells: Vec<&String> = column.texts.iter().filter(|text| !english::is_placeholder(text)).take(SAMPLE).collect();
    let mostly = |holds: &dyn Fn(&str) -> bool| 2 * cells.iter().filter(|cell| holds(cell)).count() > cells.len();
    let amounts = |holds: &dyn Fn(Amount) -> bool| mostly(&|cell| Amount::of(cell).is_some_and(holds));
    let word_count = |cell: &str| cell.split(' ').count();
    match column.kind {
        Kind::Date { .. } => Shape::Date,
        Kind::Year => Shape::Year,
        Kind::Clock { .. } => Shape::Clock,
        Kind::Number { .. } => {
            let numbers: Vec<_> = column.values().iter().take(SAMPLE).filter_map(|value| value.number).collect();
            match () {
                () if amounts(&|amount| !amount.is_whole_cell()) => Shape::Score,
                () if amounts(&|amount| !amount.unit().before.is_empty()) => Shape::Money,
                () if column.name.contains(['$', '€', '£']) => Shape::Money,
                () if synonyms::names_money(&name_keys(&column.name))
                    && numbers.iter().any(|number| number.scale() == 2) =>
                {
                    Shape::Money
                }
                () if amounts(&|amount| amount.unit().after == "%") => Shape::Percent,
                () if numbers.iter().any(|number| number.scale() > 0) => Shape::Decimal,
                () if numbers.len() > 3 && numbers.is_sorted() => Shape::Rank,
                () => Shape::Integer,
            }
        }
        Kind::Text if mostly(&|cell| synonyms::flag(cell).is_some()) => Shape::Flag,
        Kind::Text if mostly(&|cell| english::weekday(cell).is_some()) => Shape::Weekday,
        Kind::Text if mostly(&|cell| word_count(cell) == 1 && cell.contains(|c: char| c.is_ascii_digit())) => {
            Shape::Identifier
        }
        Kind::Text if mostly(&|cell| word_count(cell) > 6) => Shape::Prose,
        Kind::Text
            if mostly(&|cell| {
                word_count(cell) > 1 && cell.split(' ').all(|word| word.starts_with(char::is_uppercase))
            }) =>
        {
            Shape::Name
        }
        Kind::Text => Shape::Words,
    }
}
