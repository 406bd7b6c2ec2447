//! The days, months, quarters and ranges that a question names.

use ragwell_tables::{Date, DayOrder, english};

use super::tokens::{Mask, Token, mask_of};
use crate::computing::query::Period;

pub struct Named {
    pub period: Period,
    pub mask: Mask,
    /// Whether a reply may not pass over it. "The last year" may only mean a table's last row.
    pub is_binding: bool,
}

/// `order` is how the table writes its own dates in digits.
pub fn named(tokens: &[Token], order: DayOrder, today: Option<Date>) -> Vec<Named> {
    let reader = Reader { tokens, order, today };
    let mut found = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        if let Some((period, end)) = reader.range(at) {
            found.push(Named { period, mask: mask_of(at..end), is_binding: true });
        }
        let Some((point, end)) = reader.point(at).or_else(|| reader.relative(at)) else {
            at += 1;
            continue;
        };
        let is_binding = reader.point(at).is_some() || !reader.is_before(at, "the their his her its");
        if let Some((period, start)) = reader.bounded(point, at, end) {
            found.push(Named { period, mask: mask_of(start..end), is_binding });
        }
        found.push(Named { period: point, mask: mask_of(at..end), is_binding });
        at = end;
    }
    found
}

struct Reader<'a> {
    tokens: &'a [Token],
    order: DayOrder,
    today: Option<Date>,
}

/// A period, and the index of the token after it.
type Read = (Period, usize);

