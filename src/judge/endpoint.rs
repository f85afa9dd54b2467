//! A judge behind an OpenAI-compatible `chat/completions`.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{RunError, with_sources};
use holdout_protocol::judge::{
    JudgeFailure, JudgeRequest, JudgeResponse, JudgeSetup, ProviderKind, TRANSCRIPT_BYTES,
};
use holdout_protocol::value::Value;
use http::{HeaderMap, HeaderValue, header};
use reqwest::{Client, Url};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::https;
use crate::https::header_text;

const ATTEMPTS: u32 = 4;

pub(crate) struct Endpoint {
    pub(super) setup: JudgeSetup,
    client: Client,
    url: Url,
    key: Option<String>,
    timeout: Duration,
    /// A rate limit holds for all requests, and not only for the one that met it.
    not_before: Mutex<Instant>,
}

impl Endpoint {
    /// No error quotes the address, which may hold a secret.
    pub(super) fn new(url: &str, key: Option<&str>, timeout: Duration) -> Result<Self, RunError> {
        let refusal = |cause: &str| {
            RunError::launcher(
                cause,
                "Give the API's address, such as https://HOST/v1, and its key.",
            )
        };
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| refusal("The judge's address is not an http or https URL."))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost"
            || host
                .parse::<IpAddr>()
                .is_ok_and(|address| address.is_loopback());
        let has_secret = key.is_some() || url.password().is_some() || url.query().is_some();
        if has_secret && url.scheme() == "http" && !is_local {
            return Err(refusal(
                "The judge's key would be sent in clear to another machine.",
            ));
        }
        let base = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));

        let mut headers = HeaderMap::from_iter([(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        )]);
        if let Some(key) = key {
            let value = HeaderValue::try_from(format!("Bearer {key}"));
            headers.insert(
                header::AUTHORIZATION,
                value.map_err(|_| refusal("The judge's key is not one line."))?,
            );
        }
        // A redirect would take hidden inputs to a place that the launcher did not choose.
        let client = https::client()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none());
        let client = if is_local { client.no_proxy() } else { client }.build();
        let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
        Ok(Self {
            setup: JudgeSetup {
                provider: ProviderKind::Endpoint,
                sha256: Digest::of(place.as_bytes()).to_string(),
            },
            client: client.map_err(|error| {
                refusal(&format!(
                    "No client could be made: {}.",
                    with_sources(&error)
                ))
            })?,
            url,
            key: key.map(str::to_owned),
            timeout,
            not_before: Mutex::new(Instant::now()),
        })
    }

    /// Only a request that got no answer is made again. Asking until the answer suits would favour a pass.
    pub(super) async fn ask(&self, brief: &JudgeRequest) -> JudgeResponse {
        let (body, deadline) = (request(brief), Instant::now() + self.timeout);
        let mut response = JudgeResponse::new(&self.setup, b"", Some(JudgeFailure::TimedOut));
        for attempt in 1..=ATTEMPTS {
            let start = *self
                .not_before
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            if start >= deadline {
                break;
            }
            sleep_until(start).await;
            let wait;
            (response, wait) = match timeout_at(deadline, self.attempt(&body)).await {
                Ok(Ok(answered)) => answered,
                Ok(Err(error)) => {
                    let why = with_sources(&error.without_url());
                    (
                        JudgeResponse::new(
                            &self.setup,
                            why.as_bytes(),
                            Some(JudgeFailure::Unreachable),
                        ),
                        None,
                    )
                }
                Err(_) => {
                    return JudgeResponse::new(&self.setup, b"", Some(JudgeFailure::TimedOut));
                }
            };
            if !matches!(
                response.mishap,
                Some(JudgeFailure::Unreachable | JudgeFailure::Status(429 | 500..))
            ) {
                break;
            }
            let resumes = Instant::now() + wait.unwrap_or(Duration::from_millis(250 << attempt));
            let mut not_before = self
                .not_before
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            *not_before = resumes.max(*not_before);
        }
        response
    }

    /// Also gives how long the server asks to be left alone.
    async fn attempt(&self, body: &str) -> reqwest::Result<(JudgeResponse, Option<Duration>)> {
        let mut response = self
            .client
            .post(self.url.clone())
            .body(body.to_owned())
            .send()
            .await?;
        let mut transcript = Vec::new();
        while transcript.len() <= TRANSCRIPT_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            transcript.extend_from_slice(&chunk);
        }
        let mishap = Some(response.status().as_u16())
            .filter(|&status| status != 200)
            .map(JudgeFailure::Status);
        let mut judged = JudgeResponse::new(&self.setup, &transcript, mishap);
        // Local servers take any word for a key, and a short one may be a part of the answer.
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= 16) {
            judged.transcript = judged.transcript.replace(key, "[redacted]");
        }
        Ok((judged, retry_after(response.headers())))
    }
}

/// It sets no temperature and no limit on tokens: models differ in which of those they refuse.
fn request(brief: &JudgeRequest) -> String {
    let message = |role: &str, content: &str| {
        Value::object([("role", role.into()), ("content", content.into())])
    };
    let schema = [
        ("name", "grades".into()),
        ("strict", Value::Bool(true)),
        ("schema", brief.schema.clone()),
    ];
    let fields = [
        ("model", brief.model.as_str().into()),
        (
            "messages",
            [
                message("system", brief.instructions),
                message("user", &brief.bundle),
            ]
            .into_iter()
            .collect(),
        ),
        (
            "response_format",
            Value::object([
                ("type", "json_schema".into()),
                ("json_schema", Value::object(schema)),
            ]),
        ),
    ];
    Value::object(fields).to_json()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    const LONGEST: f64 = 24.0 * 3600.0;
    let number = |name| header_text(headers, name)?.trim().parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header_text(headers, "retry-after")?).ok()?;
        Some(
            date.timestamp()
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64(),
        )
    };
    let seconds = number("retry-after-ms")
        .map(|millis| millis / 1000.0)
        .or(number("retry-after"))
        .or_else(until_date)?;
    Duration::try_from_secs_f64(seconds.min(LONGEST)).ok()
}
