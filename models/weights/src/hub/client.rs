//! HTTP requests to the hub: redirects, the token, the meaning of each status, and retries.

use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::Hub;
use super::progress::Progress;
use super::revisions::is_commit;
use super::verify::{Checksum, LOGIN_REMEDY};

const MAX_REDIRECTS: usize = 10;
const MAX_CONNECT_TIME: Duration = Duration::from_secs(30);
/// The hub counts requests in windows of five minutes, so a longer wait is not a rate limit passing.
const MAX_PAUSE: Duration = Duration::from_secs(300);

pub type Response = ureq::http::Response<ureq::Body>;

/// A failure that another attempt may not meet.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Transient {
    cause: String,
    retry_after: Option<Duration>,
}

impl Transient {
    pub fn new(cause: String) -> Self {
        Self { cause, retry_after: None }
    }
}

/// The hub has answered that it does not serve a file under this name and revision.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// What the hub says about a file before it is fetched.
pub struct Metadata {
    pub commit: Option<String>,
    pub etag: Option<String>,
    pub checksum: Option<Checksum>,
    pub size: Option<u64>,
}

#[derive(Clone, Copy)]
enum Method {
    Head,
    Get { offset: u64 },
}

/// The last response in a chain of redirects.
struct Reply {
    response: Response,
    /// False for the storage that the hub redirects to, whose tags and errors mean something else.
    is_from_hub: bool,
    commit: Option<String>,
}

pub struct Client<'a> {
    hub: &'a Hub,
    endpoint: Url,
    agent: ureq::Agent,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub) -> Result<Self> {
        let endpoint = Url::parse(&hub.endpoint)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .context("HF_ENDPOINT is not a web address; give one like https://huggingface.co")?;
        let connect_time = hub.stall_timeout.min(MAX_CONNECT_TIME);
        let config = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .timeout_resolve(Some(connect_time))
            .timeout_connect(Some(connect_time))
            .timeout_per_read(Some(hub.stall_timeout))
            .timeout_per_write(Some(hub.stall_timeout))
            .max_redirects(0)
            .http_status_as_error(false);
        Ok(Self { hub, endpoint, agent: config.build().into() })
    }

    pub fn url(&self, repository: &str, revision: &str, file: &str) -> Url {
        let mut url = self.endpoint.clone();
        // An HTTP address always has segments. The slashes in `refs/pr/1` are escaped, as the hub expects.
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(repository.split('/')).push("resolve").push(revision).extend(file.split('/'));
        }
        url
    }

    /// `None` if the revision exists, as far as the hub says, but has no such file.
    pub fn head(&self, url: &Url, progress: &Progress) -> Result<Option<Metadata>> {
        let reply = self.follow(url, Method::Head, progress)?;
        let response = &reply.response;
        let is_absent = match header(response, "x-error-code") {
            Some(code) => code == "EntryNotFound",
            None => response.status().as_u16() == 404 && reply.is_from_hub,
        };
        if is_absent {
            return Ok(None);
        }
        let mut size = number(response, "x-linked-size");
        if !response.status().is_redirection() {
            check(response)?;
            if !is_compressed(response) {
                size = size.or(number(response, "content-length"));
            }
        }
        let etag = header(response, "x-linked-etag").or(header(response, "etag"));
        let etag = etag.map(|tag| tag.trim_start_matches("W/").trim_matches('"'));
        Ok(Some(Metadata {
            commit: reply.commit.clone(),
            etag: etag.map(String::from),
            checksum: etag.filter(|_| reply.is_from_hub).and_then(Checksum::from_etag),
            // Some proxies give every HEAD response a length of zero.
            size: size.filter(|size| *size > 0),
        }))
    }

    /// Asks for the bytes from `offset` on. The status is 200, 206, or 416 if the file is not that long.
    pub fn get(&self, url: &Url, offset: u64, progress: &Progress) -> Result<Response> {
        let response = self.follow(url, Method::Get { offset }, progress)?.response;
        if response.status().as_u16() != 416 {
            check(&response)?;
            ensure!(!is_compressed(&response), "it came compressed, which was not asked for; check the proxy");
        }
        Ok(response)
    }

    /// Repeats `attempt` for as long as it fails with `Transient` and retries are left.
    pub fn retry<T>(&self, progress: &Progress, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let mut retries = 0;
        let mut furthest = progress.done();
        loop {
            let failure = match attempt() {
                Ok(value) => return Ok(value),
                Err(error) => error.downcast::<Transient>()?,
            };
            if progress.done() > furthest {
                furthest = progress.done();
                retries = 0;
            }
            ensure!(retries < self.hub.retries, "{failure}; check the network and try again, or name a folder");
            let backoff = self.hub.backoff.saturating_mul(2u32.saturating_pow(retries)).min(MAX_PAUSE);
            let pause = backoff.max(failure.retry_after.unwrap_or_default());
            ensure!(pause <= MAX_PAUSE, "{failure}; try again in {} seconds, as it asks", pause.as_secs());
            tracing::info!("{failure}; trying again in {pause:?}");
            progress.sleep(pause)?;
            retries += 1;
        }
    }

    /// Redirects are followed here because ureq neither shows their headers nor keeps the token by origin.
    fn follow(&self, url: &Url, method: Method, progress: &Progress) -> Result<Reply> {
        let mut url = url.clone();
        let mut commit = None;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, method, progress)?;
            let own_commit = header(&response, "x-repo-commit").filter(|id| is_commit(id)).map(str::to_lowercase);
            let has_linked_tag = header(&response, "x-linked-etag").is_some();
            // A mirror may redirect to the hub itself, which is known by its headers.
            let is_from_hub = url.origin() == self.endpoint.origin() || own_commit.is_some() || has_linked_tag;
            commit = commit.or(own_commit);
            // The checksum is on the hub's redirect, and not on the response of the storage behind it.
            let is_described = matches!(method, Method::Head) && has_linked_tag;
            if !response.status().is_redirection() || is_described {
                return Ok(Reply { response, is_from_hub, commit });
            }
            let target = header(&response, "location").and_then(|location| url.join(location).ok());
            url = target.context("the hub redirected without a valid address; check HF_ENDPOINT")?;
        }
        bail!("the hub redirected more than {MAX_REDIRECTS} times; {LOGIN_REMEDY}")
    }

    /// The request blocks a thread of its own, so that this one can go on reporting progress.
    fn send(&self, url: &Url, method: Method, progress: &Progress) -> Result<Response> {
        let mut request = match method {
            Method::Head => self.agent.head(url.as_str()),
            Method::Get { offset: 0 } => self.agent.get(url.as_str()),
            Method::Get { offset } => self.agent.get(url.as_str()).header("Range", format!("bytes={offset}-")),
        };
        // Sizes and ranges must count the file's own bytes.
        request = request.header("Accept-Encoding", "identity");
        if let Some(token) = &self.hub.token
            && url.origin() == self.endpoint.origin()
        {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            // Nobody listens after a cancellation.
            let _ = sender.send(request.call());
        });
        progress.receive(&receiver)?.map_err(|error| self.network_error(url, error))
    }

    /// Only the origin is named, since the rest of a URL may hold a password or a signature.
    pub fn network_error(&self, url: &Url, error: ureq::Error) -> anyhow::Error {
        let origin = url.origin().ascii_serialization();
        match error {
            ureq::Error::Timeout(ureq::Timeout::PerRead) => {
                let seconds = self.hub.stall_timeout.as_secs_f64();
                Transient::new(format!("{origin} sent nothing for {seconds} seconds (HF_HUB_DOWNLOAD_TIMEOUT)")).into()
            }
            ureq::Error::Http(_) => anyhow!("no request to {origin} can be made ({error}); check HF_TOKEN"),
            _ => Transient::new(format!("the connection to {origin} failed ({error})")).into(),
        }
    }
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn number(response: &Response, name: &str) -> Option<u64> {
    header(response, name)?.parse().ok()
}

