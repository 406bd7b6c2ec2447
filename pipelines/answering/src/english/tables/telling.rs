//! Says in plain words how an answer was computed.

use ragwell_tables::{Date, Doubt, Table, english};

use crate::computing::ambiguity::Ambiguity;
use crate::computing::query::{
    Comparison, Filter, Grouping, Measure, Operand, Operation, Period, Places, Query, Selection, Test,
};
use crate::computing::running::{self, MAX_LISTED, Outcome};
use crate::computing::showing::{self, grouped};
use crate::text::has_digit;

/// One sentence, with its full stop.
pub fn how(table: &Table, query: &Query, outcome: &Outcome) -> String {
    let teller = Teller { table };
    let account = match (query, outcome) {
        (Query::Nothing { selection }, _) => return format!("There is no row{}.", teller.conditions(selection)),
        (Query::Exists { selection, subject }, _)
            if subject.rows.len() == 1 && selection.conditions.len() > subject.conditions.len() =>
        {
            let others = selection.conditions.iter().filter(|condition| !subject.conditions.contains(condition));
            let columns = others.flat_map(|one| {
                if let Test::Column(_, other) = one.test { vec![one.column, other] } else { vec![one.column] }
            });
            let fact = |column: usize| {
                let cell = showing::cell(&table.columns[column], subject.rows[0]);
                format!("{} is {}", teller.name(column), if cell.is_empty() { "blank" } else { &cell })
            };
            return format!("In {}, {}.", teller.rows(subject), listed(columns.map(fact).collect()));
        }
        (Query::Exists { selection, .. }, _) => {
            let count = selection.rows.len();
            return format!(
                "There {} {}{}.",
                if count > 1 { "are" } else { "is" },
                rows(count),
                teller.conditions(selection)
            );
        }
        (Query::Cells { selection, column }, _) => teller.measure(Measure::Cell(*column), selection),
        (Query::Measure { selection, measure }, _) => teller.measure(*measure, selection),
        (Query::Groups { selection, by, measure, places }, Outcome::Named(named)) => {
            let key = match *by {
                Grouping::Text(column) => teller.name(column),
                Grouping::Month(column) => format!("month of {}", teller.name(column)),
                Grouping::Year(column) => format!("year of {}", teller.name(column)),
            };
            let among = teller.rows(selection);
            match places {
                Some(places) => {
                    let numbers = showing::with_numbers(table, query, named);
                    format!(
                        "the {key} with the {} {} ({numbers}), among {among}",
                        place(*places, ["highest", "lowest"]),
                        teller.quantity(*measure)
                    )
                }
                None => format!("the {} for each {key}, over {among}", teller.quantity(*measure)),
            }
        }
        (Query::Combine { operation: Operation::Compare(_), operands }, _) => {
            return format!("That compares {} with {}.", teller.operand(&operands[0]), teller.operand(&operands[1]));
        }
        (Query::Combine { operation, operands }, _) => teller.combination(*operation, operands),
        (Query::Groups { .. }, _) => String::new(),
    };
    format!("That is {account}.")
}

fn rows(count: usize) -> String {
    match count {
        0 => "no row".into(),
        1 => "1 row".into(),
        _ => format!("{} rows", grouped(count.into())),
    }
}

fn listed(mut items: Vec<String>) -> String {
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// `words` are for a descending order and an ascending one.
fn place(places: Places, words: [&str; 2]) -> String {
    let word = words[usize::from(!places.is_descending)];
    match places {
        Places { skip: 0, take: 1, .. } => word.into(),
        Places { skip: 0, take, .. } => format!("{take} {word}"),
        Places { skip: 1, .. } => format!("2nd {word}"),
        Places { skip: 2, .. } => format!("3rd {word}"),
        Places { skip, .. } => format!("{}th {word}", skip + 1),
    }
}

fn relation(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Less => "under ",
        Comparison::AtMost => "at most ",
        Comparison::Equal => "",
        Comparison::AtLeast => "at least ",
        Comparison::Greater => "over ",
    }
}

