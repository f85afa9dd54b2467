//! Tests `runtime: http` on two services that others wrote: httpbin, and Kinto, which has accounts
//! and stores records.

use std::process::Command;

use crate::support::fixture::{Fixture, services_image};
use crate::support::{holdout, succeed, tool};

const HTTPBIN: &str =
    "{command: [python3, -m, flask, --app, httpbin, run, --port, '8000'], port: 8000}";

/// Makes a repository that holds a package's source, with a plan that has `rest` after its runtime.
fn holding(package: &str, files: &[(&str, &str)], rest: &str) -> Fixture {
    let fixture = Fixture::new(&[(".gitignore", "__pycache__")]);
    let source = format!("{}/{package}", tool("HOLDOUT_TEST_SERVICES"));
    succeed(
        Command::new("cp")
            .args(["-R", &source])
            .arg(fixture.candidate("")),
    );
    fixture.commit(files);
    let image = services_image();
    let plan = format!("protocol: holdout-v1\nimage: {image}\nruntime: http\n{rest}\n");
    fixture.plan("plan.yaml", plan);
    fixture
}

/// Imports a file into the fixture's plan, and pins that again.
fn import(fixture: &Fixture, name: &str, text: &str) {
    std::fs::write(fixture.path(name), text).unwrap();
    let words = [
        "plan",
        "import",
        name,
        "--public",
        "--out=trusted/plan.yaml",
    ];
    let pin = succeed(holdout().args(words).current_dir(fixture.path("")));
    fixture.pin_as("trusted/plan.yaml", &pin);
}

#[test]
fn each_kind_of_request_reaches_httpbin_as_written() {
    let groups = include_str!("../support/services/httpbin.yaml");
    let rest = format!("isolation: shared\nservice: {HTTPBIN}\n{groups}");
    let fixture = holding("httpbin", &[], &rest);
    fixture.run().verified().counts(4, 4, 4);

    fixture.replace(
        "httpbin/core.py",
        "r.set_cookie(key=key, value=value",
        "r.set_cookie(key=key, value='x'",
    );
    fixture
        .run()
        .red()
        .counts(4, 4, 3)
        .says("1. curl -i 'http://localhost:8000/cookies/set?flavour=plain'")
        .says("\"flavour\": \"x\"")
        .says("GET /cookies HTTP/1.1");
}

#[test]
fn a_redirect_that_is_followed_is_compared_with_the_bases() {
    let step = "{request: {path: '/cookies/set?a=b', follow: true}}";
    let group = format!(
        "{{name: a, public: true, reference: {{rev: base}}, cases: [{{steps: [{step}]}}]}}"
    );
    let fixture = holding(
        "httpbin",
        &[],
        &format!("service: {HTTPBIN}\ngroups: [{group}]"),
    );
    fixture.replace(
        "httpbin/core.py",
        "key=key, value=value,",
        "key=key, value=value, httponly=True,",
    );
    fixture.run_with(&["--base=HEAD"]).red().says("httponly");
}

#[test]
fn an_imported_hurl_file_passes_and_names_the_line_that_fails() {
    let fixture = holding(
        "httpbin",
        &[],
        &format!("service: {HTTPBIN}\nsuite: {{command: [pytest]}}"),
    );
    import(
        &fixture,
        "api.hurl",
        include_str!("../support/services/httpbin.hurl"),
    );
    fixture.run().verified();

    fixture.replace(
        "httpbin/core.py",
        "authenticated=True, user=user",
        "authenticated=1, user=user",
    );
    fixture.run().red().says("line 22: Signing in");
}

#[test]
fn kinto_is_like_its_base_until_a_bug_is_planted() {
    let settings = include_str!("../support/services/kinto.ini");
    let plan = include_str!("../support/services/kinto.yaml");
    let fixture = holding("kinto", &[("kinto.ini", settings)], plan);
    fixture.write("README", "no change in behaviour");
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .says("/json/data/last_modified");

    let resource = "kinto/core/resource/__init__.py";
    for (file, old, new, step) in [
        (
            "kinto/authorization.py",
            "class AuthorizationPolicy(core_authorization.AuthorizationPolicy):",
            "class AuthorizationPolicy(core_authorization.AuthorizationPolicy):\n    def permits(self, *_): return True",
            "another user reads it",
        ),
        (
            resource,
            "new_object = self.model.update_object(new_object)",
            "pass",
            "change it",
        ),
    ] {
        fixture.replace(file, old, new);
        fixture.run_with(&["--base=HEAD"]).red().says(step);
        fixture.git(&["checkout", "--", "kinto"]);
    }
}
