//! The wording of the questions that are written for training.

use ragwell_core::text::{holds_phrase, words};

use super::scoring::number_of;
use super::words::is_function_word;

/// Small models follow examples far better than instructions, and begin a question as they are told to.
pub const EXAMPLES: &str = "Each text is followed by quiz questions that it answers.

Text: Harbour: The old lighthouse was designed by Marta Quill in 1887 and burned whale oil until the war.
Question: Who designed the old lighthouse?
Question: What fuel did the lighthouse use before the war?

Text: Bees: A colony keeps its brood warm by shivering, a process known as thermogenesis.
Question: What is the warming of a bee colony's brood called?
Question: How do bees heat their brood?

Text: Tarn Railway: By 1921 it carried 40,000 passengers a year between Eske and the coast.
Question: How many people rode the Tarn Railway each year by 1921?
Question: Which town did the Tarn Railway link to the coast?

Text: Storage: Spare filters are kept in the cellar because sunlight makes them brittle.
Question: Where are spare filters stored?
Question: What can make the spare filters brittle?

";
/// Asks the vision model for statements about a figure.
pub const DESCRIBE: &str = "Describe the image in detail.";
/// An opener that suits any sentence.
pub const PLAIN_OPENER: &str = "What";
/// Left to itself, the writer begins most questions with "What is the name of".
pub const VARIED_OPENERS: [&str; 5] = ["Which", "What did", "What does", "What type of", "What is"];
/// Ways to ask for prose about a thing.
pub const PROSE_COMMANDS: [&str; 4] = ["Explain", "Summarize", "Describe", "Tell me about"];

/// "One" is left out: it may answer "How many", but in a sentence it is often no number.
const NUMBERS: &str = "two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty sixty \
    hundred thousand million billion dozen half twice";
const TIMES: &str = "january february march april june july august september october november december monday tuesday \
    wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays century \
    morning evening night noon midnight spring summer autumn winter daily weekly";
const TIME_WORDS: &str = "after before during when every each";
const PLACE_WORDS: &str = "beside behind kept stored located";
const PLACE_PREPOSITIONS: &[&str] = &["in", "at", "from", "near"];
const PRONOUNS: &str = "he she him his her they them this these";
const NAMES_FOR_THE_TEXT: &[&str] =
    &["the text", "this text", "the passage", "the sentence", "the following", "the author"];

/// Introduces a text to the writer, in the form of [`EXAMPLES`].
pub fn text_cue(text: &str) -> String {
    format!("Text: {text}")
}

/// Begins a question for the writer, in the form of [`EXAMPLES`].
pub fn question_cue(opener: &str) -> String {
    format!("\nQuestion: {opener}")
}

/// The openers for the kinds of fact that the sentence seems to hold.
pub fn fitting_openers(sentence: &str) -> Vec<&'static str> {
    let tokens: Vec<&str> = sentence.split_whitespace().collect();
    let is_name = |word: &str| word.starts_with(char::is_uppercase) && !has_any(word, TIMES);
    let has_name_after = |list: &[&str]| tokens.windows(2).any(|pair| list.contains(&pair[0]) && is_name(pair[1]));
    let is_amount = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && !is_date(word);

    let mut openers = Vec::new();
    if tokens.iter().any(|word| is_date(word)) || has_any(sentence, TIMES) {
        openers.push("When");
    }
    if tokens.iter().any(is_amount) || has_any(sentence, NUMBERS) {
        openers.push("How many");
    }
    if has_name_after(&["by"]) || tokens.windows(2).any(|pair| is_name(pair[0]) && is_name(pair[1])) {
        openers.push("Who");
    }
    if has_name_after(PLACE_PREPOSITIONS) || has_any(sentence, PLACE_WORDS) {
        openers.push("Where");
    }
    if has_any(sentence, "because") {
        openers.push("Why");
    }
    openers
}

/// Whether the question speaks of the text that it was written from, and so cannot be asked without that text.
pub fn is_about_the_text(question: &str) -> bool {
    NAMES_FOR_THE_TEXT.iter().any(|phrase| holds_phrase(question, phrase))
}

/// The question's first word, if one answer to it rules others out. A policy that covers fire may cover floods too.
pub fn single_answer_opener(question: &str) -> Option<&'static str> {
    let first = words(question).into_iter().next()?;
    ["who", "when", "where"].into_iter().find(|opener| *opener == first)
}

/// Whether the question has a pronoun where it needs a name.
pub fn is_vague(question: &str) -> bool {
    has_any(question, PRONOUNS)
}

/// Whether the answer is of the kind that the question's first words ask for.
pub fn is_of_the_kind_asked(question: &str, answer: &str) -> bool {
    let has_digit = answer.contains(|c: char| c.is_ascii_digit());
    let words = words(question);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["how", "many", ..] => has_digit || has_any(answer, "one") || has_any(answer, NUMBERS),
        ["when", ..] => has_digit || has_any(answer, TIMES) || has_any(answer, TIME_WORDS),
        ["who" | "where", ..] => !answer.starts_with(|c: char| c.is_ascii_digit()),
        _ => true,
    }
}

