//! Tests that bad input gets exit code 2, one valid report, and a message that names the cause.

use std::process::Stdio;

use serde_json::json;

use crate::support::engine::Proxy;
use crate::support::fixture::{Fixture, json_rpc_plan, sum_case};
use crate::support::outcome::Outcome;
use crate::support::{holdout, sha256, succeed};

const VERSION_2: &[&str] = &["--schema-version", "2"];

#[track_caller]
fn assert_plan_is_refused(fixture: &Fixture, cause: &str) {
    fixture
        .run_with(VERSION_2)
        .cannot_verify("MANIFEST_INVALID")
        .counts(0, 0, 0)
        .unbound()
        .says(cause)
        .says("Next: ");
}

#[test]
fn a_bad_plan_is_refused_with_its_place_and_version_1_has_one_reason_for_all() {
    let fixture = Fixture::honest();
    let mut plan = json_rpc_plan(&[sum_case(1, 1, 2), sum_case(1, 1, 2)]);
    plan["cases"][1]["module"] = json!("../sum.cjs");
    assert_plan_is_refused(
        fixture.plan("plan.json", plan.to_string()),
        "line 1, in cases[1].module",
    );
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .has("/schema_version", 1)
        .counts(0, 0, 0);
}

#[test]
fn a_wrong_pin_says_so() {
    let fixture = Fixture::honest();
    let (path, pin) = fixture.pinned();
    assert_plan_is_refused(
        fixture.pin_as(&path, &sha256("other")),
        "does not match its pin",
    );
    assert_plan_is_refused(fixture.pin_as(&path, &pin[1..]), "64 hexadecimal digits");
    fixture
        .pin_as(&path, &format!("{}  {path}\n", pin.to_uppercase()))
        .run()
        .verified()
        .has("/binding/manifest", pin);
}

#[test]
fn the_plan_must_be_a_regular_file_outside_the_repository() {
    let fixture = Fixture::honest();
    let (path, pin) = fixture.pinned();
    assert_plan_is_refused(fixture.pin_as("trusted/none.json", &pin), "cannot be read");
    assert_plan_is_refused(fixture.pin_as("trusted", &pin), "not a regular file");
    succeed(std::process::Command::new("mkfifo").arg(fixture.path("pipe")));
    assert_plan_is_refused(fixture.pin_as("pipe", &pin), "not a regular file");
    std::fs::File::create(fixture.path("huge"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    assert_plan_is_refused(fixture.pin_as("huge", &pin), "64 MiB");

    std::fs::copy(fixture.path(path), fixture.candidate(".git/plan.json")).unwrap();
    std::os::unix::fs::symlink("candidate/.git", fixture.path("way-in")).unwrap();
    assert_plan_is_refused(
        fixture.pin_as("way-in/plan.json", &pin),
        "inside the candidate's repository",
    );
}

#[test]
fn a_folder_that_is_not_the_top_of_a_checkout_with_a_commit_is_refused() {
    let fixture = Fixture::honest();
    fixture.write("lib/a", "");
    fixture.git(&["init", "../empty"]);
    for (folder, cause) in [
        ("none", "cannot be opened"),
        ("home", "not a git checkout"),
        ("candidate/lib", "not its top"),
        ("empty", "no commit"),
    ] {
        let outcome = Outcome::of(fixture.with_plan(&["oracle"], folder).args(VERSION_2));
        outcome
            .cannot_verify("INFRASTRUCTURE_FAILED")
            .counts(2, 0, 0)
            .unbound()
            .says(cause);
    }
}

#[test]
fn a_missing_engine_is_named_and_docker_host_is_not_followed() {
    let fixture = Fixture::honest();
    let nowhere = format!("unix://{}", fixture.path("none.sock").display());
    for engine in [&nowhere, "ssh://builder"] {
        fixture
            .run_with(&["--schema-version=2", "--engine", engine])
            .cannot_verify("BACKEND_UNAVAILABLE")
            .unbound()
            .says(engine);
    }
    Outcome::of(fixture.oracle().env("HOLDOUT_ENGINE", &nowhere))
        .cannot_verify("EXECUTION_FAILED")
        .says("cannot be reached");
    Outcome::of(fixture.oracle().env("DOCKER_HOST", &nowhere)).verified();
    Outcome::of(
        fixture
            .oracle()
            .env("DOCKER_HOST", "set")
            .env("HOLDOUT_ENGINE", &nowhere),
    )
    .says("DOCKER_HOST is set");
}

#[test]
fn a_missing_image_is_not_pulled() {
    let fixture = Fixture::honest();
    let proxy = Proxy::plain();
    let mut plan = json_rpc_plan(&[sum_case(1, 1, 2)]);
    for name in ["registry.invalid/node", "../containers/json?", "UPPER"] {
        plan["image"] = json!(format!("{name}@sha256:{}", sha256("none")));
        let outcome = fixture.plan("plan.json", plan.to_string()).run_with(&[
            "--schema-version=2",
            "--engine",
            &proxy.url(),
        ]);
        outcome
            .cannot_verify("BACKEND_UNAVAILABLE")
            .counts(1, 0, 0)
            .says("holdout image pull");
    }
    assert!(proxy.requests("POST", "").is_empty());
}

#[test]
fn an_image_without_the_interpreter_is_the_machines_fault() {
    let fixture = Fixture::honest();
    let mut plan = json_rpc_plan(&[sum_case(1, 1, 2)]);
    plan["image"] = json!(crate::support::image("sh"));
    fixture
        .plan("plan.json", plan.to_string())
        .run_with(VERSION_2)
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("no program \"node\"");
}

#[test]
fn a_usage_error_gives_a_report_too() {
    let fixture = Fixture::honest();
    Outcome::of(holdout().arg("oracle"))
        .cannot_verify("EXECUTION_FAILED")
        .says("--manifest");
    fixture
        .run_with(&["--jobs", "0", "--schema-version", "2"])
        .cannot_verify("INFRASTRUCTURE_FAILED")
        .says("--jobs");
    fixture
        .run_with(&["--help"])
        .cannot_verify("EXECUTION_FAILED");
    assert!(succeed(holdout().args(["oracle", "--help"])).contains("--sha256"));
    assert_eq!(
        holdout().arg("unknown").output().unwrap().status.code(),
        Some(2)
    );
}

#[test]
fn a_pass_that_cannot_be_written_does_not_exit_0() {
    let fixture = Fixture::honest();
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    assert_eq!(
        fixture
            .oracle()
            .stdout(full)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .code(),
        Some(2)
    );
    fixture
        .run_with(&["--junit", "no/such/folder.xml"])
        .cannot_verify("EXECUTION_FAILED")
        .says("JUnit");
}

#[test]
fn a_holdout_v1_plan_gets_a_version_3_report_even_when_refused() {
    let fixture = Fixture::honest();
    let outcome = fixture.v1("node", "grops: []").run();
    outcome
        .cannot_verify("MANIFEST_INVALID")
        .has("/schema_version", 3)
        .has("/problem/blame", "plan");
    outcome.says("line 4").says("Did you mean \"groups\"?");
    fixture.v1(
        "node",
        "groups: [{name: a, module: sum.cjs, export: sum, cases: [{expected: 1}]}]",
    );
    fixture
        .run_with(VERSION_2)
        .cannot_verify("INFRASTRUCTURE_FAILED")
        .says("cannot describe");
}
