//! Questions that set things side by side.

use std::sync::LazyLock;

use ragwell_core::text::{one_line, words};
use regex::Regex;

use super::wording::{asking_part, without_courtesy};
use super::words::{is_among, is_light_word};
use crate::text::keys;

/// These may stand inside a name that is offered as an option.
const JOINERS: &str = "of the and de von van in &";

/// A longer text is not searched for sides, which takes time for each of its "and"s.
const MAX_BYTES: usize = 1024;

/// Two things that a question offers to choose from.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub sides: [String; 2],
    /// The question without them.
    pub rest: String,
}

/// The options of "Which is older, Tern or Skua?" and "Does it sail on Monday or Friday?".
pub fn options(question: &str) -> Option<Options> {
    let asking = short_asking_part(question)?;
    let Some((before, after)) = asking.rsplit_once(" or ") else {
        static WHICH_OF_THEM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\bwhich one\b|^(between|of|out of) .+, (which|who)\b").expect("it is a valid pattern")
        });
        return pair(asking).filter(|_| WHICH_OF_THEM.is_match(asking)).map(|(lead, sides, tail)| {
            let rest = tail.rsplit_once([',', ';']).map_or(format!("{lead} {tail}"), |(_, asked)| asked.into());
            Options { sides, rest: one_line(&rest) }
        });
    };
    let before = before.trim_end_matches(',');
    let words = words(asking);
    let asks_which = words.iter().take(3).any(|word| is_among(word, "which who whose what"));
    let right: Vec<&str> = after.split_whitespace().collect();
    let left: Vec<&str> = before.split_whitespace().collect();
    let right_length = name_length(right.iter().copied());
    let left_length = name_length(left.iter().skip(1).rev().copied());
    let listed = before.rsplit_once([',', ':']).filter(|(_, last)| last.split_whitespace().count() <= 8);
    // "Who approves travel, hotels or meals?" offers no options, and "Can I pay by Visa or Amex?" allows both.
    let are_names = left_length > 0 && right_length > 0;
    let offers = words[0] == "which" || before.contains(':') || are_names || order(asking).is_some();
    let listed = listed.filter(|_| asks_which && offers);
    if is_among(&words[0], "can may could must") {
        return None;
    }
    let (lead, first, length) = match listed {
        Some((lead, first)) => (
            lead.into(),
            first.trim().into(),
            right.iter().position(|word| word.ends_with(',')).map_or(right.len(), |at| at + 1),
        ),
        None if are_names && (asks_which || order(asking).is_some() || right_length == right.len()) => {
            let (lead, first) = left.split_at(left.len() - left_length);
            (lead.join(" "), first.join(" "), right_length)
        }
        None => return None,
    };
    let second = right[..length].join(" ").trim_end_matches(',').to_string();
    Some(Options { sides: [first, second], rest: one_line(&format!("{lead} {}", right[length..].join(" "))) })
}

fn short_asking_part(question: &str) -> Option<&str> {
    (question.len() <= MAX_BYTES).then(|| asking_part(question).trim_end_matches(['?', '.', ' ']))
}

/// The first two names that "and" joins, with the words before and after them.
fn pair(text: &str) -> Option<(String, [String; 2], String)> {
    text.match_indices(" and ").find_map(|(at, joint)| {
        let left: Vec<&str> = text[..at].split_whitespace().collect();
        let right: Vec<&str> = text[at + joint.len()..].split_whitespace().skip_while(|word| *word == "the").collect();
        let opener = usize::from(
            left.first()
                .is_some_and(|word| is_light_word(&word.to_lowercase()) || *word == "Between" || *word == "Out"),
        );
        let (lead, first) = left.split_at(left.len() - name_length(left[opener..].iter().rev().copied()));
        let until_comma = right.iter().position(|word| word.ends_with(',')).map_or(right.len(), |at| at + 1);
        let (second, tail) = right.split_at(name_length(right[..until_comma].iter().copied()));
        let comma = if second.last()?.ends_with(',') { ", " } else { "" };
        let sides = [first.join(" "), second.join(" ").trim_end_matches(',').into()];
        (!first.is_empty()).then(|| (lead.join(" "), sides, format!("{comma}{}", tail.join(" "))))
    })
}