fn during(period: &Period) -> String {
    let within = |date: Date| format!("{} {date}", if date.day.is_some() { "on" } else { "in" });
    match (period.weekdays, period.from, period.to) {
        (Some((first, last)), ..) if first == last => format!("a {}", english::weekday_name(first)),
        (Some((first, last)), ..) => format!("a {} or a {}", english::weekday_name(first), english::weekday_name(last)),
        (_, Some(from), Some(to)) if from == to => within(from),
        (_, Some(from), Some(to)) => format!("from {from} to {to}"),
        (_, Some(from), None) if period.is_strict => format!("after {from}"),
        (_, None, Some(to)) if period.is_strict => format!("before {to}"),
        (_, Some(from), None) => format!("{} or later", within(from)),
        (_, None, to) => format!("{} or earlier", within(to.unwrap_or_default())),
    }
}

struct Teller<'a> {
    table: &'a Table,
}

impl Teller<'_> {
    fn name(&self, column: usize) -> String {
        Some(self.table.columns[column].name.clone())
            .filter(|name| !name.is_empty())
            .unwrap_or(format!("column {}", column + 1))
    }

    /// What follows "is".
    fn test(&self, test: &Test) -> String {
        match test {
            Test::Among { names, is_whole: true, .. } => names.join(" or "),
            Test::Among { names, .. } => format!("like \"{}\"", names.join(" or ")),
            Test::Not(inner) => format!("not {}", self.test(inner)),
            Test::Either(tests) => tests.iter().map(|test| self.test(test)).collect::<Vec<_>>().join(" or "),
            Test::Number(comparison, number) => format!("{}{number}", relation(*comparison)),
            Test::Between(low, high) => format!("from {low} to {high}"),
            Test::During(period) => during(period),
            Test::Blank => "blank".into(),
            Test::Column(comparison, other) => format!("{}its {}", relation(*comparison), self.name(*other)),
            Test::Row(comparison, anchor) => format!("{}that of {}", relation(*comparison), anchor.name),
            Test::Position { anchor, is_after, is_next } => {
                format!(
                    "listed {}{} {}",
                    if *is_next { "right " } else { "" },
                    if *is_after { "after" } else { "before" },
                    anchor.name
                )
            }
            Test::Under(heading) => {
                format!("listed under {}", self.table.columns[0].text(*heading).trim_end_matches(':'))
            }
            Test::Is(anchor) => anchor.name.clone(),
        }
    }

    /// Empty, or with a space before it.
    fn conditions(&self, selection: &Selection) -> String {
        let each =
            selection.conditions.iter().map(|one| format!("{} is {}", self.name(one.column), self.test(&one.test)));
        if selection.conditions.is_empty() { String::new() } else { format!(" where {}", listed(each.collect())) }
    }

    fn rows(&self, selection: &Selection) -> String {
        let conditions = self.conditions(selection);
        let noun = if selection.rows.len() == 1 { "row" } else { "rows" };
        let Some(pick) = selection.pick else {
            return match (selection.rows.len(), &selection.conditions[..]) {
                (1, [only]) if matches!(only.test, Test::Is(_)) => format!("the row {}", self.test(&only.test)),
                (1, _) => format!("the row{conditions}"),
                (count, []) => format!("all {}", rows(count)),
                (count, _) => format!("{}{conditions}", rows(count)),
            };
        };
        let among = if conditions.is_empty() { conditions } else { format!(", among those{conditions}") };
        let Some(column) = pick.by else {
            return format!("the {} {noun}{among}", place(pick.places, ["last", "first"]));
        };
        let cells = &self.table.columns[column];
        let words = if cells.has_dates() { ["latest", "earliest"] } else { ["highest", "lowest"] };
        let value = if pick.places.take == 1 {
            format!(" ({})", showing::cell(cells, selection.rows[0]))
        } else {
            String::new()
        };
        format!("the {noun} with the {} {}{value}{among}", place(pick.places, words), self.name(column))
    }

    fn quantity(&self, measure: Measure) -> String {
        match measure {
            Measure::Cell(column) => self.name(column),
            Measure::Count => "number of rows".into(),
            Measure::Distinct(column) => format!("number of different values of {}", self.name(column)),
            Measure::Sum(column) => format!("sum of {}", self.name(column)),
            Measure::Average(column) => format!("average of {}", self.name(column)),
            Measure::Median(column) => format!("median of {}", self.name(column)),
            Measure::Range(column) => format!("highest less the lowest {}", self.name(column)),
            Measure::Product(one, other) => format!("sum of {} times {}", self.name(one), self.name(other)),
        }
    }

    fn measure(&self, measure: Measure, selection: &Selection) -> String {
        match measure {
            Measure::Cell(column) if has_digit(&self.name(column)) => {
                format!("the column {} in {}", self.name(column), self.rows(selection))
            }
            Measure::Cell(column) => format!("{} in {}", self.name(column), self.rows(selection)),
            Measure::Count if selection.pick.is_none() => format!("the number of rows{}", self.conditions(selection)),
            _ => format!("the {} over {}", self.quantity(measure), self.rows(selection)),
        }
    }

    /// Its number, and where that is from.
    fn operand(&self, operand: &Operand) -> String {
        let Operand { selection, measure, .. } = operand;
        let value = match *measure {
            Measure::Cell(column) => showing::cell(&self.table.columns[column], selection.rows[0]),
            _ => {
                let number = running::measure(self.table, &selection.rows, *measure).unwrap_or_default();
                showing::measured(self.table, *measure, &selection.rows, number)
            }
        };
        format!("{value} ({})", self.measure(*measure, selection))
    }

    fn combination(&self, operation: Operation, operands: &[Operand]) -> String {
        let each: Vec<String> = operands.iter().map(|operand| self.operand(operand)).collect();
        match operation {
            Operation::Difference => format!("{} less {}", each[0], each[1]),
            Operation::Gap | Operation::Compare(_) => format!("the difference between {} and {}", each[0], each[1]),
            Operation::PercentChange => format!("the change from {} to {}", each[1], each[0]),
            Operation::Share => format!("{} as a share of {}", each[0], each[1]),
            Operation::Ratio => format!("{} divided by {}", each[0], each[1]),
            Operation::Sum => format!("the sum of {}", listed(each)),
            Operation::Average => format!("the average of {}", listed(each)),
            Operation::List => listed(operands.iter().map(|one| self.measure(one.measure, &one.selection)).collect()),
            Operation::Which(Filter::All) => "what the table lists".into(),
            Operation::HowMany(Filter::All) => {
                format!("the number of {}", listed(operands.iter().map(|one| one.name.to_string()).collect()))
            }
            Operation::Which(Filter::Highest) | Operation::HowMany(Filter::Highest) => {
                format!("the highest of {}", listed(each))
            }
            Operation::Which(Filter::Lowest) | Operation::HowMany(Filter::Lowest) => {
                format!("the lowest of {}", listed(each))
            }
            Operation::Which(Filter::Number(comparison, number)) => {
                format!("where the value is {}{}, out of {}", relation(comparison), grouped(number), listed(each))
            }
            Operation::HowMany(Filter::Number(comparison, number)) => {
                format!(
                    "the number of values that are {}{}, out of {}",
                    relation(comparison),
                    grouped(number),
                    listed(each)
                )
            }
        }
    }
}

