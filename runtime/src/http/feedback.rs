//! Feedback, and the corrections that wait for an admin.

use actix_web::web::{Data, Json, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::{Admin, Caller};
use super::failure::Reply;
use super::json::JsonReply;
use super::server::Server;
use crate::Vouched;
use crate::review::{Proposal, Rating, RatingOutcome};

/// What a person makes of an answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeedbackRequest {
    /// The answer's id.
    answer_id: String,
    /// A thumb, or the taking back of earlier feedback.
    rating: Rating,
    /// The right answer, with `up` or `down`. A reader's waits for an admin.
    correction: Option<String>,
}

/// What became of feedback.
#[derive(Serialize, JsonSchema)]
pub struct FeedbackResponse {
    /// Always true.
    #[schemars(extend("const" = true))]
    recorded: bool,
    /// Whether the correction waits for an admin.
    pending: bool,
}

/// The corrections in effect, and those that wait.
#[derive(Serialize, JsonSchema)]
pub struct CorrectionsResponse {
    /// The corrections that were given or approved, oldest first.
    corrections: Vec<Vouched>,
    /// The corrections that readers have proposed.
    pending: Vec<Proposal>,
}

/// The reply to a change that has nothing more to say.
#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    /// Always true.
    #[schemars(extend("const" = true))]
    pub recorded: bool,
}

pub async fn rate(
    caller: Caller,
    server: Data<Server>,
    Json(request): Json<FeedbackRequest>,
) -> Reply<JsonReply<FeedbackResponse>> {
    let FeedbackRequest { answer_id, rating, correction } = request;
    let outcome = server.run(move |ragwell| Ok(caller.view_of(ragwell).rate(&answer_id, rating, correction)?)).await?;
    Ok(JsonReply(FeedbackResponse { recorded: true, pending: outcome == RatingOutcome::Proposed }))
}

pub async fn corrections(_: Admin, server: Data<Server>) -> Reply<JsonReply<CorrectionsResponse>> {
    let listed = server
        .run(|ragwell| Ok(CorrectionsResponse { corrections: ragwell.corrections()?, pending: ragwell.proposals()? }));
    listed.await.map(JsonReply)
}

pub async fn approve(_: Admin, server: Data<Server>, id: Path<i64>) -> Reply<JsonReply<Recorded>> {
    server.run(move |ragwell| Ok(ragwell.approve_proposal(*id)?)).await?;
    Ok(JsonReply(Recorded { recorded: true }))
}

pub async fn reject(_: Admin, server: Data<Server>, id: Path<i64>) -> Reply<JsonReply<Recorded>> {
    server.run(move |ragwell| Ok(ragwell.reject_proposal(*id)?)).await?;
    Ok(JsonReply(Recorded { recorded: true }))
}
