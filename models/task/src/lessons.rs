//! Turns the questions written about a passage into a lesson: rows that share their passages, and that teach both
//! answer styles, refusals, follow-ups and questions that need two passages.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::examples::{Mix, is_fit_to_answer};
use crate::questions::Question;
use crate::style::{self, Style};
use crate::text::{holds_phrase, is_function_word, one_line, sentences, share, stems};
use crate::{Passage, Random, Turn};

/// What a section's summary is asked with.
pub const SUMMARIZE: &str = "Summarize the text.";
const FACTS_IN_A_LESSON: usize = 6;
/// Of the distractors' own facts, so that the answer is not always in the same place.
const FACTS_FROM_OTHERS: usize = 2;
const FOLLOW_UPS: f64 = 0.12;
const TWO_PASSAGES: f64 = 0.1;
const PROSE: f64 = 0.2;
const MAX_PROSE_WORDS: usize = 60;

/// A question that the reader has answered.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub id: i64,
    pub question: String,
    pub answer: String,
    pub sentence: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub passage: Passage,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    pub passages: Vec<Passage>,
    /// Each with its style settled, and with one answer or, for a refusal, none.
    pub rows: Vec<Question>,
}

fn row(id: impl ToString, question: impl Into<String>, answer: Option<String>, style: Style) -> Question {
    Question {
        id: id.to_string(),
        question: question.into(),
        answers: answer.into_iter().collect(),
        style,
        ..Question::default()
    }
}

/// `topics` has the lesson's own and then its distractors. `strangers` are facts from elsewhere, to be refused.
pub fn lesson(topics: &[Topic], strangers: &[&Fact], mix: Mix, random: &mut Random) -> Lesson {
    let own = &topics[0];
    let mut facts: Vec<&Fact> = own.facts.sample(random, FACTS_IN_A_LESSON).collect();
    let others: Vec<&Fact> = topics[1..].iter().flat_map(|topic| &topic.facts).collect();
    let mut rows = Vec::new();
    if let Some((first, second)) = facts.first().zip(others.choose(random)).filter(|_| random.random_bool(TWO_PASSAGES))
    {
        rows.push(both(first, second));
    }
    facts.extend(others.sample(random, FACTS_FROM_OTHERS));
    let earlier = (facts.len() > 1 && random.random_bool(FOLLOW_UPS)).then(|| facts.remove(0));
    for fact in &facts {
        let question = earlier.and_then(|earlier| pointing_back(&fact.question, &earlier.question));
        rows.push(answered(fact, question.unwrap_or_else(|| fact.question.clone()), mix, random));
    }
    if random.random_bool(PROSE.min(2.0 * mix.full_answers)) {
        rows.extend(prose(topics, random));
    }

    let shown: String = topics.iter().map(|topic| topic.passage.titled() + "\n").collect();
    let known = stems(&shown);
    let refusals =
        (0..rows.len()).filter(|_| random.random_bool((mix.refusals / (1.0 - mix.refusals)).min(1.0))).count();
    let unanswered = |fact: &&&Fact| !holds_phrase(&shown, &fact.answer) && share(&stems(&fact.question), &known) < 0.5;
    for fact in strangers.iter().filter(unanswered).take(refusals) {
        let style = if random.random_bool(mix.full_answers) { Style::Full } else { Style::Short };
        rows.push(row(fact.id, &fact.question, None, style));
    }
    if let Some(earlier) = earlier {
        let history = vec![Turn::new("user", &earlier.question), Turn::new("assistant", &earlier.answer)];
        rows.iter_mut().for_each(|row| row.history = history.clone());
    }
    let mut passages: Vec<Passage> = topics.iter().map(|topic| topic.passage.clone()).collect();
    passages.shuffle(random);
    rows.shuffle(random);
    Lesson { passages, rows }
}

