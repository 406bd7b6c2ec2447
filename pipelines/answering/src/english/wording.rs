//! The grammatical form of a question: what it asks, and what sort of reply that calls for.

use std::sync::LazyLock;

use ragwell_core::text::words;
use regex::Regex;

use super::words::{PREPOSITIONS, QUESTION_WORDS, is_among, is_auxiliary, is_english};
use crate::text::{has_digit, keys, sentences};

const COURTESIES: [&str; 4] = ["please", "can you", "could you", "would you"];
/// What people say before they come to their question.
const INTERJECTIONS: &str = "ok okay oh ah um umm err hmm well great good alright right thanks thank you yes yeah no \
    sorry hi hello so and but also then now i see got it understand sure fine cool perfect please worries";
const MAX_INTERJECTIONS: usize = 8;
/// After "How", these ask for an amount.
const MEASURES: &str = "many much long old often far big large high tall wide deep heavy fast soon late early";
/// After "Can you" or "Do you", these ask for information and not for a yes.
const REQUESTS: &str = "tell explain describe give show help list summarize summarise provide supply name find \
    write draft compare know remind";
const FIRST_PERSON: &str = "i me my myself";
const TEXTS: &str = "email mail letter reply message note notice memo reminder announcement paragraph post response";

/// The sentence that asks, without what leads up to it, such as "I see. And".
pub fn asking_part(text: &str) -> &str {
    let all = sentences(text);
    let asks = |sentence: &&&str| sentence.ends_with('?') && opens_a_question(without_interjections(sentence));
    without_interjections(all.iter().rfind(asks).copied().unwrap_or(text))
}

/// The text without the "Okay, thanks. And" before it.
pub fn without_interjections(text: &str) -> &str {
    let mut rest = text.trim();
    for _ in 0..MAX_INTERJECTIONS {
        let end = rest.find([',', '.', '!']).unwrap_or(0);
        let is_aside = end > 0 && words(&rest[..end]).iter().all(|word| is_among(word, INTERJECTIONS));
        let (first, after_first) = rest.split_once(' ').unwrap_or_default();
        let is_link = is_among(&first.to_lowercase(), "and but so ok okay then also") && opens_a_question(after_first);
        let shorter = match (is_aside, is_link) {
            (true, _) => rest[end..].trim_start_matches([',', '.', '!', ' ']),
            (_, true) => after_first.trim_start(),
            _ => return rest,
        };
        if !shorter.contains(char::is_alphanumeric) {
            break;
        }
        rest = shorter;
    }
    rest
}

pub fn opens_a_question(text: &str) -> bool {
    let words = words(text);
    let start = usize::from(words.first().is_some_and(|first| is_among(first, PREPOSITIONS)));
    words.get(start).is_some_and(|word| QUESTION_WORDS.contains(&word.as_str()) || (start == 0 && is_auxiliary(word)))
}

/// The clause that asks for a yes or a no, if the question has one. A condition may come before it.
pub fn yes_or_no_clause(question: &str) -> Option<&str> {
    let asking = asking_part(question);
    let has_condition =
        words(asking).first().is_some_and(|first| is_among(first, "if since once under in as after for"));
    let clause = if has_condition { asking.split_once(", ")?.1 } else { asking };
    let words = words(clause);
    let is_request = words.len() > 2
        && words[1] == "you"
        && (words[2..].iter().take(2).any(|word| is_among(word, REQUESTS))
            || (words[2] == "have" && words.iter().any(|word| is_among(word, "information info details"))));
    // "Was ist das?" and "Do kogo?" open like English.
    (words.len() > 1 && is_auxiliary(&words[0]) && !is_request && is_english(clause)).then_some(clause)
}

/// Whether the asker speaks of their own case, to which a document's conditions may or may not apply.
pub fn is_personal(question: &str) -> bool {
    // The "I" of "World War I" follows a name.
    let written: Vec<&str> = question.split_whitespace().collect();
    let is_numeral = |at: usize| {
        at > 1
            && written[at].trim_end_matches(['?', '.', ',']) == "I"
            && written[at - 1].starts_with(char::is_uppercase)
    };
    (0..written.len())
        .any(|at| !is_numeral(at) && words(written[at]).first().is_some_and(|word| is_among(word, FIRST_PERSON)))
}

