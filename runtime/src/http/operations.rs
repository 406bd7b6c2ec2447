//! Every operation. The router and the OpenAPI description are both made from this table.

use std::sync::LazyLock;

use actix_web::HttpResponse;
use serde_json::{Map, Value};

use super::openapi::{self, Operation, delete, get, post, put};
use super::{
    adapters, asking, completions, documents, embeddings, examples, feedback, health, history, mcp, metrics, models,
    page, reranking, runs, search, uploads,
};
use crate::history::RunDetail;
use crate::{Adapters, AddReport, Answer, Status};

/// A request goes to the first path that matches, so `/api/runs/live` stands before `/api/runs/{id}`.
pub fn operations() -> Vec<Operation> {
    let mut all = daemon();
    all.extend(other_protocols());
    all.extend(answers());
    all.extend(library());
    all.extend(review());
    all.extend(training());
    all
}

async fn description() -> HttpResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", openapi::document(&operations())));
    HttpResponse::Ok().content_type("application/json").body(TEXT.as_str())
}

fn daemon() -> Vec<Operation> {
    vec![
        get("/", "getPage", "The web page").handler(page::index).for_anyone().gives_media("text/html"),
        get("/assets/{name}", "getAsset", "A script, style sheet or picture of the page")
            .handler(page::asset)
            .for_anyone()
            .gives_media("*/*"),
        get("/openapi.json", "getDescription", "This description")
            .handler(description)
            .for_anyone()
            .gives::<Map<String, Value>>(),
        get("/health", "getHealth", "Whether the daemon is up")
            .handler(health::health)
            .for_anyone()
            .gives::<health::Health>(),
        get("/ready", "getReadiness", "Whether the models are loaded; 503 until then")
            .handler(health::ready)
            .for_anyone()
            .gives::<health::Health>(),
        get("/metrics", "getMetrics", "Metrics for Prometheus")
            .handler(metrics::show)
            .for_admins()
            .gives_media("application/openmetrics-text"),
        get("/api/me", "getCaller", "Who the key belongs to").handler(health::me).gives::<health::Me>(),
        get("/api/status", "getStatus", "The actors, the unfinished run, and a cluster's workers")
            .handler(health::status)
            .for_admins()
            .gives::<Status>(),
    ]
}

fn other_protocols() -> Vec<Operation> {
    vec![
        get("/v1/models", "listModels", "The model names, as OpenAI lists them")
            .handler(models::list)
            .gives::<models::ModelList>(),
        get("/v1/models/{id}", "getModel", "One model").handler(models::show).gives::<models::Model>(),
        post("/v1/chat/completions", "createChatCompletion", "OpenAI's chat completion, with citations")
            .handler(completions::create)
            .takes::<completions::ChatRequest>()
            .gives::<completions::ChatCompletion>()
            .streams_or_fails::<completions::ChatChunk>(),
        post("/v1/embeddings", "createEmbeddings", "OpenAI's embeddings, of unit length")
            .handler(embeddings::embed)
            .takes::<embeddings::EmbeddingRequest>()
            .gives::<embeddings::EmbeddingResponse>(),
        post("/v1/rerank", "rerank", "Orders texts by their relevance to a query, best first")
            .handler(reranking::rerank)
            .takes::<reranking::RerankRequest>()
            .gives::<reranking::RerankResponse>(),
        post("/mcp", "callMcp", "MCP's Streamable HTTP, stateless, with the tools `search` and `ask`")
            .details("A notification gets a 202.")
            .handler(mcp::post)
            .takes::<mcp::McpRequest>()
            .gives::<mcp::McpResponse>()
            .accepts_without_body(),
    ]
}

fn answers() -> Vec<Operation> {
    vec![
        post("/api/ask", "ask", "Answers from the documents")
            .details("A stream has any number of `text` pieces and then the `answer`, whose text replaces them.")
            .handler(asking::ask)
            .takes::<asking::AskRequest>()
            .gives::<Answer>()
            .streams::<asking::AskEvent>(),
        post("/api/search", "search", "The best passages and figures")
            .handler(search::search)
            .takes::<search::SearchRequest>()
            .gives::<search::SearchResponse>(),
        get("/api/figures/{id}", "getFigure", "The picture of a hit's or a citation's figure")
            .handler(search::figure)
            .gives_media("image/jpeg"),
        get("/api/history", "listHistory", "Past answers, newest first; a reader gets only their own")
            .handler(history::list)
            .query::<history::HistoryQuery>()
            .gives::<history::HistoryResponse>(),
        delete("/api/history", "clearHistory", "Deletes the caller's own unrated answers")
            .handler(history::clear)
            .gives::<history::HistoryCleared>(),
        post("/api/feedback", "giveFeedback", "Rates or corrects an answer")
            .handler(feedback::rate)
            .takes::<feedback::FeedbackRequest>()
            .gives::<feedback::FeedbackResponse>(),
    ]
}

