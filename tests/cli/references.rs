//! Tests where a reference comes from, what happens when it is not as pinned, and how a change is
//! approved.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use crate::support::fixture::Fixture;
use crate::support::github::{GitHub, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;
use crate::support::{holdout, succeed};

fn plan(reference: &str) -> String {
    format!(
        "groups: [{{name: a, module: m, export: f, public: true, reference: {{{reference}}}, cases: [{{args: [1]}}]}}]"
    )
}

#[test]
fn one_command_approves_a_change_and_the_old_answer_stays_right() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n")]);
    let base = fixture.head();
    let head = fixture.commit(&[("m.py", "def f(n): raise KeyError(n)")]);
    let flags = ["--base", &base];
    fixture
        .v1("python", &plan("rev: base"))
        .run_with(&flags)
        .red()
        .says(&format!("holdout plan approve trusted/plan.yaml {head}\n"));
    let pin = succeed(
        holdout()
            .args(["plan", "approve"])
            .arg(fixture.path("trusted/plan.yaml"))
            .arg(&head),
    );
    fixture
        .pin_as("trusted/plan.yaml", &pin)
        .run_with(&flags)
        .verified();
    fixture.write("m.py", "def f(n): return 1");
    fixture.run_with(&flags).verified();
    fixture.write("m.py", "def f(n): return 2");
    fixture.run_with(&flags).red();
}

#[test]
fn a_folder_must_have_its_digest_and_its_errors_stay_private() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n + 1")]);
    let file = fixture.path("trusted/solution/right.py");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let pinned = |source| {
        std::fs::write(&file, source).unwrap();
        let digest = succeed(
            holdout()
                .args(["plan", "digest"])
                .arg(file.parent().unwrap()),
        );
        fixture.v1(
            "python",
            &plan(&format!(
                "path: solution, sha256: '{digest}', module: right, export: g"
            )),
        )
    };
    pinned("def g(n): return 1 + n").run().verified();
    std::fs::write(&file, "def g(n): return n").unwrap();
    fixture
        .run()
        .cannot_verify("REFERENCE_CHANGED")
        .counts(1, 0, 0);
    pinned("def g(SECRET")
        .run()
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .never_says("SECRET");
    fixture.run_with(&["--reveal"]).says("SECRET");
    std::fs::remove_dir_all(file.parent().unwrap()).unwrap();
    fixture
        .run()
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("is missing");
}

#[test]
fn a_commit_must_be_there_and_be_what_its_id_says() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n")]);
    fixture
        .v1("python", &plan("rev: base"))
        .run()
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("--base");
    fixture
        .v1("python", &plan(&format!("rev: {}", "a".repeat(40))))
        .run()
        .cannot_verify("REFERENCE_UNAVAILABLE");

    fixture
        .v1("python", &plan(&format!("rev: '{}'", fixture.head())))
        .run()
        .verified();
    fixture.commit(&[("m.py", "def f(n): return 2")]);
    let [old, new] = ["HEAD~1:m.py", "HEAD:m.py"].map(|name| {
        let id = fixture.git(&["rev-parse", name]);
        fixture.candidate(format!(".git/objects/{}/{}", &id[..2], &id[2..]))
    });
    std::fs::remove_file(&old).unwrap();
    std::fs::copy(new, old).unwrap();
    fixture.run().cannot_verify("REFERENCE_CHANGED");
}

#[test]
fn a_reference_without_the_function_stops_only_a_group_that_counts() {
    let fixture = Fixture::new(&[("m.py", "def old(): return 1")]);
    fixture.write("m.py", "def old(): return 1\ndef f(n): return n");
    let outcome = fixture
        .v1("python", &plan("rev: base"))
        .run_with(&["--base=HEAD"]);
    outcome
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("no function named f");
    let counted = "[{name: old, module: m, export: old, cases: [{expected: 1}]}, {pending: true, ";
    let outcome = fixture
        .v1("python", &plan("rev: base").replacen("[{", counted, 1))
        .run_with(&["--base=HEAD"]);
    outcome
        .verified()
        .has("/pending/completed", 0)
        .says("The pending group \"a\" could not run");
}

#[test]
fn the_action_gets_a_commit_that_no_checkout_has_from_github() {
    let fixture = Fixture::new(&[
        ("m.py", "from step import STEP\ndef f(n): return n + STEP"),
        ("step.py", "STEP = 2"),
    ]);
    let commit = "c".repeat(40);
    let missing = "d".repeat(40);
    let file =
        |path, id: &str| json!({ "type": "blob", "mode": "100644", "path": path, "sha": id });
    let files = [
        file("m.py", &fixture.git(&["rev-parse", "HEAD:m.py"])),
        file("step.py", &missing),
    ];
    let mut steps = ["STEP = 1 + 1", "STEP = 3"].into_iter();
    let github = GitHub::new(move |request| {
        let reply = match request.path.split_once("/git/")?.1 {
            path if path.starts_with("trees/cccc") => {
                Response::json(200, &json!({ "truncated": false, "tree": files }))
            }
            path if path.starts_with("blobs/dddd")
                && let Some(step) = steps.next() =>
            {
                Response::json(
                    200,
                    &json!({ "encoding": "base64", "content": BASE64_STANDARD.encode(step) + "\n" }),
                )
            }
            _ => Response::error(404, "Not Found"),
        };
        Some(Trouble::Reply(reply))
    });
    fixture.v1("python", &plan(&format!("rev: {commit}")));
    let job = Job::new(&fixture, &github);
    job.run().outcome.verified();
    assert!(job.run().summary.contains(&format!(
        "holdout plan approve trusted/plan.yaml {}",
        fixture.head()
    )));
    job.run()
        .outcome
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("GitHub did not supply it");
}
