//! Turns each labelled question into the features of its candidate queries, and marks those that answer it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use ragwell_answering::computing::likeness::Vectors;
use ragwell_answering::computing::running::Outcome;
use ragwell_answering::computing::{Asked, Candidate, Source, propose, showing};
use ragwell_answering::text::keys;
use ragwell_core::text::words;
use ragwell_tables::{Amount, Decimal, Table};
use rayon::prelude::*;

use crate::sets::{Document, Row, Set};

/// The other tables that a question is also tried on, as it is in a library.
const RIVALS: usize = 4;
/// A set with more files is a collection of unrelated ones.
const MAX_LIBRARY: usize = 12;
/// A feature that fewer files' questions have is dropped.
const MIN_FILES: usize = 3;
const FOLDS: usize = 5;

pub struct Lesson {
    pub set: usize,
    /// All questions about one file are in one fold.
    pub fold: usize,
    pub has_answer: bool,
    /// Indices of features.
    pub bundles: Vec<Vec<u32>>,
    pub options: Vec<Choice>,
}

pub struct Choice {
    pub bundles: Vec<u32>,
    /// The same for queries with the same answer.
    pub answer: usize,
    pub is_right: bool,
    pub is_refusal: bool,
}

/// The lessons, and the names of their features.
pub fn make(sets: &[Set], vectors: &Vectors) -> (Vec<Lesson>, Vec<String>) {
    let mut lessons = Vec::new();
    let mut ids: HashMap<String, u32> = HashMap::new();
    let mut files: Vec<HashSet<usize>> = Vec::new();
    for (index, set) in sets.iter().enumerate() {
        let rows: Vec<(usize, &Row)> = set.rows.iter().enumerate().collect();
        for batch in rows.chunks(256) {
            let made: Vec<_> =
                batch.par_iter().map(|&(number, row)| lesson(sets, index, number, row, vectors)).collect();
            for (mut lesson, bundles, file) in made {
                let mut id = |feature: String| {
                    let id = *ids.entry(feature).or_insert(files.len() as u32);
                    files.resize_with(files.len().max(id as usize + 1), HashSet::new);
                    if files[id as usize].len() < MIN_FILES {
                        files[id as usize].insert(file * sets.len() + index);
                    }
                    id
                };
                lesson.bundles = bundles.into_iter().map(|bundle| bundle.into_iter().map(&mut id).collect()).collect();
                lessons.push(lesson);
            }
        }
    }
    for bundle in lessons.iter_mut().flat_map(|lesson| &mut lesson.bundles) {
        bundle.retain(|&feature| files[feature as usize].len() >= MIN_FILES);
    }
    let mut names = vec![String::new(); ids.len()];
    ids.into_iter().for_each(|(name, id)| names[id as usize] = name);
    (lessons, names)
}

/// A lesson without its bundles, their features by name, and the number of its file.
fn lesson(
    sets: &[Set],
    index: usize,
    number: usize,
    row: &Row,
    vectors: &Vectors,
) -> (Lesson, Vec<Vec<String>>, usize) {
    let set = &sets[index];
    let own = set.documents.get(&row.source);
    let file = set.documents.keys().position(|name| *name == row.source).unwrap_or(number);
    // In a set that is one office's library, each question fits just one table, and so can be asked of them all.
    let is_scoped = own.is_some() && (number.is_multiple_of(4) || set.documents.len() > MAX_LIBRARY);
    let mut documents: Vec<&Document> = own.into_iter().collect();
    if !is_scoped {
        let pool = sets.iter().filter(|other| own.is_none() || std::ptr::eq(*other, set));
        documents.extend(rivals(&row.question, own, pool.flat_map(|other| other.documents.values())));
    }
    let sources: Vec<Source> =
        documents.iter().map(|one| Source { table: &one.table, name: &one.name, prose: &one.prose }).collect();
    let mut bundles = Vec::new();
    let mut options = Vec::new();
    let mut answers = HashMap::new();
    for (place, proposals) in
        propose(Asked { question: &row.question, today: None, is_scoped, vectors }, &sources).into_iter().enumerate()
    {
        let source = sources[place];
        for candidate in &proposals.candidates {
            let gist = showing::gist(source.table, &candidate.query, &candidate.outcome);
            let is_refusal = candidate.outcome == Outcome::Nothing;
            let gives = |answer: &String| agrees(source.table, candidate, &gist, answer);
            let is_right = own.is_some()
                && place == 0
                && if is_refusal { row.answers.is_empty() } else { row.answers.iter().any(gives) };
            let count = answers.len();
            let own_bundles = candidate.bundles.iter().map(|bundle| bundle + bundles.len() as u32).collect();
            options.push(Choice {
                bundles: own_bundles,
                answer: *answers.entry((place, gist)).or_insert(count),
                is_right,
                is_refusal,
            });
        }
        bundles.extend(proposals.bundles);
    }
    let has_answer = own.is_some() && !row.answers.is_empty();
    (Lesson { set: index, fold: file % FOLDS, has_answer, bundles: Vec::new(), options }, bundles, file)
}

/// The other tables with most of the question's words.
fn rivals<'a>(question: &str, own: Option<&Document>, pool: impl Iterator<Item = &'a Document>) -> Vec<&'a Document> {
    let asked = keys(question);
    let mut pool: Vec<&Document> = pool.filter(|other| own.is_none_or(|own| !std::ptr::eq(own, *other))).collect();
    pool.sort_by_cached_key(|document| Reverse(document.keys.intersection(&asked).count()));
    pool.truncate(RIVALS);
    pool
}

fn agrees(table: &Table, candidate: &Candidate, gist: &[String], answer: &str) -> bool {
    let number = |text: &str| {
        let amount = Amount::of(text).filter(Amount::is_whole_cell)?;
        // An answer may add the scale that the table states elsewhere.
        Amount::of(text.trim_end_matches(|c: char| c.is_alphabetic() || c == ' '))?.value('.').or(amount.value('.'))
    };
    let is_item = |item: &str, wanted: &str| match (number(item), number(wanted)) {
        (Some(own), Some(other)) => {
            let is_computed = matches!(candidate.outcome, Outcome::Number(_)) && own.scale() > 0;
            let is_bracketed = !matches!(candidate.outcome, Outcome::Number(_)) && own.abs() == other.abs();
            own == other || is_bracketed || (is_computed && (own - other).abs() <= other.abs() * Decimal::new(2, 3))
        }
        _ => {
            let [own, other] = [item, wanted].map(words);
            own == other
                || (!other.is_empty()
                    && own.len() <= 2 * other.len() + 2
                    && own.windows(other.len()).any(|run| run == other))
        }
    };
    let wanted: Vec<&str> = answer.split(", ").collect();
    match gist {
        [item] => {
            is_item(item, answer)
                || words(&showing::value(table, &candidate.query, &candidate.outcome)) == words(answer)
        }
        _ => wanted.len() == gist.len() && wanted.iter().all(|wanted| gist.iter().any(|item| is_item(item, wanted))),
    }
}
