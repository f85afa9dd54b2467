//! Requests to GitHub's API, with timeouts, rate limits and bounded retries. octocrab's own retries are off: they
//! repeat a POST at once and ignore `Retry-After`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use holdout_core::plan::PLAN_BYTES;
use holdout_protocol::error::{RunError, with_sources};
use holdout_protocol::text::{quoted, shortened, url_encoded};
use http::{HeaderMap, Method, header};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use serde_json::Value;

use super::runner_variable;
use crate::https;
use crate::https::header_text;

const SILENCE: Duration = Duration::from_secs(10);
const WHOLE_REQUEST: Duration = Duration::from_secs(120);
const ATTEMPTS: u32 = 4;
/// A longer wait for a rate limit would hold the merge up more than a rerun does.
const TOTAL_WAIT: Duration = Duration::from_secs(180);
const MAX_PAGES: usize = 50;
const JSON: &str = "application/vnd.github+json";

/// It has no `Debug`, as it holds a token.
#[derive(Clone)]
pub(super) struct Client {
    /// The error is why there is no client, which matters only if a request is made.
    api: Result<Octocrab, String>,
    token: Option<String>,
    /// `/repos/OWNER/NAME`.
    pub(super) repository: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct RequestError {
    pub(super) status: Option<u16>,
    message: String,
    /// How long a rate limit asks us to wait.
    wait: Option<Duration>,
}

/// Decides whether a request is tried again, and waits.
#[derive(Default)]
pub(super) struct Retries {
    failures: u32,
    waited: Duration,
}

struct Response {
    headers: HeaderMap,
    body: Bytes,
}

impl Client {
    /// Without `url`, it is the runner's API, or else GitHub's own.
    pub(super) fn new(url: Option<&str>, token: Option<&str>) -> Self {
        let default = runner_variable("GITHUB_API_URL")
            .unwrap_or_else(|_| "https://api.github.com".to_owned());
        Self {
            api: connect(url.unwrap_or(&default)),
            token: token.map(str::to_owned),
            repository: String::new(),
        }
    }

    pub(super) fn for_repository(self, name: &str) -> Result<Self, RunError> {
        let is_segment =
            |segment: &str| !matches!(segment, "" | "." | "..") && url_encoded(segment) == segment;
        match name.split_once('/') {
            Some((owner, own)) if is_segment(owner) && is_segment(own) => Ok(Self {
                repository: format!("/repos/{name}"),
                ..self
            }),
            _ => Err(RunError::launcher(
                format!("{} is not a repository's name.", quoted(name)),
                "Write it as OWNER/NAME.",
            )),
        }
    }

    pub(super) fn with_token(&self, token: &str) -> Self {
        Self {
            token: Some(token.to_owned()),
            ..self.clone()
        }
    }

    /// For a request that does no harm if it is carried out twice.
    pub(super) async fn repeat(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, RequestError> {
        json(&self.persist(method, path, Some(body), JSON).await?)
    }

    /// The exact bytes of a file of the repository's.
    pub(super) async fn file(
        &self,
        path: &str,
        reference: Option<&str>,
    ) -> Result<Vec<u8>, RequestError> {
        let path = path
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .map(url_encoded)
            .collect::<Vec<_>>()
            .join("/");
        let query = reference
            .map(|reference| format!("?ref={}", url_encoded(reference)))
            .unwrap_or_default();
        let path = format!("{}/contents/{path}{query}", self.repository);
        Ok(self
            .persist(Method::GET, &path, None, "application/vnd.github.raw+json")
            .await?
            .body
            .into())
    }

    /// One attempt. The caller knows whether another is safe.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, RequestError> {
        json(&self.attempt(method, path, body, JSON).await?)
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value, RequestError> {
        json(&self.persist(Method::GET, path, None, JSON).await?)
    }

    /// Every page of a list, which is the reply itself or stands under `key`.
    pub(super) async fn list(
        &self,
        path: &str,
        key: Option<&str>,
    ) -> Result<Vec<Value>, RequestError> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            // The next page's address is made here, so that a reply cannot send the token elsewhere.
            let separator = if path.contains('?') { '&' } else { '?' };
            let response = self
                .persist(
                    Method::GET,
                    &format!("{path}{separator}per_page=100&page={page}"),
                    None,
                    JSON,
                )
                .await?;
            let reply = json(&response)?;
            let list = key.map_or(&reply, |key| &reply[key]).as_array();
            items.extend_from_slice(
                list.ok_or_else(|| RequestError::transport("GitHub's reply is not a list"))?,
            );
            if !header_text(&response.headers, "link")
                .is_some_and(|links| links.contains("rel=\"next\""))
            {
                return Ok(items);
            }
        }
        Err(RequestError::transport("the list has more than 50 pages"))
    }

