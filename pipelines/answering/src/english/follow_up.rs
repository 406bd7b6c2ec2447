//! What to search for when a question leans on the conversation before it.

use std::collections::HashSet;

use ragwell_core::Question;
use ragwell_core::prompt::is_refusal;
use ragwell_core::text::{canonical, one_line, words};

use super::kind::subject;
use super::names::names;
use super::wording::{opens_a_question, without_interjections};
use super::words::is_function_word;

const PRONOUNS: &[&str] = &["it", "its", "they", "them", "their", "he", "him", "his", "she", "her"];
/// Words that point back. They also stand in long questions that need nothing before them.
const POINTERS: &[&str] = &["that", "this", "these", "those", "then", "there", "one", "ones", "else", "more"];
const EARLIER_WORDS: usize = 30;
const EXCHANGE_TURNS: usize = 4;
/// A longer answer would drown the question.
const ANSWER_WORDS: usize = 6;

/// Whether the question cannot be understood alone.
pub fn leans_back(question: &str) -> bool {
    let mut asked = words(question);
    let distinct: HashSet<String> = words(subject(question)).into_iter().collect();
    let meant = distinct.iter().filter(|word| !is_function_word(word) && *word != "about").count();
    // In "When did Warsaw get its name?", the owner is named.
    let is_name = |word: &&str| word.starts_with(char::is_uppercase) && *word != "I";
    let name = question.split_whitespace().skip(1).find(is_name).and_then(|name| words(name).into_iter().next());
    let named = asked.iter().position(|word| Some(word) == name.as_ref()).unwrap_or(asked.len());
    let rest = asked.split_off(named);
    asked.extend(rest.into_iter().filter(|word| !["its", "their", "his", "her"].contains(&word.as_str())));
    let is_existential =
        |at: usize| asked[at] == "there" && at > 0 && ["is", "are", "was", "were"].contains(&&*asked[at - 1]);
    let has = |list: &[&str]| (0..asked.len()).any(|at| list.contains(&&*asked[at]) && !is_existential(at));
    let opening: Vec<&str> = asked.iter().take(2).map(String::as_str).collect();
    meant == 0
        || matches!(opening[..], ["and" | "but" | "also", ..] | ["what" | "how", "about"])
        || (has(PRONOUNS) && meant <= 6)
        || (has(POINTERS) && meant <= 3)
}

/// The question after the earlier ones that it may lean on, and after the last answer if that is a phrase.
pub fn in_context(question: &Question) -> Option<String> {
    let asked = words(&question.question);
    let mut earlier = Vec::new();
    for (index, turn) in question.history.iter().enumerate().rev() {
        if turn.role != "user" || words(&turn.content) == asked {
            continue;
        }
        let answer = question.history.get(index + 1).filter(|next| next.role == "assistant" && earlier.is_empty());
        let is_phrase = |text: &&str| words(text).len() <= ANSWER_WORDS && !is_refusal(text);
        earlier.extend(answer.map(|answer| answer.content.as_str()).filter(is_phrase));
        earlier.push(subject(&turn.content));
        if !leans_back(&turn.content) {
            break;
        }
    }
    let earlier: Vec<&str> = earlier.iter().rev().flat_map(|text| text.split_whitespace()).collect();
    let kept = &earlier[earlier.len().saturating_sub(EARLIER_WORDS)..];
    (!kept.is_empty()).then(|| format!("{} {}", kept.join(" "), subject(&question.question)))
}

/// What is searched for: the question alone, or with what it leans on.
pub fn search_query(question: &Question) -> String {
    in_context(question)
        .filter(|_| leans_back(&question.question))
        .unwrap_or_else(|| subject(without_interjections(&question.question)).into())
}

/// "And the Skua one?" after "What is the fare of the Tern route?" is "What is the fare of the Skua route?". `None`
/// unless the question only gives another name or number for one in the question before it.
pub fn spelled_out(question: &Question) -> Option<String> {
    let asked = question.history.iter().filter(|turn| turn.role == "user").map(|turn| turn.content.as_str());
    let mut chain: Vec<&str> = asked.chain([question.question.as_str()]).collect();
    let base = chain.iter().rposition(|text| replacement(text).is_none())?;
    let follow_ups = chain.split_off(base + 1);
    let replaced = |earlier: String, follow_up: &&str| {
        let new = replacement(follow_up)?;
        let old = if new.starts_with(|c: char| c.is_ascii_digit()) {
            let same_length = |number: &String| (number.len() == 4) == (new.len() == 4);
            numbers(&earlier).into_iter().rfind(same_length)
        } else {
            let mut found = names(&earlier);
            found.pop().filter(|_| found.is_empty())
        }?;
        let at = earlier.rfind(&old)?;
        Some(format!("{}{new}{}", &earlier[..at], &earlier[at + old.len()..]))
    };
    follow_ups.iter().try_fold(chain[base].to_string(), replaced).filter(|_| !follow_ups.is_empty())
}

