//! Figures for Prometheus. No label holds anything that a caller wrote.

use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::Data;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::caller::Admin;
use super::failure::{Failure, Reply};
use super::server::Server;
use crate::{Usage, program};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub struct Metrics {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    tokens: Family<Labels, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let seconds = Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 2.0, 14)));
        let metrics = Self { requests: Family::default(), seconds, tokens: Family::default() };
        metrics.count_tokens(Usage::default());
        metrics
    }

    pub fn count_request(&self, route: Option<String>, status: StatusCode, time: Duration) {
        let route = ("route", route.unwrap_or("other".into()));
        self.requests.get_or_create(&vec![route.clone(), ("status", status.as_str().into())]).inc();
        self.seconds.get_or_create(&vec![route]).observe(time.as_secs_f64());
    }

    pub fn count_tokens(&self, usage: Usage) {
        let Usage { prompt_tokens, cached_tokens, generated_tokens, drafted_tokens, .. } = usage;
        for (kind, count) in [
            ("prompt", prompt_tokens),
            ("cached", cached_tokens),
            ("generated", generated_tokens),
            ("drafted", drafted_tokens),
        ] {
            self.tokens.get_or_create(&vec![("kind", kind.into())]).inc_by(count as u64);
        }
    }
}

pub async fn show(_: Admin, server: Data<Server>) -> Reply<HttpResponse> {
    let Metrics { requests, seconds, tokens } = server.metrics.clone();
    let mut registry = Registry::with_prefix("ragwell");
    let restarts = Family::<Labels, Gauge>::default();
    for actor in server.daemon.actors() {
        restarts.get_or_create(&vec![("actor", actor.name)]).set(actor.restarts as i64);
    }
    registry.register("http_requests", "Requests", requests);
    registry.register("http_request_seconds", "Time until the reply began", seconds);
    registry.register("tokens", "Tokens of the replies that ended", tokens);
    registry.register("actor_restarts", "Restarts since the daemon started", restarts);
    let gauges = [
        ("questions_in_flight", "Requests that hold a seat", server.questions_in_flight()),
        ("training_step", "The live run's step", server.daemon.live_run().and_then(|live| live.step).unwrap_or(0)),
        ("resident_bytes", "The daemon's memory, without its children's", program::resident_bytes()),
    ];
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Failure::internal)?;
    Ok(HttpResponse::Ok().content_type("application/openmetrics-text; version=1.0.0; charset=utf-8").body(text))
}
