//! The conditions that a question's words may stand for.

use std::cmp::Reverse;
use std::rc::Rc;

use ragwell_tables::{Kind, Role};

use super::columns::{Naming, Shape};
use super::features::{Bundle, bucket, crossed};
use super::filtering::passing;
use super::query::{Anchor, Comparison, Condition, Test};
use super::reading::Reading;
use super::values::{Fit, Mention};
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::synonyms;
use crate::english::tables::tokens::{Mask, indices, key, mask_of};

const MAX_MENTIONS: usize = 14;
const MAX_ANCHORS: usize = 3;
/// Of a wider table, only the first columns and those that the question names are tried in each role.
const MAX_COLUMNS: usize = 12;

#[derive(Clone)]
pub struct Linked {
    pub condition: Rc<Condition>,
    /// For each row.
    pub passes: Rc<Vec<bool>>,
    pub count: usize,
    /// The tokens that it stands for, which no other condition may use.
    pub mask: Mask,
    /// Those, and the tokens that name its column.
    pub used: Mask,
    /// What sort of condition it is, for the ranker.
    pub sort: &'static str,
    /// Its words in the question, or its cell.
    pub name: Rc<str>,
    pub bundles: Vec<Bundle>,
}

impl Linked {
    /// Whether it names one value, which may be set against another of its column.
    pub fn is_a_value(&self) -> bool {
        matches!(self.sort, "cell" | "words" | "number" | "date")
    }
}

impl Reading<'_> {
    pub fn columns_that(&self, holds: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut columns: Vec<usize> = (0..self.columns.len()).filter(|&column| holds(column)).collect();
        columns.sort_by_key(|&column| Reverse(self.columns[column].naming));
        columns.truncate(MAX_COLUMNS);
        columns
    }

    pub fn numeric_columns(&self) -> Vec<usize> {
        self.columns_that(|column| self.table.columns[column].has_numbers())
    }

    pub fn ordered_columns(&self) -> Vec<usize> {
        self.columns_that(|column| self.table.columns[column].kind != Kind::Text)
    }

    fn link(&self, sort: &'static str, column: usize, test: Test, mask: Mask, mut details: Vec<String>) -> Linked {
        let profile = &self.columns[column];
        let words: Vec<&str> = indices(mask).map(|at| self.tokens[at].text.as_str()).collect();
        let name = match &test {
            Test::Among { names, .. } => names.join(", "),
            _ => words.join(" "),
        };
        let condition = Condition { column, test };
        let passes = passing(self.table, &condition);
        let count = passes.iter().filter(|passes| **passes).count();
        let distance =
            indices(profile.mask & !mask).flat_map(|one| indices(mask).map(move |other| one.abs_diff(other))).min();
        details.extend([
            format!("after={}", self.word_before(mask)),
            format!("before={}", self.word_after(mask)),
            format!("rows={}", bucket(count)),
            format!("{:?}", profile.shape),
            format!("column={:?} distance={:?}", profile.naming, distance.map(bucket)),
            format!("claimed={}", self.places.column & mask == mask || self.places.title & mask == mask),
            format!("is-head={}", self.head.noun.is_some_and(|at| mask >> at & 1 == 1)),
        ]);
        let bundles = vec![self.bundle(crossed(&format!("if {sort}"), &details))];
        let is_near = profile.naming > Naming::Synonym
            || !matches!(sort, "cell" | "words")
            || distance.is_some_and(|distance| distance <= 4);
        let used = mask | if is_near { profile.mask } else { 0 };
        Linked {
            condition: Rc::new(condition),
            passes: Rc::new(passes),
            count,
            mask,
            used,
            sort,
            name: name.into(),
            bundles,
        }
    }

    /// For a condition whose column is a guess, where a mention's is known.
    fn link_to(&self, sort: &'static str, column: usize, test: Test, mask: Mask, details: Vec<String>) -> Linked {
        let mut linked = self.link(sort, column, test, mask, details);
        linked.bundles.push(self.column_in(
            if sort == "date" || sort == "dates" { "dated" } else { "tested" },
            column,
            mask,
        ));
        linked
    }
}

