//! Tests the plan of split tests that `holdout init` writes, by following what it prints.

use std::process::Command;

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::outcome::Outcome;
use crate::support::registry::Registry;
use crate::support::runner::Job;
use crate::support::{project, sha256, shell, succeed};

const PUBLIC_PLAN: &str = "candidate/.github/holdout.yaml";
const PRIVATE_PLAN: &str = "candidate-holdout/plan.yaml";
const WORKFLOW: &str = "candidate/.github/workflows/holdout.yml";

const SLUG: &str = "def slugify(text): return text.lower().replace(' ', '-')";
const WRONG_SLUG: &str = "def slugify(text): return text.lower()";
const UNITTEST: &str = "\
import unittest
from slug import slugify

class Slugs(unittest.TestCase):
    def test_words(self):
        self.assertEqual(slugify('Hello World'), 'hello-world')
";

fn unittest_project() -> Fixture {
    Fixture::new(&[("slug.py", SLUG), ("test_slug.py", UNITTEST)])
}

fn in_checkout(fixture: &Fixture, script: &str) -> Command {
    shell(script, &fixture.candidate(""))
}

/// Runs `holdout init` with a pinned image, which needs no engine.
fn init_without_engine(fixture: &Fixture, flags: &str) -> Command {
    let image = format!("python@sha256:{}", sha256(""));
    in_checkout(fixture, &format!("holdout init --image {image} {flags}"))
}

/// Runs the `holdout check` command that `printed` gives.
fn run_printed_check(fixture: &Fixture, printed: &str) -> Outcome {
    let mut lines = printed.lines();
    let command = lines.find(|line| line.contains("holdout check")).unwrap();
    Outcome::of(&mut in_checkout(fixture, &format!("{command} --json")))
}

fn read(fixture: &Fixture, path: &str) -> String {
    std::fs::read_to_string(fixture.path(path)).unwrap()
}

#[test]
fn the_printed_command_checks_a_project_with_the_packages_that_it_names() {
    let registry = Registry::start();
    registry.wheel("tea", "1.0", &[]);
    let requirements = format!(
        "-i {}/simple\ntea\nold; python_version < '3'",
        registry.origin
    );
    let fixture = Fixture::new(&[
        ("src/slug/__init__.py", &format!("import tea\n{SLUG}")),
        ("tests/test_slug.py", UNITTEST),
        ("requirements.txt", &requirements),
    ]);
    let script = "
        python3 -m venv --without-pip ../venv
        . ../venv/bin/activate
        holdout init --yes";
    let printed = succeed(&mut in_checkout(&fixture, script));
    assert!(!read(&fixture, PUBLIC_PLAN).contains("dockerfile"));
    assert!(!printed.contains("secrets"), "{printed}");

    run_printed_check(&fixture, &printed)
        .verified()
        .counts(1, 1, 1);
    fixture.write("src/slug/__init__.py", WRONG_SLUG);
    run_printed_check(&fixture, &printed).red();
}

#[test]
fn a_version_file_that_no_build_has_written_yet_goes_into_the_plan() {
    let code = format!("from ._version import __version__\n{SLUG}");
    let fixture = Fixture::new(&[
        ("slug/__init__.py", &code),
        ("test_slug.py", UNITTEST),
        (".gitignore", "_version.py"),
        (
            "pyproject.toml",
            "[tool.setuptools_scm]\nversion_file = 'slug/_version.py'",
        ),
    ]);
    let printed = succeed(&mut in_checkout(&fixture, "holdout init --yes"));
    run_printed_check(&fixture, &printed)
        .verified()
        .counts(1, 1, 1);

    fixture.write("slug/_version.py", "__version__ = '4.5.6'");
    succeed(&mut init_without_engine(&fixture, "--yes --force"));
    let plan = read(&fixture, PUBLIC_PLAN);
    assert!(plan.contains("4.5.6") && !plan.contains("0.0.0"), "{plan}");
}

