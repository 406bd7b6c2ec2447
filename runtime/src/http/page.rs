//! The web page, which is built into the program.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::Path;

use super::failure::{Failure, Reply};

macro_rules! assets {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../web/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets!(
    "actions.js",
    "adapters.js",
    "api.js",
    "app.js",
    "attachments.js",
    "chart.js",
    "chat.js",
    "citations.js",
    "cluster.js",
    "conversations.js",
    "corrections.js",
    "document.js",
    "documents.js",
    "dom.js",
    "feedback.js",
    "forms.js",
    "history.js",
    "icon.svg",
    "originals.js",
    "overview.js",
    "passage.js",
    "people.js",
    "report.js",
    "review.js",
    "runs.js",
    "scope.js",
    "style.css",
    "turn.js",
    "uploads.js",
    "words.js"
);

pub async fn index() -> HttpResponse {
    HttpResponse::Ok().content_type("text/html; charset=utf-8").body(include_str!("../../web/index.html"))
}

pub async fn asset(name: Path<String>) -> Reply<HttpResponse> {
    let found = ASSETS.iter().find(|(known, _)| known == &name.as_str());
    let (name, text) = found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "the page has no such file"))?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Ok(HttpResponse::Ok().content_type(format!("{kind}; charset=utf-8")).body(*text))
}