    async fn persist(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        accept: &str,
    ) -> Result<Response, RequestError> {
        let mut retries = Retries::default();
        loop {
            match self.attempt(method.clone(), path, body, accept).await {
                Err(error) => retries.after(error).await?,
                response => return response,
            }
        }
    }

    async fn attempt(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        accept: &str,
    ) -> Result<Response, RequestError> {
        let api = self.api.as_ref().map_err(|why| RequestError {
            status: Some(0),
            ..RequestError::transport(why)
        })?;
        let mut request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::ACCEPT, accept);
        if let Some(token) = &self.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let failed = |error: &(dyn std::error::Error + 'static)| {
            RequestError::transport(&self.scrubbed(&innermost(error)))
        };
        let request = api
            .build_request(request, body)
            .map_err(|error| failed(&error))?;
        let (parts, body) = api
            .execute(request)
            .await
            .map_err(|error| failed(&error))?
            .into_parts();
        let body = Limited::new(body, 2 * PLAN_BYTES)
            .collect()
            .await
            .map_err(|error| failed(&*error))?
            .to_bytes();
        let response = Response {
            headers: parts.headers,
            body,
        };
        if parts.status.is_success() {
            return Ok(response);
        }
        let said = json(&response)
            .ok()
            .and_then(|reply| reply["message"].as_str().map(|text| self.scrubbed(text)));
        let (status, said) = (parts.status.as_u16(), said.unwrap_or_default());
        Err(RequestError {
            status: Some(status),
            wait: rate_limit(status, &response.headers, &said),
            message: format!("GitHub answered {status} {}", quoted(&said)),
        })
    }

    fn scrubbed(&self, text: &str) -> String {
        shortened(
            &self
                .token
                .as_ref()
                .map_or(text.to_owned(), |token| text.replace(token, "***")),
            300,
        )
    }
}

impl RequestError {
    fn transport(message: &str) -> Self {
        Self {
            status: None,
            message: message.to_owned(),
            wait: None,
        }
    }

    /// Whether GitHub may have acted on the request all the same.
    pub(super) fn is_uncertain(&self) -> bool {
        self.status.is_none_or(|status| status >= 500)
    }
}

impl Retries {
    /// Gives the error back where it is final.
    pub(super) async fn after(&mut self, error: RequestError) -> Result<(), RequestError> {
        self.failures += 1;
        let backoff = error
            .is_uncertain()
            .then(|| Duration::from_millis(250 << self.failures));
        match error.wait.or(backoff) {
            Some(wait)
                if self.failures < ATTEMPTS && wait <= TOTAL_WAIT.saturating_sub(self.waited) =>
            {
                self.waited += wait;
                tokio::time::sleep(wait).await;
                Ok(())
            }
            _ => Err(error),
        }
    }
}

/// reqwest drops the token on a redirect to another host.
fn connect(url: &str) -> Result<Octocrab, String> {
    let http = https::client()
        .connect_timeout(SILENCE)
        .read_timeout(SILENCE)
        .timeout(WHOLE_REQUEST);
    let http = http.build().map_err(|error| with_sources(&error))?;
    let api = Octocrab::builder()
        .base_uri(url)
        .and_then(|builder| builder.build_with_reqwest(http));
    api.map_err(|error| format!("the API's address is not usable: {}", innermost(&error)))
}

fn rate_limit(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let number = |name| header_text(headers, name)?.parse::<u64>().ok();
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs();
    let until_reset =
        number("x-ratelimit-reset").map(|reset| reset.saturating_sub(now).saturating_add(1));
    let is_spent = number("x-ratelimit-remaining") == Some(0);
    let is_limit = status == 429 || is_spent || message.to_ascii_lowercase().contains("rate limit");
    let seconds = number("retry-after")
        .or(until_reset.filter(|_| is_spent))
        .or(is_limit.then_some(60));
    seconds
        .filter(|_| matches!(status, 403 | 429))
        .map(Duration::from_secs)
}

fn json(response: &Response) -> Result<Value, RequestError> {
    serde_json::from_slice(&response.body)
        .map_err(|_| RequestError::transport("GitHub's reply is not JSON"))
}

/// octocrab's own messages hold a backtrace.
fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}
