//! Other kinds of question about a written fact: a yes, a no, one that only looks answerable, the steps of its list, and
//! something computed from its table. No model makes them.

use anyhow::Result;
use ragwell_answering::english::proposing::proposal;
use ragwell_answering::english::writing::{single_answer_opener, steps_questions};
use ragwell_answering::parts::Library;
use ragwell_answering::tables;
use ragwell_answering::text::{has_digit, is_row, keys, list_item, sentences};
use ragwell_core::text::{holds_phrase, words};
use ragwell_core::{Context, Passage, Question, Random, Scope};
use ragwell_tables::Table;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::computed;
use super::holdout::side_of;
use super::lessons::Fact;

/// The shares of facts that are asked as a yes or a no, and that are asked without their sentence.
const VERDICTS: f64 = 0.35;
const NEAR_MISSES: f64 = 0.2;
/// The share of facts in tables that give way to a question over the whole table.
const COMPUTED: f64 = 0.6;
/// The most tables of one file that are looked through.
const TABLES: usize = 10;

pub struct Variants<'a> {
    library: &'a dyn Library,
    /// The last one, since a large table takes long to load.
    sought: Option<SoughtTable>,
}

struct SoughtTable {
    source: String,
    header: Vec<String>,
    table: Option<Table>,
}

impl<'a> Variants<'a> {
    pub fn new(library: &'a dyn Library) -> Self {
        Self { library, sought: None }
    }

    /// The fact as another kind of question, or `None` where it is to be asked as it stands. `siblings` are the
    /// passage's facts, which lend false answers. A question that needs no other passage than `passage` has no contexts,
    /// and one that needs its whole table is scoped.
    pub fn of(
        &mut self,
        fact: &Fact,
        passage: &Passage,
        siblings: &[&Fact],
        random: &mut Random,
    ) -> Result<Option<Question>> {
        if is_row(&fact.sentence)
            && random.random_bool(COMPUTED)
            && let Some(table) = self.table_with(&fact.sentence, passage)?
            && let Some((question, answer)) = computed::question(table, side_of(&passage.text), random)
        {
            return Ok(Some(Question {
                id: fact.id.to_string(),
                question,
                answers: vec![answer],
                source: Some(passage.source.clone()),
                is_scoped: true,
                ..Question::default()
            }));
        }
        Ok(steps(fact, passage, random).or_else(|| turned(fact, passage, siblings, random)))
    }

    /// The whole table of a row. `None` if its file has another with the same header, which a question could mean too.
    fn table_with(&mut self, row: &str, passage: &Passage) -> Result<Option<&Table>> {
        let shown = tables::Table::all_in(&passage.text).into_iter().find(|table| table.rows.contains(&row));
        let Some(header) = shown.map(|table| table.layout.header) else { return Ok(None) };
        if self.sought.as_ref().is_none_or(|last| last.source != passage.source || last.header != header) {
            let source = passage.source.clone();
            let scope = Scope { source: Some(source.clone().into()), ..Scope::default() };
            let mut found = self.library.tables(&header.join(" "), &scope, TABLES)?;
            found.retain(|stored| stored.table.columns.iter().map(|column| &column.name).eq(&header));
            let table = found.pop().filter(|_| found.is_empty()).map(|stored| stored.table);
            self.sought = Some(SoughtTable { source, header, table });
        }
        Ok(self.sought.as_ref().and_then(|sought| sought.table.as_ref()))
    }
}

/// Asks for the passage's one numbered list, if the fact is from its first step.
fn steps(fact: &Fact, passage: &Passage, random: &mut Random) -> Option<Question> {
    let is_numbered = |line: &&str| line.starts_with(|c: char| c.is_ascii_digit()) && list_item(line).is_some();
    let lines: Vec<&str> = passage.text.lines().filter(is_numbered).collect();
    let is_one_list = (1..).zip(&lines).all(|(number, line)| words(line)[0] == number.to_string());
    if lines.len() < 2 || !is_one_list || !lines[0].contains(&fact.sentence) {
        return None;
    }
    let heading = passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty())?;
    let steps: Vec<String> = lines.into_iter().filter_map(list_item).map(String::from).collect();
    Some(Question {
        id: fact.id.to_string(),
        question: steps_questions(heading).choose(random)?.clone(),
        answers: vec![steps.join(" ")],
        evidence: steps,
        ..Question::default()
    })
}

/// The fact as a yes or a no, or asked without its sentence, or both.
fn turned(fact: &Fact, passage: &Passage, siblings: &[&Fact], random: &mut Random) -> Option<Question> {
    let verdict = random.random_bool(VERDICTS).then(|| yes_or_no(fact, passage, siblings, random)).flatten();
    let rest = random.random_bool(NEAR_MISSES).then(|| without(fact, passage)).flatten();
    let id = fact.id.to_string();
    match (verdict, rest) {
        (verdict, Some(rest)) => {
            let question = verdict.map_or(fact.question.clone(), |(question, _)| question);
            Some(Question { id, question, contexts: vec![context(&rest)], ..Question::default() })
        }
        (Some((question, answer)), None) => Some(Question {
            id,
            question,
            answers: vec![answer.into()],
            evidence: vec![fact.sentence.clone()],
            ..Question::default()
        }),
        (None, None) => None,
    }
}

/// The passage as the model reads it, with its label in its title.
pub fn context(passage: &Passage) -> Context {
    Context { title: passage.under_headings("").trim_end_matches(": ").into(), text: passage.text.clone() }
}

