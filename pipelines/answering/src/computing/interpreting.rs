//! From a question and some tables to the answers that it may have, each with its chance.

use std::collections::HashMap;

use ragwell_tables::Kind;

use super::candidates::{Candidate, Candidates};
use super::query::Query;
use super::reading::{Asked, Reading, Source};
use super::running::Outcome;
use super::superseding::superseded;
use super::{calculator, describing, ranker, records, showing};
use crate::text::has_digit;

/// In log-odds. A hidden sheet answers only where no other comes near.
const HIDDEN_PENALTY: f64 = 4.0;
/// The share of the best answer's chance from which another name for its rows is given too.
const ALIAS: f64 = 0.05;

/// The queries that a question may mean on one table, and the bundles of features that they name.
pub struct Proposals {
    pub candidates: Vec<Candidate>,
    pub bundles: Vec<Vec<String>>,
}

pub struct Interpretation {
    /// The index of its table.
    pub source: usize,
    /// The likeliest of the queries that give this answer.
    pub query: Query,
    pub outcome: Outcome,
    /// Of all those queries together.
    pub chance: f64,
    /// Another column that names the same rows, as a part's name does beside its code.
    pub alias: Option<usize>,
}

/// One for each source, or none if the question is too long.
pub fn propose<'a>(asked: Asked<'a>, sources: &[Source<'a>]) -> Vec<Proposals> {
    let read = |source: &Source<'a>| {
        let reading = Reading::new(asked, *source, 0)?;
        match superseded(&reading) {
            0 => Some(reading),
            left_out => Reading::new(asked, *source, left_out),
        }
    };
    let mut readings: Vec<Reading> = sources.iter().map_while(read).collect();
    describing::describe(&mut readings);
    let on = |reading: &Reading| {
        let mut candidates = Candidates { reading, all: Vec::new() };
        calculator::propose(&mut candidates);
        records::propose(&mut candidates);
        Proposals { candidates: candidates.all, bundles: reading.described.bundles.take().all }
    };
    readings.iter().map(on).collect()
}

/// Likeliest first.
pub fn interpret(asked: Asked, sources: &[Source]) -> Vec<Interpretation> {
    let mut all = Vec::new();
    let mut scores = Vec::new();
    for (index, Proposals { candidates, bundles }) in propose(asked, sources).into_iter().enumerate() {
        let source = sources[index];
        let bundle_scores = ranker::scores(&bundles);
        let penalty = if source.table.hidden.len() == source.table.len() { HIDDEN_PENALTY } else { 0.0 };
        for candidate in candidates {
            scores.push(candidate.bundles.iter().map(|&bundle| bundle_scores[bundle as usize]).sum::<f64>() - penalty);
            all.push((index, candidate));
        }
    }
    let mut weighed: Vec<_> = ranker::chances(&scores).into_iter().zip(all).collect();
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut merged: Vec<Interpretation> = Vec::new();
    let mut by_answer = HashMap::new();
    for (chance, (source, Candidate { query, outcome, .. })) in weighed {
        let at =
            *by_answer.entry((source, showing::gist(sources[source].table, &query, &outcome))).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(known) => known.chance += chance,
            None => merged.push(Interpretation { source, query, outcome, chance, alias: None }),
        }
    }
    merged.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    join_aliases(&mut merged, sources);
    merged
}

/// "Which parts…?" may want their codes or their names. The reply gives both, so it has the chances of both.
fn join_aliases(answers: &mut Vec<Interpretation>, sources: &[Source]) {
    let naming = |answer: &Interpretation| {
        let Outcome::Cells { column, rows } = &answer.outcome else { return None };
        let cells = &sources[answer.source].table.columns[*column];
        let is_unique = cells.kind == Kind::Text && 10 * cells.texts.len() >= 9 * cells.codes.len();
        is_unique.then(|| (*column, has_digit(cells.text(rows[0])), rows.clone()))
    };
    let Some((_, is_code, rows)) = answers.first().and_then(naming) else { return };
    let is_alias = |other: &Interpretation| {
        let is_likely = other.source == answers[0].source && other.chance >= ALIAS * answers[0].chance;
        is_likely
            && naming(other)
                .is_some_and(|(_, is_other_code, other_rows)| is_other_code != is_code && other_rows == rows)
    };
    if let Some(at) = answers.iter().position(is_alias) {
        let other = answers.remove(at);
        answers[0].chance += other.chance;
        answers[0].alias = naming(&other).map(|(column, ..)| column);
    }
}
