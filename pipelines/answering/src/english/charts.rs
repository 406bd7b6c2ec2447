//! Questions that ask for arithmetic on a few of a chart's values.

use ragwell_tables::Decimal;

use super::words::{is_among, is_auxiliary};

const MAX_NAME_WORDS: usize = 5;
const HIGHEST: &str = "highest largest biggest maximum longest tallest max";
const LOWEST: &str = "lowest smallest minimum shortest least min";
/// With one of these, the values cannot be asked for one by one.
const COMPOUND: &str = "difference ratio sum average mean median mode all two three four";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Difference,
    Ratio,
    Sum,
    Average,
}

#[derive(Debug, PartialEq)]
pub struct Calculation {
    pub operation: Operation,
    /// What each value is called, and the question that asks for it.
    pub values: Vec<(String, String)>,
}

pub fn calculation(question: &str) -> Option<Calculation> {
    let spaced = question.replace(',', " , ").replace('?', " ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let is = |at: usize, list: &str| is_among(&words[at].to_lowercase(), list);
    if is_auxiliary(&words.first()?.to_lowercase()) || (0..words.len()).any(|at| is(at, "which when")) {
        return None;
    }
    let operations = [
        ("difference", Operation::Difference),
        ("ratio", Operation::Ratio),
        ("sum total", Operation::Sum),
        ("average mean", Operation::Average),
    ];
    let (start, operation) =
        (0..words.len()).find_map(|at| Some((at + 1, operations.iter().find(|(list, _)| is(at, list))?.1)))?;
    if (start..words.len()).any(|at| is(at, COMPOUND)) {
        return None;
    }
    let extremes: Vec<usize> = (start..words.len()).filter(|&at| is(at, HIGHEST) || is(at, LOWEST)).collect();
    if let [_, _] = extremes[..] {
        let value = |&at: &usize| {
            let rank = if is(at - 1, "second") { "second " } else { "" };
            let name = format!("the {rank}{} value", if is(at, HIGHEST) { "highest" } else { "lowest" });
            (name.clone(), format!("What is {name}?"))
        };
        return Some(Calculation { operation, values: extremes.iter().map(value).collect() });
    }
    let joints = if operation == Operation::Ratio { "and to" } else { "and" };
    let joint = (start..words.len()).find(|&at| is(at, joints))?;
    let first = (start..joint).rfind(|&at| is(at, "between of in for by"))?;
    let end = (joint + 2..words.len()).find(|&at| is(at, "in for who across")).unwrap_or(words.len());
    // "Between 2011 and 2014" has the years between them too.
    if is(first, "between") && matches!(operation, Operation::Sum | Operation::Average) {
        return None;
    }
    let names: Vec<&[&str]> = words[first + 1..joint]
        .split(|word| *word == ",")
        .filter(|name| !name.is_empty())
        .chain([&words[joint + 1..end]])
        .collect();
    let takes_two = matches!(operation, Operation::Difference | Operation::Ratio);
    let are_names = names.iter().all(|name| (1..=MAX_NAME_WORDS).contains(&name.len()));
    let value = |name: &&[&str]| {
        (name.join(" "), format!("What is the value of {}?", [name, &words[end..]].concat().join(" ")))
    };
    (are_names && (2..=if takes_two { 2 } else { MAX_NAME_WORDS }).contains(&names.len()))
        .then(|| Calculation { operation, values: names.iter().map(value).collect() })
}

/// The result, and how it was computed from the values that were read.
pub fn telling(calculation: &Calculation, result: Decimal, numbers: &[Decimal]) -> String {
    let each = calculation.values.iter().zip(numbers).map(|((name, _), number)| format!("{number} ({name})"));
    let noun = match calculation.operation {
        Operation::Difference => "difference between",
        Operation::Ratio => "ratio of",
        Operation::Sum => "sum of",
        Operation::Average => "average of",
    };
    format!("{result}.\nThat is the {noun} {}, as read from the chart.", each.collect::<Vec<_>>().join(" and "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_is_asked_for_by_itself() {
        let asked = |question| {
            calculation(question).map(|found| Vec::from_iter(found.values.into_iter().map(|(_, question)| question)))
        };
        assert_eq!(
            asked("What is the ratio of Tern to Skua in 2026?").unwrap(),
            ["What is the value of Tern in 2026?", "What is the value of Skua in 2026?"]
        );
        assert_eq!(
            asked("Find the difference between the largest and the second largest bar").unwrap(),
            ["What is the highest value?", "What is the second highest value?"]
        );
        assert_eq!(asked("What is the average of May, June and July?").unwrap().len(), 3);
        for question in [
            "Is the sum of May and June over 5?",
            "What is the average of all bars?",
            "What is the total between 2011 and 2014?",
            "Sum and",
            "",
        ] {
            assert_eq!(asked(question), None, "{question}");
        }
    }
}
