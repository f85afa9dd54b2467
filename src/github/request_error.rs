//! The ways in which a request to GitHub fails. A failed response is classified here, once, so
//! that no other code searches the text of an error.
//!
//! octocrab's `map_github_error` is not used. It reads a body of any size, and where a body has no
//! `message`, it takes all of the body as one, such as a proxy's page of HTML.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use holdout_protocol::text::quoted;
use http::{HeaderMap, StatusCode};

use crate::https::header_text;

/// How long GitHub asks a client to wait after a rate limit that names no time.
const DEFAULT_RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);

/// Why a request failed. The client has taken its token out of every text in here.
#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    /// Nothing was sent, because the client could not be set up.
    #[error("{0}")]
    NoClient(String),
    /// No reply came, or the reply could not be understood.
    #[error("{0}")]
    NoUsableReply(String),
    /// GitHub answered with a status that is not a success.
    #[error("GitHub answered {} {}", .status.as_u16(), quoted(.message))]
    Answered {
        status: StatusCode,
        message: String,
        cause: Cause,
    },
}

/// What a failed response says beyond its status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    RateLimit {
        wait: Duration,
    },
    /// The branch has no classic protection. Only the message tells this from the 404 that a
    /// reader gets who may not see the protection.
    BranchNotProtected,
    /// The account's plan lacks the feature for a private repository.
    NeedsPaidPlan,
    Other,
}

impl RequestError {
    /// Classifies a response that is not a success. `message` is the one in its body.
    pub(super) fn of_response(status: StatusCode, headers: &HeaderMap, message: String) -> Self {
        let cause = if let Some(wait) = rate_limit_wait(status, headers, &message) {
            Cause::RateLimit { wait }
        } else if message.contains("Branch not protected") {
            Cause::BranchNotProtected
        } else if message.starts_with("Upgrade to GitHub") {
            Cause::NeedsPaidPlan
        } else {
            Cause::Other
        };
        Self::Answered {
            status,
            message,
            cause,
        }
    }

    /// Turns the answer "not found" into `None`.
    pub(super) fn unless_missing<T>(result: Result<T, Self>) -> Result<Option<T>, Self> {
        match result {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            other => other.map(Some),
        }
    }

    pub(super) fn is_rate_limit(&self) -> bool {
        matches!(
            self,
            Self::Answered {
                cause: Cause::RateLimit { .. },
                ..
            }
        )
    }

    /// Gives the status that GitHub refused the request with, if it did.
    pub(super) fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Answered { status, .. } => Some(*status),
            Self::NoClient(_) | Self::NoUsableReply(_) => None,
        }
    }

    pub(super) fn cause(&self) -> Cause {
        match self {
            Self::Answered { cause, .. } => *cause,
            Self::NoClient(_) | Self::NoUsableReply(_) => Cause::Other,
        }
    }

    /// Tells whether GitHub may have carried the request out in spite of the error.
    pub(super) fn is_uncertain(&self) -> bool {
        match self {
            Self::NoClient(_) => false,
            Self::NoUsableReply(_) => true,
            Self::Answered { status, .. } => status.as_u16() >= 500,
        }
    }
}

/// Gives the time to wait if the response is a rate limit. A 403 may be a rate limit or a missing
/// permission, and sometimes only its message tells which.
fn rate_limit_wait(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    if status != StatusCode::FORBIDDEN && status != StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    let number = |name| header_text(headers, name)?.parse::<u64>().ok();
    if let Some(seconds) = number("retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    let is_quota_spent = number("x-ratelimit-remaining") == Some(0);
    if is_quota_spent && let Some(reset) = number("x-ratelimit-reset") {
        return Some(time_until_after(reset));
    }
    let is_rate_limit = status == StatusCode::TOO_MANY_REQUESTS
        || is_quota_spent
        || message.to_ascii_lowercase().contains("rate limit");
    is_rate_limit.then_some(DEFAULT_RATE_LIMIT_WAIT)
}

/// Gives the time from now until one second after a moment in Unix time.
fn time_until_after(moment: u64) -> Duration {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    Duration::from_secs(moment.saturating_sub(now.as_secs()).saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_response_is_classified_by_its_status_its_headers_and_its_message() {
        let wait = |seconds| Cause::RateLimit {
            wait: Duration::from_secs(seconds),
        };
        let retry_after = [("retry-after", "7")];
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "5")];
        let not_spent = [("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "5")];
        for (status, headers, message, cause) in [
            (
                404,
                &[][..],
                "Branch not protected",
                Cause::BranchNotProtected,
            ),
            (404, &[], "Not Found", Cause::Other),
            (403, &not_spent, "Resource not accessible", Cause::Other),
            (403, &not_spent, "A secondary Rate Limit", wait(60)),
            (403, &spent, "", wait(1)),
            (403, &retry_after, "", wait(7)),
            (429, &[], "", wait(60)),
            (503, &retry_after, "rate limit", Cause::Other),
        ] {
            let mut map = HeaderMap::new();
            for &(name, value) in headers {
                map.insert(name, value.parse().unwrap());
            }
            let code = StatusCode::from_u16(status).unwrap();
            let error = RequestError::of_response(code, &map, message.to_owned());
            assert_eq!(error.cause(), cause, "{error}");
            assert_eq!(
                error.to_string(),
                format!("GitHub answered {status} \"{message}\"")
            );
        }
    }
}
