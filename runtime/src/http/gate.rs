//! What every request passes: its Host and Origin, its key, and its rate.

use std::cell::OnceCell;
use std::future::{Ready, ready};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::http::uri::Authority;
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use anyhow::Context;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use ragwell_actors::Scope;
use ragwell_actors::clerk::{Identified, Identify, Key, Role};
use ragwell_actors::settings::Serve;

use super::{Failure, Reply, Server};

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

/// Who sent a request. Without a key there are none at all, and the caller is an admin.
#[derive(Clone, Default)]
pub struct Caller(pub(super) Option<Key>);

/// Whether a connection comes from the daemon's own user or from root, once that has been looked up.
#[derive(Default)]
pub struct IsOwnUser(OnceCell<bool>);

/// A route that takes this is for admins.
pub struct Admin;

impl Caller {
    pub(super) fn name(&self) -> Option<String> {
        self.0.as_ref().map(|key| key.name.clone())
    }

    /// `None` for an admin.
    pub(super) fn reader(&self) -> Option<String> {
        self.0.as_ref().filter(|key| key.role == Role::Reader).map(|key| key.name.clone())
    }

    pub(super) fn scope(&self) -> Scope {
        Scope { allowed: self.0.as_ref().and_then(|key| key.collections.clone()), ..Scope::default() }
    }

    pub(super) fn sees(&self, collection: &String) -> bool {
        self.0.as_ref().and_then(|key| key.collections.as_ref()).is_none_or(|names| names.contains(collection))
    }

    pub(super) fn as_admin(&self) -> Reply<Admin> {
        match self.reader() {
            Some(name) => {
                Err(Failure::new(StatusCode::FORBIDDEN, format!("`{name}` is a reader's key; this needs an admin's")))
            }
            None => Ok(Admin),
        }
    }
}

fn unknown() -> Failure {
    let message = "the key is missing or wrong; send `Authorization: Bearer KEY`, with one from `ragwell keys add`";
    Failure::new(StatusCode::UNAUTHORIZED, message).code("invalid_api_key")
}

impl FromRequest for Caller {
    type Error = Failure;
    type Future = Ready<Reply<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(request.extensions().get().cloned().ok_or_else(unknown))
    }
}

impl FromRequest for Admin {
    type Error = Failure;
    type Future = Ready<Reply<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        ready(Caller::from_request(request, payload).into_inner().and_then(|caller| caller.as_admin()))
    }
}

/// Without its port, in lower case.
fn name_of(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase())
}

impl Gate {
    pub fn new(settings: &Serve, has_keys: bool) -> anyhow::Result<Self> {
        let per_minute = NonZeroU32::new(settings.requests_per_minute).context("`serve.requests_per_minute` is 0")?;
        let host = |typed: &String| {
            let bare = typed.rsplit("://").next().unwrap_or(typed).trim_end_matches('/');
            name_of(bare).with_context(|| format!("`serve.hosts` has `{typed}`; give names like docs.example.org"))
        };
        let own_name = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_lowercase();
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
    let (Some(IsOwnUser(known)), Some(peer)) = (request.conn_data(), request.peer_addr()) else { return false };
    if let Some(&is_own) = known.get() {
        return is_own;
    }
    let own = request.app_config().local_addr();
    let is_own = actix_web::web::block(move || ragwell_actors::peers::is_own_user(own, peer)).await.unwrap_or(false);
    *known.get_or_init(|| is_own)
}

async fn check(server: &Server, request: &HttpRequest, route: Option<&str>) -> Reply<()> {
    server.gate.check_names(request)?;
    if route.is_some_and(|route| PUBLIC.contains(&route)) {
        return Ok(());
    }
    let credentials =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let secret =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim().into());
    let identified = server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, Identify(secret))?)).await?;
    let was_locked = server.gate.has_had_keys.fetch_or(!matches!(identified, Identified::Open), Ordering::Relaxed);
    let caller = match identified {
        Identified::Holder(key) => Some(Caller(Some(key))),
        Identified::Open if !was_locked && is_own_user(request).await => Some(Caller(None)),
        _ => None,
    };
    let address = || format!("from {:?}", request.peer_addr().map(|peer| peer.ip()));
    server.gate.check_rate(caller.as_ref().and_then(Caller::name).unwrap_or_else(address))?;
    request.extensions_mut().insert(caller.ok_or_else(unknown)?);
    Ok(())
}

pub async fn admit(
    server: Data<Server>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let (began, route) = (Instant::now(), request.match_pattern());
    let mut response = match check(&server, request.request(), route.as_deref()).await {
        Ok(()) => next.call(request).await?.map_into_boxed_body(),
        Err(failure) => request.error_response(failure),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    server.metrics.count_request(route, response.status(), began.elapsed());
    Ok(response)
}
