//! Settles "Which is older?", "Which has more?" and "Do they have the same owner?" by reading each side's value and
//! comparing the two, which a small model does no better than chance.

use anyhow::Result;
use ragwell_core::text::one_line;

use super::offer::{Case, chance_of_an_answer};
use crate::citations::{self, Place};
use crate::english::comparing::{self, Scale};
use crate::english::computing::amount_in;
use crate::english::dates::{asks_about_a_year, first_date};
use crate::english::remarks;
use crate::plan::Kind;
use crate::reply::Answer;
use crate::text::{containment, has_digit, keys};

/// The reader's values are not always the ones that were meant, however sure it is that there are some.
const MOST_CONFIDENCE: f64 = 0.85;

struct Value<'a> {
    text: String,
    place: Place<'a>,
    /// The chance, by the reader, that the passage gives the value at all.
    confidence: f64,
}

/// `None` unless the question compares two values, and the reader finds both.
pub fn settle(case: &Case) -> Result<Option<Answer>> {
    match case.plan.kind {
        Kind::Choice => by_order(case),
        Kind::YesOrNo => by_sameness(case),
        _ => Ok(None),
    }
}

fn by_order(case: &Case) -> Result<Option<Answer>> {
    let Some(options) = comparing::options(case.plan.asking()) else { return Ok(None) };
    let Some(order) = comparing::order(&options.rest) else { return Ok(None) };
    let questions = options.sides.each_ref().map(|side| order.question_about(side, &options.rest));
    let Some(values) = read(case, &options.sides, questions)? else { return Ok(None) };
    let [one, other] = values.each_ref().map(|value| value.text.as_str());
    let ordering = match order.scale {
        Scale::Time => first_date(one).zip(first_date(other)).and_then(|(one, other)| one.surely_cmp(other)),
        Scale::Amount => amount_in(one).zip(amount_in(other)).and_then(|((one, unit), (other, other_unit))| {
            let is_comparable = unit == other_unit || unit.is_none() || other_unit.is_none();
            one.partial_cmp(&other).filter(|ordering| is_comparable && ordering.is_ne())
        }),
    };
    let Some(ordering) = ordering else { return Ok(None) };
    let winner = usize::from(ordering.is_gt() != order.wants_greater);
    let loser = 1 - winner;
    let finding =
        remarks::comparison(&options.sides[winner], &values[winner].text, &options.sides[loser], &values[loser].text);
    let text = format!("{finding} {}", one_line(values[winner].place.quote));
    Ok(Some(answer(text, &finding, [&values[winner], &values[loser]])))
}

fn by_sameness(case: &Case) -> Result<Option<Answer>> {
    let Some(joint) = comparing::joint(case.plan.asking()).filter(|joint| joint.asks_if_same) else { return Ok(None) };
    let Some(values) = read(case, &joint.sides, joint.questions)? else { return Ok(None) };
    let asked = keys(case.plan.asking());
    let [one, other] = values.each_ref().map(|value| {
        let year = first_date(&value.text).filter(|_| asks_about_a_year(case.plan.asking()));
        year.map_or(&keys(&value.text) - &asked, |date| [date.year.to_string()].into())
    });
    if one.is_empty()
        || other.is_empty()
        || one.iter().any(|key| has_digit(key)) != other.iter().any(|key| has_digit(key))
    {
        return Ok(None);
    }
    let is_same = containment(&one, &other) == 1.0;
    let text = remarks::sameness(is_same, [0, 1].map(|at| (joint.sides[at].as_str(), values[at].text.as_str())));
    Ok(Some(answer(text.clone(), &text, values.each_ref())))
}

/// Each side's answer to its question.
fn read<'a>(case: &'a Case, sides: &[String; 2], questions: [String; 2]) -> Result<Option<[Value<'a>; 2]>> {
    let [Some(first), Some(second)] = sides.each_ref().map(|side| case.about(side)) else { return Ok(None) };
    let pairs: Vec<(String, String)> = questions.into_iter().zip([first.titled(), second.titled()]).collect();
    let Some(readings) = case.parts.judge.read(pairs.clone(), case.call)? else { return Ok(None) };
    let value = |at: usize, passage| {
        let (question, text) = &pairs[at];
        let reading = &readings[at];
        let text = reading.best.of(text);
        let place = citations::source_of(question, text, std::slice::from_ref(passage))?;
        Some(Value { text: text.into(), place, confidence: chance_of_an_answer(reading) })
    };
    // One value twice means that the reader has not told the sides apart.
    let are_apart = |[one, other]: &[Value; 2]| first.id != second.id || one.text != other.text;
    Ok(value(0, first).zip(value(1, second)).map(<[Value; 2]>::from).filter(are_apart))
}

fn answer(text: String, claim: &str, values: [&Value; 2]) -> Answer {
    let mut cited = Vec::new();
    for value in values {
        citations::add(&mut cited, value.place, claim);
    }
    let support = MOST_CONFIDENCE * values[0].confidence * values[1].confidence;
    Answer { answer: text, citations: cited, support, ..Answer::default() }
}
