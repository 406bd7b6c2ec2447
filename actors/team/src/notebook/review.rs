//! Shows the written examples, and takes a person's review of one.

use anyhow::{Context, Result};
use ragwell_answering::citations;
use ragwell_core::text::{holds_phrase, one_line};
use ragwell_core::{Call, Missing, Request};
use ragwell_improving::examples::holdout::Side;
use ragwell_improving::examples::pool::Pooled;
use ragwell_improving::examples::quality::Status;
use ragwell_search::passage_of;
use ragwell_store::{Review, StoredExample};
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Notebook;
use crate::corrections::checked_text;
use crate::pool;

#[derive(Serialize, Deserialize)]
pub struct ListExamples;

#[derive(Serialize, Deserialize)]
pub struct ReviewExample {
    pub id: i64,
    pub judgement: Judgement,
}

/// A person's review of a written example.
#[derive(Serialize, Deserialize)]
pub enum Judgement {
    /// The example is right.
    Accept,
    /// The example is not to be used.
    Reject,
    /// The example is right once it is changed. A part that is `None` stays as it was.
    Fix { question: Option<String>, answer: Option<String> },
}

/// A question that a run wrote about the documents.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "Example")]
pub struct ExampleInfo {
    /// The example's id.
    pub id: i64,
    /// The question.
    pub question: String,
    /// Its answer.
    pub answer: String,
    /// The file that it is about.
    pub source: String,
    /// The sentence or row that holds the answer.
    pub quote: String,
    /// Whether it is trained on or held out.
    pub side: Side,
    /// Its quality score, from 0 to 10.
    #[schemars(range(min = 0, max = 10))]
    pub quality: f64,
    /// Whether it is used, waits for a review, or is not used.
    pub status: Status,
    /// What a person made of it: `accepted`, `rejected` or `fixed`.
    #[schemars(extend("enum" = ["accepted", "fixed", "rejected", null]))]
    pub review: Option<String>,
    /// Whether the gate has asked it too often to ask it again.
    pub retired: bool,
}

impl Request for ListExamples {
    type Reply = Vec<ExampleInfo>;
}

impl Request for ReviewExample {
    type Reply = ();
}

impl From<Pooled> for ExampleInfo {
    fn from(pooled: Pooled) -> Self {
        let retired = pooled.is_retired();
        let Pooled { stored, side, quality, status } = pooled;
        Self {
            id: stored.id,
            question: stored.example.question,
            answer: stored.example.answer,
            source: stored.passage.source,
            quote: stored.example.sentence,
            side,
            quality,
            status,
            review: stored.review.map(|review| review.name().into()),
            retired,
        }
    }
}

impl Handle<ListExamples> for Notebook {
    fn handle(&mut self, _: ListExamples, _: &Call) -> Result<Vec<ExampleInfo>> {
        Ok(pool::load(&self.store)?.examples.into_iter().map(ExampleInfo::from).collect())
    }
}

impl Handle<ReviewExample> for Notebook {
    fn handle(&mut self, ReviewExample { id, judgement }: ReviewExample, _: &Call) -> Result<()> {
        let found = self.store.examples()?.into_iter().find(|one| one.id == id);
        let StoredExample { passage, mut example, .. } =
            found.with_context(|| Missing(format!("there is no example {id}; `ragwell data list` shows them")))?;
        let review = match judgement {
            Judgement::Accept => Review::Accepted,
            Judgement::Reject => Review::Rejected,
            Judgement::Fix { question, answer } => {
                example.question = one_line(checked_text(question.as_ref().unwrap_or(&example.question), "question")?);
                example.answer = one_line(checked_text(answer.as_ref().unwrap_or(&example.answer), "answer")?);
                if !holds_phrase(&example.sentence, &example.answer) {
                    let cited = citations::cite(&example.question, &example.answer, &[passage_of(passage)]);
                    example.sentence = cited.into_iter().next().map_or(example.sentence, |citation| citation.quote);
                }
                Review::Fixed
            }
        };
        self.store.review_example(id, review, &example)
    }
}