pub fn conditions(reading: &Reading) -> Vec<Linked> {
    let mut all = on_cells(reading);
    all.extend(on_numbers(reading));
    all.extend(on_dates(reading));
    let values: Vec<Linked> = all.iter().filter(|linked| linked.is_a_value() && linked.count > 0).cloned().collect();
    all.extend(unions(reading, &values));
    all.extend(values.iter().filter_map(|value| negated(reading, value)));
    all.extend(values.iter().take(MAX_ANCHORS).flat_map(|anchor| against_a_row(reading, anchor)));
    all.extend(on_named_columns(reading));
    all.extend(between_columns(reading));
    all
}

fn on_cells(reading: &Reading) -> Vec<Linked> {
    let content = reading.content();
    let is_in_a_period = |mask: Mask| reading.periods.iter().any(|named| named.mask & mask == mask);
    let mut mentions: Vec<(usize, &Mention)> = Vec::new();
    for (column, found) in reading.mentions.iter().enumerate() {
        let cells = &reading.table.columns[column];
        let is_a_number =
            |mask: Mask| mask.count_ones() == 1 && reading.tokens[mask.trailing_zeros() as usize].number.is_some();
        let is_by_value =
            |mask: Mask| (cells.kind != Kind::Text && is_a_number(mask)) || (cells.has_dates() && is_in_a_period(mask));
        // Beside a column "Quote", "our quotes" are not the rows that say "Quoted".
        let is_a_name = |mention: &Mention| {
            let cell = cells.texts[mention.codes[0] as usize].to_lowercase();
            let is_reworded = |at: usize| cues::is_a_participle(&cell) && reading.tokens[at].text != cell;
            mention.mask & !(reading.places.in_column | reading.places.title) == 0
                && indices(mention.mask).all(is_reworded)
        };
        mentions.extend(
            found
                .iter()
                .filter(|mention| !is_by_value(mention.mask) && !is_a_name(mention))
                .map(|mention| (column, mention)),
        );
    }
    mentions.sort_by_key(|(_, mention)| Reverse(((mention.mask & content).count_ones(), mention.fit)));
    let linked = mentions.into_iter().take(MAX_MENTIONS).map(|(column, mention)| on_a_cell(reading, column, mention));
    linked.filter(|linked| linked.count > 0).collect()
}

fn on_a_cell(reading: &Reading, column: usize, mention: &Mention) -> Linked {
    let Mention { mask, fit, codes } = mention;
    let cells = &reading.table.columns[column];
    let first = &cells.texts[codes[0] as usize];
    let tokens = || indices(*mask).map(|at| &reading.tokens[at]);
    let is_outdone = reading
        .mentions
        .iter()
        .flatten()
        .any(|other| other.mask & mask == *mask && (other.mask != *mask || other.fit > *fit));
    let length = (mask & reading.content()).count_ones() as usize;
    let names_a_column =
        reading.columns.iter().any(|other| other.naming > Naming::Synonym && other.mask & mask == *mask);
    let mut details = vec![
        format!("{fit:?} length={}", bucket(length)),
        format!("{fit:?} outdone={is_outdone}"),
        format!("{fit:?} cells={}", bucket(codes.len())),
        format!("{fit:?} {:?}", reading.columns[column].shape),
        format!("{fit:?} capital={} length={}", tokens().any(|token| token.is_capitalized), length.min(2)),
        format!("{fit:?} share={}", 4 * length / first.split(' ').count().max(length).max(1)),
        format!("{fit:?} names-a-column={names_a_column}"),
        format!("{fit:?} cue={}", indices(*mask).all(|at| reading.cues[at].is_some())),
        format!(
            "{fit:?} spelled={} in a name={}",
            tokens().all(|token| first.to_lowercase().contains(&token.text))
                && (*fit != Fit::Whole || first.len() <= tokens().map(|token| token.text.len() + 1).sum()),
            mask & (reading.places.in_column | reading.places.title) == *mask
        ),
        format!("{fit:?} verb={}", tokens().all(cues::looks_like_a_verb)),
        format!("{fit:?} digits={}", tokens().all(|token| token.number.is_some())),
        format!(
            "place={}",
            bucket(reading.mentions[..column].iter().flatten().filter(|other| other.mask == *mask).count())
        ),
    ];
    details.extend(tokens().filter(|_| length <= 1).map(|token| format!("{fit:?} word={}", token.key)));
    let heading = reading
        .table
        .roles
        .iter()
        .zip(&cells.codes)
        .position(|(role, code)| *role == Role::Heading && codes.contains(code));
    if let Some(row) = heading.filter(|_| codes.len() == 1) {
        return reading.link("section", column, Test::Under(row), *mask, details);
    }
    let is_whole = *fit == Fit::Whole || codes.len() == 1;
    let words: Vec<&str> = tokens().map(|token| token.text.as_str()).collect();
    let name = if is_whole { first.clone() } else { words.join(" ") };
    let test = Test::Among { codes: codes.clone(), names: vec![name], is_whole };
    reading.link(if *fit == Fit::Whole { "cell" } else { "words" }, column, test, *mask, details)
}