/// Whether the text could answer "How many" or "When".
pub fn has_amount_or_time(text: &str) -> bool {
    let others = "one no none zero several few many most all once until since upon within today tomorrow free long \
        forever indefinitely day week month year hour minute annually monthly immediately";
    text.contains(|c: char| c.is_ascii_digit())
        || [NUMBERS, TIMES, TIME_WORDS, others].iter().any(|list| has_any(text, list))
}

/// Whether the text has this small number as a word.
pub fn is_spelled_in(number: &str, text: &str) -> bool {
    words(text).iter().filter_map(|word| number_of(word)).any(|value| value.to_string() == number)
}

/// Two questions as one.
pub fn joined(first: &str, second: &str) -> String {
    let (opener, rest) = second.split_once(' ').unwrap_or((second, ""));
    format!("{}, and {} {rest}", first.trim_end_matches('?'), opener.to_lowercase())
}

/// The question with "it" for a thing, such as "the vehicle ramp", that the earlier question named too.
pub fn pointing_back(question: &str, earlier: &str) -> Option<String> {
    let tokens: Vec<&str> = question.trim_end_matches('?').split(' ').collect();
    let is_noun = |word: &&str| word.chars().all(char::is_alphabetic) && !is_function_word(word);
    for start in (1..tokens.len()).filter(|&start| tokens[start] == "the") {
        let nouns = tokens[start + 1..].iter().copied().take_while(is_noun).count();
        let was_named = |&end: &usize| holds_phrase(earlier, &tokens[start..end].join(" "));
        let Some(end) = (start + 2..=start + 1 + nouns).rev().find(was_named) else { continue };
        let is_single_thing = !tokens[end - 1].ends_with('s') && tokens.get(end) != Some(&"of");
        if is_single_thing {
            return Some(format!("{}?", [&tokens[..start], &["it"], &tokens[end..]].concat().join(" ")));
        }
    }
    None
}

/// Ways to ask for a table's cell, by its column and by the subject of its row.
pub fn cell_questions(column: &str, subject: &str) -> [String; 3] {
    [
        format!("What is the {column} of {subject}?"),
        format!("What {column} does {subject} have?"),
        format!("For {subject}, what is the {column}?"),
    ]
}

/// Asks for the key of the row that has `value` in `column`.
pub fn row_question(key_column: &str, column: &str, value: &str) -> String {
    format!("Which {key_column} has the {column} {value}?")
}

/// What is asked over a table's rows. `measure` names a column of numbers, and `key` the column that names the rows.
#[derive(Clone, Copy, Debug)]
pub enum TableQuestion<'a> {
    Count { column: &'a str, cell: &'a str },
    Sum { measure: &'a str, cell: &'a str },
    Average { measure: &'a str, cell: &'a str },
    Extreme { key: &'a str, measure: &'a str, is_highest: bool },
    Higher { measure: &'a str, pair: [&'a str; 2] },
    Gap { measure: &'a str, pair: [&'a str; 2] },
}

impl TableQuestion<'_> {
    pub fn wordings(self) -> [String; 2] {
        match self {
            Self::Count { column, cell } => {
                [format!("How many rows have the {column} {cell}?"), format!("How often is the {column} {cell}?")]
            }
            Self::Sum { measure, cell } => {
                [format!("What is the total {measure} for {cell}?"), format!("How much {measure} has {cell} in all?")]
            }
            Self::Average { measure, cell } => [
                format!("What is the average {measure} for {cell}?"),
                format!("For {cell}, what is the {measure} on average?"),
            ],
            Self::Extreme { key, measure, is_highest } => {
                let ends = if is_highest { ["highest", "most"] } else { ["lowest", "least"] };
                ends.map(|end| format!("Which {key} has the {end} {measure}?"))
            }
            Self::Higher { measure, pair: [first, second] } => [
                format!("Which has the higher {measure}, {first} or {second}?"),
                format!("Does {first} or {second} have more {measure}?"),
            ],
            Self::Gap { measure, pair: [first, second] } => [
                format!("What is the difference in {measure} between {first} and {second}?"),
                format!("By how much do {first} and {second} differ in {measure}?"),
            ],
        }
    }
}

/// Ways to ask for the numbered list under a heading. They suit a heading of any form.
pub fn steps_questions(heading: &str) -> [String; 2] {
    [format!("What are the steps for {heading}?"), format!("How do I go about {heading}?")]
}

fn has_any(text: &str, list: &str) -> bool {
    words(text).iter().any(|word| list.split_whitespace().any(|listed| listed == word))
}

/// Whether the word is a year or a time of day.
fn is_date(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_ascii_digit());
    word.parse().is_ok_and(|year: u32| (1000..2100).contains(&year)) || word.contains(':')
}
