//! Tests the `command` runtime, which judges a program by its exit code, output and files.

use crate::support::fixture::Fixture;
use crate::table::*;

#[test]
fn a_command_gets_its_input_and_is_judged_by_what_the_engine_saw() {
    let fixture = Fixture::new(&[("bin/tool", "#!/bin/sh\neval \"$1\"")]);
    let large = "y".repeat(300_000);
    let rows = [
        (
            r#"args: ['printf "%s|" "$2" "$A" "$B"', "it's $HOME"], env: {A: a}, expected: {stdout: "it's $HOME|a|plan|", stderr: ''}"#,
            PASS,
        ),
        (
            "args: [cat], stdin: <bytes AP8K>, expected: {stdout: <bytes AP8K>}",
            PASS,
        ),
        (
            &format!(
                "args: ['cat - in'], stdin: {large}, files: {{in: {large}}}, expected: {{stdout: {large}{large}}}"
            ),
            PASS,
        ),
        (
            &format!("args: ['true'], stdin: {large}, expected: {{}}"),
            PASS,
        ),
        (
            r#"args: ['cp "a b/it''s" out'], files: {"a b/it's": <bytes ACUnXP8t>}, expected: {files: {out: <bytes ACUnXP8t>, other: null}}"#,
            PASS,
        ),
        ("args: ['true'], expected: {files: {out: ''}}", WRONG),
        ("args: ['exit 3'], expected: {exit: 3}", PASS),
        (
            "args: ['echo a; exit 3'], expected: {stdout: \"a\\n\"}",
            WRONG,
        ),
        ("args: ['echo a'], expected: {stdout: a}", WRONG),
        (
            "args: ['echo a'], one_of: [{stdout: b}, {stdout: a}], compare: {trim: true}",
            PASS,
        ),
        (
            "args: ['head -c 100000000 /dev/zero'], expected: {}, case_timeout_secs: 60",
            PASS,
        ),
        (
            "args: ['head -c 100000000 /dev/zero'], expected: {stdout: ''}",
            "invalid_answer",
        ),
        (
            "args: ['sleep 100 & touch /tmp/left mine'], expected: {}",
            PASS,
        ),
        (
            "args: ['ls -A /tmp .'], expected: {stdout: \".:\\n\\n/tmp:\\ncase\\n\"}",
            PASS,
        ),
        (
            "args: ['trap \"\" TERM; sleep 100'], expected: {}, case_timeout_secs: 1",
            "timed_out",
        ),
        ("args: ['kill -9 $$'], expected: {}", CRASHED),
    ];
    assert_rows(
        &fixture,
        "command",
        "env: {B: plan}",
        "command: [bin/tool]",
        &rows,
    );
    assert_rows(
        &fixture,
        "command",
        "env: {B: plan}\nisolation: container",
        "command: [sh, bin/tool]",
        &rows[..2],
    );
}

#[test]
fn a_program_that_is_not_there_satisfies_no_expectation() {
    let fixture = Fixture::new(&[("plain", "not a program")]);
    for (program, cause) in [
        ("./gone", "is not in the tree"),
        ("./plain", "not an executable file"),
        ("gone", "PATH"),
    ] {
        let groups = format!(
            "groups: [{{name: a, command: [{program}], cases: [{{one_of: [{{exit: 126}}, {{exit: 127}}]}}]}}]"
        );
        fixture
            .v1("command", &groups)
            .run()
            .cannot_verify("LOAD_FAILED")
            .says(cause);
    }
}

#[test]
fn python_dash_m_runs_the_trees_module_and_not_the_images() {
    let fixture = Fixture::new(&[("src/base64.py", "print('ours', end='')")]);
    let group = "{name: a, command: [python3, -m, base64], cases: [{expected: {stdout: ours}}]}";
    let plan = format!(
        "{{protocol: holdout-v1, image: {}, runtime: command, groups: [{group}]}}",
        crate::support::image("python")
    );
    fixture.plan("plan.yaml", plan).run().verified();
}
