//! Training runs.

use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path};
use futures_util::stream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::asking::Turn;
use super::caller::Admin;
use super::failure::{Failure, Reply};
use super::json::{JsonReply, events, to_line};
use super::server::Server;
use crate::history::{RunDetail, RunInfo};
use crate::program::parse_budget;
use crate::server::{Daemon, LiveRun};
use crate::{Improvement, Stage, Style};

const EVENT_INTERVAL: Duration = Duration::from_millis(500);

/// A run to start. Without `questions`, it learns from the documents and the feedback.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunRequest {
    /// The whole run's wall time, like 90s, 30m or 2h; 30m by default.
    budget: Option<String>,
    /// Starts from an adapter whose documents have not changed at all, or else from the base.
    #[serde(default)]
    forget: bool,
    /// Trains the vision model on the library's figures, whether it is its turn or not.
    #[serde(default)]
    figures: bool,
    /// Labelled rows to train on, in any shape that a question file's rows may have.
    #[schemars(with = "Option<Vec<QuestionRow>>")]
    questions: Option<Vec<Value>>,
    /// The stages for `questions`, in the order they run.
    stages: Option<Vec<Stage>>,
}

/// A row of a question file, in its usual shape.
#[derive(JsonSchema)]
#[schemars(rename = "Question")]
#[allow(dead_code, reason = "it only describes the rows, which the reader of question files parses")]
struct QuestionRow {
    /// The row's id.
    id: Option<String>,
    /// The question.
    question: String,
    /// The right answers; none if the right reply is a refusal.
    answers: Vec<String>,
    /// The passages to answer from. Without them, passages are retrieved.
    contexts: Option<Vec<QuestionContext>>,
    /// The conversation before the question, oldest first.
    history: Option<Vec<Turn>>,
    /// The form of the answer.
    style: Option<Style>,
    /// The name of the file that holds the answer.
    source: Option<String>,
}

/// A passage that comes with a question.
#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes a part of a row")]
struct QuestionContext {
    /// The passage's heading.
    title: Option<String>,
    /// The passage.
    text: String,
}

/// The reply to an order that has been stored.
#[derive(Serialize, JsonSchema)]
pub struct RunStarted {
    /// Always true.
    #[schemars(extend("const" = true))]
    started: bool,
}

/// The reply to a cancellation.
#[derive(Serialize, JsonSchema)]
pub struct RunCancelled {
    /// Whether a run was live.
    cancelled: bool,
}

/// The live run and the past ones.
#[derive(Serialize, JsonSchema)]
pub struct RunsResponse {
    /// The progress of the run in hand, if there is one.
    live: Option<LiveRun>,
    /// Why the last run failed, if it did.
    failure: Option<String>,
    /// Every run, newest first.
    runs: Vec<RunInfo>,
}

/// An event of the stream that follows a run.
#[derive(Serialize, JsonSchema)]
pub struct RunEvent {
    /// The run's progress; null in the last event, once the run has ended.
    live: Option<LiveRun>,
}

impl RunRequest {
    fn start(self, daemon: &Daemon) -> Reply<()> {
        let Self { budget, forget, figures, questions, stages } = self;
        let budget = parse_budget(budget.as_deref().unwrap_or("30m"))
            .map_err(|remedy| Failure::parameter("budget", &format!("cannot be read; {remedy}")))?;
        match questions {
            None if stages.is_none() => {
                let mut improvement = Improvement::within(budget);
                if forget {
                    improvement = improvement.forget();
                }
                if figures {
                    improvement = improvement.figures();
                }
                Ok(daemon.start_improving(&improvement)?)
            }
            Some(rows) if !rows.is_empty() && !forget && !figures => {
                let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
                Ok(daemon.start_training(&lines, stages, budget)?)
            }
            _ => {
                let complaint = "must have rows to go with `stages`, and cannot go with `forget` or `figures`";
                Err(Failure::parameter("questions", complaint))
            }
        }
    }
}

pub async fn list(_: Admin, server: Data<Server>) -> Reply<JsonReply<RunsResponse>> {
    // In this order, a run that is no longer live is seen to have ended.
    let live = server.daemon.live_run();
    let failure = server.daemon.run_failure();
    let runs = server.run(|ragwell| Ok(ragwell.runs()?)).await?;
    Ok(JsonReply(RunsResponse { live, failure, runs }))
}

pub async fn show(_: Admin, server: Data<Server>, id: Path<String>) -> Reply<JsonReply<RunDetail>> {
    let missing = Failure::new(StatusCode::NOT_FOUND, format!("there is no run `{id}`; GET /api/runs lists them"));
    let run = server.run(move |ragwell| Ok(ragwell.run_detail(&id)?)).await?;
    run.map(JsonReply).ok_or(missing)
}

/// Replies with the status 202 and a `RunStarted`.
pub async fn start(_: Admin, server: Data<Server>, Json(request): Json<RunRequest>) -> Reply<HttpResponse> {
    let daemon = server.daemon.clone();
    server.run(move |_| request.start(&daemon)).await?;
    Ok(HttpResponse::Accepted().json(RunStarted { started: true }))
}

pub async fn cancel(_: Admin, server: Data<Server>) -> Reply<JsonReply<RunCancelled>> {
    let daemon = server.daemon.clone();
    let cancelled = server.run(move |_| Ok(daemon.cancel_run()?)).await?;
    Ok(JsonReply(RunCancelled { cancelled }))
}

/// Streams `RunEvent`s until no run is live.
pub async fn follow(_: Admin, server: Data<Server>) -> HttpResponse {
    let first = Some((server.daemon.clone(), Duration::ZERO));
    events(stream::unfold(first, next_event))
}

/// The daemon with the pause before the next event; `None` after the last event.
type Following = Option<(Daemon, Duration)>;

async fn next_event(following: Following) -> Option<(String, Following)> {
    let (daemon, pause) = following?;
    tokio::time::sleep(pause).await;
    let live = daemon.live_run();
    let next = if live.is_some() && !daemon.is_stopping() { Some((daemon, EVENT_INTERVAL)) } else { None };
    Some((to_line(&RunEvent { live }), next))
}