fn on_numbers(reading: &Reading) -> Vec<Linked> {
    let tokens = &reading.tokens;
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| !token.is_in_identifier()) {
        let Some(written) = token.number else { continue };
        let in_a_period = reading.periods.iter().any(|named| named.mask >> at & 1 == 1);
        let scaled = cues::scaled(tokens, at);
        let own = mask_of(at..at + 1 + usize::from(scaled.is_some()));
        for column in reading.columns_that(|column| matches!(reading.table.columns[column].kind, Kind::Number { .. })) {
            let numbers = || reading.table.columns[column].values().iter().filter_map(|value| value.number);
            // A column may itself be in millions.
            let number = scaled
                .filter(|scaled| numbers().any(|cell| cell >= *scaled / ragwell_tables::Decimal::TEN))
                .unwrap_or(written);
            let factor = cues::time_factor(tokens, at, &reading.columns[column].keys);
            let number =
                factor.and_then(|factor| number.checked_mul(factor)).map_or(number, |converted| converted.normalize());
            let is_within = numbers().any(|cell| cell <= number) && numbers().any(|cell| cell >= number);
            let details = |name: String| {
                let shape = reading.columns[column].shape;
                vec![
                    name,
                    format!("within={is_within}"),
                    format!("period={in_a_period}"),
                    format!("ordinal={} {shape:?}", token.is_ordinal),
                    format!("spelled={}", !token.has_digits()),
                    format!(
                        "money={} {shape:?} {}",
                        token.is_money,
                        synonyms::names_money(&reading.columns[column].keys)
                    ),
                ]
            };
            if let Some((comparison, words)) = cues::comparison_at(tokens, at) {
                let test = Test::Number(comparison, number);
                found.push(reading.link_to("bound", column, test, own | words, details(format!("{comparison:?}"))));
            }
            if let Some((end, high)) = cues::range_end(tokens, at)
                .and_then(|end| Some((end, cues::scaled(tokens, end).or(tokens[end].number)?)))
            {
                found.push(reading.link_to(
                    "bound",
                    column,
                    Test::Between(number, high),
                    mask_of(at - 1..end + 1),
                    details("between".into()),
                ));
            }
            if numbers().any(|cell| cell == number) {
                found.push(reading.link_to(
                    "number",
                    column,
                    Test::Number(Comparison::Equal, number),
                    own,
                    details("equal".into()),
                ));
            }
        }
    }
    // A winner is in first place.
    let winning = reading.tokens_that(|token| token.number.is_none() && token.aliases.iter().any(|alias| alias == "1"));
    for column in reading.numeric_columns().into_iter().filter(|_| winning != 0) {
        found.push(reading.link_to("first", column, Test::Number(Comparison::Equal, 1.into()), winning, Vec::new()));
    }
    found.retain(|linked| linked.count > 0 || linked.sort == "bound");
    found
}

fn on_dates(reading: &Reading) -> Vec<Linked> {
    let mut found = Vec::new();
    for column in reading.columns_that(|column| reading.table.columns[column].has_dates()) {
        for named in &reading.periods {
            let period = named.period;
            let is_inner =
                reading.periods.iter().any(|other| other.mask != named.mask && other.mask & named.mask == named.mask);
            let is_bounded = period.from.is_some() == period.to.is_some();
            let sort = if is_bounded
                && !reading
                    .periods
                    .iter()
                    .any(|other| other.mask != named.mask && other.mask & named.mask == other.mask)
            {
                "date"
            } else {
                "dates"
            };
            let details = vec![format!("inner={is_inner}"), format!("binding={}", named.is_binding)];
            found.push(reading.link_to(sort, column, Test::During(period), named.mask, details));
        }
    }
    found
}

