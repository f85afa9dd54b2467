//! What a run observed of its own sandbox, before any of the candidate's code started.
//!
//! A canary is one check that runs inside a locked-down container, such as trying to write to the
//! snapshot. The proof holds the result of each, so that a verdict rests on what was seen and not
//! only on what was asked of the engine.

use serde::{Deserialize, Serialize};

use crate::error::{Reason, RunError};

/// The name of each canary, with what it shows when it passes. A proof has all of them, in this
/// order.
pub const CANARIES: [(&str, &str); 11] = [
    ("read_snapshot", "a file of the snapshot reads as it should"),
    ("write_tmp", "a file can be made in /tmp"),
    ("write_snapshot", "writing to the snapshot is denied"),
    (
        "create_in_snapshot",
        "making a file in the snapshot is denied",
    ),
    ("chmod_snapshot", "chmod in the snapshot is denied"),
    (
        "mounts",
        "the mounts are the known ones, and read-only where declared",
    ),
    (
        "environment",
        "there is no variable but the image's and holdout's",
    ),
    ("network", "no interface is up but lo"),
    ("capabilities", "there is no capability in any set"),
    (
        "privileges",
        "the user is nobody, and can gain no privilege",
    ),
    ("seccomp", "a seccomp filter is in force"),
];

/// The evidence that a run's containers are locked down as holdout declared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    pub engine: EngineFacts,
    /// The settings that the engine confirmed for the canaries' container.
    pub profile: serde_json::Value,
    pub canaries: Vec<Canary>,
}

/// What the container engine says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EngineFacts {
    pub id: String,
    pub version: String,
    pub kernel: String,
    pub architecture: String,
    /// The engine's storage driver.
    pub storage: String,
    /// The version of the control groups that enforce the limits.
    pub cgroup: String,
    /// The engine's security options, such as seccomp.
    pub security: Vec<String>,
    /// The container runtime that this run's containers use, such as `runc`.
    pub runtime: String,
    /// Whether whoever started holdout named that runtime. Otherwise it is the engine's default.
    pub runtime_was_chosen: bool,
}

/// One check of the sandbox, and how it turned out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Canary {
    /// One of the names in [`CANARIES`].
    pub name: String,
    pub finding: CanaryResult,
    /// What the canary found. It is empty if the canary passed.
    pub detail: String,
}

/// How one canary turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CanaryResult {
    Passed,
    Failed,
    /// The image or the container runtime cannot run the check. Reports name it as unsupported, and
    /// it prevents a verdict only if the plan says `canaries: required`.
    Unsupported,
}

/// Tells whether a container runtime keeps containers off the host's kernel.
pub fn has_own_kernel(runtime: &str) -> bool {
    ["runsc", "kata"].iter().any(|name| runtime.contains(name))
}

impl Proof {
    /// Gives the canaries that had this result.
    pub fn with(&self, finding: CanaryResult) -> impl Iterator<Item = &Canary> {
        self.canaries
            .iter()
            .filter(move |canary| canary.finding == finding)
    }

    /// Says why no verdict may rest on this sandbox, if there is a reason. With `requires_all`, an
    /// unsupported canary is such a reason too.
    pub fn objection(&self, requires_all: bool) -> Option<RunError> {
        let names = self.canaries.iter().map(|canary| canary.name.as_str());
        if !names.eq(CANARIES.map(|(name, _)| name)) {
            return Some(RunError::bug("the sandbox's proof lacks a canary"));
        }
        if let Some(Canary { name, detail, .. }) = self.with(CanaryResult::Failed).next() {
            let cause = format!(
                "The sandbox is not as it was declared. The canary {name} found that {detail}."
            );
            let advice = "Run holdout doctor, and look at the engine's settings and at any proxy \
                          in front of it.";
            return Some(RunError::new(Reason::BackendUnavailable, cause, advice));
        }
        if requires_all
            && let Some(Canary { name, detail, .. }) = self.with(CanaryResult::Unsupported).next()
        {
            let cause =
                format!("The plan requires every canary, and {name} is unsupported: {detail}.");
            let advice = "Use an image with /bin/sh, cat and chmod. holdout doctor --image shows \
                          what it lacks.";
            return Some(RunError::new(Reason::BackendUnavailable, cause, advice));
        }
        None
    }
}
