//! Showing the written examples, and taking a person's verdict on one.

use anyhow::{Context, Result};
use ragwell_store::{Review, StoredExample};
use ragwell_task::citations;
use ragwell_task::holdout::Side;
use ragwell_task::quality::Status;
use ragwell_task::text::{holds_phrase, one_line};
use serde::{Deserialize, Serialize};

use super::{Notebook, checked};
use crate::pool::{Pool, Pooled};
use crate::supervision::{Call, Handle, Request};
use crate::{Missing, passages};

#[derive(Serialize, Deserialize)]
pub struct ListExamples;

#[derive(Serialize, Deserialize)]
pub struct ReviewExample {
    pub id: i64,
    pub judgement: Judgement,
}

#[derive(Serialize, Deserialize)]
pub enum Judgement {
    Accept,
    Reject,
    /// What is `None` stays as it was.
    Fix {
        question: Option<String>,
        answer: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExampleInfo {
    pub id: i64,
    pub question: String,
    pub answer: String,
    pub source: String,
    pub quote: String,
    pub side: Side,
    pub quality: f64,
    pub status: Status,
    pub review: Option<String>,
    /// The gate has asked it too often.
    pub retired: bool,
}

impl Request for ListExamples {
    type Reply = Vec<ExampleInfo>;
}

impl Request for ReviewExample {
    type Reply = ();
}

impl Handle<ListExamples> for Notebook {
    fn handle(&mut self, _: ListExamples, _: &Call) -> Result<Vec<ExampleInfo>> {
        let info = |pooled: Pooled| {
            let (retired, Pooled { stored, side, quality, status }) = (pooled.is_retired(), pooled);
            let StoredExample { id, passage, example, review, .. } = stored;
            let (question, answer, quote, review) =
                (example.question, example.answer, example.sentence, review.map(|one| one.name().into()));
            ExampleInfo { id, question, answer, source: passage.source, quote, side, quality, status, review, retired }
        };
        Ok(Pool::load(&self.store)?.examples.into_iter().map(info).collect())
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
                example.question = one_line(checked(question.as_ref().unwrap_or(&example.question), "question")?);
                example.answer = one_line(checked(answer.as_ref().unwrap_or(&example.answer), "answer")?);
                if !holds_phrase(&example.sentence, &example.answer) {
                    let cited = citations::cite(&example.question, &example.answer, &[passages::stored(passage)]);
                    example.sentence = cited.into_iter().next().map_or(example.sentence, |citation| citation.quote);
                }
                Review::Fixed
            }
        };
        self.store.review_example(id, review, &example)
    }
}
