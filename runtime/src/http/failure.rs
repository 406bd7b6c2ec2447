//! Errors in OpenAI's shape, which every route uses.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use ragwell_actors::answerer::Overlong;
use ragwell_actors::{Missing, NoDocuments};
use ragwell_task::Invalid;
use serde_json::{Value, json};

use crate::daemon::AlreadyLive;
use crate::{Error, ErrorKind};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    status: StatusCode,
    message: String,
    param: Option<&'static str>,
    code: Option<&'static str>,
    retry_seconds: u64,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), param: None, code: None, retry_seconds: 2 }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// `complaint` goes on from the parameter's name.
    pub fn parameter(name: &'static str, complaint: &str) -> Self {
        Self { param: Some(name), ..Self::invalid(format!("`{name}` {complaint}")) }
    }

    pub fn too_large(megabytes: usize, setting: &str) -> Self {
        let message = format!("the body is over the limit of {megabytes} MB; send less, or raise `{setting}`");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn retry_after(self, retry_seconds: u64) -> Self {
        Self { retry_seconds, ..self }
    }

    pub fn body(&self) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        json!({ "error": { "message": self.message, "type": kind, "param": self.param, "code": self.code } })
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        match self.status.as_u16() {
            401 => response.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            429 | 503 => response.insert_header((header::RETRY_AFTER, self.retry_seconds)),
            _ => &mut response,
        }
        .json(self.body())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Busy => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Restarting | ErrorKind::Cancelled | ErrorKind::Cluster => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Deadline => StatusCode::GATEWAY_TIMEOUT,
            _ if error.is::<Missing>() => StatusCode::NOT_FOUND,
            _ if error.is::<Overlong>() => {
                return Self { param: Some("messages"), ..Self::invalid(error) }.code("context_length_exceeded");
            }
            _ if error.is::<Invalid>() || error.is::<NoDocuments>() => StatusCode::BAD_REQUEST,
            // What is not known to be the request's fault is the server's.
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if status.is_server_error() && error.kind() != ErrorKind::Cancelled {
            tracing::error!("{error}");
        }
        Self::new(status, error)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(error) => error.into(),
            Err(error) if error.is::<AlreadyLive>() => Self::new(StatusCode::CONFLICT, error),
            Err(error) => Error::new(error).into(),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error).context("the daemon cannot write to its data folder; make room there").into()
    }
}
