//! Carries a brief to a model and brings the transcript back. It knows neither whose an output is, nor what an answer
//! means.

mod codex;
mod endpoint;
mod process;

use std::path::{Path, PathBuf};
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::judge::{JudgeRequest, JudgeResponse, JudgeSetup};

use self::codex::Codex;
use self::endpoint::Endpoint;

/// As the launcher gave it. It has no `Debug`, as it holds a key.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) place: Place,
    /// For one request, with its retries.
    pub(crate) timeout: Duration,
}

#[derive(Clone)]
pub(crate) enum Place {
    Endpoint { url: String, key: Option<String> },
    Command(PathBuf),
}

pub(crate) enum Provider {
    Endpoint(Endpoint),
    Codex(Codex),
}

impl Choice {
    pub(crate) const DEFAULT_TIMEOUT_SECS: u16 = 120;

    pub(crate) async fn open(&self, repository: &Path) -> Result<Provider, RunError> {
        match &self.place {
            Place::Endpoint { url, key } => {
                Endpoint::new(url, key.as_deref(), self.timeout).map(Provider::Endpoint)
            }
            Place::Command(program) => Codex::open(program, repository, self.timeout)
                .await
                .map(Provider::Codex),
        }
    }
}

impl Provider {
    pub(crate) fn setup(&self) -> &JudgeSetup {
        match self {
            Self::Endpoint(endpoint) => &endpoint.setup,
            Self::Codex(codex) => &codex.setup,
        }
    }

    pub(crate) async fn ask(&self, brief: &JudgeRequest) -> JudgeResponse {
        match self {
            Self::Endpoint(endpoint) => endpoint.ask(brief).await,
            Self::Codex(codex) => codex.ask(brief).await,
        }
    }
}