impl Reader<'_> {
    fn is(&self, at: usize, words: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(words))
    }

    fn is_before(&self, at: usize, words: &str) -> bool {
        at > 0 && self.is(at - 1, words)
    }

    fn skip(&self, at: usize, words: &str) -> usize {
        (at..).find(|&at| !self.is(at, words)).unwrap_or(at)
    }

    fn whole(&self, at: usize, range: std::ops::RangeInclusive<i16>) -> Option<i16> {
        let token = self.tokens.get(at).filter(|token| token.has_digits() || token.is_ordinal)?;
        let number = token.number.filter(|number| number.is_integer() && !token.text.contains(','))?;
        number.try_into().ok().filter(|number| range.contains(number))
    }

    fn day(&self, at: usize) -> Option<u8> {
        self.whole(at, 1..=31).filter(|_| !self.tokens[at].is_in_identifier()).map(|day| day as u8)
    }

    fn month(&self, at: usize) -> Option<u8> {
        let token = self.tokens.get(at)?;
        // These are also a verb and names.
        let is_plain = !token.is("may jan mar")
            || self.is_before(at, "in of for from during since and to before after until than or")
            || (at > 0 && self.day(at - 1).is_some())
            || self.tokens.get(at + 1).is_some_and(Token::has_digits)
            || (token.is("may") && token.is_capitalized);
        english::month(&token.text).filter(|_| is_plain)
    }

    /// The year that may follow a month or a quarter, and the index after it.
    fn year_after(&self, at: usize) -> (Option<i16>, usize) {
        let next = self.skip(at, "of in");
        match (self.whole(next, 1000..=2100), self.relative(next)) {
            (Some(year), _) => (Some(year), next + 1),
            (_, Some((period, end))) if self.is(end - 1, "year") => (period.from.and_then(|date| date.year), end),
            _ => (None, at),
        }
    }

    fn point(&self, at: usize) -> Option<Read> {
        let token = self.tokens.get(at)?;
        let in_word = self.tokens[at..].iter().take_while(|other| other.word_index == token.word_index).count();
        if in_word != 2
            && token.has_digits()
            && let Some(date) = Date::parse(&token.word, self.order)
        {
            return Some((Period::of(date), at + in_word));
        }
        let weekday =
            english::weekday(token.text.trim_end_matches('s')).filter(|_| token.text.len() > 3 || token.is_capitalized);
        if let Some(weekday) = weekday {
            let dated = self
                .with_month(self.skip(at + 1, "the"))
                .filter(|(period, _)| period.from.is_some_and(|date| date.day.is_some()));
            return dated.or(Some((Period { weekdays: Some((weekday, weekday)), ..Period::default() }, at + 1)));
        }
        if token.is("weekend weekends") {
            return Some((Period { weekdays: Some((6, 7)), ..Period::default() }, at + 1));
        }
        self.with_month(at).or_else(|| self.part_of_year(at)).or_else(|| self.years(at))
    }

    fn with_month(&self, at: usize) -> Option<Read> {
        let (day, month, end) = match (self.day(at), self.month(at)) {
            (Some(day), _) => (Some(day), self.month(self.skip(at + 1, "of"))?, self.skip(at + 1, "of") + 1),
            (None, Some(month)) => {
                let day = self.day(at + 1);
                (day, month, at + 1 + usize::from(day.is_some()))
            }
            (None, None) => return None,
        };
        let (year, end) = self.year_after(end);
        Some((Period::of(Date { year, month: Some(month), day, minutes: 0 }), end))
    }

    fn part_of_year(&self, at: usize) -> Option<Read> {
        let (number, unit) = if self.is(at, "q h quarter") { (at + 1, at) } else { (at, at + 1) };
        let months = match () {
            () if self.is(unit, "q quarter") => 3,
            () if self.is(unit, "h half") => 6,
            () => return None,
        };
        let index = self.whole(number, 1..=12 / months)?;
        let (year, end) = self.year_after(at + 2);
        Some((Period::months(year, (index - 1) * months + 1, months), end))
    }

    fn years(&self, at: usize) -> Option<Read> {
        let year = self.whole(at, 1000..=2100).filter(|_| !self.tokens[at].is_in_identifier())?;
        let span = match () {
            () if !self.tokens[at].word.ends_with('s') || year % 10 != 0 => 0,
            () if year % 100 == 0 && year < 2000 => 99,
            () => 9,
        };
        let date = |year| Some(Date { year: Some(year), ..Date::default() });
        Some((Period { from: date(year), to: date(year + span), ..Period::default() }, at + 1))
    }

    fn relative(&self, at: usize) -> Option<Read> {
        let today = self.today?;
        let offset = |words: [&str; 3]| words.iter().position(|word| self.is(at, word)).map(|index| index as i16 - 1);
        if let Some(days) = offset(["yesterday", "today", "tomorrow"]) {
            return Some((Period::of(today.plus_days(days.into())?), at + 1));
        }
        let offset = offset(["last past", "this", "next"])?;
        if let Some(count) =
            self.tokens.get(at + 1).and_then(|token| i32::try_from(token.number?).ok()).filter(|count| *count < 1_000)
        {
            let (_, days) =
                [("days", 1), ("weeks", 7), ("months", 30)].into_iter().find(|(unit, _)| self.is(at + 2, unit))?;
            let other = today.plus_days(i32::from(offset) * count * days)?;
            return Some((
                Period { from: Some(today.min(other)), to: Some(today.max(other)), ..Period::default() },
                at + 3,
            ));
        }
        if self.is(at + 1, "week") {
            let monday = today.plus_days(i32::from(7 * offset) + 1 - i32::from(today.weekday()?))?;
            return Some((Period { from: Some(monday), to: monday.plus_days(6), ..Period::default() }, at + 2));
        }
        let (_, months) =
            [("month", 1), ("quarter", 3), ("year", 12)].into_iter().find(|(unit, _)| self.is(at + 1, unit))?;
        let first = ((12 * today.year? + i16::from(today.month?) - 1) / months + offset) * months;
        Some((Period::months(Some(first / 12), first % 12 + 1, months), at + 2))
    }

    /// "Before March" or "since 2020", and the index of its first word.
    fn bounded(&self, point: Period, at: usize, end: usize) -> Option<(Period, usize)> {
        let is_filler = |at: &usize| self.is(*at, "the to than year of end start beginning month");
        let word = (0..at).rev().find(|at| !is_filler(at));
        let is = |words| word.is_some_and(|word| self.is(word, words));
        let is_inclusive = word.is_some_and(|word| self.is_before(word, "or"));
        let open = Period::default();
        let period = match () {
            () if point.from.is_none() => return None,
            () if self.is(end, "onwards onward") || is("since") || (is("after") && is_inclusive) => {
                Period { from: point.from, ..open }
            }
            () if is("until till by up through") || (is("before") && is_inclusive) => Period { to: point.to, ..open },
            () if is("before prior earlier previous") => Period { to: point.from, is_strict: true, ..open },
            () if is("after later past") => Period { from: point.to, is_strict: true, ..open },
            () => return None,
        };
        Some((period, word.unwrap_or(at)))
    }

    /// "Between 1 and 15 March" or "2010-2012". What the first end leaves out, it takes from the second.
    fn range(&self, at: usize) -> Option<Read> {
        let bare_day = |at| Some((Period::of(Date { day: Some(self.day(at)?), ..Date::default() }), at + 1));
        let (first, joint) = self.point(at).or_else(|| bare_day(at))?;
        let is_dashed = self.tokens.get(joint).is_some_and(|next| next.word_index == self.tokens[joint - 1].word_index);
        let is_between = (at.saturating_sub(3)..at).any(|before| self.is(before, "between"));
        let is_joined = self.is(joint, "to through until till") || (is_between && self.is(joint, "and"));
        let next = if is_joined { self.skip(joint + 1, "the") } else { Some(joint).filter(|_| is_dashed)? };
        let (second, end) = self.point(next).or_else(|| bare_day(next))?;
        let mut from = first.from?;
        let mut to = second.to?;
        if from.day.is_some() && to.day.is_some() {
            (from.month, to.month) = (from.month.or(to.month), to.month.or(from.month));
        }
        let turn = i16::from(from.month > to.month);
        (from.year, to.year) =
            (from.year.or(to.year.map(|year| year - turn)), to.year.or(from.year.map(|year| year + turn)));
        let is_whole = |date: Date| date.day.is_none() || date.month.is_some();
        (is_whole(from) && is_whole(to))
            .then_some((Period { from: Some(from), to: Some(to), ..Period::default() }, end))
    }
}
