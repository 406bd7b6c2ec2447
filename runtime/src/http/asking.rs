//! Questions, searches, and the history of them.

use std::path::PathBuf;

use actix_web::HttpResponse;
use actix_web::web::{self, Data, Json};
use futures_util::StreamExt;
use ragwell_actors::clerk::{Collections, Forget, History, Role};
use ragwell_actors::{Picture, Scope};
use ragwell_task::Turn;
use ragwell_task::images::Image;
use serde::Deserialize;
use serde_json::{Value, json};

use super::work::{self, Piece};
use super::{Caller, Failure, Reply, Server, reply};
use crate::{Query, Question, Ragwell, Style};

const MOST_LISTED: u32 = 1000;
const MOST_TURNS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asking {
    pub question: String,
    #[serde(default)]
    pub history: Vec<Turn>,
    /// Data URLs.
    #[serde(default)]
    pub images: Vec<String>,
    pub style: Option<Style>,
    pub collection: Option<String>,
    pub source: Option<PathBuf>,
    pub adapter: Option<String>,
    #[serde(default)]
    pub stream: bool,
}

/// A role is written into the prompt as it is, so it must be one of these.
pub fn check_turns(turns: &[Turn], parameter: &'static str) -> Reply<()> {
    if turns.len() > MOST_TURNS {
        return Err(Failure::parameter(parameter, &format!("has over {MOST_TURNS} messages; send the last ones")));
    }
    match turns.iter().all(|turn| ["system", "user", "assistant"].contains(&turn.role.as_str())) {
        true => Ok(()),
        false => Err(Failure::parameter(parameter, "may hold only the roles system, user and assistant")),
    }
}

pub fn sent(urls: Vec<String>, parameter: &'static str) -> Reply<Vec<Image>> {
    let image = |url: String| match Picture::from_data_url(&url) {
        Ok(_) => Ok(Image::Sent(url)),
        Err(cause) => Err(Failure::parameter(parameter, &format!("has an image that cannot be used: {cause}"))),
    };
    urls.into_iter().map(image).collect()
}

impl Asking {
    pub fn by(self, caller: &Caller) -> Reply<Question> {
        let Self { question, history, images, style, collection, source, adapter, .. } = self;
        adapter.is_some().then(|| caller.as_admin()).transpose()?;
        check_turns(&history, "history")?;
        let mut question = Question::new(question).style(style.unwrap_or_default());
        (question.asked.history, question.asked.images) = (history, sent(images, "images")?);
        Ok(Question { adapter, name: caller.name(), scope: Scope { source, collection, ..caller.scope() }, ..question })
    }
}

pub async fn ask(caller: Caller, server: Data<Server>, Json(asking): Json<Asking>) -> Reply<HttpResponse> {
    let (is_streamed, question, metrics) = (asking.stream, asking.by(&caller)?, server.metrics.clone());
    let answer =
        move |ragwell: &Ragwell| Ok(ragwell.ask(&question).inspect(|answer| metrics.count_tokens(answer.usage))?);
    if !is_streamed {
        return Ok(HttpResponse::Ok().json(server.compute(answer).await?));
    }
    let event = |piece| match piece {
        Piece::Text(text) => json!({ "text": text }),
        Piece::End(Ok(answer)) => json!({ "answer": answer }),
        Piece::End(Err(failure)) => failure.body(),
    };
    Ok(work::events(server.stream(answer).await?.map(move |piece| event(piece).to_string())))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Searching {
    #[serde(default)]
    query: String,
    image: Option<String>,
    limit: Option<u32>,
    collection: Option<String>,
    source: Option<PathBuf>,
}

pub fn limit(asked: Option<u32>, default: u32) -> Reply<u32> {
    let within = Some(asked.unwrap_or(default)).filter(|limit| (1..=MOST_LISTED).contains(limit));
    within.ok_or_else(|| Failure::parameter("limit", &format!("must be from 1 to {MOST_LISTED}")))
}

impl Searching {
    pub fn run(self, caller: &Caller, ragwell: &Ragwell) -> Reply<Value> {
        let image = self.image.as_deref().map(Picture::from_data_url).transpose();
        let query = Query {
            text: self.query,
            image: image.map_err(|cause| Failure::parameter("image", &format!("cannot be used: {cause}")))?,
            scope: Scope { source: self.source, collection: self.collection, ..caller.scope() },
        };
        Ok(json!({ "hits": ragwell.search_with(&query, limit(self.limit, 5)? as usize)? }))
    }
}

pub async fn search(caller: Caller, server: Data<Server>, Json(searching): Json<Searching>) -> Reply {
    reply(server.compute(move |ragwell| searching.run(&caller, ragwell)).await?)
}

pub async fn me(caller: Caller, server: Data<Server>) -> Reply {
    let all = server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, Collections::List)?)).await?;
    let names = all.into_iter().filter(|one| one.documents > 0 && caller.sees(&one.name)).map(|one| one.name);
    reply(json!({
        "name": caller.name(),
        "role": caller.0.as_ref().map_or(Role::Admin, |key| key.role),
        "collections": Vec::from_iter(names),
        "keys": caller.0.is_some(),
        "version": env!("CARGO_PKG_VERSION"),
    }))
}

#[derive(Deserialize)]
pub struct Page {
    limit: Option<u32>,
}

pub async fn history(caller: Caller, server: Data<Server>, page: web::Query<Page>) -> Reply {
    let order = History { asker: caller.reader(), scope: caller.scope(), limit: limit(page.limit, 50)? };
    reply(json!({ "answers": server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, order)?)).await? }))
}

pub async fn clear_history(caller: Caller, server: Data<Server>) -> Reply {
    let order = Forget::AskedBy(caller.name());
    reply(json!({ "deleted": server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, order)?)).await? }))
}
