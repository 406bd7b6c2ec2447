//! Errors in OpenAI's shape, which every route uses.

use actix_web::error::PayloadError;
use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use schemars::JsonSchema;
use serde::Serialize;

use super::json::to_line;
use crate::{Error, ErrorKind};

pub type Reply<T> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    status: StatusCode,
    message: String,
    param: Option<&'static str>,
    code: Option<&'static str>,
    retry_seconds: u64,
}

/// The body of every error.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorResponse {
    /// What went wrong.
    error: ErrorDetail,
}

/// An error, as OpenAI describes one.
#[derive(Serialize, JsonSchema)]
struct ErrorDetail {
    /// The cause and the remedy.
    message: String,
    /// The class of the error, such as `invalid_request_error` or `rate_limit_error`.
    #[serde(rename = "type")]
    kind: &'static str,
    /// The parameter that is at fault, if a single one is.
    param: Option<&'static str>,
    /// A name for programs, such as `invalid_api_key` or `model_not_found`.
    code: Option<&'static str>,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), param: None, code: None, retry_seconds: 2 }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// A fault of the server's own, which is also logged.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!("{cause}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }

    /// The message is the parameter's name, followed by `complaint`.
    pub fn parameter(name: &'static str, complaint: &str) -> Self {
        Self { param: Some(name), ..Self::invalid(format!("`{name}` {complaint}")) }
    }

    pub fn of_body(error: PayloadError) -> Self {
        match error {
            PayloadError::Io(cause) if cause.kind() == std::io::ErrorKind::TimedOut => {
                Self::new(StatusCode::REQUEST_TIMEOUT, cause.to_string())
            }
            other => Self::invalid(other),
        }
    }

    pub fn too_large(what: &str, megabytes: usize, setting: &str) -> Self {
        let message = format!("the {what} is over the limit of {megabytes} MB; send less, or raise `{setting}`");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    /// For a protocol that has another name for the parameter.
    pub fn renaming(self, own: &str, other: &'static str) -> Self {
        if self.param != Some(own) {
            return self;
        }
        Self { message: self.message.replace(&format!("`{own}`"), &format!("`{other}`")), param: Some(other), ..self }
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn retry_after(self, retry_seconds: u64) -> Self {
        Self { retry_seconds, ..self }
    }

    pub fn body(&self) -> ErrorResponse {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        ErrorResponse { error: ErrorDetail { message: self.message.clone(), kind, param: self.param, code: self.code } }
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        if self.status == StatusCode::UNAUTHORIZED {
            response.insert_header((header::WWW_AUTHENTICATE, "Bearer"));
        }
        if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&self.status) {
            response.insert_header((header::RETRY_AFTER, self.retry_seconds));
        }
        response.content_type("application/json").body(to_line(&self.body()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = status_of(error.kind());
        if status.is_server_error() && error.kind() != ErrorKind::Cancelled {
            tracing::error!("{error}");
        }
        let failure = Self::new(status, &error);
        if error.kind() == ErrorKind::Overlong {
            return Self { param: Some("messages"), ..failure }.code("context_length_exceeded");
        }
        Self { param: error.parameter(), ..failure }
    }
}

fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::InvalidRequest | ErrorKind::NoDocuments | ErrorKind::Overlong => StatusCode::BAD_REQUEST,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::AlreadyRunning | ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::Busy => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Restarting | ErrorKind::Cancelled | ErrorKind::Cluster => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Deadline => StatusCode::GATEWAY_TIMEOUT,
        // What is not known to be the request's fault is the server's.
        ErrorKind::Config | ErrorKind::Other => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
