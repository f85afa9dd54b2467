//! Holds what a stored record says of its run against the plan, and against the verdict that its events give.
//! A live run makes these facts itself, so only a record can have them wrong.

use holdout_protocol::digest::Digest;
use holdout_protocol::proof::Proof;

use super::read::Replayed;
use crate::evidence::EvidenceFlaw;
use crate::plan::ImageSource;
use crate::verdict::{Decision, Verdict};

impl Replayed {
    pub fn check_claims(&mut self) {
        let tally = &self.tally;
        let has_digests = self
            .header
            .iter()
            .flat_map(|header| [&header.tool_sha256, &header.workers_sha256])
            .all(|hex| Digest::from_hex(hex).is_some());
        let has_its_image = match (&tally.plan().image, tally.binding()) {
            (ImageSource::Pinned(image), Some(binding)) => image.to_string() == binding.image,
            _ => true,
        };
        let was_green = self
            .ending
            .as_ref()
            .is_some_and(|ending| ending.verdict == Verdict::Verified.name());
        let can_be_green = was_green && !tally.build_failed && !tally.load_failed;
        for (holds, otherwise) in [
            (
                has_digests && tally.proof().is_none_or(is_locked_down),
                EvidenceFlaw::Malformed,
            ),
            (has_its_image, EvidenceFlaw::OtherPlan),
            (
                can_be_green || tally.decide() != Decision::Verified,
                EvidenceFlaw::Altered,
            ),
        ] {
            if !holds {
                self.tally.reject(otherwise);
            }
        }
    }
}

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