fn answered(fact: &Fact, question: String, mix: Mix, random: &mut Random) -> Question {
    let wants_prose =
        style::for_question(Style::Auto, &question) == Style::Full || random.random_bool(mix.full_answers);
    if wants_prose && is_fit_to_answer(&fact.sentence) && holds_phrase(&fact.sentence, &fact.answer) {
        row(fact.id, question, Some(one_line(&fact.sentence)), Style::Full)
    } else {
        row(fact.id, question, Some(fact.answer.clone()), Style::Short)
    }
}

fn both(first: &Fact, second: &Fact) -> Question {
    let (opener, rest) = second.question.split_once(' ').unwrap_or((&second.question, ""));
    let question = format!("{}, and {} {rest}", first.question.trim_end_matches('?'), opener.to_lowercase());
    row(
        format!("{}+{}", first.id, second.id),
        question,
        Some(format!("{}; {}", first.answer, second.answer)),
        Style::Short,
    )
}

/// The question with "it" for a thing, such as "the vehicle ramp", that the one before it named too.
fn pointing_back(question: &str, earlier: &str) -> Option<String> {
    let tokens: Vec<&str> = question.trim_end_matches('?').split(' ').collect();
    let is_noun = |word: &&str| word.chars().all(char::is_alphabetic) && !is_function_word(word);
    (1..tokens.len()).filter(|&start| tokens[start] == "the").find_map(|start| {
        let most = tokens[start + 1..].iter().copied().take_while(is_noun).count();
        let end =
            (start + 2..=start + 1 + most).rev().find(|&end| holds_phrase(earlier, &tokens[start..end].join(" ")))?;
        let is_single_thing = !tokens[end - 1].ends_with('s') && tokens.get(end) != Some(&"of");
        is_single_thing.then(|| format!("{}?", [&tokens[..start], &["it"], &tokens[end..]].concat().join(" ")))
    })
}

/// A request to explain or to summarise, answered with the passage's own sentences.
fn prose(topics: &[Topic], random: &mut Random) -> Option<Question> {
    let (own, command) = (&topics[0], *["Explain", "Summarize", "Describe", "Tell me about"].choose(random)?);
    let fact = own.facts.choose(random)?;
    let whole: Vec<&str> = sentences(&own.passage.text).into_iter().filter(|one| is_fit_to_answer(one)).collect();
    let is_thing = fact.answer.contains(char::is_alphabetic) && fact.answer.split(' ').count() <= 4;
    let (question, first) = match own.passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty()) {
        _ if is_thing && random.random_bool(0.6) => {
            (format!("{command} {}.", fact.answer), whole.iter().position(|one| holds_phrase(one, &fact.answer))?)
        }
        _ if topics.len() == 1 && random.random_bool(0.7) => (SUMMARIZE.into(), 0),
        heading => (format!("{command} {}.", heading?), 0),
    };
    let two = one_line(&whole.get(first..whole.len().min(first + 2))?.join(" "));
    let answer = if two.split(' ').count() <= MAX_PROSE_WORDS { two } else { one_line(whole[first]) };
    (!answer.is_empty()).then(|| row(fact.id, question, Some(answer), Style::Full))
}

