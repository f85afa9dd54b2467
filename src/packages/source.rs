//! Defines a source of packages: a Python index, or a Node registry.

use std::fmt;

use holdout_protocol::error::RunError;
use reqwest::Url;
use serde::Serialize;

use super::errors::unreadable;

/// An address without a login, a query or a last slash. So it has one spelling, and may be shown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Source(String);

impl Source {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let origin = url.origin().ascii_serialization();
        let path = url.path().trim_end_matches('/');
        matches!(url.scheme(), "http" | "https").then(|| Self(format!("{origin}{path}")))
    }

    /// Parses a source that the file at `path` names. The error leaves the text out, because it may
    /// hold a password.
    pub(super) fn named_in(path: &str, text: &str) -> Result<Self, RunError> {
        Self::parse(text)
            .ok_or_else(|| unreadable(path, "it names a source that is no http or https address"))
    }

    /// Gives the address of something below this source. `path` has to be encoded already.
    pub(super) fn join(&self, path: &str) -> Result<Url, RunError> {
        let url = Url::parse(&format!("{self}/{path}")).ok();
        url.filter(|url| self.holds(url.as_str()))
            .ok_or_else(|| unreadable(path, "it is no name of a package"))
    }

    /// Tells whether an address is this source's, or lies below it.
    pub(super) fn holds(&self, address: &str) -> bool {
        let rest = address.strip_prefix(&self.0);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
