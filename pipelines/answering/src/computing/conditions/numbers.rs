//! Conditions from a question's numbers and periods.

use ragwell_tables::{Column, Decimal, Kind};

use super::linked::Linked;
use crate::computing::query::{Comparison, Period, Test};
use crate::computing::reading::Reading;
use crate::english::tables::tokens::mask_of;
use crate::english::tables::{cues, synonyms, units};

pub fn on_numbers(reading: &Reading) -> Vec<Linked> {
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
            let is_scaled = units::states_a_scale(reading.table, column, reading.source.prose);
            let number = scaled.filter(|_| !is_scaled).unwrap_or(written);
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
            if let Some((end, high)) = cues::range_end(tokens, at).and_then(|end| Some((end, tokens[end].number?))) {
                // "Between 5 and 50 thousand" has its scale once.
                let scale =
                    cues::scaled(tokens, end).filter(|_| !is_scaled).and_then(|scaled| scaled.checked_div(high));
                let times =
                    |number: Decimal| scale.and_then(|scale| number.checked_mul(scale)).unwrap_or(number).normalize();
                let low = if scaled.is_none() && number <= high { times(number) } else { number };
                let words = mask_of(at - 1..end + 1 + usize::from(cues::scaled(tokens, end).is_some()));
                found.push(reading.link_to(
                    "bound",
                    column,
                    Test::Between(low, times(high)),
                    words,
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

pub fn on_dates(reading: &Reading) -> Vec<Linked> {
    let mut found = Vec::new();
    for column in reading.columns_that(|column| reading.table.columns[column].has_dates()) {
        for named in &reading.periods {
            let period = anchored(named.period, &reading.table.columns[column]);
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

/// "Since November" is since the column's last November.
fn anchored(mut period: Period, column: &Column) -> Period {
    let years = || column.values().iter().filter_map(|value| value.date).filter(|date| date.year.is_some());
    let Some((first, last)) = years().min().zip(years().max()) else { return period };
    if let (Some(bound), None) | (None, Some(bound)) = (&mut period.from, &mut period.to)
        && bound.year.is_none()
        && first.year != last.year
    {
        bound.year = last.year.map(|year| year - i16::from(bound.month > last.month));
    }
    period
}
