//! The daemon's HTTP interface. `openapi.json` describes it.

mod asking;
mod completions;
mod documents;
mod encoders;
mod failure;
mod gate;
mod listening;
pub mod mcp;
mod metrics;
mod page;
mod runs;
mod teaching;
mod uploads;
mod work;

use std::sync::Arc;
use std::time::Duration;

use actix_web::error::JsonPayloadError;
use actix_web::http::{Method, StatusCode};
use actix_web::web::{self, Data, JsonConfig, PathConfig, QueryConfig, ServiceConfig};
use actix_web::{App, HttpRequest, HttpServer, Route, middleware};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore};

use failure::Failure;
pub use gate::Caller;
use gate::Gate;
use listening::Listener;
pub use listening::listen;
use metrics::Metrics;

use crate::daemon::Daemon;

/// Requests in flight get this long to end when the daemon stops.
const CLOSING_SECONDS: u64 = 5;

/// More than there can be seats. The default shrinks as the cores grow.
const BLOCKING_THREADS: usize = 128;

struct Server {
    daemon: Arc<Daemon>,
    gate: Gate,
    metrics: Metrics,
    /// One for each question in flight.
    seats: Arc<Semaphore>,
    /// Two uploads of one name must not cross.
    shelving: Arc<Mutex<()>>,
}

type Reply<T = web::Json<Value>> = Result<T, Failure>;

fn reply(value: impl serde::Serialize) -> Reply {
    Ok(web::Json(json!(value)))
}

fn routes() -> Vec<(&'static str, Vec<Route>)> {
    use web::{delete, get, post, put};
    vec![
        ("/", vec![get().to(page::index)]),
        ("/assets/{name}", vec![get().to(page::asset)]),
        ("/openapi.json", vec![get().to(page::description)]),
        ("/health", vec![get().to(async || reply(json!({ "status": "ok" })))]),
        ("/ready", vec![get().to(ready)]),
        ("/metrics", vec![get().to(metrics::show)]),
        ("/mcp", vec![post().to(mcp::post)]),
        ("/v1/models", vec![get().to(completions::models)]),
        ("/v1/models/{id}", vec![get().to(completions::model)]),
        ("/v1/chat/completions", vec![post().to(completions::create)]),
        ("/v1/embeddings", vec![post().to(encoders::embed)]),
        ("/v1/rerank", vec![post().to(encoders::rerank)]),
        ("/api/me", vec![get().to(asking::me)]),
        ("/api/ask", vec![post().to(asking::ask)]),
        ("/api/search", vec![post().to(asking::search)]),
        ("/api/history", vec![get().to(asking::history), delete().to(asking::clear_history)]),
        ("/api/feedback", vec![post().to(teaching::feedback)]),
        ("/api/corrections", vec![get().to(teaching::corrections)]),
        ("/api/corrections/{id}/approve", vec![post().to(teaching::approve)]),
        ("/api/corrections/{id}/reject", vec![post().to(teaching::reject)]),
        ("/api/examples", vec![get().to(teaching::examples)]),
        ("/api/examples/{id}", vec![post().to(teaching::review)]),
        ("/api/documents", vec![get().to(documents::list), post().to(uploads::upload), delete().to(documents::remove)]),
        ("/api/documents/sync", vec![post().to(documents::sync)]),
        ("/api/figures/{id}", vec![get().to(documents::figure)]),
        ("/api/collections", vec![get().to(documents::collections)]),
        ("/api/collections/{name}", vec![put().to(documents::set_training)]),
        ("/api/runs", vec![get().to(runs::list), post().to(runs::start)]),
        ("/api/runs/cancel", vec![post().to(runs::cancel)]),
        ("/api/runs/live", vec![get().to(runs::follow)]),
        ("/api/runs/{id}", vec![get().to(runs::show)]),
        ("/api/adapters", vec![get().to(runs::adapters)]),
        ("/api/adapters/use", vec![post().to(runs::use_adapter)]),
        ("/api/adapters/rollback", vec![post().to(runs::roll_back)]),
        ("/api/status", vec![get().to(runs::status)]),
    ]
}

