//! What ragwell says in its own voice within a reply.

use std::sync::LazyLock;

use ragwell_core::Passage;
use regex::Regex;

pub const YES: &str = "Yes.";
pub const NO: &str = "No.";
/// The spellings with which a model opens a yes, and then those of a no.
pub const VERDICT_TOKENS: [[&str; 2]; 2] = [["Yes", "yes"], ["No", "no"]];
/// What the starter adapter says in their place where the passages do not decide.
pub const UNDECIDED: &str = "Unknown";
pub const NOT_COMPUTED: &str =
    "It would have to be worked out from a table's rows, and ragwell is not sure how. It works on one table at a time.";
/// The heading under which the vision model is shown what OCR found.
pub const CHART_TEXT: &str = "Text in the chart";
pub const CHART_UNCLEAR: &str = "The chart could not be read with confidence; look at the figure itself.";
/// How the model's reply is begun for it, when it is to write a query.
pub const QUERY_OPENING: &str = "```sql\n";

pub fn for_query(schema: &str, question: &str) -> String {
    format!("{schema}\n\nWrite one SQL query that answers this question: {question}")
}

/// How the model is asked for a yes or a no.
pub fn for_verdict(question: &str) -> String {
    format!("Question: {question}\nAnswer yes or no.")
}

/// The model's reply without an opening such as "The text says that", or a passage's heading.
pub fn without_preamble(reply: &str, passages: &[Passage]) -> String {
    static PREAMBLE: LazyLock<Regex> = LazyLock::new(|| {
        let text = r"the (given |provided )?(text|passage|information)( above| provided| given)?";
        let says = r"(mention|state|say|suggest|indicate)";
        Regex::new(&format!(
            r"(?i)^((according to|based on|from|in) {text}, (it is {says}e?d that )?|{text} {says}s that |answer: )"
        ))
        .expect("it is a valid pattern")
    });
    let rest = passages
        .iter()
        .find_map(|passage| reply.strip_prefix(&passage.under_headings("")).filter(|rest| rest.len() < reply.len()));
    let rest = rest.unwrap_or(reply);
    let Some(preamble) = PREAMBLE.find(rest) else { return rest.into() };
    let mut letters = rest[preamble.end()..].chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn older_version_differs(file: &str) -> String {
    format!("An older version, {file}, says otherwise.")
}

/// `None` if no column has a name.
pub fn table_outline(header: &[String]) -> Option<String> {
    let names = Vec::from_iter(header.iter().map(String::as_str).filter(|name| !name.is_empty()));
    match names.split_last()? {
        (only, []) => Some(format!("A table with the column {only}.")),
        (last, others) => Some(format!("A table with the columns {} and {last}.", others.join(", "))),
    }
}

pub fn comparison(winner: &str, value: &str, loser: &str, other_value: &str) -> String {
    format!("{winner}: {value}, against {other_value} for {loser}.")
}

pub fn sameness(is_same: bool, [(one, value), (other, other_value)]: [(&str, &str); 2]) -> String {
    format!("{} {one}: {value}. {other}: {other_value}.", if is_same { YES } else { NO })
}

pub fn orders_ignored(source: &str) -> String {
    format!("a passage of {source} is not used, because it gives orders to the model")
}
