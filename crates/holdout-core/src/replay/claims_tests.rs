//! Each claim of a stored record is checked on its own.

use holdout_protocol::proof::CanaryResult;
use serde_json::json;

use super::read::Replayed;
use super::tests::{mixed, recorded, replayed};
use crate::evidence::{Event, EvidenceFlaw};
use crate::plan::testing::IMAGE;
use crate::verdict::testing::{Run, TREE, proof};

/// Makes a run that is bound to the plan's image, in a sandbox with this `HostConfig` setting.
fn sandboxed(letters: &str, key: &str, value: serde_json::Value) -> Run {
    let mut proof = proof(CanaryResult::Passed);
    proof.profile = json!({
        "HostConfig": { "Memory": 1, "PidsLimit": 1, "NanoCpus": 1, "NetworkMode": "none", "ReadonlyRootfs": true }
    });
    proof.profile["HostConfig"][key] = value;
    with_image(mixed(letters).with_proof(proof), IMAGE)
}

fn sound(letters: &str) -> Run {
    sandboxed(letters, "Privileged", json!(false))
}

fn with_image(mut run: Run, image: &str) -> Run {
    if let Event::Bound(binding) = &mut run.events[0].0 {
        binding.image = image.to_owned();
    }
    run
}

fn flaw(run: Run, edit: impl Fn(&mut Replayed)) -> Option<EvidenceFlaw> {
    let (plan, record) = recorded(run);
    let mut replayed = replayed(&plan, record);
    assert_eq!(replayed.tally.flaw(), None);
    let header = replayed.header.as_mut().unwrap();
    (header.tool_sha256, header.workers_sha256) = (TREE.to_string(), TREE.to_string());
    edit(&mut replayed);
    replayed.check_claims();
    replayed.tally.flaw()
}

#[test]
fn a_record_needs_its_digests_and_the_plans_image() {
    assert_eq!(flaw(sound("ppp"), |_| ()), None);
    assert_eq!(
        flaw(sound("ppp"), |record| record
            .header
            .as_mut()
            .unwrap()
            .tool_sha256
            .clear()),
        Some(EvidenceFlaw::Malformed)
    );
    assert_eq!(
        flaw(with_image(sound("ppp"), "other"), |_| ()),
        Some(EvidenceFlaw::OtherPlan)
    );
}

#[test]
fn a_record_of_a_weakened_sandbox_is_refused() {
    for (key, value) in [
        ("Memory", json!(0)),
        ("PidsLimit", json!(null)),
        ("NanoCpus", json!(-1)),
        ("NetworkMode", json!("host")),
        ("ReadonlyRootfs", json!(false)),
        ("Privileged", json!(true)),
    ] {
        assert_eq!(
            flaw(sandboxed("ppp", key, value), |_| ()),
            Some(EvidenceFlaw::Malformed),
            "{key}"
        );
    }
}

#[test]
fn events_that_give_a_green_must_be_those_of_a_green_run() {
    let was_red =
        |record: &mut Replayed| record.ending.as_mut().unwrap().verdict = "ORACLE_RED".to_owned();
    assert_eq!(flaw(sound("ppw"), was_red), None);
    assert_eq!(flaw(sound("ppp"), was_red), Some(EvidenceFlaw::Altered));
    assert_eq!(
        flaw(sound("ppp").and(Event::BuildFailed), |_| ()),
        Some(EvidenceFlaw::Altered)
    );
    assert_eq!(
        flaw(sound("ppp").and(Event::LoadFailed), |_| ()),
        Some(EvidenceFlaw::Altered)
    );
}
