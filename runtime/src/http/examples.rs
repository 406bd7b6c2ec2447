//! The review of the examples that `improve` wrote.

use actix_web::web::{Data, Json, Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Admin;
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::parameters::{MAX_LISTED, limit};
use super::server::Server;
use crate::review::{ExampleInfo, ExampleStatus, Judgement};

const DEFAULT_LIMIT: u32 = 100;

/// Which examples to list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExamplesQuery {
    /// Lists only the examples with this status.
    status: Option<ExampleStatus>,
    /// The number of examples to skip.
    #[serde(default)]
    offset: usize,
    /// The most examples to list.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_LIMIT))]
    limit: Option<u32>,
}

/// Some of the examples, with the counts of them all.
#[derive(Serialize, JsonSchema)]
pub struct ExamplesResponse {
    /// The number of accepted examples.
    accepted: usize,
    /// The number of examples that wait for a review.
    doubtful: usize,
    /// The number of rejected examples.
    rejected: usize,
    /// The examples that were asked for.
    examples: Vec<ExampleInfo>,
}

/// A person's verdict on an example.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewRequest {
    /// Whether the example is to be used.
    #[schemars(extend("enum" = ["accept", "reject"]))]
    verdict: String,
    /// Accepts the example with this question.
    question: Option<String>,
    /// Accepts the example with this answer.
    answer: Option<String>,
}

/// The reply to a review.
#[derive(Serialize, JsonSchema)]
pub struct Reviewed {
    /// The number of examples that were reviewed, which is 1.
    #[schemars(extend("const" = 1))]
    reviewed: usize,
}

impl ReviewRequest {
    fn into_judgement(self) -> Reply<Judgement> {
        let Self { verdict, question, answer } = self;
        let has_fix = question.is_some() || answer.is_some();
        match verdict.as_str() {
            "accept" if has_fix => Ok(Judgement::Fix { question, answer }),
            "accept" => Ok(Judgement::Accept),
            "reject" if !has_fix => Ok(Judgement::Reject),
            _ => Err(Failure::parameter("verdict", "must be accept, or reject without a question or an answer")),
        }
    }
}

pub async fn list(_: Admin, server: Data<Server>, query: Query<ExamplesQuery>) -> Reply<JsonReply<ExamplesResponse>> {
    let limit = limit(query.limit, DEFAULT_LIMIT)? as usize;
    let all = server.run(|ragwell| Ok(ragwell.examples()?)).await?;
    let count = |status: ExampleStatus| all.iter().filter(|example| example.status == status).count();
    let wanted = all.iter().filter(|example| query.status.is_none_or(|status| example.status == status));
    Ok(JsonReply(ExamplesResponse {
        accepted: count(ExampleStatus::Accepted),
        doubtful: count(ExampleStatus::Doubtful),
        rejected: count(ExampleStatus::Rejected),
        examples: wanted.skip(query.offset).take(limit).cloned().collect(),
    }))
}

pub async fn review(
    _: Admin,
    server: Data<Server>,
    id: Path<i64>,
    Json(request): Json<ReviewRequest>,
) -> Reply<JsonReply<Reviewed>> {
    let judgement = request.into_judgement()?;
    server.run(move |ragwell| Ok(ragwell.review_example(*id, judgement)?)).await?;
    Ok(JsonReply(Reviewed { reviewed: 1 }))
}
