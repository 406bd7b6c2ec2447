//! Turns a rule, or a question and an answer, into a question that a yes or a no answers.

use ragwell_core::text::words;

use super::words::{PREPOSITIONS, is_among, is_auxiliary, is_negated};

/// A rule's subject opens with one of these, or is a name.
const DETERMINERS: &str = "the each every all any a an you";
/// A sentence that opens with one of these begins with something other than its subject.
const OPENERS: &str = "if when where unless upon however this that these those such it they we nothing no neither there \
    accordingly further except notwithstanding as";
/// A rule with one of these holds only in some cases.
const EXCEPTIONS: &str = "except unless provided only other if until without save";
const MAX_SUBJECT_WORDS: usize = 5;
const PREDICATE_WORDS: std::ops::RangeInclusive<usize> = 2..=24;

/// Questions on what the sentence allows, forbids or requires, each with whether its answer is yes; as many are yes as
/// no. There are none for any other sentence, or for a rule with exceptions.
pub fn of_rule(sentence: &str) -> Option<Vec<(String, bool)>> {
    // A clause's number, such as "5.2" or "(a)", is no part of its subject.
    let is_label = |token: &&str| {
        token.ends_with(['.', ')']) || token.chars().all(|c| c.is_ascii_digit() || c == '.') && token.contains('.')
    };
    let tokens: Vec<&str> = sentence.split_whitespace().skip_while(is_label).collect();
    let at = tokens.iter().position(|token| is_among(token, "may must shall can cannot agrees undertakes"))?;
    let (subject, rest) = tokens.split_at(at);
    let (is_forbidden, predicate) = match rest {
        ["agrees" | "undertakes", "not", "to", predicate @ ..] => (true, predicate),
        ["agrees" | "undertakes", "that", "it", "shall" | "will", "not", predicate @ ..] => (true, predicate),
        ["agrees" | "undertakes", "that", "it", "shall" | "will", predicate @ ..] => (false, predicate),
        ["agrees" | "undertakes", "to", predicate @ ..] => (false, predicate),
        ["agrees" | "undertakes", ..] => return None,
        [_, "not" | "never", predicate @ ..] | ["cannot", predicate @ ..] => (true, predicate),
        _ => (false, &rest[1..]),
    };
    let first = subject.first()?.to_lowercase();
    let is_plain = |token: &&str| token.chars().all(char::is_alphabetic) && !is_auxiliary(token);
    let has_subject = subject.len() <= MAX_SUBJECT_WORDS
        && subject.iter().all(is_plain)
        && !is_negated(&first)
        && !is_among(&first, OPENERS)
        && !is_among(&first, PREPOSITIONS)
        && !subject.iter().any(|token| is_among(token, "that which who"));
    let length = predicate.iter().position(|token| token.ends_with([',', ';'])).map_or(predicate.len(), |at| at + 1);
    let clause = predicate[..length].join(" ");
    let clause = clause.trim_end_matches([',', ';', '.']);
    let has_exception = clause.contains('(') || words(sentence).iter().any(|word| is_among(word, EXCEPTIONS));
    if !has_subject
        || has_exception
        || clause.ends_with(':')
        || is_negated(clause)
        || !PREDICATE_WORDS.contains(&words(clause).len())
    {
        return None;
    }
    let opener = if is_among(&first, DETERMINERS) { &first } else { subject[0] };
    let subject = [&[opener], &subject[1..]].concat().join(" ");
    let may = format!("May {subject} {clause}?");
    let must = format!("Must {subject} {clause}?");
    let forbidden = format!("Is it forbidden for {subject} to {clause}?");
    let optional = format!("Is it optional for {subject} to {clause}?");
    Some(if is_forbidden {
        vec![(may, false), (forbidden, true)]
    } else if is_among(rest[0], "may can") {
        vec![(may, true), (forbidden, false), (optional, true), (must, false)]
    } else {
        vec![(must, true), (optional, false)]
    })
}

