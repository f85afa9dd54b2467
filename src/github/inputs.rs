//! The action's inputs. The runner passes an unset one as an empty string, and does not enforce `required`.

use std::collections::BTreeMap;
use std::path::Path;

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::EngineChoice;

use crate::judge::{Choice, Place};

/// A test holds this list, `action.yml` and the docs equal.
const NAMES: &[&str] = &[
    "manifest",
    "sha256",
    "candidate",
    "branch",
    "base",
    "mode",
    "token",
    "check-name",
    "pull",
    "engine",
    "junit",
    "plan-repository",
    "plan-ref",
    "plan-token",
    "plan-key",
    "app-id",
    "app-private-key",
    "commit-status",
    "registry-username",
    "registry-password",
    "runtime",
    "evidence",
    "evidence-recipient",
    "sign-key",
    "attestation",
    "audience",
    "nonce",
    "lifetime-secs",
    "judge-url",
    "judge-key",
    "shard",
    "shard-folder",
    "shard-key",
];

/// It has no `Debug`, as some inputs are secrets.
pub(super) struct Inputs(BTreeMap<&'static str, String>);

impl Inputs {
    pub(super) fn from_environment() -> Self {
        let read = |name: &str| std::env::var_os(format!("INPUT_{}", name.to_ascii_uppercase()));
        Self(
            NAMES
                .iter()
                .filter_map(|&name| Some((name, read(name)?.to_string_lossy().trim().to_owned())))
                .collect(),
        )
    }

    pub(super) fn optional(&self, name: &str) -> Option<&str> {
        debug_assert!(NAMES.contains(&name));
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, RunError> {
        self.optional(name).ok_or_else(|| {
            RunError::launcher(
                format!("The input {name} is empty."),
                "Set it in the workflow.",
            )
        })
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool, RunError> {
        let value = self.optional(name).unwrap_or("false").to_ascii_lowercase();
        value.parse().map_err(|_| {
            RunError::launcher(
                format!("The input {name} is neither true nor false."),
                "Correct it.",
            )
        })
    }

    pub(super) fn candidate(&self) -> &Path {
        Path::new(self.optional("candidate").unwrap_or("candidate"))
    }

    pub(super) fn mode(&self) -> Result<Mode, RunError> {
        match self.optional("mode") {
            None | Some("oracle") => Ok(Mode::Oracle),
            Some("verify") => Ok(Mode::Suite),
            Some(_) => Err(RunError::launcher(
                "The input mode is neither oracle nor verify.",
                "Correct it.",
            )),
        }
    }

    pub(super) fn engine(&self) -> EngineChoice {
        let [url, runtime] =
            ["engine", "runtime"].map(|name| self.optional(name).map(str::to_owned));
        EngineChoice {
            url,
            runtime,
            patience: None,
        }
    }

    pub(super) fn judge(&self) -> Option<Choice> {
        let (url, key) = (
            self.optional("judge-url")?.to_owned(),
            self.optional("judge-key").map(str::to_owned),
        );
        let timeout = std::time::Duration::from_secs(Choice::DEFAULT_TIMEOUT_SECS.into());
        Some(Choice {
            place: Place::Endpoint { url, key },
            timeout,
        })
    }

    /// The name of the check run and of the commit status, and whether a check run is wanted.
    pub(super) fn check_name(&self) -> (String, bool) {
        let given = self.optional("check-name");
        (
            check_name(given.unwrap_or("holdout"), self.mode() == Ok(Mode::Suite)),
            given.is_some() || !self.0.contains_key("check-name"),
        )
    }
}

/// A suite's exit code can be forged, so it is never posted under the oracle's name.
pub(super) fn check_name(given: &str, is_suite: bool) -> String {
    if is_suite && !given.ends_with("-verify") {
        format!("{given}-verify")
    } else {
        given.to_owned()
    }
}