async fn ready(server: Data<Server>) -> Reply {
    let daemon = server.daemon.clone();
    server
        .run(move |_| daemon.readiness().map_err(|reason| Failure::new(StatusCode::SERVICE_UNAVAILABLE, reason)))
        .await?;
    reply(json!({ "status": "ready" }))
}

async fn unrouted(request: HttpRequest, method: Method) -> Reply {
    let status = if request.match_pattern().is_some() { StatusCode::METHOD_NOT_ALLOWED } else { StatusCode::NOT_FOUND };
    Err(Failure::new(status, format!("there is no {method} {}; /openapi.json lists the routes", request.path())))
}

fn configure(config: &mut ServiceConfig, body_mb: usize) {
    let json = JsonConfig::default().limit(body_mb << 20).content_type_required(false).content_type(|_| true);
    config.app_data(json.error_handler(move |error, _| match error {
        JsonPayloadError::Overflow { .. } | JsonPayloadError::OverflowKnownLength { .. } => {
            Failure::too_large(body_mb, "serve.body_mb").into()
        }
        JsonPayloadError::Deserialize(cause) => Failure::invalid(format!("the body cannot be used: {cause}")).into(),
        other => Failure::invalid(other).into(),
    }));
    config.app_data(QueryConfig::default().error_handler(|error, _| Failure::invalid(error).into()));
    config.app_data(PathConfig::default().error_handler(|error, _| Failure::invalid(error).into()));
    for (path, methods) in routes() {
        config.service(
            methods
                .into_iter()
                .fold(web::resource(path), |resource, route| resource.route(route))
                .default_service(web::to(unrouted)),
        );
    }
    config.default_service(web::to(unrouted));
}

/// Returns when the daemon stops.
pub fn serve(
    daemon: Arc<Daemon>,
    Listener { socket, tls, has_keys }: Listener,
    on_listening: impl FnOnce(&str),
) -> anyhow::Result<()> {
    let (address, stopping, body_mb) = (socket.local_addr()?, daemon.ragwell.cancel.clone(), daemon.settings().body_mb);
    uploads::recover(&daemon.ragwell)?;
    let server = Data::new(Server {
        gate: Gate::new(daemon.settings(), has_keys)?,
        metrics: Metrics::new(),
        seats: Semaphore::new(daemon.settings().queue).into(),
        shelving: Arc::default(),
        daemon,
    });
    let app = move || {
        App::new()
            .app_data(server.clone())
            .wrap(middleware::from_fn(gate::admit))
            .configure(|config| configure(config, body_mb))
    };
    actix_web::rt::System::new().block_on(async {
        // A client that hangs up must stop the work, even before the reply has begun.
        let http = HttpServer::new(app)
            .on_connect(|_, data| _ = data.insert(gate::IsOwnUser::default()))
            .workers(2)
            .worker_max_blocking_threads(BLOCKING_THREADS)
            .h1_allow_half_closed(false)
            .tcp_nodelay(true);
        let http = http.disable_signals().shutdown_timeout(CLOSING_SECONDS);
        let (scheme, http) = match tls {
            Some(tls) => ("https", http.listen_rustls_0_23(socket, tls)?),
            None => ("http", http.listen(socket)?),
        };
        let running = http.run();
        let handle = running.handle();
        actix_web::rt::spawn(async move {
            while !stopping.is_cancelled() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            handle.stop(true).await;
        });
        on_listening(&format!("{scheme}://{address}"));
        sd_notify::notify(&[sd_notify::NotifyState::Ready])?;
        Ok(running.await?)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    #[test]
    fn the_description_has_every_route_and_no_other() {
        let description: serde_json::Value = serde_json::from_str(super::page::DESCRIPTION).unwrap();
        let methods = |item: &serde_json::Value| {
            ["get", "post", "put", "delete"].iter().filter(|&&name| item.get(name).is_some()).count()
        };
        let described =
            description["paths"].as_object().unwrap().iter().map(|(path, item)| (path.as_str(), methods(item)));
        let served = super::routes().into_iter().map(|(path, routes)| (path, routes.len()));
        assert_eq!(BTreeMap::from_iter(described), BTreeMap::from_iter(served));
    }
}