/// Whether a phrase would not do: the question is about a way, a reason, a consequence or a subject as a whole.
pub fn wants_explanation(question: &str) -> bool {
    if !is_english(question) {
        return false;
    }
    let asking = without_courtesy(asking_part(question));
    let words = words(asking);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let Some(at) = words.iter().position(|word| QUESTION_WORDS.contains(word)) else {
        // "Name the captain" and a statement with a question mark ask for a fact.
        let is_request = words.iter().take(4).any(|word| is_among(word, "explain describe about information info"));
        let is_a_remark = words.first().is_some_and(|first| is_among(first, "there it that you"));
        return is_request
            || is_a_remark
            || is_personal(question)
            || !(asking.ends_with('?') || words.first() == Some(&"name"));
    };
    match words[at..] {
        ["how", next, ..] if is_among(next, MEASURES) => false,
        _ if words[..at].iter().any(|word| is_among(word, "explain describe")) => true,
        ["why", ..] | ["how", ..] => at == 0 || is_personal(question),
        ["what", "if" | "happens" | "should" | "else" | "about", ..] | ["what", "will" | "would", "happen", ..] => true,
        ["what", "does", .., "mean" | "say"] | ["what", "counts" | "qualifies" | "constitutes", ..] => true,
        ["what", _, "the", "difference" | "differences", "between", ..] => !has_digit(asking),
        ["what", "is" | "are" | "s", ref rest @ ..] if at == 0 && is_a_bare_subject(rest) => true,
        ["what" | "where", ..] => is_personal(question),
        _ => false,
    }
}

/// "a misdemeanor" is one, and "the rent", "Ana's number" and "stored in the cellar" are not.
fn is_a_bare_subject(words: &[&str]) -> bool {
    let is_relating = |word: &&str| is_among(word, PREPOSITIONS) || is_among(word, "the s our its their that this");
    (1..=4).contains(&words.len()) && !words.iter().any(is_relating) && !words.iter().any(|word| word.ends_with("ed"))
}

/// The question word that the question amounts to, and the other words that only say so: "What time" is "when".
pub fn sort_asked(question: &str) -> (Option<&'static str>, String) {
    let words = words(question);
    let Some(at) = words.iter().position(|word| QUESTION_WORDS.contains(&word.as_str())) else {
        return (None, String::new());
    };
    let next = words.get(at + 1).cloned().unwrap_or_default();
    match words[at].as_str() {
        "what" | "which" if is_among(&next, "time day date") => (Some("when"), next),
        "how" if is_among(&next, "much many long") => (Some("what"), next),
        "which" => (Some("what"), String::new()),
        word => (QUESTION_WORDS.iter().copied().find(|known| *known == word), String::new()),
    }
}

/// Whether the asker wants the model's own words, and not the document's.
pub fn wants_own_words(question: &str) -> bool {
    words(without_courtesy(asking_part(question))).first().is_some_and(|first| is_among(first, "why explain describe"))
}

/// What a text that is to be written is about; `None` if the question asks for no such text.
pub fn subject_of_draft(question: &str) -> Option<&str> {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        let texts = TEXTS.split_whitespace().collect::<Vec<_>>().join("|");
        Regex::new(&format!(r"(?is)^(write|draft|compose|prepare)\b.{{0,30}}?\b({texts})\b(.*)"))
            .expect("it is a valid pattern")
    });
    static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(about|saying|explaining|telling \w+|reminding \w+( of)?|confirming|on)\b")
            .expect("it is a valid pattern")
    });
    let rest = ORDER.captures(without_courtesy(question))?.get(3)?.as_str();
    let subject = LEAD_IN.find(rest).map_or(rest, |lead_in| &rest[lead_in.end()..]).trim();
    Some(if keys(subject).is_empty() { question } else { subject })
}