/// What a question for yes or no asks of two things at once.
#[derive(Debug, PartialEq)]
pub struct Joint {
    pub sides: [String; 2],
    /// The question about each side alone.
    pub questions: [String; 2],
    /// Whether it asks if their answers are the same, and not if both are yes.
    pub asks_if_same: bool,
}

/// For "Are Tern and Skua both ferries?" and "Do Tern and Skua have the same owner?".
pub fn joint(question: &str) -> Option<Joint> {
    let asking = short_asking_part(question)?;
    let (lead, sides, tail) = pair(asking)?;
    if let Some((verb, topic)) = tail.split_once("the same ") {
        let verb = verb.replace("both ", "");
        let verb = if is_among(verb.trim(), "have share") { "of".into() } else { verb };
        let about = |side: &String| match verb.trim() {
            "" | "of" => format!("What is the {topic} of {side}?"),
            verb => format!("What {topic} was {side} {verb}?"),
        };
        return Some(Joint { questions: sides.each_ref().map(about), sides, asks_if_same: true });
    }
    let has_both = words(asking).iter().any(|word| word == "both");
    let about = |side: &String| {
        let words = format!("{lead} {side} {tail}?");
        words.split_whitespace().filter(|word| *word != "both").collect::<Vec<_>>().join(" ")
    };
    has_both.then(|| Joint { questions: sides.each_ref().map(about), sides, asks_if_same: false })
}

/// The index of the option that a reply names first.
pub fn chosen(sides: &[String; 2], reply: &str) -> Option<usize> {
    let [one, other] = sides.each_ref().map(|side| keys(side));
    let first = words(reply).iter().flat_map(|word| keys(word)).find(|key| one.contains(key) != other.contains(key))?;
    Some(usize::from(other.contains(&first)))
}

/// How many of the words belong to the name that they begin with.
fn name_length<'a>(words: impl Iterator<Item = &'a str>) -> usize {
    let is_capital =
        |word: &str| word.trim_start_matches(['"', '“']).starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
    let run: Vec<&str> = words.take_while(|word| is_capital(word) || is_among(word, JOINERS)).collect();
    run.iter().rposition(|word| is_capital(word)).map_or(0, |last| last + 1)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Time,
    Amount,
}

/// What decides between two options.
#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub scale: Scale,
    pub wants_greater: bool,
    /// The question's own word for it.
    pub word: String,
}

pub fn order(question: &str) -> Option<Order> {
    words(question).into_iter().find_map(|word| {
        let (scale, wants_greater) = match word.as_str() {
            "first" | "earlier" | "earliest" | "sooner" | "older" | "oldest" => (Scale::Time, false),
            "last" | "later" | "latest" | "younger" | "youngest" | "newer" | "recent" | "recently" => {
                (Scale::Time, true)
            }
            "more" if words(question).iter().any(|other| other.starts_with("recent")) => return None,
            "more" | "most" | "higher" | "larger" | "bigger" | "taller" | "longer" | "dearer" => (Scale::Amount, true),
            "fewer" | "less" | "lower" | "smaller" | "shorter" | "cheaper" => (Scale::Amount, false),
            _ => return None,
        };
        Some(Order { scale, wants_greater, word })
    })
}

impl Order {
    /// The question whose answer places one side. `rest` is the comparing question without its sides.
    pub fn question_about(&self, side: &str, rest: &str) -> String {
        let mut topic = words(rest);
        // The noun after "Which" says what the sides are, and not what is compared.
        let verb = topic.iter().position(|word| is_among(word, "is was has had have does did are were")).unwrap_or(1);
        topic.drain(..verb.min(topic.len()));
        topic.retain(|word| !is_light_word(word) && *word != self.word && !is_among(word, "more one"));
        let topic = topic.join(" ");
        match (self.scale, self.word.as_str()) {
            (Scale::Time, _) if topic.is_empty() => format!("When was {side} born, founded or released?"),
            (Scale::Time, _) => format!("When was {side} {topic}?"),
            (_, "cheaper" | "dearer") => format!("How much does {side} cost?"),
            (_, "taller") => format!("How tall is {side}?"),
            (_, "longer" | "shorter") if topic.is_empty() => format!("How long is {side}?"),
            _ if topic.is_empty() => format!("How large is {side}?"),
            (_, "more" | "most" | "fewer") => format!("How many {topic} does {side} have?"),
            _ => format!("What is the {topic} of {side}?"),
        }
    }
}