/// "A or B", and all the values that the question lists for one column.
fn unions(reading: &Reading, values: &[Linked]) -> Vec<Linked> {
    let mut groups: Vec<Vec<&Linked>> = Vec::new();
    for (index, first) in values.iter().enumerate() {
        let mut all = vec![first];
        for other in values[index + 1..].iter().filter(|other| other.condition.column == first.condition.column) {
            if other.mask & first.mask == 0 && other.passes != first.passes {
                groups.push(vec![first, other]);
                all.extend(all.iter().all(|known| known.mask & other.mask == 0).then_some(other));
            }
        }
        groups.extend((all.len() > 2).then_some(all));
    }
    let mut found = Vec::new();
    for members in groups.into_iter().take(MAX_MENTIONS / 2) {
        let mask = members.iter().fold(0, |mask, member| mask | member.mask);
        let test = Test::Either(members.iter().map(|member| member.condition.test.clone()).collect());
        let first = members.iter().map(|member| member.mask).min().unwrap_or(0);
        let details = vec![
            format!("joint={}", reading.word_after(first)),
            format!("of={}", members.len()),
            format!("apart={}", bucket((mask & !first).trailing_zeros().saturating_sub(first.ilog2()) as usize)),
        ];
        let mut linked =
            reading.link("either", members[0].condition.column, test, mask | reading.cued(&[Cue::Or]), details);
        linked.bundles.extend(members.iter().flat_map(|member| member.bundles.clone()));
        found.extend(negated(reading, &linked));
        found.push(linked);
    }
    found
}

fn negated(reading: &Reading, value: &Linked) -> Option<Linked> {
    let word = cues::negation_before(&reading.tokens, value.mask.trailing_zeros() as usize)?;
    let test = Test::Not(value.condition.test.clone().into());
    let details = vec![
        format!("by={}", reading.word(Some(word))),
        format!("gap={}", value.mask.trailing_zeros() as usize - word),
    ];
    let mut linked = reading.link("not", value.condition.column, test, value.mask | 1 << word, details);
    linked.bundles.extend(&value.bundles);
    Some(linked)
}

/// "After Tern", "more seats than Tern" or "the same class as Tern".
fn against_a_row(reading: &Reading, value: &Linked) -> Vec<Linked> {
    let anchor = |row: Option<usize>| Anchor { row: row.unwrap_or(0), name: value.name.to_string() };
    let first = anchor(value.passes.iter().position(|passes| *passes));
    let last = anchor(value.passes.iter().rposition(|passes| *passes));
    let own = value.condition.column;
    let mut found = Vec::new();
    let mut add = |mut linked: Linked, name: String| {
        linked.bundles.extend(value.bundles.iter().copied().chain([reading.by_words(&name)]));
        linked.used |= value.used;
        found.extend((linked.count > 0).then_some(linked));
    };
    let sequence = reading.cued(&[Cue::Before, Cue::After, Cue::More, Cue::Less]) & !value.mask;
    for (is_after, is_next) in
        [(true, true), (true, false), (false, true), (false, false)].into_iter().filter(|_| sequence != 0)
    {
        let test = Test::Position { anchor: if is_after { last.clone() } else { first.clone() }, is_after, is_next };
        let sort = if is_next { "next" } else { "beyond" };
        let is_reversed = reading.table.columns.iter().filter(|cells| cells.has_dates()).any(|cells| {
            cells.values().first().and_then(|one| one.date) > cells.values().last().and_then(|one| one.date)
        });
        let details = indices(sequence)
            .map(|at| format!("after={is_after} reversed={is_reversed} {}", reading.word(Some(at))))
            .collect();
        add(reading.link(sort, own, test, value.mask | sequence, details), format!("if {sort}"));
    }
    for column in reading.ordered_columns().into_iter().filter(|&column| sequence != 0 && column != own) {
        for comparison in [Comparison::Less, Comparison::Greater] {
            let shape = reading.columns[column].shape;
            let words = || indices(sequence).map(|at| reading.word(Some(at)));
            let details = words()
                .flat_map(|word| [format!("{comparison:?} {word}"), format!("{comparison:?} {shape:?} {word}")])
                .collect();
            add(
                reading.link_to("than", column, Test::Row(comparison, first.clone()), value.mask | sequence, details),
                "if than".into(),
            );
        }
    }
    let sameness = reading.cued(&[Cue::Same, Cue::Negation]) & !value.mask;
    for column in reading.columns_that(|column| sameness != 0 && column != own) {
        let test = Test::Row(Comparison::Equal, first.clone());
        add(reading.link_to("same", column, test, value.mask | sameness, Vec::new()), "if same".into());
    }
    found
}