fn yes_or_no(
    fact: &Fact,
    passage: &Passage,
    siblings: &[&Fact],
    random: &mut Random,
) -> Option<(String, &'static str)> {
    // The model is shown a row in other words, so nothing would tell whether it has its evidence.
    if is_row(&fact.sentence) {
        return None;
    }
    // Both need a false answer, so that no sort of fact always gets a yes.
    let false_answer = false_answer(fact, passage, siblings, random)?;
    let (answer, label) = if random.random_bool(0.5) { (&fact.answer, "yes") } else { (&false_answer, "no") };
    Some((proposal(&fact.question, answer, &fact.answer, &fact.sentence)?, label))
}

/// The answer with another number, or a sibling's answer to the same question word.
fn false_answer(fact: &Fact, passage: &Passage, siblings: &[&Fact], random: &mut Random) -> Option<String> {
    if let Some(at) = fact.answer.rfind(|c: char| c.is_ascii_digit()) {
        let digit = (fact.answer.as_bytes()[at] - b'0' + random.random_range(1..10)) % 10;
        let changed = format!("{}{digit}{}", &fact.answer[..at], &fact.answer[at + 1..]);
        return Some(changed).filter(|changed| !holds_phrase(&passage.text, changed));
    }
    let known = keys(&format!("{} {}", fact.question, fact.sentence));
    let opener = |fact: &Fact| single_answer_opener(&fact.question);
    let own_opener = opener(fact)?;
    let fits = |other: &&&Fact| {
        opener(other) == Some(own_opener) && !has_digit(&other.answer) && keys(&other.answer).is_disjoint(&known)
    };
    let fitting: Vec<&&Fact> = siblings.iter().filter(fits).collect();
    fitting.choose(random).map(|other| other.answer.clone())
}

pub fn other_sentences<'a>(passage: &'a Passage, sentence: &str) -> Vec<&'a str> {
    sentences(&passage.text).into_iter().filter(|other| *other != sentence).collect()
}

/// The passage without the fact's sentence, if what remains is prose that has no word of the answer.
fn without(fact: &Fact, passage: &Passage) -> Option<Passage> {
    let others = other_sentences(passage, &fact.sentence);
    let rest = Passage { text: others.join(" "), ..passage.clone() };
    let is_prose = !others.is_empty() && !others.iter().any(|sentence| is_row(sentence));
    (is_prose && keys(&fact.answer).is_disjoint(&keys(&rest.titled()))).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variant_is_true_to_its_passage() {
        let sentence = "Bay 4 closes at 17:40.";
        let fact = Fact {
            id: 7,
            question: "When does bay 4 close?".into(),
            answer: "17:40".into(),
            sentence: sentence.into(),
        };
        let passage =
            Passage { title: "Dock".into(), text: format!("{sentence} Bay 5 closes at noon."), ..Passage::default() };
        let mut counts = [0; 4];
        for seed in 0..400 {
            let Some(row) = turned(&fact, &passage, &[], &mut ragwell_core::random(0, "", seed)) else { continue };
            let is_true = row.question == "Does bay 4 close at 17:40?";
            match row.answers.first().map(String::as_str) {
                Some(label) => {
                    assert!(
                        row.question.starts_with("Does bay 4 close at 17:4") && is_true == (label == "yes"),
                        "{row:?}"
                    );
                    counts[usize::from(is_true)] += 1;
                }
                None => {
                    assert_eq!(row.contexts, [Context { title: "Dock".into(), text: "Bay 5 closes at noon.".into() }]);
                    counts[2 + usize::from(row.question == fact.question)] += 1;
                }
            }
        }
        assert!(counts.iter().all(|&count| count > 15), "{counts:?}");
    }

    #[test]
    fn a_false_answer_is_borrowed_only_where_the_true_one_rules_it_out() {
        let borrowed = |question: &str, sentence: &str| {
            let fact = Fact { id: 0, question: question.into(), answer: "Ana".into(), sentence: sentence.into() };
            let sibling = Fact { answer: "Bo".into(), ..fact.clone() };
            false_answer(&fact, &Passage::default(), &[&fact, &sibling], &mut ragwell_core::random(0, "", 0))
        };
        assert_eq!(borrowed("Who built the ramp?", "Ana built the ramp.").as_deref(), Some("Bo"));
        assert_eq!(borrowed("Who built the ramp?", "Ana built the ramp with Bo."), None);
        assert_eq!(borrowed("What does the policy cover?", "It covers Ana."), None);
    }

    #[test]
    fn a_numbered_list_is_asked_for_whole() {
        let asked = |sentence: &str, text: &str| {
            let fact = Fact { id: 0, question: String::new(), answer: String::new(), sentence: sentence.into() };
            let passage = Passage { title: "Ramp > Lowering it".into(), text: text.into(), ..Passage::default() };
            steps(&fact, &passage, &mut ragwell_core::random(0, "", 0))
        };
        let list = "Take care.\n1. Sound the horn.\n2. Pull the red lever.";
        let row = asked("Sound the horn.", list).unwrap();
        assert!(row.question.ends_with(" Lowering it?") && row.answers == ["Sound the horn. Pull the red lever."]);
        assert_eq!(asked("Pull the red lever.", list), None);
        assert_eq!(asked("Sound the horn.", &format!("{list}\n1. Push it back.")), None);
    }

    #[test]
    fn a_passage_that_repeats_the_answer_makes_no_near_miss() {
        let fact = Fact { id: 0, question: "Who sails?".into(), answer: "Ana".into(), sentence: "Ana sails.".into() };
        let passage = |text: &str| Passage { text: text.into(), ..Passage::default() };
        assert_eq!(without(&fact, &passage("Ana sails. The boat is Ana's.")), None);
        assert_eq!(without(&fact, &passage("Ana sails.")), None);
    }
}