/// For "Compare the fares of the Tern and Skua routes", each side with what to look up for it: ("Tern", "the fares of
/// the Tern routes").
pub fn sides(question: &str) -> Option<[(String, String); 2]> {
    static ASKING: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = r"compare (?<a>.+)|what(?:'s| is| are) the differences? (?<b>(?:in .+ )?between .+)|how (?:do|does) (?<c>.+?) (?:differ|compare)(?<d>.*)";
        Regex::new(&format!("(?i)^(?:{patterns})$")).expect("it is a valid pattern")
    });
    static JOINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" (and|with|to|from|vs\.?|versus) ").expect("it is a valid pattern"));
    let found = ASKING.captures(without_courtesy(question).trim_end_matches(['?', '.', ' ']))?;
    let compared: String = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
    let compared = compared.replacen("between ", "of ", 1);
    let by_names = JOINT.find_iter(&compared).find_map(|joint| {
        let left: Vec<&str> = compared[..joint.start()].split_whitespace().collect();
        let right: Vec<&str> = compared[joint.end()..].split_whitespace().skip_while(|word| *word == "the").collect();
        let is_capital = |word: &&&str| word.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
        let left_length = left.iter().rev().take_while(is_capital).count();
        let right_length = right.iter().take_while(is_capital).count();
        let (lead, first) = left.split_at(left.len() - left_length);
        let (second, tail) = right.split_at(right_length);
        let side = |name: &[&str]| (name.join(" "), [lead, name, tail].concat().join(" "));
        (left_length > 0 && right_length > 0).then(|| [side(first), side(second)])
    });
    // Without names, "the difference between a quay and a pier" is one question, which one passage may answer.
    let is_an_order = found.name("a").is_some();
    by_names.or_else(|| {
        let joint = JOINT.find(&compared).filter(|_| is_an_order)?;
        Some([&compared[..joint.start()], &compared[joint.end()..]].map(|side| (side.to_string(), side.to_string())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_told_from_other_uses_of_or() {
        let offered = |question| options(question).map(|found| found.sides.join("/"));
        assert_eq!(offered("Which is older, the Tern or Isle of Skua?").unwrap(), "the Tern/Isle of Skua");
        assert_eq!(offered("Was Ana Reyes or Tom Orme hired first?").unwrap(), "Ana Reyes/Tom Orme");
        assert_eq!(offered("Does it sail on Monday or Friday?").unwrap(), "Monday/Friday");
        for none in [
            "Must we burn old charts, logs or keys?",
            "Who approves fuel, rope or paint?",
            "Can I pay by Visa or Amex?",
        ] {
            assert_eq!(offered(none), None, "{none}");
        }
    }

    #[test]
    fn a_question_about_two_things_becomes_one_about_each() {
        assert_eq!(
            joint("Are Tern and Isle of Skua both ferries?").unwrap().questions,
            ["Are Tern ferries?", "Are Isle of Skua ferries?"]
        );
        assert_eq!(joint("Do Tern and Skua have the same owner?").unwrap().questions[1], "What is the owner of Skua?");
        assert_eq!(joint("Do Tern and Skua meet?"), None);
        assert_eq!(
            options("Between Tern and Skua, which is older?").unwrap(),
            Options { sides: ["Tern".into(), "Skua".into()], rest: "which is older".into() }
        );
    }

    #[test]
    fn each_side_gets_the_words_that_both_share() {
        let [first, second] = sides("Compare the fares of the Tern and Skua routes.").unwrap();
        assert_eq!(first, ("Tern".into(), "the fares of the Tern routes".into()));
        assert_eq!(second.1, "the fares of the Skua routes");
        assert_eq!(sides("Compare day fares with night fares").unwrap()[1].1, "night fares");
        assert_eq!(sides("What is the difference between a quay and a pier?"), None);
    }
}
