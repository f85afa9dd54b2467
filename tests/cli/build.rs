//! Tests a plan's `build`, which runs in the sandbox on a copy of the tree in which nothing can
//! stand in for the source.

use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;

const COMPILER: &str =
    "#!/bin/sh\nif grep -q emit config; then mkdir -p dist && cp source dist/out; fi";
const READS_OUTPUT: &str =
    "groups: [{name: a, command: [cat, dist/out], cases: [{expected: {stdout: right}}]}]";

fn project() -> Fixture {
    Fixture::new(&[
        ("compile", COMPILER),
        ("config", "emit"),
        ("source", "right"),
    ])
}

#[test]
fn a_committed_output_or_an_edited_setting_cannot_stand_in_for_the_source() {
    let fixture = project();
    let base = fixture.head();
    fixture.v1(
        "command",
        &format!("build: {{commands: [[./compile]], outputs: [dist], restore: [config, compile]}}\n{READS_OUTPUT}"),
    );
    fixture.run().cannot_verify("BASE_UNAVAILABLE");
    fixture.commit(&[("config", "off")]);
    let proxy = Proxy::plain();
    fixture
        .run_with(&["--base", &base, "--engine", &proxy.url()])
        .verified();
    proxy.assert_nothing_is_left();
    assert!(!fixture.candidate("dist").exists());

    fixture.commit(&[("source", "wrong"), ("dist/out", "right")]);
    fixture
        .run_with(&["--base", &base])
        .red()
        .says("The base passes every hidden case");
    fixture
        .v1(
            "command",
            &format!("build: {{commands: [[./compile]], outputs: [dist]}}\n{READS_OUTPUT}"),
        )
        .run()
        .red();
    fixture
        .v1(
            "command",
            &format!("build: {{commands: [[./compile]]}}\n{READS_OUTPUT}"),
        )
        .run()
        .verified();
}

#[test]
fn cases_see_the_result_and_the_plans_links_read_only() {
    let cases = "[{args: ['cat /workspace/dist/out /workspace/users'], expected: {}}, {args: ['touch /workspace/dist/out'], expected: {exit: 1}}]";
    let plan = format!(
        "build: {{commands: [[./compile]]}}\nlinks: {{users: /etc/passwd}}\ngroups: [{{name: a, command: [sh, -c], cases: {cases}}}]"
    );
    project().v1("command", &plan).run().verified();
}

#[test]
fn a_build_that_fails_shows_its_log_and_no_case_is_asked() {
    let fixture = project();
    for (build, cause) in [
        // Both commands of the script write to stderr, because the engine keeps no order between
        // two streams.
        (
            "commands: [[sh, -c, 'seq 100000 >&2; echo error $((6 * 7)) >&2; exit 3'], [./compile]]",
            "error 42",
        ),
        (
            "commands: [[sleep, '100']], timeout_secs: 1",
            "ran past the build's limit",
        ),
        (
            "commands: [[sh, -c, 'head -c 9000000 /dev/zero >big']], size_mib: 4",
            "No space left",
        ),
        ("commands: [[./gone]]", "is missing, or is not executable"),
    ] {
        let outcome = fixture
            .v1("command", &format!("build: {{{build}}}\n{READS_OUTPUT}"))
            .run();
        outcome
            .cannot_verify("BUILD_FAILED")
            .counts(1, 0, 0)
            .says(cause)
            .has("/problem/blame", "candidate");
    }
    let outcome = fixture
        .v1(
            "command",
            &format!("build: {{commands: [[tsc]]}}\n{READS_OUTPUT}"),
        )
        .run();
    outcome
        .cannot_verify("BACKEND_UNAVAILABLE")
        .says("no program \"tsc\"");
}
