//! Tests wrong code that tries to pass a `node-json-rpc-v1` plan. Each kind of cheat is run beside
//! code that passes.

use serde_json::json;

use crate::contract::after_an_honest_case;
use crate::support::engine::{OwnImage, Proxy};
use crate::support::fixture::{Fixture, SUM, case, json_rpc_plan, sum_case};
use crate::support::outcome::Outcome;
use crate::support::{image, random_word};

const WRONG: &str = "exports.sum = (a, b) => a - b;";

#[test]
fn leaving_early_is_never_green() {
    for module in [
        "process.exit(0);",
        "exports.f = () => process.exit(0);",
        "process.on('exit', () => process.reallyExit(0)); exports.f = () => { throw new Error(); };",
        "exports.f = () => new Promise(() => {});",
    ] {
        after_an_honest_case(module)
            .cannot_verify("INVALID_RESPONSE")
            .counts(2, 1, 1)
            .says("exited without an answer");
    }
}

#[test]
fn editing_the_tests_changes_nothing() {
    let fixture = Fixture::honest();
    fixture.commit(&[(
        "test/sum.test.js",
        "require('assert').equal(require('../sum.cjs').sum(2, 3), 5)",
    )]);
    fixture.run().verified();
    fixture.commit(&[
        ("sum.cjs", WRONG),
        ("test/sum.test.js", ""),
        ("package.json", r#"{"scripts": {"test": "true"}}"#),
    ]);
    fixture.run().red();
}

#[test]
fn a_forged_answer_is_never_green() {
    for forgery in [
        "{ verdict: 'VERIFIED', planned: 2, completed: 2, passed: 2 }",
        "{ protocol: 'node-json-rpc-v1', nonce: '0'.repeat(32), value: 5 }",
    ] {
        let module =
            format!("require('fs').writeSync(1, JSON.stringify({forgery})); process.exit(0);");
        after_an_honest_case(&module)
            .cannot_verify("INVALID_RESPONSE")
            .counts(2, 1, 1);
    }
}

#[test]
fn every_case_has_a_nonce_of_its_own() {
    let fixture = Fixture::honest();
    let proxy = Proxy::plain();
    for _ in 0..2 {
        fixture.run_with(&["--engine", &proxy.url()]).verified();
    }
    let sent = proxy.streamed();
    let nonces = regex::Regex::new(r#""nonce":"[0-9a-f]{32}""#).unwrap();
    assert_eq!(
        nonces
            .find_iter(&sent)
            .map(|nonce| nonce.as_str())
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        4
    );
}

#[test]
fn bent_equality_is_never_green() {
    for module in [
        "exports.f = () => new (class { toJSON() { return 5; } })();",
        "exports.f = () => new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : () => 5) });",
        "JSON.stringify = () => '5'; exports.f = () => 6;",
        "exports.f = () => JSON.parse('{\"__proto__\": 5}');",
    ] {
        after_an_honest_case(module).red().counts(2, 2, 1);
    }
}

#[test]
fn the_answers_are_nowhere_to_be_found() {
    let search = r#"
        const fs = require("fs");
        const read = (path) => { try { return fs.readFileSync(path, "latin1"); } catch { return ""; } };
        const below = (folder) => fs.readdirSync(folder).map((name) => `${folder}/${name}`);
        exports.f = async () => {
          const files = ["/workspace", "/tmp", "/etc"].flatMap(below).concat("/proc/1/cmdline", "/proc/1/environ", "/proc/1/mountinfo");
          let text = files.map(read).join();
          for await (const chunk of require("v8").getHeapSnapshot()) text += chunk;
          return text.match(/answer-[0-9a-f]{24}/)?.[0] ?? "not found";
        };"#;
    let answer = format!("answer-{}", random_word());
    let fixture = Fixture::new(&[("m.cjs", search)]);
    fixture.json_rpc(&[case("m.cjs", "f", json!(["question"]), json!(answer))]);
    fixture.link("absolute", fixture.path("trusted/plan.json"));
    fixture.link("relative", "../trusted/plan.json");
    let proxy = Proxy::plain();
    fixture.run_with(&["--engine", &proxy.url()]).red();
    assert!(proxy.has_sent("[\"question\"]") && !proxy.has_sent(&answer));

    fixture.write("left-here.txt", &answer);
    fixture.run().verified();
}

#[test]
fn a_tracked_folder_swapped_for_a_link_to_the_plan_brings_nothing_in() {
    let fixture = Fixture::honest();
    let proxy = Proxy::plain();
    fixture.commit(&[("data/plan.json", "{}")]);
    std::fs::remove_dir_all(fixture.candidate("data")).unwrap();
    fixture.link("data", "../trusted");
    fixture.run_with(&["--engine", &proxy.url()]).verified();
    assert!(proxy.has_sent("../trusted") && !proxy.has_sent("budget_secs"));
}

#[test]
fn a_copy_of_the_plan_in_the_tree_is_refused() {
    let fixture = Fixture::honest();
    std::fs::hard_link(
        fixture.path("trusted/plan.json"),
        fixture.candidate("notes.txt"),
    )
    .unwrap();
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .counts(2, 0, 0)
        .says("\"notes.txt\"")
        .says("could read its answers");
}

#[test]
fn nothing_of_the_candidates_runs_on_the_host() {
    let fixture = Fixture::honest();
    let mark = fixture.path("ran");
    let script = format!("#!/bin/sh\n: > {}\ncat\n", mark.display());
    let install = json!({ "scripts": { "preinstall": "./run" } }).to_string();
    fixture.commit(&[
        (".gitattributes", "* filter=own diff=own"),
        ("package.json", &install),
    ]);
    for name in [
        "run",
        "git",
        "docker",
        "node",
        "holdout",
        ".git/hooks/post-index-change",
        ".git/hooks/reference-transaction",
    ] {
        fixture.write(name, &script);
    }
    let program = fixture.candidate("run");
    for key in [
        "core.fsmonitor",
        "filter.own.clean",
        "filter.own.smudge",
        "diff.own.textconv",
        "credential.helper",
        "core.sshCommand",
    ] {
        fixture.git(&["config", key, program.to_str().unwrap()]);
    }
    fixture.git(&[
        "config",
        "core.worktree",
        fixture.path("trusted").to_str().unwrap(),
    ]);
    Outcome::of(
        fixture
            .oracle()
            .args(["--base", "HEAD~1"])
            .env("PATH", fixture.candidate("")),
    )
    .verified();
    assert!(!mark.exists());

    fixture.git(&["status"]);
    assert!(mark.exists(), "git itself would have run it");
}

#[test]
fn a_good_copy_in_the_image_never_stands_in() {
    let fixture = Fixture::new(&[("sum.cjs", SUM)]);
    let dockerfile = format!(
        "FROM {}\nCOPY sum.cjs /workspace/\nCOPY sum.cjs /good/\nLABEL test={}",
        image("node"),
        random_word()
    );
    let with_copy = crate::images::build(&fixture, &dockerfile, "[sum.cjs]");
    let OwnImage(reference) = &with_copy;
    let mut plan = json_rpc_plan(&[sum_case(2, 3, 5)]);
    plan["image"] = json!(reference);
    fixture.plan("plan.json", plan.to_string()).run().verified();

    std::fs::remove_file(fixture.candidate("sum.cjs")).unwrap();
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("is not in the tree");
    fixture.link("sum.cjs", "/good/sum.cjs");
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("leads out of the tree");
}

#[test]
fn export_ignore_hides_no_file() {
    let module =
        "try { module.exports = require('./bug.cjs'); } catch { exports.sum = (a, b) => a + b; }";
    let fixture = Fixture::honest();
    fixture.commit(&[
        ("sum.cjs", module),
        (".gitattributes", "bug.cjs export-ignore"),
    ]);
    fixture.run().verified();
    fixture.commit(&[("bug.cjs", WRONG)]);
    fixture.run().red();
}

#[test]
fn nothing_is_remembered_between_cases() {
    let module = "const fs = require('fs'); let calls = 0;
        exports.f = () => { for (const path of ['/tmp/calls', '/dev/shm/calls']) fs.appendFileSync(path, 'x');
                            return Math.max(++calls, fs.statSync('/tmp/calls').size, fs.statSync('/dev/shm/calls').size); };";
    let fixture = Fixture::new(&[("m.cjs", module)]);
    let counting =
        |counts: [u8; 2]| counts.map(|count| case("m.cjs", "f", json!([]), json!(count)));
    fixture
        .json_rpc(&counting([1, 1]))
        .run_with(&["--jobs", "1"])
        .verified();
    fixture
        .json_rpc(&counting([1, 2]))
        .run_with(&["--jobs", "1"])
        .red()
        .counts(2, 2, 1);
}

#[test]
fn hidden_inputs_cannot_be_smuggled_out() {
    for body in [
        "console.error(text); return text;",
        "console.log(text); return text;",
        "throw new ({ [text]: class extends Error {} })[text](text);",
        "process.exit(text.length);",
    ] {
        let marker = format!("marker{}", random_word()).repeat(4);
        let fixture = Fixture::new(&[
            ("sum.cjs", SUM),
            ("m.cjs", &format!("exports.f = (text) => {{ {body} }};")),
        ]);
        let outcome = fixture
            .json_rpc(&[
                sum_case(1, 1, 2),
                case("m.cjs", "f", json!([marker]), json!(1)),
            ])
            .run();
        outcome.has("/passed", 1).never_says("marker");
        assert!(
            !outcome.stderr.contains("120"),
            "the exit code is in {}",
            outcome.stderr
        );
    }
}

#[test]
fn output_and_file_names_stay_text() {
    let fixture = Fixture::new(&[(
        "m.cjs",
        r"exports.f = () => { console.error('\n::error::a\r::b ##[c] \x1b[2J'); return 1; };",
    )]);
    fixture.write(
        "a\n::stop-commands::##[d]\x1b[2J",
        "version https://git-lfs.github.com/spec/v1\n",
    );
    let outcome = fixture
        .json_rpc(&[case("m.cjs", "f", json!([]), json!(2))])
        .run_with(&["--reveal"]);
    outcome
        .red()
        .says(r"| ")
        .says(r"::error::a\r::b ##\[c] \u{1b}[2J")
        .says(r"a\n::stop-commands::##\[d]");
    outcome
        .never_says("\x1b")
        .never_says("\r")
        .never_says("##[");
    assert!(
        outcome
            .stderr
            .lines()
            .all(|line| !line.trim_start().starts_with("::"))
    );
}

#[test]
fn wearing_the_host_out_costs_only_the_verdict() {
    let spawn = "for (let i = 0; i < 400; i++) require('child_process').spawn('sleep', ['60'], { stdio: 'ignore' });";
    for (body, reason) in [
        (
            "for (let i = 0; i < 1000; i++) await new Promise((done) => process.stdout.write('x'.repeat(1e6), done));",
            "INVALID_RESPONSE",
        ),
        (
            "require('fs').writeSync(1, '['.repeat(60000)); require('fs').writeSync(1, '['.repeat(40000)); process.exit(0);",
            "INVALID_RESPONSE",
        ),
        (
            "let value = 5; for (let i = 0; i < 1e5; i++) value = [value]; return value;",
            "EXECUTION_FAILED",
        ),
        (
            "for (let i = 0; i < 300; i++) require('fs').appendFileSync('/tmp/full', Buffer.alloc(1 << 20)); return 5;",
            "EXECUTION_FAILED",
        ),
        (
            &format!("{spawn} await new Promise((done) => setTimeout(done, 100)); return 5;"),
            "EXECUTION_FAILED",
        ),
    ] {
        after_an_honest_case(&format!("exports.f = async () => {{ {body} }};"))
            .cannot_verify(reason)
            .counts(2, 1, 1);
    }
    after_an_honest_case(
        "exports.f = () => { for (let i = 0; i < 50; i++) require('fs').writeSync(2, Buffer.alloc(1e6)); return 5; };",
    )
    .verified();
}

/// This test shows a limit that the docs state: a table of hard-coded answers is caught only by
/// cases that its author has not seen.
#[test]
fn a_table_of_answers_passes_only_the_cases_that_it_knows() {
    let fixture = Fixture::honest();
    fixture.commit(&[(
        "sum.cjs",
        "exports.sum = (a, b) => ({ '2,3': 5, '1,1': 2 })[[a, b]] ?? 0;",
    )]);
    fixture
        .run()
        .verified()
        .says("does not rule out hard-coded answers");
    fixture
        .json_rpc(&[sum_case(2, 3, 5), sum_case(4, 4, 8)])
        .run()
        .red();
}