#[test]
fn the_action_runs_the_plan_that_the_workflow_names_without_a_secret() {
    let fixture = unittest_project();
    succeed(&mut in_checkout(&fixture, "holdout init --yes"));
    let workflow = read(&fixture, WORKFLOW);
    assert!(!workflow.contains("secrets") && !workflow.contains("plan-repository"));
    let input = |name: &str| {
        let (_, rest) = workflow.split_once(&format!(" {name}: ")).unwrap();
        rest.lines().next().unwrap().trim_matches('"')
    };

    // The reusable workflow reads the base and the plan from checkouts of the default branch.
    fixture.commit(&[]);
    fixture.git(&["clone", ".", "../base"]);
    fixture.git(&["switch", "--create", "topic"]);
    fixture.pin_as(&format!("base/{}", input("manifest")), input("sha256"));
    let github = GitHub::plain();
    let run = || Job::new(&fixture, &github).input("base", "base").run();
    fixture.commit(&[("README.md", "A change that does no harm.")]);
    run().outcome.verified().counts(1, 1, 1);
    fixture.commit(&[("slug.py", WRONG_SLUG), ("test_slug.py", "")]);
    run().outcome.red();
}

#[test]
fn recording_after_init_adds_cases_and_moves_the_workflow_to_the_private_plan() {
    let fixture = unittest_project();
    let script = r#"
        holdout init --yes >&2
        plan=../candidate-holdout/plan.yaml
        pin=$(holdout plan record --out $plan --workflow .github/workflows/holdout.yml)
        holdout oracle --manifest $plan --sha256 "$pin" --base HEAD"#;
    Outcome::of(&mut in_checkout(&fixture, script))
        .verified()
        .counts(202, 202, 202)
        .has("/tests/split", 1)
        .says("now runs this plan");

    let pin = sha256(read(&fixture, PRIVATE_PLAN));
    let workflow = read(&fixture, WORKFLOW).replace('"', "");
    let inputs = format!(
        "manifest: plan.yaml\n      sha256: {pin}\n      \
         plan-repository: OWNER/candidate-holdout\n    secrets: {{HOLDOUT_PLAN_TOKEN:"
    );
    assert!(workflow.contains(&inputs), "{workflow}");
    assert!(!read(&fixture, PUBLIC_PLAN).contains("cases:"));
}

#[test]
fn the_workflow_stays_with_the_public_plan_until_the_private_one_differs() {
    let fixture = unittest_project();
    succeed(&mut init_without_engine(&fixture, ""));
    let pin_in_workflow = |plan: &str| {
        let script = format!("holdout plan pin {plan} --workflow {WORKFLOW}");
        let pin = succeed(&mut shell(&script, &fixture.path("")));
        let workflow = read(&fixture, WORKFLOW);
        assert!(workflow.contains(&pin));
        workflow
    };
    assert!(!pin_in_workflow(PRIVATE_PLAN).contains("plan-repository"));
    let edited = read(&fixture, PUBLIC_PLAN) + "      min_split: 1\n";
    fixture.write(".github/holdout.yaml", edited);
    assert!(!pin_in_workflow(PUBLIC_PLAN).contains("plan-repository"));
    assert!(pin_in_workflow(PRIVATE_PLAN).contains("plan-repository"));
}

#[test]
fn a_launcher_that_has_changed_follows_the_private_plan_too_or_gets_a_warning() {
    let fixture = unittest_project();
    succeed(&mut init_without_engine(&fixture, ""));
    let edited = read(&fixture, PRIVATE_PLAN) + "      min_split: 1\n";
    std::fs::write(fixture.path(PRIVATE_PLAN), edited).unwrap();
    let pinned = |example: &str, own_plan: &str, public_plan: &str| {
        let path = project(&format!("examples/workflows/{example}.yml"));
        let text = std::fs::read_to_string(path).unwrap();
        let text = text.replace(own_plan, public_plan);
        std::fs::write(
            fixture.path(WORKFLOW),
            text.replace("plan-repository", "# plan-repository"),
        )
        .unwrap();
        let script = format!("holdout plan pin {PRIVATE_PLAN} --workflow {WORKFLOW} 2>&1");
        let said = succeed(&mut shell(&script, &fixture.path("")));
        (said, read(&fixture, WORKFLOW).replace('"', ""))
    };

    let (said, workflow) = pinned("app", ".github/plan.yaml.age", ".github/holdout.yaml");
    assert!(
        said.contains("of the environment \"holdout\"") && !said.contains("Warning"),
        "{said}"
    );
    for line in [
        "manifest: plan.yaml",
        "plan-repository: OWNER/candidate-holdout",
        "HOLDOUT_PLAN_TOKEN: ",
        "HOLDOUT_APP_PRIVATE_KEY: ",
        "# the plan's pin",
    ] {
        assert!(workflow.contains(line), "{line}\n{workflow}");
    }

    let (said, workflow) = pinned("action-only", "widget.yaml", "base/.github/holdout.yaml");
    assert!(said.contains("every run would fail"), "{said}");
    assert!(workflow.contains("manifest: base/.github/holdout.yaml"));
}

