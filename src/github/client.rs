//! Requests to GitHub's API for one repository, with timeouts, a size limit and bounded retries.
//!
//! octocrab supplies the base address, the standard headers, the authentication, and the bodies of
//! check runs and commit statuses. Its typed calls are not used for sending. They read a reply of
//! any size, and they reject a reply that lacks a field which their model requires, even one that
//! holdout does not need. So replies are read here, as plain JSON.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use holdout_core::plan::PLAN_BYTES;
use holdout_protocol::error::{RunError, with_sources};
use holdout_protocol::text::{quoted, shortened, url_encoded};
use http::{Method, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use octocrab::checks::ChecksHandler;
use octocrab::repos::RepoHandler;
use serde_json::Value;

use super::request_error::RequestError;
use super::retries::Retries;
use super::runner::runner_variable;
use crate::https::{self, header_text};

/// The longest wait for a connection, or for the next bytes of a reply.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 2 * PLAN_BYTES;
const MAX_MESSAGE_BYTES: usize = 300;
const MAX_PAGES: usize = 50;
const ACCEPT_JSON: &str = "application/vnd.github+json";
const ACCEPT_RAW_FILE: &str = "application/vnd.github.raw+json";

/// A client for one repository. It has no `Debug`, because it holds a token.
#[derive(Clone)]
pub(super) struct Client {
    /// The error says why octocrab could not be set up. It is kept for later, because it matters
    /// only if a request is made.
    api: Result<Octocrab, String>,
    /// A copy of the token that `api` sends, for taking it out of error messages.
    token: Option<String>,
    repository: Repository,
}

#[derive(Clone)]
struct Repository {
    owner: String,
    name: String,
}

struct Request<'a> {
    method: Method,
    path: &'a str,
    body: Option<&'a Value>,
    accept: &'static str,
}

type Response = http::Response<Bytes>;

impl Client {
    /// Makes a client for the repository `OWNER/NAME`. Without `url`, it uses the API that the
    /// runner names, or else the one at github.com.
    pub(super) fn new(
        url: Option<&str>,
        token: Option<&str>,
        repository: &str,
    ) -> Result<Self, RunError> {
        let default_url = runner_variable("GITHUB_API_URL")
            .unwrap_or_else(|_| "https://api.github.com".to_owned());
        let anonymous = Self {
            api: connect(url.unwrap_or(&default_url)),
            token: None,
            repository: Repository::parse(repository)?,
        };
        Ok(match token {
            Some(token) => anonymous.with_token(token),
            None => anonymous,
        })
    }

    /// Gives a client with the same token for another repository, named as `OWNER/NAME`.
    pub(super) fn for_repository(&self, repository: &str) -> Result<Self, RunError> {
        Ok(Self {
            repository: Repository::parse(repository)?,
            ..self.clone()
        })
    }

    /// Gives a client for the same repository that sends another bearer token, of any kind.
    pub(super) fn with_token(&self, token: &str) -> Self {
        let api = match &self.api {
            Ok(api) => api
                .user_access_token(token)
                .map_err(|error| innermost_message(&error)),
            Err(why) => Err(why.clone()),
        };
        Self {
            api,
            token: Some(token.to_owned()),
            repository: self.repository.clone(),
        }
    }

    /// Gives a client with the same token for the API at another address.
    pub(super) fn at(&self, url: &str) -> Self {
        let anonymous = Self {
            api: connect(url),
            ..self.clone()
        };
        match &self.token {
            Some(token) => anonymous.with_token(token),
            None => anonymous,
        }
    }

    /// Gives the repository's name without its owner.
    pub(super) fn repository_name(&self) -> &str {
        &self.repository.name
    }

    /// Gives `/repos/OWNER/NAME`.
    pub(super) fn repository_path(&self) -> String {
        format!("/repos/{}/{}", self.repository.owner, self.repository.name)
    }

    /// Gives `/repos/OWNER/NAME/` followed by `rest`.
    pub(super) fn path(&self, rest: &str) -> String {
        format!("{}/{rest}", self.repository_path())
    }

