//! The week's questions, and those that the documents did not answer.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_core::prompt::is_refusal;
use ragwell_core::{Call, Request};
use ragwell_store::Asking;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::details::Details;

const WEEK_SECONDS: i64 = 7 * 24 * 3600;
const MAX_LISTED: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct TakeOverview;

/// Everybody's questions of the last seven days, as far as the history has them.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Overview {
    /// The number of questions.
    pub asked: usize,
    /// How many of them the documents did not answer.
    pub refused: usize,
    /// How many answers were rated as bad.
    pub disliked: usize,
    /// Up to 100 questions that still had no answer when they were last asked, the most frequent first.
    pub unanswered: Vec<FrequentQuestion>,
    /// The same for the questions that have an answer or a correction.
    pub answered: Vec<FrequentQuestion>,
}

/// A question, however often it was asked.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct FrequentQuestion {
    /// What was asked.
    pub question: String,
    /// How often.
    pub times: usize,
    /// When it was last asked, in seconds since 1970.
    pub asked_at: i64,
    /// The id of its last answer, for a correction.
    pub answer_id: String,
    /// The files and folders that it was last asked of. None stands for the whole library.
    pub sources: Vec<String>,
    /// The collection that it was last asked of.
    pub collection: Option<String>,
}

impl Request for TakeOverview {
    type Reply = Overview;
}

impl Handle<TakeOverview> for Clerk {
    fn handle(&mut self, _: TakeOverview, _: &Call) -> Result<Overview> {
        let askings = self.store.askings_within(WEEK_SECONDS)?;
        let mut by_key: HashMap<&str, (&Asking, usize)> = HashMap::new();
        for asking in &askings {
            by_key.entry(&asking.key).or_insert((asking, 0)).1 += 1;
        }
        let (unanswered, answered) =
            by_key.into_values().partition(|(last, _)| is_refusal(&last.answer) && !last.is_corrected);
        Ok(Overview {
            asked: askings.len(),
            refused: askings.iter().filter(|asking| is_refusal(&asking.answer)).count(),
            disliked: askings.iter().filter(|asking| asking.is_disliked).count(),
            unanswered: most_frequent(unanswered)?,
            answered: most_frequent(answered)?,
        })
    }
}

fn most_frequent(mut questions: Vec<(&Asking, usize)>) -> Result<Vec<FrequentQuestion>> {
    questions.sort_by_key(|(last, times)| (std::cmp::Reverse((*times, last.asked_at)), &last.id));
    let frequent = |(last, times): (&Asking, usize)| {
        let Details { sources, collection, .. } = Details::stored(last.details.as_deref(), &last.sources)?;
        let Asking { question, asked_at, id, .. } = last.clone();
        Ok(FrequentQuestion { question, times, asked_at, answer_id: id, sources, collection })
    };
    questions.into_iter().take(MAX_LISTED).map(frequent).collect()
}
