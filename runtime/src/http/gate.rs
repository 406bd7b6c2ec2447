//! What every request passes: its Host and Origin, its key, and its rate.

use std::cell::OnceCell;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::http::uri::Authority;
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{HttpMessage, HttpRequest};
use anyhow::Context;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use super::caller::{Caller, unknown_key};
use super::completions::ollama;
use super::failure::{Failure, Reply};
use super::server::Server;
use crate::admin::Identified;
use crate::program;
use crate::server::ServeSettings;

const PUBLIC: [&str; 5] = ["/", "/assets/{name}", "/health", "/ready", "/openapi.json"];
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];
/// Past this many, the callers that have been quiet are forgotten.
const REMEMBERED_CALLERS: usize = 10_000;

pub struct Gate {
    own_name: String,
    hosts: Vec<String>,
    /// Once there has been a key, the last one's removal opens nothing: others may have a way in by then.
    has_had_keys: AtomicBool,
    per_minute: NonZeroU32,
    rates: DefaultKeyedRateLimiter<String>,
}

/// Whether a connection comes from the daemon's own user or from root, once that has been looked up.
#[derive(Default)]
pub struct IsOwnUser(OnceCell<bool>);

/// The host in an authority, without its port and in lower case.
fn name_of(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase())
}

impl Gate {
    pub fn new(settings: &ServeSettings, has_keys: bool) -> anyhow::Result<Self> {
        let per_minute = NonZeroU32::new(settings.requests_per_minute).context("`serve.requests_per_minute` is 0")?;
        let host = |typed: &String| {
            let bare = typed.rsplit("://").next().unwrap_or(typed).trim_end_matches('/');
            name_of(bare).with_context(|| format!("`serve.hosts` has `{typed}`; give names like docs.example.org"))
        };
        let own_name = program::host_name().unwrap_or_default().to_lowercase();
        let hosts = settings.hosts.iter().map(host).collect::<anyhow::Result<_>>()?;
        Ok(Self {
            own_name,
            hosts,
            has_had_keys: has_keys.into(),
            per_minute,
            rates: RateLimiter::keyed(Quota::per_minute(per_minute)),
        })
    }

    /// A foreign page can reach a private address only under its own name, or with its own origin.
    fn check_names(&self, request: &HttpRequest) -> Reply<()> {
        let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = request.uri().authority().map(Authority::as_str).or(text(header::HOST)).unwrap_or("localhost");
        let is_own = |name: String| {
            name.parse::<IpAddr>().is_ok()
                || name == "localhost"
                || name.strip_suffix(".local").unwrap_or(&name) == self.own_name
                || self.hosts.contains(&name)
        };
        let refuse = |what: &str, value: &str| {
            let message =
                format!("the {what} `{value}` is not this daemon's; if it should be, add its name to `serve.hosts`");
            Err(Failure::new(StatusCode::FORBIDDEN, message))
        };
        if !name_of(host).is_some_and(is_own) {
            return refuse("Host", host);
        }
        let is_allowed = |from: &str| {
            from.eq_ignore_ascii_case(host) || name_of(from).is_some_and(|name| self.hosts.contains(&name))
        };
        match text(header::ORIGIN) {
            Some(origin) if !origin.split_once("://").is_some_and(|(_, from)| is_allowed(from)) => {
                refuse("Origin", origin)
            }
            _ => Ok(()),
        }
    }

    fn check_rate(&self, whose: String) -> Reply<()> {
        if self.rates.len() > REMEMBERED_CALLERS {
            self.rates.retain_recent();
        }
        self.rates.check_key(&whose).map_err(|refusal| {
            let message = format!(
                "over {} requests in a minute; slow down, or raise `serve.requests_per_minute`",
                self.per_minute
            );
            let wait = refusal.wait_time_from(self.rates.clock().now());
            Failure::new(StatusCode::TOO_MANY_REQUESTS, message)
                .code("rate_limit_exceeded")
                .retry_after(wait.as_secs() + 1)
        })
    }
}

/// Without a key, the documents are still not for the machine's other users.
async fn is_own_user(request: &HttpRequest) -> bool {
    let Some(IsOwnUser(known)) = request.conn_data::<IsOwnUser>() else { return false };
    let Some(peer) = request.peer_addr() else { return false };
    if let Some(&is_own) = known.get() {
        return is_own;
    }
    let own = request.app_config().local_addr();
    let is_own = actix_web::web::block(move || program::is_own_user(own, peer)).await.unwrap_or(false);
    *known.get_or_init(|| is_own)
}

fn bearer_secret(request: &HttpRequest) -> Option<String> {
    let credentials = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = credentials.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(secret.trim().into()) } else { None }
}

/// Returns `None` for a stranger.
async fn identify(server: &Server, request: &HttpRequest) -> Reply<Option<Caller>> {
    let secret = bearer_secret(request);
    let identified = server.run(move |ragwell| Ok(ragwell.identify(secret.as_deref())?)).await?;
    let has_keys = !matches!(identified, Identified::Open);
    let has_had_keys = server.gate.has_had_keys.fetch_or(has_keys, Ordering::Relaxed);
    Ok(match identified {
        Identified::Holder(key) => Some(Caller(Some(key))),
        Identified::Open if !has_had_keys && is_own_user(request).await => Some(Caller(None)),
        _ => None,
    })
}

/// Leaves the caller in the request's extensions, unless the route is public.
async fn check(server: &Server, request: &HttpRequest, route: Option<&str>) -> Reply<()> {
    server.gate.check_names(request)?;
    if route.is_some_and(|route| PUBLIC.contains(&route)) {
        return Ok(());
    }
    let caller = identify(server, request).await?;
    let address = || format!("from {:?}", request.peer_addr().map(|peer| peer.ip()));
    server.gate.check_rate(caller.as_ref().and_then(Caller::name).unwrap_or_else(address))?;
    request.extensions_mut().insert(caller.ok_or_else(unknown_key)?);
    Ok(())
}

pub async fn admit(
    server: Data<Server>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let began = Instant::now();
    let route = request.match_pattern();
    let mut response = match check(&server, request.request(), route.as_deref()).await {
        Ok(()) => next.call(request).await?.map_into_boxed_body(),
        Err(failure) => request.error_response(failure),
    };
    if route.as_deref().is_some_and(|route| ollama::ROUTES.contains(&route)) {
        response = ollama::with_plain_error(response);
    }
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    server.metrics.count_request(route, response.status(), began.elapsed());
    Ok(response)
}
