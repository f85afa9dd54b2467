//! A judge behind an OpenAI-compatible `chat/completions` API.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{RunError, with_sources};
use holdout_protocol::judge::{
    JudgeFailure, JudgeRequest, JudgeResponse, JudgeSetup, ProviderKind, TRANSCRIPT_BYTES,
};
use holdout_protocol::value::Value;
use http::{HeaderMap, HeaderValue, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::https;
use crate::https::{header_text, is_loopback};

const ATTEMPTS: u32 = 4;
const MAX_RETRY_AFTER_SECS: f64 = 24.0 * 3600.0;
/// A shorter key is not redacted from a transcript. Local servers take any word for a key, and a
/// short word may well be a part of the answer.
const MIN_REDACTED_KEY_LENGTH: usize = 16;

pub(crate) struct Endpoint {
    pub(super) setup: JudgeSetup,
    client: Client,
    url: Url,
    key: Option<String>,
    timeout: Duration,
    /// The earliest time for the next attempt. All requests share it, because a rate limit holds
    /// for all of them and not only for the one that met it.
    not_before: Mutex<Instant>,
}

/// The result of sending a request once.
struct Attempt {
    response: JudgeResponse,
    /// How long the server asks its clients to wait.
    retry_after: Option<Duration>,
}

impl Endpoint {
    /// Checks the address and the key, and makes a client for them. No error quotes the address,
    /// because it may hold a secret.
    pub(super) fn new(url: &str, key: Option<&str>, timeout: Duration) -> Result<Self, RunError> {
        let mut url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| refusal("The judge's address is not an http or https URL."))?;
        let has_secret = key.is_some() || url.password().is_some() || url.query().is_some();
        if has_secret && url.scheme() == "http" && !is_loopback(&url) {
            return Err(refusal(
                "The judge's key would be sent in clear to another machine.",
            ));
        }
        let base = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));

        let client = client_for(&url, key)?;
        let without_secrets = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self {
            setup: JudgeSetup {
                provider: ProviderKind::Endpoint,
                sha256: Digest::of(without_secrets.as_bytes()).to_string(),
            },
            client,
            url,
            key: key.map(str::to_owned),
            timeout,
            not_before: Mutex::new(Instant::now()),
        })
    }

    /// Sends `request`, and repeats it only while the model has given no answer. Asking again until
    /// the answer suits would favour a pass.
    pub(super) async fn ask(&self, request: &JudgeRequest) -> JudgeResponse {
        let deadline = Instant::now() + self.timeout;
        let response = self
            .send(&request_body(request, &request.schema), deadline)
            .await;
        if !matches!(response.mishap, Some(JudgeFailure::Status(400))) {
            return response;
        }
        self.send(&request_body(request, &request.small_schema), deadline)
            .await
    }

    async fn send(&self, body: &str, deadline: Instant) -> JudgeResponse {
        let mut response = self.timed_out();
        for number in 1..=ATTEMPTS {
            let start = *self.lock_not_before();
            if start >= deadline {
                break;
            }
            sleep_until(start).await;
            let attempt = match timeout_at(deadline, self.attempt(body)).await {
                Ok(Ok(attempt)) => attempt,
                Ok(Err(error)) => self.unreachable(error),
                Err(_) => return self.timed_out(),
            };
            response = attempt.response;
            if !is_worth_retrying(&response) {
                break;
            }
            let backoff = Duration::from_millis(250 << number);
            self.hold_back_requests(attempt.retry_after.unwrap_or(backoff));
        }
        response
    }

    async fn attempt(&self, body: &str) -> reqwest::Result<Attempt> {
        let mut reply = self
            .client
            .post(self.url.clone())
            .body(body.to_owned())
            .send()
            .await?;
        let mut transcript = Vec::new();
        while transcript.len() <= TRANSCRIPT_BYTES
            && let Some(chunk) = reply.chunk().await?
        {
            transcript.extend_from_slice(&chunk);
        }
        let failure = match reply.status().as_u16() {
            200 => None,
            status => Some(JudgeFailure::Status(status)),
        };
        let mut response = JudgeResponse::new(&self.setup, &transcript, failure);
        if let Some(key) = &self.key
            && key.len() >= MIN_REDACTED_KEY_LENGTH
        {
            response.transcript = response.transcript.replace(key, "[redacted]");
        }
        Ok(Attempt {
            response,
            retry_after: retry_after(reply.headers()),
        })
    }

    /// Keeps every request from starting an attempt for at least `wait`.
    fn hold_back_requests(&self, wait: Duration) {
        let resume_at = Instant::now() + wait;
        let mut not_before = self.lock_not_before();
        *not_before = resume_at.max(*not_before);
    }

    fn lock_not_before(&self) -> MutexGuard<'_, Instant> {
        self.not_before
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn timed_out(&self) -> JudgeResponse {
        JudgeResponse::new(&self.setup, b"", Some(JudgeFailure::TimedOut))
    }

    fn unreachable(&self, error: reqwest::Error) -> Attempt {
        let why = with_sources(&error.without_url());
        let failure = Some(JudgeFailure::Unreachable);
        Attempt {
            response: JudgeResponse::new(&self.setup, why.as_bytes(), failure),
            retry_after: None,
        }
    }
}