    /// Gives octocrab's builders for check runs. Send what they build through this client, and not
    /// with their own `send`.
    pub(super) fn check_builders(&self) -> Result<ChecksHandler<'_>, RequestError> {
        let Repository { owner, name } = &self.repository;
        Ok(self.api()?.checks(owner, name))
    }

    /// Gives octocrab's builders for the repository, on the same terms as [`Self::check_builders`].
    pub(super) fn repository_builders(&self) -> Result<RepoHandler<'_>, RequestError> {
        let Repository { owner, name } = &self.repository;
        Ok(self.api()?.repos(owner, name))
    }

    /// Sends a request once. Only the caller knows whether another attempt is safe.
    pub(super) async fn send_once(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, RequestError> {
        let request = Request::json(method, path, body);
        parse_json(&self.attempt(&request).await?)
    }

    /// Sends a request that does no harm if it is carried out twice, and retries it if need be.
    pub(super) async fn send_with_retries(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, RequestError> {
        let request = Request::json(method, path, Some(body));
        parse_json(&self.attempt_with_retries(&request).await?)
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value, RequestError> {
        let request = Request::json(Method::GET, path, None);
        parse_json(&self.attempt_with_retries(&request).await?)
    }

    /// Gets the items on every page of a list. Each page is the reply itself, or the reply's field
    /// `key`.
    ///
    /// octocrab's `Page` is not used. It knows neither `check_runs` nor `branch_policies` as a key,
    /// and `all_pages` follows any address that a reply names, without a limit.
    pub(super) async fn list(
        &self,
        path: &str,
        key: Option<&str>,
    ) -> Result<Vec<Value>, RequestError> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        let mut cursor = None;
        for page in 1..=MAX_PAGES {
            // Each page's address is made here, so that a reply cannot send the token elsewhere.
            let page_path = match cursor {
                Some(cursor) => format!("{path}{separator}per_page=100&after={cursor}"),
                None => format!("{path}{separator}per_page=100&page={page}"),
            };
            let request = Request::json(Method::GET, &page_path, None);
            let response = self.attempt_with_retries(&request).await?;
            let reply = parse_json(&response)?;
            let list = match key {
                Some(key) => &reply[key],
                None => &reply,
            };
            let Some(page_items) = list.as_array() else {
                return Err(unusable("GitHub's reply is not a list"));
            };
            items.extend_from_slice(page_items);
            let Some(next) = link_to_next_page(&response) else {
                return Ok(items);
            };
            cursor = cursor_in(next);
        }
        Err(unusable("the list has more than 50 pages"))
    }

    /// Gets the exact bytes of a file in the repository, at a branch, a tag or a commit.
    ///
    /// octocrab's ways are not used: `raw_file` gives the body of a 404 as if it were the file, and
    /// `decoded_content` replaces bytes that are not UTF-8.
    pub(super) async fn file(
        &self,
        path: &str,
        reference: Option<&str>,
    ) -> Result<Vec<u8>, RequestError> {
        let segments: Vec<_> = path
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .map(url_encoded)
            .collect();
        let query = match reference {
            Some(reference) => format!("?ref={}", url_encoded(reference)),
            None => String::new(),
        };
        let request = Request {
            method: Method::GET,
            path: &self.path(&format!("contents/{}{query}", segments.join("/"))),
            body: None,
            accept: ACCEPT_RAW_FILE,
        };
        let response = self.attempt_with_retries(&request).await?;
        Ok(response.into_body().into())
    }

    async fn attempt_with_retries(&self, request: &Request<'_>) -> Result<Response, RequestError> {
        let mut retries = Retries::default();
        loop {
            match self.attempt(request).await {
                Ok(response) => return Ok(response),
                Err(error) => retries.wait_after(error).await?,
            }
        }
    }

    /// Makes one attempt, and turns any status that is not a success into an error.
    async fn attempt(&self, request: &Request<'_>) -> Result<Response, RequestError> {
        let response = match exchange(self.api()?, request).await {
            Ok(response) => response,
            Err(error) => return Err(unusable(&self.scrubbed(&innermost_message(&*error)))),
        };
        if response.status().is_success() {
            return Ok(response);
        }
        let reply = parse_json(&response).unwrap_or_default();
        let message = match reply["message"].as_str() {
            Some(message) => self.scrubbed(message),
            None => String::new(),
        };
        Err(RequestError::of_response(
            response.status(),
            response.headers(),
            message,
        ))
    }

    fn api(&self) -> Result<&Octocrab, RequestError> {
        self.api
            .as_ref()
            .map_err(|why| RequestError::NoClient(why.clone()))
    }

    /// Makes a message from outside fit for a public log: it masks the token, and cuts it short.
    fn scrubbed(&self, message: &str) -> String {
        match &self.token {
            Some(token) => shortened(&message.replace(token, "***"), MAX_MESSAGE_BYTES),
            None => shortened(message, MAX_MESSAGE_BYTES),
        }
    }
}

impl Repository {
    /// Reads `OWNER/NAME`. Both parts go into paths as they are, so neither may need escaping.
    fn parse(full_name: &str) -> Result<Self, RunError> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && url_encoded(part) == part;
        match full_name.split_once('/') {
            Some((owner, name)) if is_plain(owner) && is_plain(name) => Ok(Self {
                owner: owner.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err(RunError::launcher(
                format!("{} is not a repository's name.", quoted(full_name)),
                "Write it as OWNER/NAME.",
            )),
        }
    }
}

impl<'a> Request<'a> {
    fn json(method: Method, path: &'a str, body: Option<&'a Value>) -> Self {
        Self {
            method,
            path,
            body,
            accept: ACCEPT_JSON,
        }
    }
}

/// Sets octocrab up on top of reqwest, because its own HTTP client cannot use a proxy. A redirect
/// is safe to follow, as reqwest drops the token when the host changes.
fn connect(url: &str) -> Result<Octocrab, String> {
    let http = https::client()
        .connect_timeout(SILENCE_TIMEOUT)
        .read_timeout(SILENCE_TIMEOUT)
        .timeout(REQUEST_TIMEOUT)
        .build()
        .map_err(|error| with_sources(&error))?;
    Octocrab::builder()
        .base_uri(url)
        .and_then(|builder| builder.build_with_reqwest(http))
        .map_err(|error| {
            let why = innermost_message(&error);
            format!("the API's address is not usable: {why}")
        })
}

/// Sends a request and reads the whole response, whatever its status.
async fn exchange(
    api: &Octocrab,
    request: &Request<'_>,
) -> Result<Response, Box<dyn Error + Send + Sync>> {
    let head = http::Request::builder()
        .method(request.method.clone())
        .uri(request.path)
        .header(header::ACCEPT, request.accept);
    let outgoing = api.build_request(head, request.body)?;
    let (parts, body) = api.execute(outgoing).await?.into_parts();
    let body = Limited::new(body, MAX_REPLY_BYTES).collect().await?;
    Ok(Response::from_parts(parts, body.to_bytes()))
}

fn link_to_next_page(response: &Response) -> Option<&str> {
    let mut links = header_text(response.headers(), "link")?.split(',');
    links.find(|link| link.contains("rel=\"next\""))
}

/// Gives the cursor of a list that has no page numbers. It is still escaped for an address.
fn cursor_in(link: &str) -> Option<String> {
    let parameters: Vec<_> = link.split(['?', '&', '>']).collect();
    if parameters
        .iter()
        .any(|parameter| parameter.starts_with("page="))
    {
        return None;
    }
    let cursor = parameters
        .iter()
        .find_map(|parameter| parameter.strip_prefix("after="));
    cursor.map(str::to_owned)
}

fn parse_json(response: &Response) -> Result<Value, RequestError> {
    // GitHub answers some orders with "created" or "no content", and nothing more.
    if matches!(
        response.status(),
        StatusCode::CREATED | StatusCode::NO_CONTENT
    ) && response.body().is_empty()
    {
        return Ok(Value::Null);
    }
    serde_json::from_slice(response.body()).map_err(|_| unusable("GitHub's reply is not JSON"))
}

fn unusable(why: &str) -> RequestError {
    RequestError::NoUsableReply(why.to_owned())
}

/// Gives the message of an error's root cause, because octocrab's own may hold a backtrace.
fn innermost_message(error: &(dyn Error + 'static)) -> String {
    match error.source() {
        Some(source) => innermost_message(source),
        None => error.to_string(),
    }
}