impl Lesson {
    /// Changes a number of an answer wherever it stands. A model that could score by remembering the library would
    /// go on giving the old number after a document is edited.
    pub fn change_a_number(&mut self, random: &mut Random) {
        let answers = self.rows.iter().filter(|row| row.style == Style::Short).flat_map(|row| &row.answers);
        let numbers: Vec<&str> = answers.flat_map(|answer| answer.split(|c: char| !c.is_ascii_digit())).collect();
        let Some(old) = numbers
            .into_iter()
            .filter(|number| number.len() > 1)
            .collect::<Vec<_>>()
            .choose(random)
            .map(|old| old.to_string())
        else {
            return;
        };
        let new = format!("{}{}{}", &old[..old.len() - 2], random.random_range(1..6), random.random_range(0..10));
        let change = |text: &mut String| {
            let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
            let runs: Vec<&[u8]> = runs.map(|run| if run == old.as_bytes() { new.as_bytes() } else { run }).collect();
            *text = String::from_utf8_lossy(&runs.concat()).into();
        };
        self.passages.iter_mut().flat_map(|passage| [&mut passage.title, &mut passage.text]).for_each(change);
        for row in &mut self.rows {
            let turns = row.history.iter_mut().map(|turn| &mut turn.content);
            turns.chain(&mut row.answers).chain([&mut row.question]).for_each(change);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(title: &str, facts: &[(&str, &str, &str)]) -> Topic {
        let text = facts.iter().map(|fact| fact.2).collect::<Vec<_>>().join(" ");
        let fact = |&(question, answer, sentence): &(&str, &str, &str)| Fact {
            id: 0,
            question: question.into(),
            answer: answer.into(),
            sentence: sentence.into(),
        };
        Topic {
            passage: Passage { title: title.into(), text, ..Passage::default() },
            facts: facts.iter().map(fact).collect(),
        }
    }

    fn lessons() -> Vec<Lesson> {
        let ramp = [
            ("How long is the vehicle ramp?", "32 metres", "The vehicle ramp is 32 metres long, not 320."),
            ("What raises the vehicle ramp?", "two rams", "It is raised by two rams."),
        ];
        let topics = [topic("Ramp", &ramp), topic("Café", &[("When is tea?", "16:45", "Tea is at 16:45.")])];
        let boiler =
            topic("", &[("Who services the boiler?", "Ana", "Ana does."), ("What lifts a ramp?", "two rams", "")]);
        let (strangers, mix) =
            (Vec::from_iter(boiler.facts.iter().rev()), Mix { passages: 2, refusals: 0.15, full_answers: 0.15 });
        (0..400).map(|n| lesson(&topics[..1 + n % 2], &strangers, mix, &mut crate::random(0, "", n as u64))).collect()
    }

    #[test]
    fn lessons_have_every_kind_of_row() {
        let lessons = lessons();
        let rows: Vec<&Question> = lessons.iter().flat_map(|lesson| &lesson.rows).collect();
        let refused: Vec<_> = rows.iter().filter(|row| row.answers.is_empty()).collect();
        assert!((0.1..0.2).contains(&(refused.len() as f64 / rows.len() as f64)), "{}", refused.len());
        assert!(refused.iter().all(|row| row.question == "Who services the boiler?"));
        let has =
            |question: &str, answer: &str| rows.iter().any(|row| row.question == question && row.answers == [answer]);
        assert!(has("What raises the vehicle ramp?", "two rams") && has("When is tea?", "Tea is at 16:45."));
        assert!(has("How long is the vehicle ramp, and when is tea?", "32 metres; 16:45"));
        assert!(has(SUMMARIZE, "The vehicle ramp is 32 metres long, not 320. It is raised by two rams."));
        assert!(
            has("What raises it?", "two rams")
                && rows.iter().all(|row| !row.question.contains(" it?") || row.history.len() == 2)
        );
        assert!(
            ["Ramp", "Café"]
                .iter()
                .all(|title| lessons.iter().any(|one| one.passages.len() == 2 && one.passages[0].title == *title))
        );
    }

    #[test]
    fn a_changed_number_is_still_the_one_in_the_passage() {
        let mut changed = 0;
        for (n, mut lesson) in (0..).zip(lessons()) {
            let before = lesson.clone();
            lesson.change_a_number(&mut crate::random(1, "", n));
            changed += usize::from(lesson != before);
            let shown: String = lesson.passages.iter().map(|passage| passage.titled() + " ").collect();
            let mut parts = lesson.rows.iter().flat_map(|row| &row.answers).flat_map(|answer| answer.split("; "));
            assert!(parts.all(|part| shown.contains(part)) && shown.contains("320"), "{lesson:?}");
        }
        assert!(changed > 250, "{changed}");
    }
}