fn client_for(url: &Url, key: Option<&str>) -> Result<Client, RunError> {
    let mut headers = HeaderMap::new();
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    if let Some(key) = key {
        let bearer = HeaderValue::try_from(format!("Bearer {key}"))
            .map_err(|_| refusal("The judge's key is not one line."))?;
        headers.insert(header::AUTHORIZATION, bearer);
    }
    // A redirect would take hidden inputs to a place that the launcher did not choose.
    let mut builder = https::client()
        .default_headers(headers)
        .redirect(Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| {
        let why = with_sources(&error);
        refusal(&format!("No client could be made: {why}."))
    })
}

fn refusal(cause: &str) -> RunError {
    RunError::launcher(
        cause,
        "Give the API's address, such as https://HOST/v1, and its key.",
    )
}

/// Writes `request` as the API's JSON. The body sets no temperature and no limit on tokens, because
/// models differ in which of those they refuse.
fn request_body(request: &JudgeRequest, schema: &Value) -> String {
    let message = |role: &str, content: &str| {
        Value::object([("role", role.into()), ("content", content.into())])
    };
    let messages = [
        message("system", request.instructions),
        message("user", &request.bundle),
    ];
    let schema = Value::object([
        ("name", "grades".into()),
        ("strict", Value::Bool(true)),
        ("schema", schema.clone()),
    ]);
    let response_format = Value::object([("type", "json_schema".into()), ("json_schema", schema)]);
    let body = Value::object([
        ("model", request.model.as_str().into()),
        ("messages", messages.into_iter().collect()),
        ("response_format", response_format),
    ]);
    body.to_json()
}

fn is_worth_retrying(response: &JudgeResponse) -> bool {
    matches!(
        response.mishap,
        Some(JudgeFailure::Unreachable | JudgeFailure::Status(429 | 500..))
    )
}

/// Reads how long a server asks its clients to wait, which it may give in milliseconds, in seconds
/// or as a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number_in = |name| header_text(headers, name)?.trim().parse::<f64>().ok();
    let seconds = if let Some(milliseconds) = number_in("retry-after-ms") {
        milliseconds / 1000.0
    } else if let Some(seconds) = number_in("retry-after") {
        seconds
    } else {
        let date = rfc2822::parse(header_text(headers, "retry-after")?).ok()?;
        date.timestamp()
            .duration_since(Timestamp::now())
            .as_secs_f64()
    };
    Duration::try_from_secs_f64(seconds.min(MAX_RETRY_AFTER_SECS)).ok()
}
