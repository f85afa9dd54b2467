//! Sends requests to the sources of packages. It is the only place that has their logins.

use std::time::Duration;

use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::{one_line, quoted};
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, USER_AGENT};
use reqwest::{RequestBuilder, StatusCode, Url};

use super::errors::refused;
use super::source::Source;
use crate::https;

const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);
/// How long a source may stay silent, unless the plan's time is so short that this would use it up.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Registry {
    client: reqwest::Client,
    logins: Vec<Login>,
}

struct Login {
    /// The login is for every source at or below this address.
    scope: Source,
    /// It is empty for a token.
    user: String,
    password: String,
}

/// One request, with what an error has to say of it.
pub(super) struct Request<'a> {
    pub(super) package: &'a str,
    pub(super) source: &'a Source,
    pub(super) url: &'a Url,
    pub(super) accept: &'a str,
    pub(super) most_bytes: usize,
}

pub(super) struct Response {
    /// The address after any redirection, to which links are relative.
    pub(super) url: Url,
    pub(super) body: Vec<u8>,
}

enum Failure {
    /// It holds what went wrong. Another attempt may work.
    Passing(String),
    Lasting(RunError),
}

impl Registry {
    /// `timeout` is the time for a whole list of packages.
    pub(super) fn new(logins: &str, timeout: Duration) -> Result<Self, RunError> {
        let logins: Option<_> = logins.split_whitespace().map(Login::parse).collect();
        let logins = logins.ok_or_else(|| {
            RunError::launcher(
                "A login for packages is not of the form https://USER:PASSWORD@HOST/PATH.",
                "Put one on each line, with any special character percent-encoded.",
            )
        })?;
        let client = https::client()
            .connect_timeout(PATIENCE.min(timeout / 8))
            .read_timeout(PATIENCE.min(timeout / 8))
            .timeout(timeout / 4)
            .referer(false)
            .build()
            .map_err(|error| RunError::bug(&with_sources(&error)))?;
        Ok(Self { client, logins })
    }

    /// Gives `None` if the source says that it has no such thing.
    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Option<Response>, RunError> {
        let mut attempt = 1;
        loop {
            match self.try_once(request).await {
                Ok(response) => return Ok(response),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(how)) if attempt == ATTEMPTS => {
                    return Err(request.failed(&how, "Check that source, and run again."));
                }
                Err(Failure::Passing(_)) => tokio::time::sleep(PAUSE * attempt).await,
            }
            attempt += 1;
        }
    }

    async fn try_once(&self, request: &Request<'_>) -> Result<Option<Response>, Failure> {
        let builder = self
            .client
            .get(request.url.clone())
            .header(ACCEPT, request.accept)
            .header(USER_AGENT, concat!("holdout/", env!("CARGO_PKG_VERSION")));
        let mut response = self.with_login(builder, request).send().await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                let advice = "Give a login for it in HOLDOUT_PACKAGE_LOGINS, or in the action's \
                              input package-logins.";
                let how = format!("it answered {status}");
                return Err(Failure::Lasting(request.failed(&how, advice)));
            }
            status => return Err(Failure::Passing(format!("it answered {status}"))),
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > request.most_bytes {
                return Err(Failure::Lasting(too_large(request.package)));
            }
        }
        let url = response.url().clone();
        Ok(Some(Response { url, body }))
    }

    /// A page may link to a file on another host, which must not get the login. The client drops it
    /// on a redirection to another host too.
    fn with_login(&self, builder: RequestBuilder, request: &Request<'_>) -> RequestBuilder {
        let origin = request.url.origin().ascii_serialization();
        let is_same_host =
            Source::parse(&origin).is_some_and(|it| it.holds(request.source.as_str()));
        let login = self
            .logins
            .iter()
            .filter(|login| is_same_host && login.scope.holds(request.source.as_str()))
            .max_by_key(|login| login.scope.as_str().len());
        match login {
            None => builder,
            Some(login) if login.user.is_empty() => builder.bearer_auth(&login.password),
            Some(login) => builder.basic_auth(&login.user, Some(&login.password)),
        }
    }
}

impl Login {
    fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Some(Self {
            scope: Source::parse(text)?,
            user: decode(url.username()),
            password: decode(url.password()?),
        })
    }
}

/// Lists the passwords in a text of logins, so that a run can redact them.
pub(crate) fn passwords_in(logins: &str) -> impl Iterator<Item = String> {
    let logins = logins.split_whitespace().filter_map(Login::parse);
    logins.map(|login| login.password)
}

impl Request<'_> {
    pub(super) fn failed(&self, how: &str, advice: &str) -> RunError {
        let cause = format!(
            "{} could not be fetched from {}: {}.",
            quoted(self.package),
            quoted(self.source.as_str()),
            one_line(how)
        );
        RunError::new(Reason::RegistryFailed, cause, advice)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Passing("it stalled".to_owned());
        }
        // The address of a file may be signed.
        Self::Passing(with_sources(&error.without_url()))
    }
}

pub(super) fn too_large(package: &str) -> RunError {
    refused(
        format!("With {}, the downloads are too large.", quoted(package)),
        "Raise dependencies.size_mib in the plan.",
    )
}