/// Conditions that a column's name alone gives: "paid", "unpaid", "no medals", "without an email".
fn on_named_columns(reading: &Reading) -> Vec<Linked> {
    let mut found = Vec::new();
    let none = cues::none(&reading.tokens).unwrap_or(0)
        | if reading.head.is_yes_or_no { 0 } else { reading.cued(&[Cue::Blank]) };
    for (column, profile) in reading.columns.iter().enumerate() {
        let cells = &reading.table.columns[column];
        let denying = reading
            .tokens_that(|token| synonyms::denied(&token.text).is_some_and(|word| profile.keys.contains(&key(word))));
        let denial = if denying != 0 {
            denying
        } else if none != 0 && profile.mask != 0 {
            none | profile.mask
        } else {
            0
        };
        let mut tests = Vec::new();
        if profile.shape == Shape::Flag {
            let flagged = |wanted: bool| {
                let codes: Vec<u32> = (0..)
                    .zip(&cells.texts)
                    .filter(|(_, text)| synonyms::flag(text) == Some(wanted))
                    .map(|(code, _)| code)
                    .collect();
                let names = codes.iter().take(1).map(|&code| cells.texts[code as usize].clone()).collect();
                Test::Among { codes, names, is_whole: true }
            };
            tests.extend([("yes", flagged(true), profile.mask), ("no", Test::Not(flagged(true).into()), denial)]);
        } else if passing(reading.table, &Condition { column, test: Test::Blank }).contains(&true) {
            tests.extend([("filled", Test::Not(Test::Blank.into()), profile.mask), ("blank", Test::Blank, denial)]);
        }
        if cells.values().iter().any(|value| value.number.is_some_and(|number| number.is_zero())) {
            let against_zero = |comparison| Test::Number(comparison, 0.into());
            tests.extend([
                ("some", against_zero(Comparison::Greater), profile.mask),
                ("zero", against_zero(Comparison::Equal), denial),
            ]);
        }
        // "Unpaid" is any status but "Paid".
        for at in (0..reading.tokens.len()).filter(|_| cells.kind == Kind::Text && cells.texts.len() <= MAX_MENTIONS) {
            let Some(denied) = synonyms::denied(&reading.tokens[at].text) else { continue };
            if let Some(code) = cells.texts.iter().position(|text| text.eq_ignore_ascii_case(denied)) {
                let test =
                    Test::Among { codes: vec![code as u32], names: vec![cells.texts[code].clone()], is_whole: true };
                tests.push(("un", Test::Not(test.into()), 1 << at));
            }
        }
        for (sort, test, mask) in tests.into_iter().filter(|(_, _, mask)| *mask != 0) {
            let mut linked = reading.link(sort, column, test, mask, vec![format!("{:?}", profile.naming)]);
            linked.bundles.push(reading.by_outline(&format!("if {sort} at all")));
            found.push(linked);
        }
    }
    found
}

/// "Over budget", or "stock below its reorder level".
fn between_columns(reading: &Reading) -> Vec<Linked> {
    let words = reading.tokens_that(cues::holds_columns_together);
    let columns = if words == 0 { Vec::new() } else { reading.ordered_columns() };
    let mut found = Vec::new();
    for &limit in &columns {
        let profile = &reading.columns[limit];
        let is_limit = synonyms::names_a_limit(&profile.keys);
        for &column in columns.iter().filter(|&&column| column != limit) {
            let own = &reading.columns[column];
            let are_alike = reading.table.columns[column].has_dates() == reading.table.columns[limit].has_dates();
            let are_named = own.naming > Naming::Synonym && profile.naming > Naming::Synonym && own.mask < profile.mask;
            if !are_alike || !(is_limit || are_named) {
                continue;
            }
            for comparison in [Comparison::Less, Comparison::AtMost, Comparison::Greater, Comparison::Equal] {
                let mut details: Vec<String> = indices(words | reading.cued(&[Cue::Or]))
                    .map(|at| format!("{comparison:?} {}", reading.word(Some(at))))
                    .collect();
                details.extend([
                    format!("{comparison:?}"),
                    format!("limit={is_limit} {:?}", profile.naming),
                    format!("alike={}", own.shape == profile.shape),
                    format!("apart={}", bucket(column.abs_diff(limit))),
                ]);
                let mask =
                    words | profile.mask | if comparison == Comparison::AtMost { reading.cued(&[Cue::Or]) } else { 0 };
                found.push(reading.link_to("columns", column, Test::Column(comparison, limit), mask, details));
            }
        }
    }
    found
}
