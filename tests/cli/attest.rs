//! Tests signing a verdict, and checking the signature with `holdout attest verify`.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::support::fixture::{Fixture, SUM, sum_case};
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::runner::Job;
use crate::support::{holdout, succeed, tool};

const SIGN: [&str; 3] = [
    "--sign-key=key",
    "--attestation=signed",
    "--repository=acme/widget",
];

/// This script checks the envelope with an independent implementation of DSSE.
const OTHER_VERIFIER: &str = "
import json, sys
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey
envelope = Envelope.from_dict(json.load(open('signed')))
key = SSlibKey.from_crypto(load_pem_public_key(open(sys.argv[1], 'rb').read()), keyid=next(iter(envelope.signatures)))
envelope.verify([key], 1)
";

fn fixture_with_keys() -> Fixture {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    fixture.json_rpc(&[sum_case(1, 1, 2)]);
    for name in ["key", "other"] {
        succeed(holdout().args(["attest", "keygen"]).arg(fixture.path(name)));
    }
    fixture
}

/// Runs `holdout attest verify` with the right flags, and gives its exit code and stderr. Each of
/// `changes` adds or replaces a flag, and an empty value leaves the flag out.
fn verify(fixture: &Fixture, changes: &[(&str, &str)]) -> (Option<i32>, String) {
    let head = fixture.head();
    let pin = fixture.pinned().1;
    let right = [
        ("key", "key.pub"),
        ("repository", REPOSITORY),
        ("plan", &pin),
        ("commit", &head),
    ];
    let flags: std::collections::BTreeMap<_, _> =
        right.into_iter().chain(changes.iter().copied()).collect();
    let flags = flags
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(flag, value)| format!("--{flag}={value}"));
    let output = holdout()
        .args(["attest", "verify", "signed"])
        .args(flags)
        .current_dir(fixture.path(""))
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// Reads the signed envelope, and gives it with its decoded payload.
fn envelope(fixture: &Fixture) -> (Value, String) {
    let envelope: Value =
        serde_json::from_slice(&std::fs::read(fixture.path("signed")).unwrap()).unwrap();
    let payload = BASE64_STANDARD
        .decode(envelope["payload"].as_str().unwrap())
        .unwrap();
    (envelope, String::from_utf8(payload).unwrap())
}

#[test]
fn only_a_valid_verified_for_the_expected_values_exits_0() {
    let fixture = fixture_with_keys();
    fixture
        .run_with(&[&SIGN[..], &["--audience=deploy", "--nonce=n1"]].concat())
        .verified();
    let bound = [("audience", "deploy"), ("nonce", "n1")];
    assert_eq!(verify(&fixture, &bound).0, Some(0));
    let zeros = "0".repeat(64);
    for change in [
        ("key", "other.pub"),
        ("repository", "acme/other"),
        ("plan", &zeros),
        ("commit", &zeros[..40]),
        ("tree", &zeros),
        ("base", &zeros[..40]),
        ("image", "other"),
        ("tool", &zeros),
        ("audience", "other"),
        ("audience", ""),
        ("nonce", "n2"),
        ("nonce", ""),
    ] {
        let (exit, said) = verify(&fixture, &[bound[0], bound[1], change]);
        assert!(
            exit == Some(2) && said.contains(change.0),
            "{change:?}: {said}"
        );
    }
    let by_another = |key| {
        let mut python = Command::new("python3");
        python
            .env("PYTHONPATH", tool("HOLDOUT_TEST_DSSE"))
            .args(["-c", OTHER_VERIFIER, key])
            .current_dir(fixture.path(""));
        python.output().unwrap().status.success()
    };
    assert!(by_another("key.pub") && !by_another("other.pub"));
}

#[test]
fn a_red_verdict_cannot_be_made_green_and_a_changed_tree_names_no_commit() {
    let fixture = fixture_with_keys();
    fixture.commit(&[("sum.cjs", "exports.sum = () => 0;")]);
    fixture.run_with(&SIGN).red();
    assert_eq!(verify(&fixture, &[]).0, Some(1));
    let (mut forged, payload) = envelope(&fixture);
    forged["payload"] = json!(BASE64_STANDARD.encode(payload.replace("ORACLE_RED", "VERIFIED")));
    std::fs::write(fixture.path("signed"), forged.to_string()).unwrap();
    assert_eq!(verify(&fixture, &[]).0, Some(2));

    fixture.write("sum.cjs", SUM);
    let tree = fixture.run_with(&SIGN).verified().report["binding"]["tree"].clone();
    assert!(
        !envelope(&fixture).1.contains("gitCommit")
            && verify(&fixture, &[])
                .1
                .contains("not exactly that commit's")
    );
    assert_eq!(
        verify(
            &fixture,
            &[("commit", ""), ("tree", tree.as_str().unwrap())]
        )
        .0,
        Some(0)
    );
}

#[test]
fn keys_are_never_overwritten_nor_taken_from_the_checkout() {
    let fixture = fixture_with_keys();
    let key = std::fs::read_to_string(fixture.path("key")).unwrap();
    assert!(
        !holdout()
            .args(["attest", "keygen"])
            .arg(fixture.path("key"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(std::fs::read_to_string(fixture.path("key")).unwrap(), key);
    fixture.write("key", &key);
    fixture
        .run_with(&["--sign-key=candidate/key", SIGN[1], SIGN[2]])
        .has("/passed", 0)
        .says("inside the candidate's repository");
    fixture
        .run_with(&["--sign-key=key.pub", SIGN[1], SIGN[2]])
        .says("not its public half");
    fixture
        .run_with(&[SIGN[0], "--attestation=key", SIGN[2]])
        .says("neither a record nor an attestation");
    fixture.run_with(&SIGN).verified();
    fixture.run_with(&[&SIGN[..], &["--engine=/nowhere"]].concat());
    assert!(!fixture.path("signed").exists());
}

#[test]
fn the_action_signs_and_the_statement_says_no_more_than_the_report() {
    let fixture = fixture_with_keys();
    let github = GitHub::plain();
    fixture.v1(
        "node",
        "show: verdict\ngroups: [{name: a, module: sum.cjs, export: sum, cases: [{args: [1, 1], expected: 3}]}]",
    );
    let key = std::fs::read_to_string(fixture.path("key")).unwrap();
    let job = || {
        Job::new(&fixture, &github)
            .input("sign-key", &key)
            .input("attestation", "signed")
            .input("nonce", "7")
    };
    job()
        .run()
        .outcome
        .red()
        .never_says(key.lines().nth(1).unwrap());
    assert_eq!(verify(&fixture, &[("nonce", "7")]).0, Some(1));
    assert!(!envelope(&fixture).1.contains("completed"));
    job()
        .input("mode", "verify")
        .run()
        .outcome
        .cannot_verify("LAUNCHER_INVALID")
        .says("signs and records nothing");
}
