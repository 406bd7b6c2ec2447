//! Questions to the documents.

use std::path::PathBuf;

use actix_web::HttpResponse;
use actix_web::web::{Data, Json, Query};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::failure::{ErrorResponse, Reply};
use super::json::{JsonReply, events, to_line};
use super::parameters::{MAX_TURNS, check_turns, image_urls, require};
use super::server::{Piece, Server};
use crate::{Answer, Question, Ragwell, Style, Suggestion, models};

const MAX_SOURCES: usize = 1000;
const MAX_ID_BYTES: usize = 64;

/// A question. These are also the arguments of MCP's tool `ask`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskRequest {
    /// One whole question.
    question: String,
    /// The conversation so far, oldest first.
    #[serde(default)]
    #[schemars(length(max = MAX_TURNS))]
    history: Vec<Turn>,
    /// Images to ask about, as base64 data URLs.
    #[serde(default)]
    #[schemars(length(max = 8))]
    images: Vec<String>,
    /// The form of the answer.
    style: Option<Style>,
    /// Looks only in this collection.
    collection: Option<String>,
    /// Looks only in this file or folder of the library.
    source: Option<PathBuf>,
    /// Looks only in these files and folders of the library, by their whole paths.
    #[serde(default)]
    #[schemars(length(max = MAX_SOURCES))]
    sources: Vec<PathBuf>,
    /// Keeps the answer in the caller's conversation with this id, which the caller makes up from 1 to 64 letters, digits
    /// and hyphens. The model still sees only `history`.
    conversation: Option<String>,
    /// Asks this adapter, or `base`, in place of the live one. It needs an admin's key.
    adapter: Option<String>,
    /// Replies with server-sent events.
    #[serde(default)]
    stream: bool,
}

/// One message of a conversation.
#[derive(Deserialize, JsonSchema)]
pub struct Turn {
    /// Who spoke.
    #[schemars(extend("enum" = ["system", "user", "assistant"]))]
    role: String,
    /// What was said.
    content: String,
}

/// An event of a streamed answer.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum AskEvent {
    /// The answer goes on.
    Text {
        /// The answer's next piece.
        text: String,
    },
    /// The last event of an answer that was finished.
    Answer {
        /// The whole answer.
        answer: Box<Answer>,
    },
    /// The last event of an answer that failed.
    Error(ErrorResponse),
}

impl AskRequest {
    pub fn into_question(self, caller: &Caller) -> Reply<Question> {
        require(
            self.source.is_none() || self.sources.is_empty(),
            "sources",
            "cannot come with `source`; list them all here",
        )?;
        let mut question = question_within(self.question, self.style, self.collection, self.source);
        require(self.sources.len() <= MAX_SOURCES, "sources", &format!("has over {MAX_SOURCES}; choose their folder"))?;
        require(
            self.sources.iter().all(|path| path.is_absolute()),
            "sources",
            "must be whole paths, as the library lists them",
        )?;
        question = question.sources(self.sources);
        if let Some(id) = self.conversation {
            let is_plain =
                (1..=MAX_ID_BYTES).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            require(
                is_plain,
                "conversation",
                &format!("must have from 1 to {MAX_ID_BYTES} letters, digits and hyphens"),
            )?;
            question = question.conversation(id);
        }
        if let Some(adapter) = self.adapter {
            caller.require_admin()?;
            question = question.adapter(adapter);
        }
        let turns: Vec<_> = self.history.into_iter().map(|turn| models::Turn::new(&turn.role, turn.content)).collect();
        check_turns(&turns, "history")?;
        Ok(question.after_turns(turns).image_urls(image_urls(self.images, "images")?))
    }
}

/// A question with the options that chat completions have too.
pub fn question_within(
    text: String,
    style: Option<Style>,
    collection: Option<String>,
    source: Option<PathBuf>,
) -> Question {
    let mut question = Question::new(text).style(style.unwrap_or_default());
    if let Some(name) = collection {
        question = question.collection(name);
    }
    if let Some(path) = source {
        question = question.source(path);
    }
    question
}

/// Replies with an `Answer`, or streams `AskEvent`s.
pub async fn ask(caller: Caller, server: Data<Server>, Json(request): Json<AskRequest>) -> Reply<HttpResponse> {
    let is_streamed = request.stream;
    let question = request.into_question(&caller)?;
    let metrics = server.metrics.clone();
    let work = move |ragwell: &Ragwell| -> Reply<Answer> {
        let answer = caller.view_of(ragwell).ask(&question)?;
        metrics.count_tokens(answer.usage);
        Ok(answer)
    };
    if !is_streamed {
        return Ok(HttpResponse::Ok().json(server.compute(work).await?));
    }
    let pieces = server.stream(work).await?;
    Ok(events(pieces.map(|piece| to_line(&event_of(piece)))))
}

fn event_of(piece: Piece<Answer>) -> AskEvent {
    match piece {
        Piece::Text(text) => AskEvent::Text { text },
        Piece::End(Ok(answer)) => AskEvent::Answer { answer: Box::new(answer) },
        Piece::End(Err(failure)) => AskEvent::Error(failure.body()),
    }
}

/// Where to draw suggestions from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestionsQuery {
    /// Draws only from this collection.
    collection: Option<String>,
}

/// Questions to start with.
#[derive(Serialize, JsonSchema)]
pub struct SuggestionsResponse {
    /// Up to four questions.
    suggestions: Vec<Suggestion>,
}

pub async fn suggest(
    caller: Caller,
    server: Data<Server>,
    Query(query): Query<SuggestionsQuery>,
) -> Reply<JsonReply<SuggestionsResponse>> {
    let suggestions =
        server.run(move |ragwell| Ok(caller.view_of(ragwell).suggestions(query.collection.as_deref())?)).await?;
    Ok(JsonReply(SuggestionsResponse { suggestions }))
}
