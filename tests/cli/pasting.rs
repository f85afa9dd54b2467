//! Tests that every command in a summary can be pasted, by running it unchanged in a real shell.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::json;

use crate::support::engine::OwnImage;
use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, REPOSITORY};
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, image, random_word, sha256, succeed};

const GROUPS: &str =
    "groups: [{name: a, module: m, export: f, reference: {rev: base}, cases: [{args: [1]}]}]";

/// Finds the first line of `text` that begins with `start`, and runs it in a shell in `folder`.
#[track_caller]
fn paste(text: &str, start: &str, folder: &Path) -> Output {
    let line = text
        .lines()
        .find(|line| line.trim_start().starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no line starts with {start:?} in:\n{text}"));
    let program = Path::new(env!("CARGO_BIN_EXE_holdout"));
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    Command::new("sh")
        .args(["-c", line])
        .env_clear()
        .env("PATH", path)
        .current_dir(folder)
        .output()
        .unwrap()
}

/// Runs the `holdout plan approve` command in `text`, and gives the new pin that it prints.
#[track_caller]
fn paste_approval(text: &str, folder: &Path) -> String {
    let output = paste(text, "holdout plan approve", folder);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn workflow(pin: &str) -> String {
    format!("on: push\njobs:\n  a:\n    with:\n      sha256: '{pin}'\n")
}

#[test]
fn the_approval_in_a_terminal_names_the_plan_and_its_workflow() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n")]);
    let base = format!("--base={}", fixture.head());
    fixture.v1("python", GROUPS);
    fixture.plan(
        "the team's plan.yaml",
        std::fs::read(fixture.path("trusted/plan.yaml")).unwrap(),
    );
    let (plan, pin) = fixture.pinned();
    fixture.commit(&[
        ("m.py", "def f(n): return -n"),
        (".github/workflows/check.yml", &workflow(&pin)),
        (
            ".github/workflows/other.yml",
            &workflow(&sha256("another plan")),
        ),
    ]);
    let pin = paste_approval(&fixture.run_with(&[&base]).red().stderr, &fixture.path(""));
    assert_eq!(
        std::fs::read_to_string(fixture.candidate(".github/workflows/check.yml")).unwrap(),
        workflow(&pin)
    );
    fixture.pin_as(&plan, &pin).run_with(&[&base]).verified();
}

#[test]
fn the_approval_in_a_job_summary_runs_in_a_maintainers_checkout() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n")]);
    let (_, pin) = fixture.v1("python", GROUPS).pinned();
    let (_, name) = REPOSITORY.split_once('/').unwrap();
    let key = fixture.path(format!("{name}-holdout/plan.key"));
    std::fs::create_dir(key.parent().unwrap()).unwrap();
    succeed(
        holdout()
            .args(["plan", "seal"])
            .arg(fixture.path("trusted/plan.yaml"))
            .arg("--new-key")
            .arg(&key),
    );
    fixture.write(
        ".github/plan.yaml.age",
        std::fs::read(fixture.path("trusted/plan.yaml.age")).unwrap(),
    );
    fixture.commit(&[(".github/workflows/check.yml", &workflow(&pin))]);
    fixture.git(&["clone", ".", "../base"]);
    fixture.git(&["clone", ".", "../maintainer"]);
    fixture.commit(&[("m.py", "def f(n): return -n")]);

    let github = GitHub::plain();
    let job = Job::new(&fixture, &github)
        .input("base", "base")
        .input("manifest", "base/.github/plan.yaml.age");
    let step = job
        .input("plan-key", &std::fs::read_to_string(&key).unwrap())
        .run();
    step.outcome.red().never_says("AGE-SECRET-KEY");
    let new_pin = paste_approval(&step.summary, &fixture.path("maintainer"));
    let changed =
        std::fs::read_to_string(fixture.path("maintainer/.github/workflows/check.yml")).unwrap();
    assert!(new_pin != pin && changed == workflow(&new_pin));
}

#[test]
fn a_reproduction_runs_whole_and_keeps_a_secret_dockerfile_secret() {
    let fixture = Fixture::new(&[("m.py", "def f(text): return len(text)")]);
    let secret = random_word();
    let dockerfile = format!("FROM {}\nLABEL secret={secret}", image("python"));
    let text = format!(
        "it's `a` $HOME !! \\n \n\t ##[x] %s \u{202e}😀 {}",
        "long ".repeat(1000)
    );
    let cases = json!([{ "args": [text], "expected": -1, "public": true }, { "args": ["hidden"], "expected": 6 }]);
    let plan = json!({
        "protocol": "holdout-v1",
        "image": { "dockerfile": dockerfile },
        "runtime": "python",
        "groups": [{ "name": "a", "module": "m", "export": "f", "cases": cases }],
    });
    let github = GitHub::plain();
    let step = Job::new(fixture.plan("plan.json", plan.to_string()), &github).run();
    let _image = OwnImage(
        step.outcome.red().report["binding"]["image"]
            .as_str()
            .unwrap()
            .to_owned(),
    );
    let check_run = github.concluded("failure");
    for summary in [
        &step.outcome.stderr,
        &step.summary,
        check_run["output"]["summary"].as_str().unwrap(),
    ] {
        assert!(!summary.contains(&secret) && summary.contains("On another engine"));
        let outcome = Outcome::from_output(&paste(summary, "printf", &fixture.candidate("")));
        outcome
            .red()
            .counts(1, 1, 0)
            .has("/failures/0/actual", text.chars().count().to_string());
    }
}