/// The one name or number of a question such as "What about Skua?" or "And in 2025?".
fn replacement(question: &str) -> Option<String> {
    let asked = words(question);
    let is_elliptic = matches!(
        Vec::from_iter(asked.iter().map(String::as_str))[..],
        ["and" | "for" | "in", ..] | ["what" | "how", "about", ..]
    );
    let mut found = [names(question), numbers(question)].concat();
    let new = found.pop().filter(|_| is_elliptic && found.is_empty())?;
    let others = asked.iter().filter(|word| !words(&new).contains(word) && !is_function_word(word));
    (others.filter(|word| !["about", "one", "ones"].contains(&word.as_str())).count() <= 1
        && !opens_a_question(question.split_once(' ')?.1))
    .then_some(new)
}

fn numbers(text: &str) -> Vec<String> {
    words(text).into_iter().filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).collect()
}

/// The last exchange, which tells what document a conversation is about.
pub fn last_exchange(question: &Question) -> Option<String> {
    let spoken = question.history.iter().rev().filter(|turn| turn.role != "system" && !is_refusal(&turn.content));
    let turns: Vec<String> = spoken
        .take(EXCHANGE_TURNS)
        .map(|turn| turn.content.split_whitespace().take(EARLIER_WORDS).collect::<Vec<_>>().join(" "))
        .collect();
    (!turns.is_empty()).then(|| turns.join(" "))
}

/// Keys that are equal for two askings of one question, whatever their case, spacing and last mark. For a follow-up,
/// the key that includes what it leans on comes first.
pub fn keys(question: &Question) -> Vec<String> {
    let history = question.history.iter().filter(|turn| turn.role == "user").cloned().collect();
    let earlier = in_context(&Question { history, ..question.clone() }).filter(|_| leans_back(&question.question));
    earlier.iter().chain([&question.question]).map(|text| plain_key(text)).collect()
}

/// The text without its case, its spacing and its last mark.
pub fn plain_key(text: &str) -> String {
    let text = one_line(&canonical(text).to_lowercase().replace('’', "'"));
    text.trim_end_matches(['?', '.', '!', '？', '。', ' ']).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use ragwell_core::Turn;

    fn after(exchanges: &[(&str, &str)], question: &str) -> Question {
        let turns =
            exchanges.iter().flat_map(|(asked, said)| [Turn::new("user", *asked), Turn::new("assistant", *said)]);
        Question { question: question.into(), history: turns.collect(), ..Question::default() }
    }

    #[test]
    fn a_follow_up_is_searched_with_the_chain_that_it_leans_on() {
        let chain = [("Who cooks?", "Ana"), ("How long is the ramp?", "32 metres"), ("What raises it?", "two rams")];
        assert_eq!(search_query(&after(&chain, "Why?")), "How long is the ramp? What raises it? two rams Why?");
        assert!(["Can you tell me more about that?", "What is its length in Skelder?"].into_iter().all(leans_back));
        for alone in [
            "How many bays are there?",
            "When did Warsaw get its name?",
            "Which is the bay that takes coaches and caravans?",
        ] {
            assert_eq!(search_query(&after(&chain, alone)), alone);
        }
    }

    #[test]
    fn a_follow_up_with_another_name_or_number_is_the_earlier_question_with_that() {
        let chain = [("What was the fare of the Tern route in 2024?", "9"), ("And the Skua one?", "7")];
        let spelled = |question| spelled_out(&after(&chain, question));
        assert_eq!(spelled("What about 2025?").unwrap(), "What was the fare of the Skua route in 2025?");
        assert_eq!([spelled("And who owns Skua?"), spelled("What about dogs?"), spelled("Why?")], [None, None, None]);
    }

    #[test]
    fn a_question_keeps_its_key_when_it_is_asked_again() {
        assert_eq!(keys(&after(&[("Who cooks?", "Ana")], " when does  BAY 4 close ?")), ["when does bay 4 close"]);
        assert_ne!(keys(&after(&[], "Who uses C++?")), keys(&after(&[], "Who uses C#?")));
        let (ramp, again) = (("How long is the ramp?", "32"), ("What raises it?", "rams"));
        assert_eq!(keys(&after(&[ramp], again.0)), keys(&after(&[ramp, again], again.0)));
        assert_ne!(keys(&after(&[ramp], again.0))[0], keys(&after(&[("Where is the flag?", "aft")], again.0))[0]);
    }
}
