//! Where the ranker is in doubt, the generator writes the query. Its grammar is the tree of the likeliest queries'
//! tokens, so whatever it writes can be run, and the model is only asked where that tree forks.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_core::generation::{Decoding, Usage};
use ragwell_core::{Call, Turn};
use ragwell_tables::Table;

use super::interpreting::Interpretation;
use super::sql;
use crate::english::remarks::{QUERY_OPENING, for_query};
use crate::parts::{Completion, Model};

/// The ranker's best answer stands from this chance on.
const SURE: f64 = 0.95;
/// The answers that the generator chooses among have at least this share of the best one's chance.
const RIVAL: f64 = 0.02;
const MAX_RIVALS: usize = 4;
/// The weight of the generator's log-probability beside the ranker's.
const WEIGHT: f64 = 0.5;

/// The indices of the answers that the generator chooses among, each with its query in SQL. `table` is the first one's.
pub fn rivals(table: &Table, answers: &[Interpretation]) -> Vec<(usize, String)> {
    let Some(best) = answers.first().filter(|best| sql::of(table, &best.query).is_some()) else { return Vec::new() };
    let is_rival = |answer: &Interpretation| answer.source == best.source && answer.chance >= RIVAL * best.chance;
    let spelled = |(at, answer): (usize, &Interpretation)| Some((at, sql::of(table, &answer.query)? + ";"));
    answers.iter().enumerate().take(MAX_RIVALS).filter(|(_, answer)| is_rival(answer)).filter_map(spelled).collect()
}

pub fn turns(question: &str, table: &Table) -> Vec<Turn> {
    vec![Turn::new("user", for_query(&sql::schema(table), question))]
}

pub struct Generator<'a> {
    pub model: &'a dyn Model,
    /// Without a prompt.
    pub completion: Completion,
    pub call: &'a Call,
}

impl Generator<'_> {
    /// Shares the likeliest answers' chances out anew, and sorts them again. `table` is the first one's.
    pub fn weigh(&self, question: &str, table: &Table, answers: &mut [Interpretation]) -> Result<Usage> {
        let mut usage = Usage::default();
        if answers.first().is_none_or(|best| best.chance >= SURE) {
            return Ok(usage);
        }
        let rivals = rivals(table, answers);
        let encoder = self.model.encoder(self.completion.modality, self.call)?;
        let mut prompt = encoder.encode_chat(&turns(question, table), &[])?;
        prompt.extend(encoder.encode_text(QUERY_OPENING)?);
        let queries: Vec<Vec<u32>> = rivals.iter().map(|(_, sql)| encoder.encode_text(sql)).collect::<Result<_>>()?;
        let longest = queries.iter().map(Vec::len).max().unwrap_or(0);
        if rivals.len() < 2 || prompt.len() + longest >= self.model.context_tokens(self.completion.modality) {
            return Ok(usage);
        }
        let log_probabilities = self.walk(&prompt, &queries, &mut usage)?;
        let weighed =
            rivals.iter().zip(log_probabilities).map(|((at, _), log)| answers[*at].chance * (WEIGHT * log).exp());
        let weighed: Vec<f64> = weighed.collect();
        let scale = rivals.iter().map(|(at, _)| answers[*at].chance).sum::<f64>() / weighed.iter().sum::<f64>();
        for ((at, _), chance) in rivals.iter().zip(weighed) {
            answers[*at].chance = chance * scale;
        }
        answers.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        Ok(usage)
    }

    /// Each query's log-probability, when the model may write nothing but these queries.
    fn walk(&self, prompt: &[u32], queries: &[Vec<u32>], usage: &mut Usage) -> Result<Vec<f64>> {
        let mut log_probabilities = vec![0.0; queries.len()];
        let mut branches: Vec<(usize, Vec<usize>)> = vec![(0, (0..queries.len()).collect())];
        while let Some((depth, members)) = branches.pop() {
            let mut by_token: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
            for &member in members.iter().filter(|&&member| depth < queries[member].len()) {
                by_token.entry(queries[member][depth]).or_default().push(member);
            }
            if by_token.len() > 1 {
                let completion = Completion {
                    prompt: [prompt, &queries[members[0]][..depth]].concat(),
                    watched: by_token.keys().copied().collect(),
                    decoding: Decoding { max_tokens: Some(0), ..Decoding::default() },
                    ..self.completion.clone()
                };
                let generation = self.model.generate(completion, self.call)?;
                *usage += generation.usage;
                let total = generation.openings.iter().map(|&log| f64::from(log).exp()).sum::<f64>().ln();
                for (members, &log) in by_token.values().zip(&generation.openings) {
                    members.iter().for_each(|&member| log_probabilities[member] += f64::from(log) - total);
                }
            }
            branches
                .extend(by_token.into_values().filter(|members| members.len() > 1).map(|members| (depth + 1, members)));
        }
        Ok(log_probabilities)
    }
}
