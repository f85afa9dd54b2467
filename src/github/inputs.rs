//! Reads the action's inputs. The runner passes an unset input as an empty string and does not
//! enforce `required`, so both are dealt with here.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::EngineChoice;

use crate::judge::{Choice, Place};

/// The name of every input. A test checks that `action.yml` and the docs have the same list.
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
    "comment",
    "registry-username",
    "registry-password",
    "package-cache",
    "package-logins",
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

/// The inputs by name, trimmed. This type has no `Debug`, because some inputs are secrets.
pub(super) struct Inputs(BTreeMap<&'static str, String>);

impl Inputs {
    pub(super) fn from_environment() -> Self {
        let mut values = BTreeMap::new();
        for &name in NAMES {
            let variable = format!("INPUT_{}", name.to_ascii_uppercase());
            if let Some(value) = std::env::var_os(variable) {
                values.insert(name, value.to_string_lossy().trim().to_owned());
            }
        }
        Self(values)
    }

    /// Gives an input's value, or `None` if it is missing or empty.
    pub(super) fn optional(&self, name: &str) -> Option<&str> {
        debug_assert!(NAMES.contains(&name));
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub(super) fn is_set(&self, name: &str) -> bool {
        self.optional(name).is_some()
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, RunError> {
        self.optional(name).ok_or_else(|| {
            RunError::launcher(
                format!("The input {name} is empty."),
                "Set it in the workflow.",
            )
        })
    }

    /// Reads `true` or `false`, in any case. An empty input is false.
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
                "The input mode is neither oracle nor verify nor rerun.",
                "Correct it.",
            )),
        }
    }

    pub(super) fn is_suite(&self) -> bool {
        self.mode() == Ok(Mode::Suite)
    }

    pub(super) fn engine(&self) -> EngineChoice {
        EngineChoice {
            url: self.optional("engine").map(str::to_owned),
            runtime: self.optional("runtime").map(str::to_owned),
            patience: None,
        }
    }

    pub(super) fn judge(&self) -> Option<Choice> {
        let url = self.optional("judge-url")?.to_owned();
        let key = self.optional("judge-key").map(str::to_owned);
        Some(Choice {
            place: Place::Endpoint { url, key },
            timeout: Duration::from_secs(Choice::DEFAULT_TIMEOUT_SECS.into()),
        })
    }

    /// Gives the name of the check run and of the commit status.
    pub(super) fn check_name(&self) -> String {
        check_name(self.optional("check-name"), self.is_suite())
    }

    /// Tells whether to post a check run. Only a `check-name` that is present but empty turns it
    /// off.
    pub(super) fn wants_check_run(&self) -> bool {
        self.is_set("check-name") || !self.0.contains_key("check-name")
    }
}

/// Gives the name that a check is posted under, from the input `check-name`. A suite's name always
/// ends in `-verify`, because its exit code can be forged and so must not pass for the oracle's
/// verdict.
pub(super) fn check_name(given: Option<&str>, is_suite: bool) -> String {
    let name = given.unwrap_or("holdout");
    if is_suite && !name.ends_with("-verify") {
        format!("{name}-verify")
    } else {
        name.to_owned()
    }
}