fn is_compressed(response: &Response) -> bool {
    header(response, "content-encoding").is_some_and(|encoding| !encoding.eq_ignore_ascii_case("identity"))
}

/// Fails unless the response stands for the file.
fn check(response: &Response) -> Result<()> {
    let status = response.status();
    let is_page = header(response, "content-type").is_some_and(|kind| kind.to_lowercase().starts_with("text/html"));
    match (status.as_u16(), header(response, "x-error-code")) {
        (200 | 206, _) if is_page => bail!("a web page came in its place; {LOGIN_REMEDY}"),
        (200 | 206, _) => Ok(()),
        (_, Some("RevisionNotFound")) => {
            unavailable("the hub has no such revision; name a branch, a tag or a commit, as in `owner/model@main`")
        }
        (_, Some("GatedRepo")) => bail!("the model is gated; accept its terms on the hub, and set HF_TOKEN"),
        (401 | 403, _) | (_, Some("RepoNotFound")) => {
            unavailable("the hub does not have it or keeps it private; check the name, or set HF_TOKEN")
        }
        (407 | 511, _) => bail!("the network answered {status}; {LOGIN_REMEDY}"),
        (408 | 429 | 500..=599, _) => {
            Err(Transient { cause: format!("the hub answered {status}"), retry_after: retry_after(response) }.into())
        }
        _ => unavailable(&format!("the hub answered {status}; check HF_ENDPOINT, or try again later")),
    }
}

fn unavailable(message: &str) -> Result<()> {
    Err(Unavailable(message.into()).into())
}

/// `Retry-After` holds seconds or a date. The hub's rate limiter sends `RateLimit: "resolvers";r=0;t=SECONDS`.
fn retry_after(response: &Response) -> Option<Duration> {
    if let Some(value) = header(response, "retry-after") {
        return match value.parse::<u64>() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
        };
    }
    if response.status().as_u16() != 429 {
        return None;
    }
    let seconds = header(response, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="))?;
    seconds.parse().ok().map(Duration::from_secs)
}