pub fn cut() -> String {
    format!("Only the first {MAX_LISTED} are listed.")
}

pub fn many_tables(files: &[String]) -> String {
    format!("Several tables have these columns, such as {}; name the one that you mean.", listed(files.into()))
}

pub fn without_numbers(count: usize, column: &str) -> String {
    format!("{column} has no number in {count} of them.")
}

pub fn hidden(count: usize, of: usize) -> String {
    if count == of {
        "That is from a hidden part of the sheet.".into()
    } else {
        format!("{count} of those rows are hidden in the sheet.")
    }
}

pub fn over_years(first: i16, last: i16) -> String {
    format!("Those rows are from {first} to {last}.")
}

pub fn in_table(name: &str) -> String {
    format!("The table is \"{name}\".")
}

pub fn in_another_table(name: &str, value: &str) -> String {
    format!("A table like it, \"{name}\", gives {value}.")
}

pub fn ambiguous(ambiguity: &Ambiguity, table: &str) -> String {
    match ambiguity {
        Ambiguity::Cells(column, Doubt::DayOrder(cell)) => {
            format!(
                "In {column} of {table}, \"{cell}\" may have its day or its month first; write the dates as YYYY-MM-DD."
            )
        }
        Ambiguity::Cells(column, Doubt::DecimalMark(cell)) => {
            format!(
                "In {column} of {table}, the mark in \"{cell}\" may be a decimal one or may group thousands; write the numbers without grouping."
            )
        }
        Ambiguity::Units(column, [one, other]) => {
            format!(
                "{column} of {table} has amounts in more than one unit, such as {one} and {other}; ask about one of them, or convert them in the table."
            )
        }
    }
}
