//! Turns a question into the statement that its answer makes, for the entailment model. That model forgives rough
//! grammar, so no parser is needed.

use ragwell_core::text::words;

use super::wording::{asking_part, yes_or_no_clause};
use super::words::{PREPOSITIONS, QUESTION_WORDS, VERBS, is_among, is_auxiliary};
use crate::text::{keys, share};

const PRONOUNS: &str = "i you he she it we they there anyone someone anybody";
const DETERMINERS: &str = "a an the this these those my our your his her its their any some all each every no";
const PREDICATES: &str = "still also ever both only always never not able free open closed legal illegal safe real true \
    possible necessary available eligible valid due liable responsible same different part made built held paid sold \
    taken given known written born found kept worth more less better going";

/// "Can guests use the ramp?" becomes "guests can use the ramp."
pub fn of_yes(question: &str) -> String {
    let clause = yes_or_no_clause(question).unwrap_or(question);
    let tokens: Vec<&str> = clause.trim_end_matches(['?', ' ']).split_whitespace().collect();
    format!("{}.", uninverted(&tokens))
}

pub fn of_no(question: &str) -> String {
    format!("It is not true that {}", of_yes(question))
}

/// "Who runs the café?" with "Ana" becomes "Ana runs the café."
pub fn with_answer(question: &str, answer: &str) -> String {
    let answer = answer.trim().trim_end_matches('.');
    let asking = asking_part(question);
    let is_a_sentence = share(&keys(asking), &keys(answer)) >= 0.5 && words(answer).len() > 3;
    let tokens: Vec<&str> = asking.trim_end_matches(['?', '.', ' ']).split_whitespace().collect();
    let plain: Vec<String> = tokens.iter().map(|token| first_word(token)).collect();
    let is_asking = |word: &String| QUESTION_WORDS.contains(&word.as_str());
    // A "who" or "which" in the middle mostly opens a relative clause.
    let at = plain.iter().take(2).position(is_asking).or(plain.iter().rposition(is_asking));
    let Some(at) = at.filter(|_| !is_a_sentence) else {
        return if is_a_sentence { format!("{answer}.") } else { format!("{asking} {answer}.") };
    };
    let asked = plain[at].as_str();
    let start = at + 1 + usize::from(asked == "how" && plain.get(at + 1).is_some_and(|next| !is_auxiliary(next)));
    let start = start.min(tokens.len());
    let ends_the_noun = |word: &String| is_auxiliary(word) || word.ends_with("ed") || is_among(word, VERBS);
    let has_noun = is_among(asked, "what which whose how");
    let noun = if has_noun { plain[start..].iter().take(4).position(ends_the_noun).unwrap_or(0) } else { 0 };
    let rest = &tokens[start + noun..];
    let filler = match asked {
        "how" if noun > 0 && keys(answer).is_disjoint(&keys(&tokens[start..start + noun].join(" "))) => {
            format!("{answer} {}", tokens[start..start + noun].join(" "))
        }
        "when" | "where" if !is_among(&first_word(answer), PREPOSITIONS) => format!("in {answer}"),
        "why" => format!("because of {answer}"),
        _ => answer.into(),
    };
    let before = tokens[..at].join(" ");
    let opens_inverted = at <= 1 && rest.len() > 1 && is_auxiliary(&first_word(rest[0]));
    let is_subject =
        rest.get(1).is_some_and(|next| is_predicate(&first_word(next)) || is_among(&first_word(next), VERBS));
    let pieces = match rest {
        [verb, subject @ ..]
            if opens_inverted && has_noun && asked != "how" && noun == 0 && is_be(verb) && !is_subject =>
        {
            [subject.join(" "), verb.to_string(), filler]
        }
        _ if opens_inverted && !is_subject => [uninverted(rest), before.to_lowercase(), filler],
        _ => [before, filler, rest.join(" ")],
    };
    format!("{}.", pieces.join(" ").split_whitespace().collect::<Vec<_>>().join(" "))
}

fn first_word(token: &str) -> String {
    words(token).into_iter().next().unwrap_or_default()
}

fn is_be(token: &str) -> bool {
    is_among(&first_word(token), "am is are was were isn aren wasn weren")
}

fn is_predicate(word: &str) -> bool {
    is_among(word, PREDICATES) || (word.len() > 4 && word.ends_with("ed"))
}

/// Moves the opening auxiliary behind the subject. "Isn't it free?" asks what "Is it free?" asks.
fn uninverted(tokens: &[&str]) -> String {
    let [auxiliary, rest @ ..] = tokens else { return String::new() };
    let plain: Vec<String> = rest.iter().map(|token| first_word(token)).collect();
    let auxiliary = match auxiliary.to_lowercase().replace('’', "'").as_str() {
        "can't" | "cannot" => "can".into(),
        "won't" => "will".into(),
        other => other.trim_end_matches("n't").to_string(),
    };
    if plain.len() > 3 && plain[..3] == ["it", "true", "that"] {
        return rest[3..].join(" ");
    }
    if rest.len() < 2 || is_among(&auxiliary, "do does did") {
        return rest.join(" ");
    }
    let starts_predicate = |&at: &usize| {
        let word = plain[at].as_str();
        let is_inside = [DETERMINERS, PREPOSITIONS, "and or"].iter().any(|list| is_among(&plain[at - 1], list));
        let fits = if is_be(&auxiliary) {
            is_predicate(word) || is_among(word, "a an the") || (word != "of" && is_among(word, PREPOSITIONS))
        } else {
            is_among(word, VERBS) || (auxiliary.starts_with("ha") && (is_predicate(word) || word == "been"))
        };
        fits && !is_inside && !rest[at].starts_with(char::is_uppercase)
    };
    let guess = if is_be(&auxiliary) { rest.len() - 1 } else { 1 + usize::from(is_among(&plain[0], DETERMINERS)) };
    let subject =
        if is_among(&plain[0], PRONOUNS) { 1 } else { (1..rest.len()).find(starts_predicate).unwrap_or(guess) };
    [&rest[..subject], &[auxiliary.as_str()], &rest[subject..]].concat().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_for_yes_or_no_becomes_its_yes() {
        for (question, statement) in [
            ("May the night crew use the ramp?", "the night crew may use the ramp."),
            ("Are contractors entitled to paid leave?", "contractors are entitled to paid leave."),
            ("Does bay 4 close at night?", "bay 4 close at night."),
            ("Isn't it true that tea is free?", "tea is free."),
            ("Is?", "."),
        ] {
            assert_eq!(of_yes(question), statement);
        }
    }

    #[test]
    fn an_answer_takes_the_place_of_the_question_word() {
        for (question, answer, statement) in [
            ("Who runs the café?", "Ana", "Ana runs the café."),
            ("What is the length of the ramp?", "32 metres.", "the length of the ramp is 32 metres."),
            ("When does bay 4 close?", "at 17:40", "bay 4 close at 17:40."),
            ("How many bays does the dock have?", "six", "the dock have six bays."),
            ("The ramp was built by which firm?", "Orme", "The ramp was built by Orme firm."),
            ("When does bay 4 close?", "Bay 4 closes at 17:40.", "Bay 4 closes at 17:40."),
            ("How?", "so", "so."),
        ] {
            assert_eq!(with_answer(question, answer), statement);
        }
    }
}
