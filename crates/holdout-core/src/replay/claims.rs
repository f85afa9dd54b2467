//! Checks what a stored record says of its run against the plan, and against the verdict that its
//! events give. A live run makes these facts itself, so only a record can have them wrong.

use holdout_protocol::digest::Digest;
use holdout_protocol::proof::Proof;

use super::read::Replayed;
use crate::evidence::EvidenceFlaw;
use crate::plan::ImageSource;
use crate::verdict::{Decision, Verdict};

impl Replayed {
    /// Rejects the record if it claims something that no run of this plan would have written.
    pub fn check_claims(&mut self) {
        if !self.has_tool_digests() || !self.tally.proof().is_none_or(is_locked_down) {
            self.tally.reject(EvidenceFlaw::Malformed);
        } else if !self.has_image_of_plan() {
            self.tally.reject(EvidenceFlaw::OtherPlan);
        } else if !self.run_was_green() && self.tally.decide() == Decision::Verified {
            self.tally.reject(EvidenceFlaw::Altered);
        }
    }

    fn has_tool_digests(&self) -> bool {
        let Some(header) = &self.header else {
            return true;
        };
        Digest::from_hex(&header.tool_sha256).is_some()
            && Digest::from_hex(&header.workers_sha256).is_some()
    }

    fn has_image_of_plan(&self) -> bool {
        match (&self.tally.plan().image, self.tally.binding()) {
            (ImageSource::Pinned(image), Some(binding)) => image.to_string() == binding.image,
            _ => true,
        }
    }

    /// Tells whether the run itself said VERIFIED, and its code both built and loaded.
    fn run_was_green(&self) -> bool {
        let Some(ending) = &self.ending else {
            return false;
        };
        let details = self.tally.details();
        ending.verdict == Verdict::Verified.name() && !details.build_failed && !details.load_failed
    }
}

/// Tells whether the recorded container had limits, no network, a read-only root and no privileges.
fn is_locked_down(proof: &Proof) -> bool {
    let host = &proof.profile["HostConfig"];
    let has_limits = ["Memory", "PidsLimit", "NanoCpus"]
        .iter()
        .all(|limit| host[limit].as_i64() > Some(0));
    has_limits
        && host["NetworkMode"] == "none"
        && host["ReadonlyRootfs"] == true
        && host["Privileged"] != true
}
