//! The launcher's choice of a judge, and the one interface through which a run asks either kind.

use std::path::{Path, PathBuf};
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::judge::{JudgeRequest, JudgeResponse, JudgeSetup};

use super::codex::Codex;
use super::endpoint::Endpoint;

/// The judge that the launcher asked for, not yet checked. The type has no `Debug`, because it may
/// hold a key.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) place: Place,
    /// The time allowed for one request, its retries included.
    pub(crate) timeout: Duration,
}

/// Where the judge is: behind an HTTP API, or behind a program on the host.
#[derive(Clone)]
pub(crate) enum Place {
    Endpoint { url: String, key: Option<String> },
    Command(PathBuf),
}

/// A judge whose settings have been checked, and which can be asked.
pub(crate) enum Provider {
    Endpoint(Endpoint),
    Codex(Codex),
}

impl Choice {
    pub(crate) const DEFAULT_TIMEOUT_SECS: u16 = 120;

    /// Checks the choice, and gives its provider. `repository` is the candidate's checkout, inside
    /// which a judge's program must not lie.
    pub(crate) async fn open(&self, repository: &Path) -> Result<Provider, RunError> {
        match &self.place {
            Place::Endpoint { url, key } => {
                let endpoint = Endpoint::new(url, key.as_deref(), self.timeout)?;
                Ok(Provider::Endpoint(endpoint))
            }
            Place::Command(program) => {
                let codex = Codex::open(program, repository, self.timeout).await?;
                Ok(Provider::Codex(codex))
            }
        }
    }
}

impl Provider {
    /// Gives the provider's kind and digest, by which a record names its judge.
    pub(crate) fn setup(&self) -> &JudgeSetup {
        match self {
            Self::Endpoint(endpoint) => &endpoint.setup,
            Self::Codex(codex) => &codex.setup,
        }
    }

    /// Puts one request to the judge. A failure is a part of the response, so that it is recorded.
    pub(crate) async fn ask(&self, request: &JudgeRequest) -> JudgeResponse {
        match self {
            Self::Endpoint(endpoint) => endpoint.ask(request).await,
            Self::Codex(codex) => codex.ask(request).await,
        }
    }
}
