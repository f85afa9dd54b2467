//! Tests that a refusal names the limit or the type that it is about, and that its advice fits.

use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;
use crate::support::{holdout, sha256};

/// Gives all that `holdout plan check` prints about a plan with these bytes.
fn plan_check_output(name: &str, plan: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), plan).unwrap();
    let output = holdout()
        .args(["plan", "check", name])
        .current_dir(folder.path())
        .output()
        .unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn plan_with(group_keys: &str) -> String {
    let image = format!("a@sha256:{}", sha256(""));
    format!(
        "protocol: holdout-v1\nimage: {image}\nruntime: node\ngroups: [{{name: a, module: m.cjs, export: f, {group_keys}}}]"
    )
}

#[test]
fn a_regular_expression_that_is_too_large_is_not_called_invalid() {
    const LARGE: &str = "((SECRET|b){900}c){900}";
    let deep = format!("{}a{}", "(".repeat(300), ")".repeat(300));
    let message = "cases: [{throws: {message: 'PATTERN'}}]";
    let generator =
        "reference: {rev: base}, generate: {count: 1, args: [{type: string, pattern: 'PATTERN'}]}";
    for (keys, pattern, said) in [
        (message, LARGE, "limit of 10 MiB"),
        (message, "a{99999999999}", "limit of 10 MiB"),
        (message, &deep, "limit of 250 levels"),
        (message, "(?=SECRET)", "no look-around"),
        (
            "cases: [{schema: {items: {pattern: 'PATTERN'}}}]",
            LARGE,
            "limit of 10 MiB",
        ),
        (
            "cases: [{schema: {pattern: '(?<!a)PATTERN'}}]",
            LARGE,
            "limit of 10 MiB",
        ),
        (
            "cases: [{schema: {patternProperties: {'PATTERN': true}}}]",
            LARGE,
            "limit of 10 MiB",
        ),
        (generator, LARGE, "limit of 10 MiB"),
        (generator, "^a{70000}$", "limit of 64 KiB"),
    ] {
        let refusal = plan_check_output("plan.yaml", plan_with(&keys.replace("PATTERN", pattern)));
        assert!(
            refusal.contains(said) && !refusal.contains("SECRET"),
            "{keys} with {pattern:.30}: {refusal}"
        );
        assert!(
            plan_check_output("plan.yaml", plan_with(&keys.replace("PATTERN", "^a{9}$")))
                .contains("is valid")
        );
    }
}

#[test]
fn a_bad_byte_in_a_plan_is_named_by_its_line() {
    for name in ["plan.yaml", "plan.json"] {
        assert!(
            plan_check_output(name, b"{\n\"a\":\n\"caf\xe9\"}")
                .contains("at line 3, a byte is not UTF-8")
        );
    }
}

#[test]
fn an_answer_that_is_too_large_names_the_limit_that_it_passed() {
    let fixture = Fixture::new(&[
        (
            "m.cjs",
            "exports.f = (mebibytes) => 'x'.repeat(mebibytes << 20);",
        ),
        ("m.py", "def f(mebibytes): return 'x' * (mebibytes << 20)"),
    ]);
    let steps = |count| {
        format!(
            "steps: [{}]",
            vec!["{call: f, args: [3]}"; count].join(", ")
        )
    };
    for (runtime, module) in [("node", "m.cjs"), ("python", "m")] {
        let run = |case: &str| {
            let group = format!("{{name: a, module: {module}, public: true, cases: [{{{case}}}]}}");
            fixture
                .v1(
                    runtime,
                    &format!("case_timeout_secs: 60\ngroups: [{group}]"),
                )
                .run()
        };
        run("export: f, args: [16], expected: x")
            .red()
            .says("limit of 4 MiB")
            .never_says("16 MiB");
        run(&steps(6))
            .cannot_verify("INVALID_RESPONSE")
            .says("limit of 16 MiB")
            .never_says("4 MiB");
        run(&steps(5)).verified();
    }
    let group = "{name: a, command: [head, -c, '16777216', /dev/zero], public: true, cases: [{expected: {stdout: x}}]}";
    let outcome = fixture.v1("command", &format!("groups: [{group}]")).run();
    outcome
        .cannot_verify("INVALID_RESPONSE")
        .says("limit of 4 MiB")
        .never_says("16 MiB");
}

#[test]
fn a_slow_import_names_its_limit_and_the_key_that_raises_it() {
    let fixture = Fixture::new(&[("m.py", "import time\nprint('x' * 100_000)\ntime.sleep(600)")]);
    let outcome = fixture
        .v1(
            "python",
            "groups: [{name: a, module: m, export: f, cases: [{expected: 1}]}]",
        )
        .run();
    outcome
        .cannot_verify("LOAD_FAILED")
        .says("limit of 10 seconds. Do less on import, or raise case_timeout_secs");
}

fn verify(fixture: &Fixture) -> Outcome {
    Outcome::of(&mut fixture.with_plan(&["verify", "--base=HEAD"], "candidate"))
}

#[test]
fn a_script_with_crlf_line_ends_is_named_as_a_command_a_build_and_a_suite() {
    let fixture = Fixture::new(&[
        ("crlf.sh", "#!/bin/sh\r\ntrue\r\n"),
        ("lf.sh", "#!/bin/sh\nexit 127\n# \r\n"),
    ]);
    let command = |script: &str| {
        let group =
            format!("{{name: a, command: [{script}], cases: [{{expected: {{exit: 127}}}}]}}");
        fixture.v1("command", &format!("groups: [{group}]")).run()
    };
    command("./crlf.sh")
        .cannot_verify("LOAD_FAILED")
        .says("./crlf.sh is a script with CRLF line ends");
    command("./lf.sh").verified();

    let group = "groups: [{name: a, command: ['true'], cases: [{expected: {}}]}]";
    let build = |words: &str| {
        fixture
            .v1(
                "command",
                &format!("build: {{commands: [[{words}]]}}\n{group}"),
            )
            .run()
    };
    build("./crlf.sh")
        .cannot_verify("BUILD_FAILED")
        .says("CRLF line ends");
    build("sh, -e, crlf.sh")
        .cannot_verify("BUILD_FAILED")
        .says("\"crlf.sh\" is a script with CRLF line ends");
    build("sh, lf.sh")
        .cannot_verify("BUILD_FAILED")
        .never_says("CRLF");

    let suite = |script: &str| {
        verify(fixture.v1(
            "command",
            &format!(
                "suite: {{command: [{script}], restore: [{}]}}\n{group}",
                &script[2..]
            ),
        ))
    };
    suite("./crlf.sh")
        .cannot_verify("EXECUTION_FAILED")
        .says("CRLF line ends");
    suite("./lf.sh")
        .has("/verdict", "SUITE_FAILED")
        .never_says("CRLF");
}

#[test]
fn the_logs_of_a_suite_and_a_build_have_no_colour_codes() {
    let fixture = Fixture::new(&[(
        "paint",
        "#!/bin/sh\nprintf '\\033[1;31mFAILED\\033[0m here \\033[2J'; exit 1",
    )]);
    let group = "groups: [{name: a, command: ['true'], cases: [{expected: {}}]}]";
    let suite = verify(fixture.v1(
        "command",
        &format!("suite: {{command: [./paint], restore: [paint]}}\n{group}"),
    ));
    let build = fixture
        .v1(
            "command",
            &format!("build: {{commands: [[./paint]]}}\n{group}"),
        )
        .run();
    for outcome in [suite, build] {
        outcome
            .says(r"| FAILED here \u{1b}[2J")
            .never_says("31m")
            .never_says("\x1b");
    }
}
