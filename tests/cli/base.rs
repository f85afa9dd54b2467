//! Tests what a run says about failures on the base, and that a pull request cannot choose its own
//! base.

use serde_json::json;

use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;

/// Makes a fixture with a plan that needs the base, a checkout of `main` in the folder `base`, and
/// a topic branch that is one commit ahead.
pub(crate) fn with_base() -> Fixture {
    let fixture = Fixture::new(&[("setting", "trusted")]);
    fixture.git(&["clone", ".", "../base"]);
    fixture.git(&["switch", "--create", "topic"]);
    fixture.commit(&[("setting", "edited")]);
    let case = "{name: a, command: [cat, ./setting], cases: [{expected: {stdout: trusted}}]}";
    fixture.v1(
        "command",
        &format!("build: {{commands: [['true']], restore: [setting]}}\ngroups: [{case}]"),
    );
    fixture
}

#[test]
fn failures_are_counted_on_the_base_as_far_as_show_allows() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n not in (1, 3, 5)")]);
    fixture.git(&["clone", ".", "../base"]);
    fixture.commit(&[("m.py", "def f(n): return n == 5")]);
    let cases: Vec<_> = (1..=5)
        .map(|n| format!("{{args: [{n}], expected: true, public: {}}}", n <= 2))
        .collect();
    let plan = |show| {
        format!(
            "show: {show}\ngroups: [{{name: a, module: m, export: f, cases: [{}]}}]",
            cases.join(",")
        )
    };

    let outcome = fixture
        .v1("python", &plan("groups"))
        .run_with(&["--base", "HEAD~1"]);
    outcome
        .red()
        .has("/base", json!({ "failures": 4, "also_failing": 2 }))
        .says("Also failing on the base: 2 of 4 failures");
    outcome
        .has("/failures/0/fails_on_base", true)
        .has("/failures/1/fails_on_base", false);
    let outcome = fixture
        .v1("python", &plan("counts"))
        .run_with(&["--base-dir", "base"]);
    outcome.has(
        "/base",
        json!({ "failures": 2, "also_failing": 1, "hidden_failing": 2 }),
    );
    let outcome =
        fixture
            .v1("python", &plan("verdict"))
            .run_with(&["--base-dir", "base", "--base", "main"]);
    outcome.has("/base", json!({ "failures": 2, "also_failing": 1 }));
    fixture
        .run_with(&["--base", "nowhere"])
        .cannot_verify("BASE_UNAVAILABLE")
        .says("\"nowhere\" names no commit");
}

#[test]
fn the_advice_fits_what_the_base_did_and_only_that_is_said_of_it() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n != 1")]);
    let group =
        |name, keys| format!("{{name: {name}, module: m, export: f, public: true, {keys}}}");
    let groups = [
        group(
            "a",
            "cases: [{args: [1], expected: true}, {args: [2], expected: true}]",
        ),
        group(
            "later",
            "pending: true, cases: [{args: [1], expected: true}]",
        ),
    ];
    let outcome = fixture
        .v1("python", &format!("groups: [{}]", groups.join(",")))
        .run_with(&["--base=HEAD"]);
    outcome
        .red()
        .says("The base fails the same cases")
        .never_says("Fix the code");
    outcome
        .has("/failures/0/fails_on_base", true)
        .has("/failures/1/pending", true)
        .has("/failures/1/fails_on_base", ());
    fixture.write("m.py", "def f(n): return False");
    fixture
        .run_with(&["--base=HEAD"])
        .red()
        .says("Fix the code");
}

#[test]
fn a_replace_ref_does_not_swap_the_base() {
    let fixture = with_base();
    fixture.git(&[
        "replace",
        &fixture.git(&["rev-parse", "main:setting"]),
        &fixture.git(&["rev-parse", "topic:setting"]),
    ]);
    assert_eq!(fixture.git(&["show", "main:setting"]), "edited");
    fixture.run_with(&["--base", "main"]).verified();
}

#[test]
fn in_the_action_the_base_is_the_tip_of_the_protected_branch_and_nothing_else() {
    let fixture = with_base();
    let github = GitHub::plain();
    let job = || Job::new(&fixture, &github).input("base", "base");
    job()
        .run()
        .outcome
        .verified()
        .has("/binding/base", fixture.git(&["rev-parse", "main"]));
    for (job, cause) in [
        (job().input("base", ""), "no base was given"),
        (job().input("base", "candidate"), "not the tip of \"main\""),
        (
            job().input("branch", "release"),
            "not in a pull request into \"release\"",
        ),
        (
            job()
                .input("base", "candidate")
                .with("/pull_request/base/ref", "topic")
                .with("/pull_request/base/sha", fixture.head()),
            "into \"main\"",
        ),
    ] {
        job.run()
            .outcome
            .cannot_verify("BASE_UNAVAILABLE")
            .says(cause);
    }

    fixture.git(&["switch", "main"]);
    fixture.commit(&[("newer", "")]);
    fixture.git(&["switch", "topic"]);
    fixture.git(&["-C", "../base", "pull"]);
    job()
        .run()
        .outcome
        .cannot_verify("BASE_UNAVAILABLE")
        .says("Update the branch");
    fixture.v1(
        "command",
        "groups: [{name: a, command: ['true'], cases: [{expected: {}}]}]",
    );
    job()
        .run()
        .outcome
        .verified()
        .has("/binding/base", ())
        .says("The base was not used");
}

#[test]
fn github_is_asked_where_the_checkout_is_too_shallow_to_tell() {
    let fixture = with_base();
    fixture.commit(&[("more", "")]);
    fixture.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", fixture.candidate("").display()),
        "../shallow",
    ]);
    let status = |status| Trouble::Reply(Response::json(200, &json!({ "status": status })));
    let github = GitHub::troubled(
        "GET",
        "/compare/",
        vec![
            status("ahead"),
            status("diverged"),
            Trouble::Reply(Response::error(404, "no")),
        ],
    );
    let job = Job::new(&fixture, &github)
        .input("base", "base")
        .input("candidate", "shallow");
    job.run().outcome.verified();
    job.run()
        .outcome
        .cannot_verify("BASE_UNAVAILABLE")
        .says("does not contain the tip");
    job.run()
        .outcome
        .cannot_verify("BASE_UNAVAILABLE")
        .says("fetch-depth: 0");
}

#[test]
fn restore_does_not_hand_over_a_plan_that_the_base_holds() {
    let fixture = Fixture::new(&[("setting.yaml", "")]);
    let case = "{args: ['ls /workspace'], expected: {stdout: \"setting.yaml\\n\"}}";
    fixture.v1("command", &format!("build: {{commands: [['true']], restore: ['*.yaml']}}\ngroups: [{{name: a, command: [sh, -c], cases: [{case}]}}]"));
    let base = fixture.commit(&[(
        "plan.yaml",
        &std::fs::read_to_string(fixture.path("trusted/plan.yaml")).unwrap(),
    )]);
    fixture.git(&["rm", "plan.yaml", "setting.yaml"]);
    fixture.run_with(&["--base", &base]).verified();
}