fn library() -> Vec<Operation> {
    vec![
        get("/api/documents", "listDocuments", "The library; a reader gets their collections, and no problems")
            .handler(documents::list)
            .gives::<documents::DocumentsResponse>(),
        post("/api/documents", "uploadDocument", "Adds a file; one that cannot be read is a 400, and is not kept")
            .details(
                "It replaces an upload of the same name. If several collections have one, or a followed folder has, \
                 it is a 409.",
            )
            .handler(uploads::upload)
            .for_admins()
            .query::<uploads::UploadQuery>()
            .takes_a_file()
            .gives::<AddReport>(),
        delete("/api/documents", "removeDocument", "Takes a document out of the library")
            .details(
                "An upload's file is deleted. A synced file stays on disk, and out of the library until `ragwell add` \
                 names it.",
            )
            .handler(documents::remove)
            .for_admins()
            .query::<documents::RemoveQuery>()
            .gives::<documents::Removed>(),
        post("/api/documents/sync", "syncDocuments", "Brings the folders up to date now")
            .handler(documents::sync)
            .for_admins()
            .gives::<AddReport>(),
        get("/api/collections", "listCollections", "The collections")
            .handler(documents::collections)
            .for_admins()
            .gives::<documents::CollectionsResponse>(),
        put("/api/collections/{name}", "setCollection", "Keeps a collection out of training, or lets it in")
            .handler(documents::set_training)
            .for_admins()
            .takes::<documents::CollectionRequest>()
            .gives::<documents::CollectionsResponse>(),
    ]
}

fn review() -> Vec<Operation> {
    vec![
        get("/api/corrections", "listCorrections", "Corrections in force, and those that wait")
            .handler(feedback::corrections)
            .for_admins()
            .gives::<feedback::CorrectionsResponse>(),
        post("/api/corrections/{id}/approve", "approveCorrection", "Puts a pending correction into force")
            .handler(feedback::approve)
            .for_admins()
            .integer_in_path()
            .gives::<feedback::Recorded>(),
        post("/api/corrections/{id}/reject", "rejectCorrection", "Drops a pending correction")
            .handler(feedback::reject)
            .for_admins()
            .integer_in_path()
            .gives::<feedback::Recorded>(),
        get("/api/examples", "listExamples", "The written examples, with the count of each status")
            .handler(examples::list)
            .for_admins()
            .query::<examples::ExamplesQuery>()
            .gives::<examples::ExamplesResponse>(),
        post("/api/examples/{id}", "reviewExample", "Judges an example; a question or an answer fixes it")
            .handler(examples::review)
            .for_admins()
            .integer_in_path()
            .takes::<examples::ReviewRequest>()
            .gives::<examples::Reviewed>(),
    ]
}

fn training() -> Vec<Operation> {
    vec![
        get("/api/runs", "listRuns", "The runs, newest first")
            .handler(runs::list)
            .for_admins()
            .gives::<runs::RunsResponse>(),
        post("/api/runs", "startRun", "Starts `improve`, or with questions `train`; 409 if a run is live")
            .handler(runs::start)
            .for_admins()
            .takes::<runs::RunRequest>()
            .accepts_with::<runs::RunStarted>(),
        post("/api/runs/cancel", "cancelRun", "Stops the live run at a safe point")
            .handler(runs::cancel)
            .for_admins()
            .gives::<runs::RunCancelled>(),
        get("/api/runs/live", "followRun", "Progress twice a second, then null and the end")
            .handler(runs::follow)
            .for_admins()
            .streams::<runs::RunEvent>(),
        get("/api/runs/{id}", "getRun", "A run, with its losses and answers from before and after")
            .handler(runs::show)
            .for_admins()
            .gives::<RunDetail>(),
        get("/api/adapters", "listAdapters", "The adapters, oldest first")
            .handler(adapters::list)
            .for_admins()
            .gives::<Adapters>(),
        post("/api/adapters/use", "useAdapter", "Makes an adapter live, without the gate")
            .handler(adapters::make_live)
            .for_admins()
            .takes::<adapters::UseAdapterRequest>()
            .gives::<Adapters>(),
        post("/api/adapters/rollback", "rollBack", "Undoes the last promotion or `use`")
            .handler(adapters::roll_back)
            .for_admins()
            .gives::<Adapters>(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_types_share_a_name_in_the_description() {
        let description = openapi::document(&operations());
        for name in description["components"]["schemas"].as_object().unwrap().keys() {
            // schemars numbers the second type of a name.
            assert!(!name.ends_with(char::is_numeric), "give `{name}` a name of its own with #[schemars(rename)]");
        }
    }
}
