//! What a run observed of its own sandbox, before any of the candidate's code started.

use serde::{Deserialize, Serialize};

use crate::fault::{Fault, Reason};

/// Each canary, with what it shows when it passes. A proof has all of them, in this order.
pub(crate) const CANARIES: [(&str, &str); 11] = [
    ("read_snapshot", "a file of the snapshot reads as it should"),
    ("write_tmp", "a file can be made in /tmp"),
    ("write_snapshot", "writing to the snapshot is denied"),
    ("create_in_snapshot", "making a file in the snapshot is denied"),
    ("chmod_snapshot", "chmod in the snapshot is denied"),
    ("mounts", "the mounts are the known ones, and read-only where declared"),
    ("environment", "there is no variable but the image's and holdout's"),
    ("network", "no interface is up but lo"),
    ("capabilities", "there is no capability in any set"),
    ("privileges", "the user is nobody, and can gain no privilege"),
    ("seccomp", "a seccomp filter is in force"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Proof {
    pub(crate) engine: EngineFacts,
    /// The settings that the engine confirmed for the canaries' container.
    pub(crate) profile: serde_json::Value,
    pub(crate) canaries: Vec<Canary>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EngineFacts {
    pub(crate) id: String,
    pub(crate) version: String,
    pub(crate) kernel: String,
    pub(crate) architecture: String,
    pub(crate) storage: String,
    pub(crate) cgroup: String,
    pub(crate) security: Vec<String>,
    /// The one that this run's containers have.
    pub(crate) runtime: String,
    /// Whether the launcher named it.
    pub(crate) runtime_was_chosen: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Canary {
    pub(crate) name: String,
    pub(crate) finding: Finding,
    /// Empty where it passed.
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Finding {
    Passed,
    Failed,
    /// The image or the runtime cannot show it. That is never a pass.
    Unsupported,
}

/// Whether a container runtime keeps containers off the host's kernel.
pub(crate) fn has_own_kernel(runtime: &str) -> bool {
    ["runsc", "kata"].iter().any(|name| runtime.contains(name))
}

impl Proof {
    pub(crate) fn with(&self, finding: Finding) -> impl Iterator<Item = &Canary> {
        self.canaries.iter().filter(move |canary| canary.finding == finding)
    }

    /// Why no verdict may rest on this sandbox, if there is a reason.
    pub(crate) fn objection(&self, requires_all: bool) -> Option<Fault> {
        let refusal = |cause, advice| Fault::new(Reason::BackendUnavailable, cause, advice);
        if !self.canaries.iter().map(|canary| canary.name.as_str()).eq(CANARIES.map(|(name, _)| name)) {
            return Some(Fault::bug("the sandbox's proof lacks a canary"));
        }
        let failed = self.with(Finding::Failed).next().map(|Canary { name, detail, .. }| {
            let cause = format!("The sandbox is not as it was declared. The canary {name} found that {detail}.");
            refusal(cause, "Run holdout doctor, and look at the engine's settings and at any proxy in front of it.")
        });
        failed.or_else(|| {
            let Canary { name, detail, .. } = self.with(Finding::Unsupported).next().filter(|_| requires_all)?;
            let cause = format!("The plan requires every canary, and {name} is unsupported: {detail}.");
            Some(refusal(
                cause,
                "Use an image with /bin/sh, cat and chmod. holdout doctor --image shows what it lacks.",
            ))
        })
    }
}
