//! Tests plans that are sealed, or that come from another repository.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::images::Registry;
use crate::support::engine::{OwnImage, Proxy};
use crate::support::fixture::{Fixture, SUM};
use crate::support::github::{GitHub, Trouble};
use crate::support::http::Response;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, project, succeed, tool};

const GROUPS: &str = "groups: [{name: a, module: sum.cjs, export: sum, cases: [{args: [hid, den], expected: hidden}]}]";

fn with_plan() -> Fixture {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    fixture.v1("node", GROUPS);
    fixture
}

fn seal(fixture: &Fixture, flags: &str) -> Command {
    let mut command = holdout();
    command
        .args(["plan", "seal"])
        .args(flags.split(' '))
        .current_dir(fixture.path(""));
    command
}

fn read(fixture: &Fixture, path: &str) -> String {
    std::fs::read_to_string(fixture.path(path)).unwrap()
}

#[test]
fn a_sealed_plan_may_be_committed_and_opens_only_with_its_key() {
    let fixture = with_plan();
    let pin = succeed(&mut seal(
        &fixture,
        "trusted/plan.yaml --new-key key --out candidate/plan.age",
    ));
    assert_eq!(pin, fixture.pinned().1);
    assert_eq!(
        fixture.path("key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    succeed(&mut seal(&fixture, "trusted/plan.yaml --new-key other"));
    let sealed = read(&fixture, "candidate/plan.age");
    fixture.commit(&[("plan.age", &sealed.replace('\n', "\r\n"))]);
    fixture
        .pin_as("candidate/plan.age", &pin)
        .run_with(&["--plan-key", "key"])
        .verified()
        .has("/binding/manifest", &pin);

    let key = read(&fixture, "key");
    fixture
        .run()
        .cannot_verify("LAUNCHER_INVALID")
        .says("its key is missing or empty");
    fixture
        .run_with(&["--plan-key", "other"])
        .cannot_verify("LAUNCHER_INVALID")
        .says("not sealed to this key");
    fixture
        .run_with(&["--plan-key", key.lines().last().unwrap()])
        .says("in place of its file")
        .never_says("AGE-SECRET");
    fixture.write("key", &key);
    fixture
        .run_with(&["--plan-key", "candidate/key"])
        .cannot_verify("MANIFEST_INVALID")
        .says("The key \"candidate/key\" is inside");
    fixture
        .run_with(&["--plan-key", "key"])
        .cannot_verify("CHECKOUT_REFUSED")
        .says("\"key\" in the checkout");
    fixture
        .pin_as(
            "candidate/plan.age",
            &crate::support::sha256(read(&fixture, "candidate/plan.age")),
        )
        .run()
        .says("that of the sealed file");
    fixture
        .pin_as("candidate/plan.age", &"0".repeat(64))
        .run_with(&["--plan-key", "key"])
        .says("does not match its pin");
    fixture.write("plan.age", &sealed[..sealed.len() - 60]);
    fixture
        .run_with(&["--plan-key", "key"])
        .cannot_verify("MANIFEST_INVALID")
        .says("damaged");
}

#[test]
fn the_age_program_and_holdout_open_each_others_files() {
    let fixture = with_plan();
    let age = |program: &str, flags: &str| {
        succeed(
            Command::new(std::path::Path::new(&tool("HOLDOUT_TEST_AGE")).with_file_name(program))
                .args(flags.split(' '))
                .current_dir(fixture.path("")),
        )
    };
    age("age-keygen", "-o key");
    let recipient = age("age-keygen", "-y key");
    let pin = succeed(&mut seal(
        &fixture,
        &format!("trusted/plan.yaml --recipient {recipient}"),
    ));
    assert_eq!(
        age("age", "-d -i key trusted/plan.yaml.age"),
        read(&fixture, "trusted/plan.yaml").trim()
    );
    age(
        "age",
        &format!("-r {recipient} -o binary.age trusted/plan.yaml"),
    );
    fixture
        .pin_as("binary.age", &pin)
        .run_with(&["--plan-key", "key"])
        .verified();
}

/// The sample was sealed once, and must open in every release. Its image exists nowhere.
#[test]
fn a_stored_sealed_plan_still_opens() {
    let fixture = with_plan();
    let samples = project("tests/samples");
    let pin = crate::support::sha256(std::fs::read(samples.join("holdout-v1.json")).unwrap());
    fixture.pin_as(samples.join("holdout-v1.json.age").to_str().unwrap(), &pin);
    Outcome::of(
        fixture
            .oracle()
            .arg("--plan-key")
            .arg(samples.join("sample.key")),
    )
    .cannot_verify("BACKEND_UNAVAILABLE")
    .counts(6, 0, 0);
}

#[test]
fn sealing_refuses_what_would_lose_something_or_not_open() {
    let fixture = with_plan();
    succeed(&mut seal(&fixture, "trusted/plan.yaml --new-key key"));
    std::fs::write(fixture.path("bad.yaml"), "protocol: holdout-v2").unwrap();
    let before =
        ["key", "trusted/plan.yaml", "trusted/plan.yaml.age"].map(|path| read(&fixture, path));
    for (flags, cause) in [
        ("trusted/plan.yaml --new-key key", "pass --key"),
        (
            "trusted/plan.yaml --key key --out trusted/plan.yaml",
            "not a sealed file",
        ),
        (
            "trusted/plan.yaml --key key --out plan.json.age",
            "another format",
        ),
        (
            "trusted/plan.yaml --recipient nobody",
            "not an age public key",
        ),
        ("trusted/plan.yaml --key bad.yaml", "not an age identity"),
        ("trusted/plan.yaml.age --key key", "sealed already"),
        (
            "trusted/plan.yaml --new-key candidate/key --out candidate/a/plan.age",
            "committed with it",
        ),
        ("bad.yaml --key key", "line 1"),
        ("trusted/plan.yaml", "--key"),
    ] {
        let output = seal(&fixture, flags).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && said.contains(cause),
            "{flags}: {said}"
        );
    }
    assert_eq!(
        before,
        ["key", "trusted/plan.yaml", "trusted/plan.yaml.age"].map(|path| read(&fixture, path))
    );
}

#[test]
fn the_action_holds_a_sealed_plan_only_in_memory_and_explains_a_missing_key() {
    let fixture = with_plan();
    let proxy = Proxy::plain();
    let pin = succeed(&mut seal(&fixture, "trusted/plan.yaml --new-key key"));
    let key = read(&fixture, "key");
    for path in ["key", "trusted/plan.yaml"] {
        std::fs::remove_file(fixture.path(path)).unwrap();
    }
    fixture.pin_as("trusted/plan.yaml.age", &pin);

    let github = GitHub::plain();
    let job = Job::new(&fixture, &github)
        .input("plan-key", &key.replace('\n', " "))
        .input("engine", &proxy.url());
    job.var("TMPDIR", fixture.path("home").to_str().unwrap())
        .run()
        .outcome
        .verified()
        .never_says("AGE-SECRET");
    assert!(!proxy.has_sent("AGE-SECRET") && !github.traffic().contains("AGE-SECRET"));
    let search = |text: &str| {
        Command::new("grep")
            .args(["-rqF", text])
            .arg(fixture.path(""))
            .status()
            .unwrap()
            .success()
    };
    assert!(search("exports.sum") && !search("expected: hidden"));

    let github = GitHub::plain();
    let step = Job::new(&fixture, &github).input("plan-key", " \n").run();
    step.outcome
        .cannot_verify("LAUNCHER_INVALID")
        .counts(0, 0, 0)
        .says("forks and Dependabot get no secrets");
    github.concluded("failure");
}

#[test]
fn a_plan_is_read_from_a_private_repository_with_a_token_of_its_own() {
    let fixture = with_plan();
    let plan = read(&fixture, "trusted/plan.yaml");
    let github = GitHub::new(move |request| {
        let is_right = request.path
            == "/api/v3/repos/acme/plans/contents/my%20plans/a.yaml?ref=v%2F1"
            && request.header("authorization") == "Bearer ghs_planToken"
            && request.header("accept") == "application/vnd.github.raw+json";
        let file = Response {
            status: 200,
            headers: Vec::new(),
            body: plan.clone().into(),
        };
        if !request.is("GET", "/acme/plans/") {
            return None;
        }
        let response = if is_right {
            file
        } else {
            Response::error(404, "Not Found")
        };
        Some(Trouble::Reply(response))
    });
    let job = || {
        let job = Job::new(&fixture, &github)
            .input("plan-repository", "acme/plans")
            .input("plan-ref", "v/1");
        job.input("manifest", "my plans/a.yaml")
            .input("plan-token", "ghs_planToken")
    };
    job().run().outcome.verified();
    assert_eq!(github.traffic().matches("ghs_planToken").count(), 1);
    job()
        .input("plan-token", "")
        .run()
        .outcome
        .cannot_verify("MANIFEST_INVALID")
        .says("404")
        .says("plan-token is empty");
    job()
        .input("sha256", &"0".repeat(64))
        .run()
        .outcome
        .cannot_verify("MANIFEST_INVALID")
        .says("does not match its pin");
    job()
        .input("plan-repository", "acme/../x")
        .run()
        .outcome
        .cannot_verify("LAUNCHER_INVALID")
        .says("OWNER/NAME");
    job()
        .input("plan-repository", "")
        .run()
        .outcome
        .cannot_verify("LAUNCHER_INVALID")
        .says("plan-repository is not");
}

#[test]
fn another_version_of_the_plan_in_the_tree_is_refused_unless_it_hides_nothing() {
    let fixture = with_plan();
    let older = read(&fixture, "trusted/plan.yaml")
        .replace("sum.cjs", "./sum.cjs")
        .replace("hid", "old")
        .replace('\n', "\r\n");
    fixture.commit(&[("docs/Old.YML", &older)]);
    fixture
        .run()
        .cannot_verify("CHECKOUT_REFUSED")
        .says("\"docs/Old.YML\"")
        .says("seal it");
    fixture.commit(&[
        (
            "docs/Old.YML",
            &older.replace("name: a", "name: a, public: true"),
        ),
        ("other.yaml", &older.replace("sum.cjs", "b.cjs")),
    ]);
    fixture.run().verified();
}

#[test]
fn the_action_pulls_a_private_image_with_its_inputs() {
    let fixture = Fixture::new(&[("lock", "first")]);
    let github = GitHub::plain();
    let digest = Registry::start(&fixture, false).push(&fixture);
    let registry = Registry::start(&fixture, true);
    let image = OwnImage(format!("{}/tool@{digest}", registry.address));
    crate::images::plan_with(&fixture, &image.0);
    let job = |password| {
        Job::new(&fixture, &github)
            .input("pull", "true")
            .input("registry-username", "reader")
            .input("registry-password", password)
    };
    job("guessed")
        .run()
        .outcome
        .cannot_verify("BACKEND_UNAVAILABLE")
        .never_says("guessed");
    job("open sesame")
        .run()
        .outcome
        .verified()
        .never_says("sesame");
}
