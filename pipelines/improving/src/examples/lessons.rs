//! Turns the questions written about a passage into a lesson: rows that share their passages, and that teach both
//! answer styles, refusals, follow-ups and questions that need two passages.

use ragwell_answering::english::kind::SUMMARIZE;
use ragwell_answering::english::style;
use ragwell_answering::english::writing::{PROSE_COMMANDS, joined, pointing_back};
use ragwell_answering::text::{sentences, share, stems};
use ragwell_core::text::{holds_phrase, one_line};
use ragwell_core::{Passage, Question, Random, Style, Turn};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::drafts::{Mix, is_fit_to_answer};

const FACTS_IN_A_LESSON: usize = 6;
/// A lesson also asks about its distractors, so that the answer is not always in the same place.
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
    /// Each row has its style settled, and has one answer or, for a refusal, none.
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

/// `topics` has the lesson's own topic and then its distractors. `strangers` are facts from elsewhere, to be refused.
pub fn lesson(topics: &[Topic], strangers: &[&Fact], mix: Mix, random: &mut Random) -> Lesson {
    let mut facts: Vec<&Fact> = topics[0].facts.sample(random, FACTS_IN_A_LESSON).collect();
    let others: Vec<&Fact> = topics[1..].iter().flat_map(|topic| &topic.facts).collect();
    let mut rows = Vec::new();
    if let Some(second) = others.choose(random)
        && let Some(first) = facts.first()
        && random.random_bool(TWO_PASSAGES)
    {
        rows.push(both(first, second));
    }
    facts.extend(others.sample(random, FACTS_FROM_OTHERS));
    let is_follow_up = facts.len() > 1 && random.random_bool(FOLLOW_UPS);
    let earlier = if is_follow_up { Some(facts.remove(0)) } else { None };
    for fact in &facts {
        let question = earlier.and_then(|earlier| pointing_back(&fact.question, &earlier.question));
        rows.push(answered(fact, question.unwrap_or_else(|| fact.question.clone()), mix, random));
    }
    if random.random_bool(PROSE.min(2.0 * mix.full_answers)) {
        rows.extend(prose(topics, random));
    }
    let refused = refusals(topics, strangers, rows.len(), mix, random);
    rows.extend(refused);
    if let Some(earlier) = earlier {
        for row in &mut rows {
            row.history = vec![Turn::new("user", &earlier.question), Turn::new("assistant", &earlier.answer)];
        }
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

/// A question that needs the passages of both facts.
fn both(first: &Fact, second: &Fact) -> Question {
    let id = format!("{}+{}", first.id, second.id);
    let answer = format!("{}; {}", first.answer, second.answer);
    row(id, joined(&first.question, &second.question), Some(answer), Style::Short)
}

/// A request to explain or to summarise, answered with the passage's own sentences.
fn prose(topics: &[Topic], random: &mut Random) -> Option<Question> {
    let own = &topics[0];
    let command = *PROSE_COMMANDS.choose(random)?;
    let fact = own.facts.choose(random)?;
    let whole: Vec<&str> = sentences(&own.passage.text).into_iter().filter(|one| is_fit_to_answer(one)).collect();
    let is_thing = fact.answer.contains(char::is_alphabetic) && fact.answer.split(' ').count() <= 4;

    let mut first = 0;
    let question = if is_thing && random.random_bool(0.6) {
        first = whole.iter().position(|one| holds_phrase(one, &fact.answer))?;
        format!("{command} {}.", fact.answer)
    } else if topics.len() == 1 && random.random_bool(0.7) {
        SUMMARIZE.to_string()
    } else {
        let heading = own.passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty())?;
        format!("{command} {heading}.")
    };
    let two = one_line(&whole.get(first..whole.len().min(first + 2))?.join(" "));
    let answer = if two.split(' ').count() <= MAX_PROSE_WORDS { two } else { one_line(whole[first]) };
    if answer.is_empty() {
        return None;
    }
    Some(row(fact.id, question, Some(answer), Style::Full))
}

/// Questions that the topics do not answer, so many that they are `mix.refusals` of all rows on average.
fn refusals(topics: &[Topic], strangers: &[&Fact], answered: usize, mix: Mix, random: &mut Random) -> Vec<Question> {
    let shown: String = topics.iter().map(|topic| topic.passage.titled() + "\n").collect();
    let known = stems(&shown);
    let chance = (mix.refusals / (1.0 - mix.refusals)).min(1.0);
    let count = (0..answered).filter(|_| random.random_bool(chance)).count();
    let is_unanswered =
        |fact: &&&Fact| !holds_phrase(&shown, &fact.answer) && share(&stems(&fact.question), &known) < 0.5;

    let mut rows = Vec::new();
    for fact in strangers.iter().filter(is_unanswered).take(count) {
        let style = if random.random_bool(mix.full_answers) { Style::Full } else { Style::Short };
        rows.push(row(fact.id, &fact.question, None, style));
    }
    rows
}

impl Lesson {
    /// Changes a number of an answer wherever it stands. A model that could score by remembering the library would
    /// go on giving the old number after a document is edited.
    pub fn change_a_number(&mut self, random: &mut Random) {
        let answers = self.rows.iter().filter(|row| row.style == Style::Short).flat_map(|row| &row.answers);
        let mut numbers: Vec<&str> = answers.flat_map(|answer| answer.split(|c: char| !c.is_ascii_digit())).collect();
        numbers.retain(|number| number.len() > 1);
        let Some(old) = numbers.choose(random).map(|old| old.to_string()) else { return };
        let tens: i32 = random.random_range(1..6);
        let ones: i32 = random.random_range(0..10);
        let new = format!("{}{tens}{ones}", &old[..old.len() - 2]);

        for passage in &mut self.passages {
            replace_number(&mut passage.title, &old, &new);
            replace_number(&mut passage.text, &old, &new);
        }
        for row in &mut self.rows {
            replace_number(&mut row.question, &old, &new);
            for answer in &mut row.answers {
                replace_number(answer, &old, &new);
            }
            for turn in &mut row.history {
                replace_number(&mut turn.content, &old, &new);
            }
        }
    }
}

/// Replaces whole runs of digits only, so that changing 32 leaves 320 as it is.
fn replace_number(text: &mut String, old: &str, new: &str) {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let runs: Vec<&[u8]> = runs.map(|run| if run == old.as_bytes() { new.as_bytes() } else { run }).collect();
    *text = String::from_utf8_lossy(&runs.concat()).into();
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
        let strangers = Vec::from_iter(boiler.facts.iter().rev());
        let mix = Mix { passages: 2, refusals: 0.15, full_answers: 0.15 };
        (0..400)
            .map(|n| lesson(&topics[..1 + n % 2], &strangers, mix, &mut ragwell_core::random(0, "", n as u64)))
            .collect()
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
            lesson.change_a_number(&mut ragwell_core::random(1, "", n));
            changed += usize::from(lesson != before);
            let shown: String = lesson.passages.iter().map(|passage| passage.titled() + " ").collect();
            let mut parts = lesson.rows.iter().flat_map(|row| &row.answers).flat_map(|answer| answer.split("; "));
            assert!(parts.all(|part| shown.contains(part)) && shown.contains("320"), "{lesson:?}");
        }
        assert!(changed > 250, "{changed}");
    }
}