#[test]
fn force_keeps_a_plan_that_has_changed() {
    let fixture = unittest_project();
    let kept_after_init = || {
        succeed(&mut init_without_engine(&fixture, "--force"));
        let script = "find candidate-holdout -name 'old-*' -exec cat {} +";
        succeed(&mut shell(script, &fixture.path("")))
    };
    assert_eq!([kept_after_init(), kept_after_init()], ["", ""]);
    std::fs::write(fixture.path(PRIVATE_PLAN), "recorded cases").unwrap();
    assert_eq!(kept_after_init(), "recorded cases");
    assert_eq!(read(&fixture, PRIVATE_PLAN), read(&fixture, PUBLIC_PLAN));
    fixture.write(".github/holdout.yaml", "edited settings");
    assert!(kept_after_init().contains("edited settings"));
}

#[test]
fn a_flag_that_names_a_place_keeps_the_plan_out_of_the_repository() {
    for (flags, has_split_tests) in [
        ("--plan-repository me/plans", true),
        ("--plan-dir ../candidate-holdout", true),
        ("--no-split-tests", false),
    ] {
        let fixture = unittest_project();
        succeed(&mut init_without_engine(&fixture, flags));
        assert!(!fixture.path(PUBLIC_PLAN).exists(), "{flags}");
        assert!(read(&fixture, WORKFLOW).contains("HOLDOUT_PLAN_TOKEN"));
        let plan = read(&fixture, PRIVATE_PLAN);
        assert_eq!(
            plan.contains("runner: unittest"),
            has_split_tests,
            "{flags}"
        );
    }
}

#[test]
fn unittest_takes_the_place_of_pytest_only_in_an_image_that_cannot_get_it() {
    let fixture = unittest_project();
    fixture.write("requirements.txt", "pytest");
    for (name, runner) in [("python", "pytest"), ("holdout-python", "unittest")] {
        let script = format!("holdout init --force --image {name}@sha256:{}", sha256(""));
        succeed(&mut in_checkout(&fixture, &script));
        let plan = read(&fixture, PUBLIC_PLAN);
        assert!(plan.contains(&format!("runner: {runner}\n")), "{plan}");
    }
}

#[test]
fn a_public_plan_that_exists_is_replaced_only_by_force() {
    let fixture = unittest_project();
    fixture.write(".github/holdout.yaml", "mine");
    let refused = init_without_engine(&fixture, "").output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert_eq!(read(&fixture, PUBLIC_PLAN), "mine");
    assert!(!fixture.path(PRIVATE_PLAN).exists() && !fixture.path(WORKFLOW).exists());

    succeed(&mut init_without_engine(&fixture, "--force"));
    assert!(read(&fixture, WORKFLOW).contains(&sha256(read(&fixture, PUBLIC_PLAN))));
}

#[test]
fn a_package_that_is_not_json_is_named_and_gets_no_plan() {
    let fixture = Fixture::new(&[("package.json", "{\"name\": \"a\",}"), ("index.js", "")]);
    let refused = init_without_engine(&fixture, "--yes").output().unwrap();
    let printed = String::from_utf8_lossy(&refused.stderr);
    assert_eq!(refused.status.code(), Some(2));
    assert!(printed.contains("package.json is not JSON"), "{printed}");
    assert!(!fixture.path(PUBLIC_PLAN).exists() && !fixture.path(PRIVATE_PLAN).exists());

    fixture.write("package.json", "\u{feff}{\"name\": \"a\"}\r\n");
    succeed(&mut init_without_engine(&fixture, "--yes"));
}
