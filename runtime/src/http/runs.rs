//! Training runs, and the adapters that they make.

use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path};
use futures_util::stream;
use ragwell_actors::clerk::{RunDetail, RunInfo, Runs};
use ragwell_actors::curator::Rows;
use ragwell_actors::improver::{Improve, Material};
use ragwell_actors::registry::CurrentRun;
use ragwell_task::images::Image;
use ragwell_task::questions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::completions::request::require;
use super::gate::Admin;
use super::{Failure, Reply, Server, reply, work};
use crate::requests::parse_budget;
use crate::{Ragwell, Stage};

const LIVE_EVERY: Duration = Duration::from_millis(500);

fn all(ragwell: &Ragwell) -> Reply<Vec<RunInfo>> {
    let running = ragwell.send(&ragwell.actors.registry, CurrentRun)?.filter(|run| run.running).map(|run| run.id);
    let mut runs = ragwell.send(&ragwell.actors.clerk, Runs)?;
    for run in runs.iter_mut().filter(|run| run.status == "paused" && running.as_ref() == Some(&run.id)) {
        run.status = "running".into();
    }
    Ok(runs)
}

pub async fn list(_: Admin, server: Data<Server>) -> Reply {
    // In this order, a run that is no longer live is seen to have ended.
    let (live, failure) = (server.daemon.runner.live(), server.daemon.runner.failure());
    reply(json!({ "live": live, "failure": failure, "runs": server.run(all).await? }))
}

pub async fn show(_: Admin, server: Data<Server>, id: Path<String>) -> Reply {
    let run = server.run(move |ragwell| {
        let missing =
            || Failure::new(StatusCode::NOT_FOUND, format!("there is no run `{id}`; GET /api/runs lists them"));
        let mut run = json!(all(ragwell)?.into_iter().find(|run| run.id == *id).ok_or_else(missing)?);
        let (steps, samples) = ragwell.send(&ragwell.actors.clerk, RunDetail(id.into_inner()))?;
        (run["steps"], run["samples"]) = (json!(steps), json!(samples));
        Ok(run)
    });
    reply(run.await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    budget: Option<String>,
    #[serde(default)]
    forget: bool,
    #[serde(default)]
    figures: bool,
    questions: Option<Vec<Value>>,
    stages: Option<Vec<Stage>>,
}

pub async fn start(_: Admin, server: Data<Server>, Json(order): Json<Order>) -> Reply<HttpResponse> {
    let budget = parse_budget(order.budget.as_deref().unwrap_or("30m"));
    let budget = budget.map_err(|remedy| Failure::parameter("budget", &format!("cannot be read; {remedy}")))?;
    let material = match order {
        Order { questions: None, stages: None, forget, figures, .. } => Material::Library { forget, figures },
        Order { questions: Some(rows), stages, forget: false, figures: false, .. } if !rows.is_empty() => {
            let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
            let questions = questions::parse_json(&lines).map_err(|error| Failure::invalid(format!("{error:#}")))?;
            let rows = Rows { questions, weight: 1.0, reward_threshold: None };
            let are_sent =
                rows.questions.iter().flat_map(|row| &row.images).all(|image| matches!(image, Image::Sent(_)));
            require(are_sent, "questions", "may have images only as data URLs")?;
            Material::Labelled { files: vec![rows], stages }
        }
        _ => {
            return Err(Failure::parameter(
                "questions",
                "must have rows to go with `stages`, and cannot go with `forget` or `figures`",
            ));
        }
    };
    let runner = server.daemon.runner.clone();
    server.run(move |_| Ok(runner.start(Improve::new(material, budget))?)).await?;
    Ok(HttpResponse::Accepted().json(json!({ "started": true })))
}

pub async fn cancel(_: Admin, server: Data<Server>) -> Reply {
    let runner = server.daemon.runner.clone();
    reply(json!({ "cancelled": server.run(move |_| Ok(runner.cancel()?)).await? }))
}

pub async fn follow(_: Admin, server: Data<Server>) -> HttpResponse {
    work::events(stream::unfold(Some((server, Duration::ZERO)), async |state| {
        let (server, pause) = state?;
        tokio::time::sleep(pause).await;
        let live = server.daemon.runner.live();
        let goes_on = live.is_some() && !server.daemon.ragwell.cancel.is_cancelled();
        Some((json!({ "live": live }).to_string(), goes_on.then_some((server, LIVE_EVERY))))
    }))
}

pub async fn adapters(_: Admin, server: Data<Server>) -> Reply {
    reply(server.run(|ragwell| Ok(ragwell.adapters()?)).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    id: String,
}

pub async fn use_adapter(_: Admin, server: Data<Server>, Json(choice): Json<Choice>) -> Reply {
    reply(server.run(move |ragwell| Ok(ragwell.use_adapter(&choice.id)?)).await?)
}

pub async fn roll_back(_: Admin, server: Data<Server>) -> Reply {
    reply(server.run(|ragwell| Ok(ragwell.roll_back()?)).await?)
}

pub async fn status(_: Admin, server: Data<Server>) -> Reply {
    reply(server.run(|ragwell| Ok(ragwell.status()?)).await?)
}
