//! What a run observed of its own sandbox, before any of the candidate's code started.

use serde::{Deserialize, Serialize};

use crate::error::{Reason, RunError};

/// Each canary, with what it shows when it passes. A proof has all of them, in this order.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    pub engine: EngineFacts,
    /// The settings that the engine confirmed for the canaries' container.
    pub profile: serde_json::Value,
    pub canaries: Vec<Canary>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EngineFacts {
    pub id: String,
    pub version: String,
    pub kernel: String,
    pub architecture: String,
    pub storage: String,
    pub cgroup: String,
    pub security: Vec<String>,
    /// The one that this run's containers have.
    pub runtime: String,
    /// Whether the launcher named it.
    pub runtime_was_chosen: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Canary {
    pub name: String,
    pub finding: CanaryResult,
    /// Empty where it passed.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CanaryResult {
    Passed,
    Failed,
    /// The image or the runtime cannot show it. That is never a pass.
    Unsupported,
}

/// Whether a container runtime keeps containers off the host's kernel.
pub fn has_own_kernel(runtime: &str) -> bool {
    ["runsc", "kata"].iter().any(|name| runtime.contains(name))
}

impl Proof {
    pub fn with(&self, finding: CanaryResult) -> impl Iterator<Item = &Canary> {
        self.canaries
            .iter()
            .filter(move |canary| canary.finding == finding)
    }

    /// Why no verdict may rest on this sandbox, if there is a reason.
    pub fn objection(&self, requires_all: bool) -> Option<RunError> {
        let refusal = |cause, advice| RunError::new(Reason::BackendUnavailable, cause, advice);
        if !self
            .canaries
            .iter()
            .map(|canary| canary.name.as_str())
            .eq(CANARIES.map(|(name, _)| name))
        {
            return Some(RunError::bug("the sandbox's proof lacks a canary"));
        }
        let failed = self.with(CanaryResult::Failed).next().map(|Canary { name, detail, .. }| {
            let cause = format!("The sandbox is not as it was declared. The canary {name} found that {detail}.");
            refusal(cause, "Run holdout doctor, and look at the engine's settings and at any proxy in front of it.")
        });
        failed.or_else(|| {
            let Canary { name, detail, .. } = self.with(CanaryResult::Unsupported).next().filter(|_| requires_all)?;
            let cause = format!("The plan requires every canary, and {name} is unsupported: {detail}.");
            Some(refusal(
                cause,
                "Use an image with /bin/sh, cat and chmod. holdout doctor --image shows what it lacks.",
            ))
        })
    }
}
