//! What the model should reply to the prompt that serving would give it, for a labelled question.
//!
//! It is never taught an answer that the prompt does not bear out, since that would teach it to guess.

use std::cmp::Reverse;
use std::path::Path;

use ragwell_answering::english::remarks::{UNDECIDED, VERDICT_TOKENS};
use ragwell_answering::english::style;
use ragwell_answering::task::{Query, Task, Wanted};
use ragwell_answering::text::{has_digit, keys, sentences, share, word_count};
use ragwell_core::example::CheckedReply;
use ragwell_core::prompt::{REFUSAL, is_refusal};
use ragwell_core::text::{holds_phrase, one_line, words};
use ragwell_core::{Passage, Question, Style};
use ragwell_datasets::correctness::Correctness;

use super::holdout::HeldOutGrams;

/// A longer sentence would be cut off in a short answer.
const MAX_SENTENCE_WORDS: usize = 40;
/// With this share of an answer's words, the passages may have it in other words.
const REWORDED: f64 = 0.5;
/// With this share of a long answer's words, the passages bear it out.
const BORNE_OUT: f64 = 0.9;
/// Shorter evidence, such as a clause's number, is found in passages that decide nothing.
pub const LEAST_EVIDENCE_WORDS: usize = 3;

/// `None` if the label does not settle it.
pub fn target(question: &Question, task: &Task) -> Option<String> {
    match &task.wanted {
        Wanted::Query(_) => {
            checked_queries(question, task).into_iter().find(|one| one.confidence > 0.0).map(|one| one.text)
        }
        Wanted::Verdict if question.answers.is_empty() => Some(UNDECIDED.into()),
        Wanted::Verdict => {
            let verdict = verdict_in(&question.answers[0])?;
            Some(if evidence_shown(question, &task.passages) == Shown::None { UNDECIDED } else { verdict }.into())
        }
        _ if question.answers.is_empty() => Some(REFUSAL.into()),
        _ if verdict_in(&question.answers[0]).is_some() => None,
        Wanted::Phrase | Wanted::Prose => in_words(question, task),
    }
}

/// The queries that the model chooses among, if it does, each judged by its result.
pub fn checked_queries(question: &Question, task: &Task) -> Vec<CheckedReply> {
    let Wanted::Query(queries) = &task.wanted else { return Vec::new() };
    let is_right = |query: &Query| Correctness::of(question, &query.answer, false) == Correctness::Right;
    queries.iter().map(|query| CheckedReply { text: query.text.clone(), confidence: is_right(query).into() }).collect()
}

/// The query whose value a person's answer states first, exactly but in whatever sentence. Of two that begin alike, it
/// is the longer.
pub fn query_giving(answer: &str, task: &Task) -> Option<String> {
    let Wanted::Query(queries) = &task.wanted else { return None };
    let said = opening_terms(answer);
    let place = |query: &Query| {
        let mut value = opening_terms(&query.answer);
        // People leave the unit out.
        if value.len() == 2 && value[0].parse::<f64>().is_ok() && !has_digit(&value[1]) {
            value.pop();
        }
        let start = said.windows(value.len().max(1)).position(|terms| terms == value)?;
        Some((start, Reverse(value.len())))
    };
    let stated = queries.iter().filter_map(|query| Some((place(query)?, query)));
    stated.min_by_key(|(place, _)| *place).map(|(_, query)| query.text.clone())
}

/// The words and whole numbers of the first line, without their signs of currency and separators.
fn opening_terms(text: &str) -> Vec<String> {
    let bare = |term: &str| term.trim_matches(|c: char| !c.is_alphanumeric() && c != '-').replace(',', "");
    text.lines().next().unwrap_or_default().to_lowercase().split_whitespace().map(bare).collect()
}

