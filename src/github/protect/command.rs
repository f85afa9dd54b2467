//! What the user asked `holdout protect` for. `audit.rs` and `ruleset.rs` carry it out.

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;

use crate::github::client::Client;

/// The App behind every workflow's token. Naming it as a check's source does not tell one workflow
/// from another.
pub(super) const ACTIONS_APP: u64 = 15368;

#[derive(Clone)]
pub(crate) struct Protect {
    pub(crate) api: Api,
    /// The protected branch, if it is not the default branch.
    pub(crate) branch: Option<String>,
    /// The name of the oracle's check, if the user gave one.
    pub(crate) check: Option<String>,
    /// The App that the user says is holdout's.
    pub(crate) app_id: Option<u64>,
    /// Whether the suite's check is to be required too.
    pub(crate) with_verify: bool,
}

/// Wraps the client, so that the command line can build a [`Protect`] but cannot make requests.
#[derive(Clone)]
pub(crate) struct Api(pub(super) Client);

impl Protect {
    /// Sets the command up for the repository `OWNER/NAME`, with every option at its default.
    pub(crate) fn new(
        repository: &str,
        api_url: Option<&str>,
        token: Option<&str>,
    ) -> Result<Self, RunError> {
        Ok(Self {
            api: Api(Client::new(api_url, token, repository)?),
            branch: None,
            check: None,
            app_id: None,
            with_verify: false,
        })
    }

    pub(in crate::github) fn client(&self) -> &Client {
        &self.api.0
    }

    /// Gives the name that the user gave for a mode's check. `--check` names only the oracle's.
    pub(super) fn named_check(&self, mode: Mode) -> Option<&str> {
        match mode {
            Mode::Oracle => self.check.as_deref(),
            Mode::Suite => None,
        }
    }
}