/// Asks whether `answer` is the answer to `question`. `sentence` states the true one, `true_answer`, and lends it its
/// preposition. `None` for a wording that cannot be turned.
pub fn proposal(question: &str, answer: &str, true_answer: &str, sentence: &str) -> Option<String> {
    let tokens: Vec<&str> = question.trim().trim_end_matches('?').split(' ').collect();
    let inverted = |verb: &str, rest: &[&str], ending: &str| {
        let (initial, others) = verb.split_at_checked(1)?;
        Some(format!("{}{others} {} {ending}?", initial.to_uppercase(), rest.join(" ")))
    };
    match tokens[..] {
        ["When" | "Where", verb, ref rest @ ..] if is_auxiliary(verb) && !rest.is_empty() => {
            let before = words(sentence.split_once(true_answer)?.0).pop();
            let preposition =
                before.filter(|word| is_among(word, PREPOSITIONS) && !is_among(rest[rest.len() - 1], PREPOSITIONS));
            inverted(verb, rest, &preposition.map_or(answer.into(), |word| format!("{word} {answer}")))
        }
        ["What" | "Who", verb @ ("is" | "are" | "was" | "were"), "the", ..] => inverted(verb, &tokens[2..], answer),
        ["What" | "Who", verb @ ("do" | "does" | "did"), ref rest @ ..] if rest.len() > 1 => {
            inverted(verb, rest, answer)
        }
        ["How", "many", noun, verb @ ("do" | "does" | "did"), ref rest @ ..] if rest.len() > 1 => {
            inverted(verb, rest, &format!("{} {noun}", answer.trim_end_matches(noun).trim_end()))
        }
        ["Who", verb, _, ..] if !is_auxiliary(verb) => {
            Some(format!("Is it true that {answer} {}?", tokens[1..].join(" ")))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_asked_about_unless_it_has_exceptions() {
        let cases = [
            ("The tenant shall not keep a dog.", Some(("May the tenant keep a dog?", false))),
            ("Drivers cannot use bay 4, which is wet.", Some(("May Drivers use bay 4?", false))),
            ("You may bring a bicycle.", Some(("May you bring a bicycle?", true))),
            ("Each party shall return all copies.", Some(("Must each party return all copies?", true))),
            ("5.2 (a) The tenant agrees not to sublet it.", Some(("May the tenant sublet it?", false))),
            ("The tenant agrees that it will pay the rent.", Some(("Must the tenant pay the rent?", true))),
            ("The tenant shall not keep a dog, except a guide dog.", None),
            ("If it rains you may wait inside.", None),
            ("The tenant agrees that he may be evicted.", None),
            ("Visitors may bring no food.", None),
            ("Nobody may take leave in June.", None),
            ("Staff may not use bay 4 (on Sundays).", None),
            ("The crew shall not spend over 1,000 pounds.", Some(("May the crew spend over 1,000 pounds?", false))),
            ("Tools must be back by 16:30.", Some(("Must Tools be back by 16:30?", true))),
            ("Bay 4 closes at 17:40.", None),
            ("The crew may", None),
        ];
        for (sentence, expected) in cases {
            let questions = of_rule(sentence).unwrap_or_default();
            assert_eq!(questions.first().map(|(question, is_so)| (question.as_str(), *is_so)), expected, "{sentence}");
            assert_eq!(2 * questions.iter().filter(|(_, is_so)| *is_so).count(), questions.len());
        }
    }

    #[test]
    fn common_wordings_are_turned_and_others_are_left() {
        let sentence = "Ana closes the 3 gates of bay 4 at 17:40.";
        let cases = [
            ("When does bay 4 close?", "17:40", Some("Does bay 4 close at 17:40?")),
            ("Who closes bay 4?", "Ana", Some("Is it true that Ana closes bay 4?")),
            ("What is the closing time?", "17:40", Some("Is the closing time 17:40?")),
            ("What does Ana close?", "the 3 gates", Some("Does Ana close the 3 gates?")),
            ("How many gates does bay 4 have?", "3 gates", Some("Does bay 4 have 3 gates?")),
            ("Why is bay 4 closed?", "Ana", None),
            ("When is?", "17:40", None),
        ];
        for (question, answer, expected) in cases {
            assert_eq!(proposal(question, answer, answer, sentence).as_deref(), expected);
        }
        assert_eq!(proposal("When does it close?", "noon", "17:40", sentence).unwrap(), "Does it close at noon?");
    }
}