/// What the model writes for an answer as people see it, which may have its sentence and its conditions after it.
pub fn as_written(answer: &str, wanted: &Wanted) -> Option<String> {
    match wanted {
        Wanted::Query(_) => None,
        Wanted::Verdict if is_refusal(answer) => Some(UNDECIDED.into()),
        Wanted::Verdict => verdict_in(words(answer).first()?).map(String::from),
        _ if is_refusal(answer) => Some(REFUSAL.into()),
        Wanted::Phrase => Some(answer.split_once(".\n").map_or(answer, |(phrase, _)| phrase).into()),
        Wanted::Prose => Some(answer.into()),
    }
}

/// The target for an answer that a person gave or liked. `None` if the prompt does not bear those very words out.
pub fn rated_target(question: &Question, answer: &str, task: &Task) -> Option<String> {
    let reply = as_written(answer, &task.wanted)?;
    if task.wanted == Wanted::Verdict || reply == REFUSAL {
        return Some(reply);
    }
    target(&Question { answers: vec![reply.clone()], ..question.clone() }, task).filter(|target| *target == reply)
}

/// The model's spelling of a label that is a yes or a no.
fn verdict_in(label: &str) -> Option<&'static str> {
    VERDICT_TOKENS.into_iter().find(|[_, lower]| words(label) == [*lower]).map(|[spelling, _]| spelling)
}

#[derive(PartialEq)]
enum Shown {
    None,
    Some,
    All,
}

/// A question that names no evidence has its source for that, and with neither it is taken on trust.
fn evidence_shown(question: &Question, passages: &[Passage]) -> Shown {
    let text = text_of(passages);
    let pieces: Vec<&String> =
        question.evidence.iter().filter(|piece| word_count(piece) >= LEAST_EVIDENCE_WORDS).collect();
    if pieces.is_empty() {
        let source = question.source.as_ref().filter(|_| question.contexts.is_empty());
        let is_there = source.is_none_or(|source| passages.iter().any(|one| Path::new(&one.source).ends_with(source)));
        return if is_there { Shown::All } else { Shown::None };
    }
    let grams = HeldOutGrams::of(std::slice::from_ref(&text));
    match pieces.iter().filter(|piece| holds_phrase(&text, piece) || grams.overlaps(piece)).count() {
        0 => Shown::None,
        count if count < pieces.len() => Shown::Some,
        _ => Shown::All,
    }
}

fn text_of(passages: &[Passage]) -> String {
    passages.iter().map(|passage| passage.titled() + "\n").collect()
}

fn in_words(question: &Question, task: &Task) -> Option<String> {
    let text = text_of(&task.passages);
    let known = keys(&text);
    let asked = keys(&question.question);
    let share_shown = |answer: &String| {
        let news = &keys(answer) - &asked;
        share(&if news.is_empty() { keys(answer) } else { news }, &known)
    };
    if question.answers.iter().all(|answer| share_shown(answer) < REWORDED && !holds_phrase(&text, answer)) {
        return Some(REFUSAL.into());
    }
    if evidence_shown(question, &task.passages) != Shown::All {
        return None;
    }
    let is_long = |answer: &&String| style::of_answer(answer) == Style::Full;
    let is_whole = |answer: &&String| match task.wanted {
        Wanted::Prose => is_long(answer) && share_shown(answer) >= BORNE_OUT,
        _ => !is_long(answer) && answer.split(", ").all(|item| holds_phrase(&text, item)),
    };
    question.answers.iter().find(is_whole).cloned().or_else(|| telling_sentence(question, &task.passages))
}

