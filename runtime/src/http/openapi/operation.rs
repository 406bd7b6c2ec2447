//! One method on one path: its handler, and what the description says of it.

use actix_web::http::{Method, StatusCode};
use actix_web::{FromRequest, Handler, Responder, Route, web};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::schemas::self_contained;
use crate::http::failure::ErrorResponse;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

pub struct Operation {
    pub path: &'static str,
    pub route: Route,
    pub(super) method: Method,
    pub(super) id: &'static str,
    pub(super) summary: &'static str,
    pub(super) details: Option<&'static str>,
    pub(super) access: Access,
    /// The JSON type of the parameter in the path, if it has one.
    pub(super) path_type: &'static str,
    /// Gives the schema of an object whose fields are the query's parameters.
    pub(super) query: Option<fn() -> Value>,
    pub(super) body: Option<Content>,
    /// The replies that are not errors.
    pub(super) replies: Vec<(StatusCode, Option<Content>)>,
    /// The body of an error, where that is not the usual one.
    pub(super) error: Option<Content>,
}

/// Who may call an operation. This only describes: the gate and the `Admin` extractor refuse.
pub(super) enum Access {
    Anyone,
    AnyKey,
    Admin,
}

type SchemaMaker = fn(&mut SchemaGenerator) -> Schema;

/// The body of a request or of a reply.
pub(super) struct Content {
    pub media_type: &'static str,
    pub schema: Option<SchemaMaker>,
}

impl Content {
    fn of<T: JsonSchema>(media_type: &'static str) -> Self {
        let schema: SchemaMaker = SchemaGenerator::subschema_for::<T>;
        Self { media_type, schema: Some(schema) }
    }

    fn bytes(media_type: &'static str) -> Self {
        Self { media_type, schema: None }
    }
}

pub fn get(path: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation::new(Method::GET, path, id, summary)
}

pub fn post(path: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation::new(Method::POST, path, id, summary)
}

pub fn put(path: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation::new(Method::PUT, path, id, summary)
}

pub fn delete(path: &'static str, id: &'static str, summary: &'static str) -> Operation {
    Operation::new(Method::DELETE, path, id, summary)
}

impl Operation {
    fn new(method: Method, path: &'static str, id: &'static str, summary: &'static str) -> Self {
        Self {
            path,
            route: web::method(method.clone()),
            method,
            id,
            summary,
            details: None,
            access: Access::AnyKey,
            path_type: "string",
            query: None,
            body: None,
            replies: Vec::new(),
            error: None,
        }
    }

    pub fn handler<F, Args>(self, handler: F) -> Self
    where
        F: Handler<Args>,
        Args: FromRequest + 'static,
        F::Output: Responder + 'static,
    {
        Self { route: self.route.to(handler), ..self }
    }

    pub fn details(self, details: &'static str) -> Self {
        Self { details: Some(details), ..self }
    }

    pub fn for_anyone(self) -> Self {
        Self { access: Access::Anyone, ..self }
    }

    pub fn for_admins(self) -> Self {
        Self { access: Access::Admin, ..self }
    }

    pub fn integer_in_path(self) -> Self {
        Self { path_type: "integer", ..self }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        let schema: fn() -> Value = self_contained::<T>;
        Self { query: Some(schema), ..self }
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { body: Some(Content::of::<T>(JSON)), ..self }
    }

    pub fn takes_a_file(self) -> Self {
        Self { body: Some(Content::bytes("application/octet-stream")), ..self }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        self.reply(StatusCode::OK, Some(Content::of::<T>(JSON)))
    }

    pub fn gives_media(self, media_type: &'static str) -> Self {
        self.reply(StatusCode::OK, Some(Content::bytes(media_type)))
    }

    /// Replies with server-sent events, each a `T`.
    pub fn streams<T: JsonSchema>(self) -> Self {
        self.reply(StatusCode::OK, Some(Content::of::<T>(EVENTS)))
    }

    /// Replies with server-sent events, each a `T` or an error.
    pub fn streams_or_fails<T: JsonSchema>(self) -> Self {
        let schema: SchemaMaker = or_error::<T>;
        self.reply(StatusCode::OK, Some(Content { media_type: EVENTS, schema: Some(schema) }))
    }

    pub fn fails_with<T: JsonSchema>(self) -> Self {
        Self { error: Some(Content::of::<T>(JSON)), ..self }
    }

    pub fn accepts_with<T: JsonSchema>(self) -> Self {
        self.reply(StatusCode::ACCEPTED, Some(Content::of::<T>(JSON)))
    }

    pub fn accepts_without_body(self) -> Self {
        self.reply(StatusCode::ACCEPTED, None)
    }

    fn reply(mut self, status: StatusCode, content: Option<Content>) -> Self {
        self.replies.push((status, content));
        self
    }
}

fn or_error<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let event = generator.subschema_for::<T>();
    let error = generator.subschema_for::<ErrorResponse>();
    json_schema!({ "oneOf": [event, error] })
}
