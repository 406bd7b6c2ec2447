//! Every operation. The router and the OpenAPI description are both made from this table.

use std::sync::LazyLock;

use actix_web::HttpResponse;
use serde_json::{Map, Value};

use super::completions::{ollama, responses};
use super::openapi::{self, Operation, delete, get, post, put};
use super::{
    adapters, asking, completions, conversations, documents, embeddings, examples, feedback, health, history, keys,
    mcp, metrics, models, originals, page, reranking, runs, search, uploads,
};
use crate::admin::Uploaded;
use crate::history::{Overview, RunDetail};
use crate::{Adapters, AddReport, Answer, DocumentContents, Page, Status};

/// A request goes to the first path that matches, so `/api/runs/live` stands before `/api/runs/{id}`.
pub fn operations() -> Vec<Operation> {
    let mut all = daemon();
    all.extend(other_protocols());
    all.extend(answers());
    all.extend(past_answers());
    all.extend(library());
    all.extend(access());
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
        post("/v1/responses", "createResponse", "OpenAI's response, with citations; none is stored")
            .handler(responses::create)
            .takes::<responses::ResponseRequest>()
            .gives::<responses::Response>()
            .streams::<responses::ResponseEvent>(),
        post("/api/chat", "chatAsOllama", "Ollama's chat, with citations")
            .handler(ollama::chat)
            .takes::<ollama::OllamaRequest>()
            .gives::<ollama::OllamaReply>()
            .gives_media("application/x-ndjson")
            .fails_with::<ollama::OllamaError>(),
        get("/api/tags", "listTags", "The model names, as Ollama lists them")
            .handler(ollama::tags)
            .gives::<ollama::OllamaModels>()
            .fails_with::<ollama::OllamaError>(),
        get("/api/version", "getVersion", "ragwell's version, which Ollama's clients ask for")
            .handler(ollama::version)
            .gives::<ollama::OllamaVersion>()
            .fails_with::<ollama::OllamaError>(),
        post("/v1/embeddings", "createEmbeddings", "OpenAI's embeddings, of unit length")
            .handler(embeddings::embed)
            .takes::<embeddings::EmbeddingRequest>()
            .gives::<embeddings::EmbeddingResponse>(),
        post("/v1/rerank", "rerank", "Orders texts by their relevance to a query, best first")
            .handler(reranking::rerank)
            .takes::<reranking::RerankRequest>()
            .gives::<reranking::RerankResponse>(),
        post("/mcp", "callMcp", "MCP's Streamable HTTP, stateless, with tools to search, ask, list and read")
            .details("A notification gets a 202. A list of messages gets a list of replies.")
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
        get("/api/suggestions", "listSuggestions", "Questions that the library can answer, drawn anew each time")
            .handler(asking::suggest)
            .query::<asking::SuggestionsQuery>()
            .gives::<asking::SuggestionsResponse>(),
        post("/api/feedback", "giveFeedback", "Rates or corrects an answer")
            .handler(feedback::rate)
            .takes::<feedback::FeedbackRequest>()
            .gives::<feedback::FeedbackResponse>(),
    ]
}

fn past_answers() -> Vec<Operation> {
    vec![
        get("/api/history", "listHistory", "Past answers, newest first; a reader gets only their own")
            .handler(history::list)
            .query::<history::HistoryQuery>()
            .gives::<history::HistoryResponse>(),
        delete("/api/history", "clearHistory", "Deletes the caller's own unrated answers")
            .handler(history::clear)
            .gives::<history::HistoryCleared>(),
        get("/api/history/image", "getPastImage", "An image that a conversation's question was about")
            .handler(history::image)
            .query::<history::ImageQuery>()
            .gives_media("image/jpeg"),
        get("/api/overview", "getOverview", "The week's questions, and those that the documents did not answer")
            .handler(history::overview)
            .for_admins()
            .gives::<Overview>(),
        get("/api/conversations", "listConversations", "The caller's own conversations, latest first")
            .handler(conversations::list)
            .query::<conversations::ConversationsQuery>()
            .gives::<conversations::ConversationsResponse>(),
        get("/api/conversations/{id}", "getConversation", "A conversation's turns")
            .handler(conversations::show)
            .gives::<conversations::ConversationResponse>(),
        put("/api/conversations/{id}", "renameConversation", "Gives a conversation a title")
            .handler(conversations::rename)
            .takes::<conversations::ConversationRequest>()
            .gives::<feedback::Recorded>(),
        delete("/api/conversations/{id}", "deleteConversation", "Deletes a conversation, but for its rated answers")
            .handler(conversations::delete)
            .gives::<feedback::Recorded>(),
    ]
}

fn access() -> Vec<Operation> {
    vec![
        get("/api/keys", "listKeys", "The keys, without their secrets")
            .handler(keys::list)
            .for_admins()
            .gives::<keys::KeysResponse>(),
        post("/api/keys", "addKey", "Makes a key; 409 if the first is not an admin's")
            .handler(keys::add)
            .for_admins()
            .takes::<keys::NewKeyRequest>()
            .gives::<keys::NewKeyResponse>(),
        put("/api/keys/{name}", "changeKey", "Changes a key's role or collections; 409 if no admin would be left")
            .handler(keys::change)
            .for_admins()
            .takes::<keys::KeyRequest>()
            .gives::<keys::KeysResponse>(),
        delete("/api/keys/{name}", "removeKey", "Revokes a key; 409 for the last admin's")
            .handler(keys::remove)
            .for_admins()
            .gives::<keys::KeysResponse>(),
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
            .gives::<Uploaded>(),
        delete("/api/documents", "removeDocument", "Takes a document out of the library")
            .details(
                "An upload's file is deleted. A synced file stays on disk, and out of the library until `ragwell add` \
                 names it.",
            )
            .handler(documents::remove)
            .for_admins()
            .query::<documents::RemoveQuery>()
            .gives::<documents::Removed>(),
        get("/api/documents/text", "readDocument", "A document's passages, what was left out, and its versions")
            .handler(originals::text)
            .query::<originals::TextQuery>()
            .gives::<DocumentContents>(),
        get("/api/documents/file", "downloadDocument", "A document's file; 404 if it has changed since it was read")
            .handler(originals::file)
            .query::<originals::FileQuery>()
            .gives_media("application/octet-stream"),
        post("/api/documents/page", "drawPage", "A PDF's page as a picture, with the place of a quote")
            .handler(originals::page)
            .takes::<originals::PageRequest>()
            .gives::<Page>(),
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