/// The sentence that is a right answer by itself, and has the most of the label's words.
fn telling_sentence(question: &Question, passages: &[Passage]) -> Option<String> {
    let label = keys(&question.answers[0]);
    let mut telling: Vec<&str> = passages.iter().flat_map(|passage| sentences(&passage.text)).collect();
    telling.retain(|one| {
        word_count(one) <= MAX_SENTENCE_WORDS && Correctness::of(question, one, false) == Correctness::Right
    });
    telling.into_iter().max_by(|a, b| share(&label, &keys(a)).total_cmp(&share(&label, &keys(b)))).map(one_line)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const SHOWN: &str = "Bay 4 closes at 17:40 on weekdays. Tea is free for all drivers.";

    fn target_for(wanted: Wanted, row: Value) -> Option<String> {
        let question = ragwell_datasets::questions::parse_json(&row.to_string()).unwrap().remove(0);
        let passage = Passage { source: "/docs/dock.md".into(), text: SHOWN.into(), ..Passage::default() };
        target(&question, &Task { turns: Vec::new(), passages: vec![passage], sources: Vec::new(), wanted })
    }

    #[test]
    fn an_answer_is_taught_only_where_the_prompt_has_it() {
        let phrase = |answers: &[&str], source: &str| {
            target_for(Wanted::Phrase, json!({ "question": "When is it shut?", "answers": answers, "source": source }))
        };
        assert_eq!(phrase(&["twenty to six", "17:40"], "dock.md").unwrap(), "17:40");
        assert_eq!(phrase(&["noon"], "dock.md").unwrap(), REFUSAL);
        assert_eq!(phrase(&[], "dock.md").unwrap(), REFUSAL);
        assert_eq!(phrase(&["17:40"], "ferry.md"), None);
        assert_eq!(phrase(&["no"], "dock.md"), None);
        let prose =
            target_for(Wanted::Prose, json!({ "question": "Why wait?", "answer": "tea is free", "style": "full" }));
        assert_eq!(prose.unwrap(), "Tea is free for all drivers.");
    }

    #[test]
    fn a_yes_or_a_no_without_its_evidence_is_undecided() {
        let verdict = |answers: &[&str], evidence: &[&str]| {
            target_for(Wanted::Verdict, json!({ "question": "Is it?", "answers": answers, "evidence": evidence }))
        };
        assert_eq!(verdict(&["yes"], &["Tea is free for all drivers.", "Ask at the desk."]).unwrap(), "Yes");
        assert_eq!(verdict(&["No."], &[]).unwrap(), "No");
        assert_eq!(verdict(&["yes"], &["Cake is free for all drivers.", "4"]).unwrap(), UNDECIDED);
        assert_eq!(verdict(&[], &[]).unwrap(), UNDECIDED);
        assert_eq!(verdict(&["It closes early."], &[]), None);
    }

    #[test]
    fn the_likeliest_query_with_the_right_value_is_taught() {
        let queries = [("SUM", "40.\nThe sum."), ("COUNT", "3.\nThe count."), ("MAX", "3.\nThe most.")];
        let queries = queries.map(|(text, answer)| Query { text: text.into(), answer: answer.into() });
        let query =
            |answer| target_for(Wanted::Query(queries.to_vec()), json!({ "question": "How many?", "answer": answer }));
        assert_eq!([query("3"), query("9")], [Some("COUNT".into()), None]);
    }

    #[test]
    fn a_person_s_answer_means_the_query_with_that_very_value() {
        let values = ["250,400", "249,600", "12", "7", "Ana", "Ana, Bo", "40 kg"];
        let queries = values.map(|value| Query { text: value.into(), answer: format!("{value}.\nFrom 3 rows.") });
        let wanted = Wanted::Query(queries.into());
        let task = Task { turns: Vec::new(), passages: Vec::new(), sources: Vec::new(), wanted };
        let cases = [
            ("It is $249600.", Some("249,600")),
            ("7, not 12", Some("7")),
            ("ana, bo", Some("Ana, Bo")),
            ("40", Some("40 kg")),
            ("12.\nFrom 7 rows.", Some("12")),
            ("12.5", None),
            (REFUSAL, None),
        ];
        for (answer, meant) in cases {
            assert_eq!(query_giving(answer, &task).as_deref(), meant, "{answer}");
        }
    }
}
