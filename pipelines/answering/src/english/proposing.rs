//! Turns a question and an answer into a question that a yes or a no answers.

use ragwell_core::text::words;

use super::words::{PREPOSITIONS, is_among, is_auxiliary};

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