/// The questions that a text asks one after another; a single one is returned as it is.
pub fn parts(text: &str) -> Vec<String> {
    static JOINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\?\s+|[,;]?\s+and\s+").expect("it is a valid pattern"));
    let text = without_interjections(text);
    let mut found = Vec::new();
    let mut start = 0;
    for joint in JOINT.find_iter(text) {
        let before = without_interjections(&text[start..joint.start()]);
        let after = without_interjections(&text[joint.end()..]);
        let next = words(after);
        // In "Who founded it and was its first chair?" and "… and who directed it", the clause may go on.
        let is_new = joint.as_str().starts_with('?')
            || next.first().is_some_and(|first| is_among(first, "what when where how why"))
            || (joint.as_str().starts_with([',', ';']) && next.first().is_some_and(|first| first != "which"));
        if is_new && opens_a_question(before) && opens_a_question(after) && words(before).len() > 1 && next.len() > 2 {
            found.push(format!("{before}?"));
            start = joint.end();
        }
    }
    found.push(without_interjections(&text[start..]).into());
    found
}

pub(super) fn without_courtesy(question: &str) -> &str {
    let once = |text| after(text, &COURTESIES).unwrap_or(text);
    once(once(question.trim()))
}

pub(super) fn after<'a>(text: &'a str, openings: &[&str]) -> Option<&'a str> {
    openings.iter().find_map(|opening| {
        let (start, rest) = text.split_at_checked(opening.len())?;
        let ends_there = rest.starts_with([' ', ',', ':']);
        (start.eq_ignore_ascii_case(opening) && ends_there).then(|| rest.trim_start_matches([' ', ',', ':']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_leads_up_to_a_question_is_set_aside() {
        assert_eq!(asking_part("I see. And who runs the café?"), "who runs the café?");
        assert_eq!(asking_part("Okay, thanks. My van is tall. Does it fit?"), "Does it fit?");
        assert_eq!(
            ["Thanks!", "No smoking rules", "And the ramp?"].map(asking_part),
            ["Thanks!", "No smoking rules", "And the ramp?"]
        );
    }

    #[test]
    fn a_request_is_not_a_question_for_yes_or_no() {
        assert_eq!(yes_or_no_clause("If it snows, is the ramp open?"), Some("is the ramp open?"));
        assert!(yes_or_no_clause("Can you smoke on deck").is_some() && yes_or_no_clause("Isn't tea free?").is_some());
        for other in
            ["Can you tell me when it opens?", "Do you have information on fares?", "Was kostet die Überfahrt?", "Who?"]
        {
            assert_eq!(yes_or_no_clause(other), None, "{other}");
        }
    }

    #[test]
    fn ways_reasons_and_subjects_want_more_than_a_phrase() {
        for question in
            ["How do I book?", "What happens in fog?", "What is a bollard?", "night sailings", "What should I bring?"]
        {
            assert!(wants_explanation(question), "{question}");
        }
        for question in [
            "How long is my ticket valid?",
            "What is the fare?",
            "What is Ana's role?",
            "What ended World War I?",
            "Wann fährt die Fähre?",
        ] {
            assert!(!wants_explanation(question), "{question}");
        }
    }

    #[test]
    fn several_questions_are_told_from_one_with_an_and() {
        assert_eq!(
            parts("What is the fare, and how long is the crossing?"),
            ["What is the fare?", "how long is the crossing?"]
        );
        assert_eq!(parts("Is tea free? And where is the café?"), ["Is tea free?", "where is the café?"]);
        for one in [
            "Who built the ramp and was its first keeper?",
            "When and where does it dock?",
            "Ana rows, and who steers the boat?",
        ] {
            assert_eq!(parts(one), [one]);
        }
    }

    #[test]
    fn a_draft_is_searched_by_its_subject() {
        assert_eq!(subject_of_draft("Please write a short email to Ana about the night fare"), Some("the night fare"));
        assert_eq!(subject_of_draft("Who must write the letter?"), None);
    }
}
