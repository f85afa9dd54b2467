//! Tests the evidence record, and `holdout explain`, which decides the verdict again from it.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, project, sha256, succeed, tool};

const RECORD: &str = "--evidence=record";

fn explain(fixture: &Fixture, record: &str, flags: &[&str]) -> Outcome {
    Outcome::of(
        fixture
            .with_plan(&["explain", record, "--engine=/nowhere"], "candidate")
            .args(flags),
    )
}

/// Makes a fixture with `source` as its module, and four cases that expect `f` to double a number.
fn doubling(source: &str) -> Fixture {
    let fixture = Fixture::new(&[("m.py", source)]);
    let cases = "{args: [1], expected: 2, public: true}, {args: [2], expected: 4}, {args: [3], expected: 6}, {args: [4], expected: 8}";
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, cases: [{cases}]}}]"),
    );
    fixture
}

#[test]
fn explain_gives_the_runs_own_report_shows_hidden_failures_and_reruns_one() {
    let fixture = Fixture::new(&[("m.py", "def f(text): return text.upper()")]);
    let cases = "{args: [a], public: true}, {args: [SECRET], expected: SECRET}, {args: [1], throws: {}}, {args: [exit], expected: EXIT}";
    let fresh = "reference: {rev: base}, generate: {count: 5, args: [{pattern: '^x[a-c]{3}$'}], public: true}";
    fixture.v1(
        "python",
        &format!(
            "show: groups\ngroups: [{{name: a, module: m, export: f, cases: [{cases}], {fresh}}}]"
        ),
    );
    fixture.write("m.py", "import os\ndef f(text):\n    print('said', text)\n    assert text != 'a'\n    return os._exit(0) if text == 'exit' else text.lower()");
    let run = fixture.run_with(&[RECORD, "--base=HEAD", "--jobs=1"]);
    run.red().never_says("SECRET");
    assert_eq!(
        std::fs::metadata(fixture.path("record"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );

    let mut again = explain(&fixture, "record", &[]);
    again.says("said SECRET").says("Evidence: complete");
    assert_eq!(
        again.report.as_object_mut().unwrap().remove("evidence"),
        Some(json!({ "status": "complete" }))
    );
    assert_eq!(again.report, run.report);
    Outcome::of(
        fixture
            .with_plan(&["explain", "record"], "candidate")
            .env("GITHUB_ACTIONS", "true"),
    )
    .red()
    .never_says("SECRET");

    let command = again
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("  Rerun it: holdout "))
        .unwrap();
    let (start, end) = command
        .split_once(" --engine /nowhere")
        .expect("the command keeps the chosen engine");
    let command = format!("{start}{end}");
    let rerun = || {
        holdout()
            .args(command.split(' '))
            .current_dir(fixture.path(""))
            .output()
            .unwrap()
    };
    assert_eq!(rerun().status.code(), Some(1));
    fixture.write("m.py", "def f(text): return text");
    assert_eq!(
        (rerun().status.code(), rerun().stdout),
        (Some(0), b"The case passes on this checkout.\n".into())
    );
}

#[test]
fn a_record_that_no_run_could_have_made_is_invalid_with_a_stable_code() {
    let fixture = doubling("def f(n): return 2 * n");
    fixture.run_with(&[RECORD, "--jobs=1"]).verified();
    let text = std::fs::read_to_string(fixture.path("record")).unwrap();
    let lines: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let events: Vec<_> = lines[1..]
        .iter()
        .map(|line| line["event"].as_str().unwrap())
        .collect();
    assert_eq!(
        events,
        [
            "bound",
            "proved",
            "case",
            "case",
            "case",
            "case",
            "source_unchanged",
            "cleaned_up",
            "end"
        ]
    );

    // Each edit also corrects the digest in the last line, so that only the audit can notice it.
    let edited = |edit: fn(&mut Vec<Value>)| {
        let mut lines = lines.clone();
        edit(&mut lines);
        let mut end = lines.pop().unwrap();
        let body: String = lines.iter().map(|line| format!("{line}\n")).collect();
        if end["event"] == "end" {
            end["sha256"] = sha256(&body).into();
        }
        std::fs::write(fixture.path("edited"), format!("{body}{end}\n")).unwrap();
        explain(&fixture, "edited", &[])
    };
    edited(|_| {}).verified();
    edited(|lines| lines[4]["answer"]["call"]["returned"] = json!(0))
        .red()
        .says("The run itself said VERIFIED");
    type Edit = fn(&mut Vec<Value>);
    let edits: [(Edit, &str); 19] = [
        (
            |lines| lines[2]["proof"]["profile"]["HostConfig"]["NetworkMode"] = json!("host"),
            "MALFORMED",
        ),
        (
            |lines| lines[1]["image"] = json!(format!("other@sha256:{}", sha256(""))),
            "OTHER_PLAN",
        ),
        (
            |lines| lines[9]["result"]["verdict"] = json!("CANNOT_VERIFY"),
            "ALTERED",
        ),
        (|lines| drop(lines.remove(4)), "MISSING_CASE"),
        (|lines| lines.insert(4, lines[4].clone()), "REPEATED_CASE"),
        (|lines| lines[4]["case"] = json!("0:4"), "FOREIGN_CASE"),
        (|lines| lines[4]["hidden"] = json!(false), "FOREIGN_CASE"),
        (|lines| lines.swap(4, 5), "REORDERED"),
        (
            |lines| {
                for key in ["case", "answer"] {
                    (lines[4][key], lines[5][key]) = (lines[5][key].clone(), lines[4][key].clone());
                }
            },
            "REORDERED",
        ),
        (|lines| drop(lines.remove(2)), "REORDERED"),
        (
            |lines| lines[5]["nonce"] = lines[4]["nonce"].clone(),
            "REUSED_NONCE",
        ),
        (
            |lines| lines[0]["run"]["plan"] = sha256("other").into(),
            "OTHER_PLAN",
        ),
        (
            |lines| lines[4]["ended"] = json!(lines[4]["sent"].as_u64().unwrap() - 1),
            "IMPOSSIBLE_TIME",
        ),
        (
            |lines| lines[0]["run"]["started"] = json!("9000-01-01T00:00:00Z"),
            "IMPOSSIBLE_TIME",
        ),
        (|lines| lines[4]["passed"] = json!(true), "UNKNOWN_KEY"),
        (
            |lines| lines[2]["proof"]["engine"]["more"] = json!(1),
            "UNKNOWN_KEY",
        ),
        (|lines| lines[4]["taken"] = json!("soon"), "MALFORMED"),
        (
            |lines| lines[0]["holdout_evidence"] = json!(2),
            "UNKNOWN_VERSION",
        ),
        (|lines| drop(lines.pop()), "CUT"),
    ];
    for (edit, code) in edits {
        let status = match code {
            "CUT" => "incomplete",
            "UNKNOWN_VERSION" => "unsupported",
            _ => "invalid",
        };
        let evidence = json!({ "status": status, "code": code });
        edited(edit)
            .cannot_verify("EVIDENCE_INVALID")
            .has("/evidence", evidence)
            .has("/passed", ());
    }
    edited(|lines| lines[2]["proof"]["canaries"][7]["finding"] = json!("failed"))
        .cannot_verify("BACKEND_UNAVAILABLE");
    edited(|lines| lines[2]["proof"]["canaries"][7]["finding"] = json!("unsupported"))
        .has("/evidence/status", "unsupported");
    std::fs::write(
        fixture.path("edited"),
        text.replace("\"returned\":4", "\"returned\":4.0"),
    )
    .unwrap();
    explain(&fixture, "edited", &[]).has("/evidence/code", "ALTERED");
}

#[test]
fn a_run_that_broke_off_has_an_incomplete_record_without_counts() {
    let fixture = doubling("");
    fixture
        .run_with(&[RECORD, "--engine=/nowhere"])
        .cannot_verify("BACKEND_UNAVAILABLE");
    let text = std::fs::read_to_string(fixture.path("record")).unwrap();
    let end: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    assert_eq!(
        end["result"],
        json!({ "status": "incomplete", "verdict": "CANNOT_VERIFY", "planned": 4 })
    );
    explain(&fixture, "record", &[])
        .cannot_verify("BACKEND_UNAVAILABLE")
        .has("/evidence/status", "incomplete");
    fixture
        .run_with(&["--evidence=candidate/record"])
        .cannot_verify("LAUNCHER_INVALID")
        .says("inside the checkout");
}

#[test]
fn a_sealed_record_opens_with_age_and_its_size_says_little() {
    let fixture = doubling("def f(n): return 2 * n");
    let github = GitHub::plain();
    let key = project("tests/samples/sample.key").display().to_string();
    let text = std::fs::read_to_string(&key).unwrap();
    let recipient = text
        .split_whitespace()
        .find(|word| word.starts_with("age1"))
        .unwrap();
    let job = || Job::new(&fixture, &github).input("evidence", "first");
    job()
        .run()
        .outcome
        .cannot_verify("LAUNCHER_INVALID")
        .says("in clear is refused");
    job()
        .input("evidence-recipient", recipient)
        .run()
        .outcome
        .verified();
    fixture.write("m.py", "def f(n): print('x' * 9000)");
    fixture
        .run_with(&[RECORD, "--evidence-recipient", recipient])
        .red();

    let opened = ["first", "record"].map(|name| {
        Command::new(tool("HOLDOUT_TEST_AGE"))
            .args(["-d", "-i", &key])
            .arg(fixture.path(name))
            .output()
            .unwrap()
            .stdout
    });
    assert!(
        opened
            .iter()
            .all(|plain| plain.starts_with(b"{\"holdout_evidence\":1") && plain.len() == 256 << 10)
    );
    explain(&fixture, "first", &["--key", &key]).verified();
    explain(&fixture, "first", &[])
        .cannot_verify("EVIDENCE_INVALID")
        .says("no --key");
}

#[test]
fn a_flood_of_wrong_answers_stays_under_the_limit_and_right_ones_past_it_give_no_green() {
    let fixture = doubling("def f(n): return 'x' * 400_000");
    let flags = [RECORD, "--evidence-limit-mib=1"];
    fixture.run_with(&flags).red().counts(4, 4, 0);
    assert!(std::fs::metadata(fixture.path("record")).unwrap().len() < 1 << 20);
    explain(&fixture, "record", &[])
        .red()
        .counts(4, 4, 0)
        .says("had no room");

    let cases = ["{args: [1], schema: {type: string}}"; 3].join(",");
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, cases: [{cases}]}}]"),
    );
    fixture
        .run_with(&flags)
        .cannot_verify("INFRASTRUCTURE_FAILED")
        .says("limit of 1 MiB");
    assert!(!fixture.path("record").exists());
    fixture
        .run_with(&["--evidence=trusted/plan.yaml"])
        .cannot_verify("LAUNCHER_INVALID")
        .says("neither a record");
}

#[test]
fn a_full_disk_and_a_closed_stdout_give_exit_2() {
    let fixture = doubling("def f(n): return 2 * n");
    let oracle = fixture.oracle();
    for script in [
        "exec \"$@\" >/dev/full",
        "exec \"$@\" >&-",
        "ulimit -f 1; exec \"$@\" --evidence=record",
        "exec \"$@\" --junit=/dev/full",
    ] {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script, "sh"])
            .arg(oracle.get_program())
            .args(oracle.get_args())
            .current_dir(fixture.path(""));
        assert_eq!(shell.output().unwrap().status.code(), Some(2), "{script}");
    }
    assert_eq!(std::fs::read_dir(fixture.path("")).unwrap().count(), 3);
    succeed(fixture.oracle().stdout(Stdio::null()));
}

#[test]
fn the_stored_sample_still_opens() {
    let sample = |name: &str| project(&format!("tests/samples/{name}"));
    let pin = sha256(std::fs::read(sample("evidence-v1.plan.yaml")).unwrap());
    for record in ["evidence-v1.jsonl", "evidence-v1.jsonl.age"] {
        let mut command = holdout();
        command
            .arg("explain")
            .arg(sample(record))
            .arg("--manifest")
            .arg(sample("evidence-v1.plan.yaml"));
        let outcome = Outcome::of(
            command
                .args(["--sha256", &pin, "--key"])
                .arg(sample("sample.key")),
        );
        outcome
            .red()
            .counts(8, 7, 2)
            .has("/evidence/status", "complete")
            .says("shrunk to");
    }
    // The next sample is a merge of shards, with calls, a secret and a judge.
    let record = sample("evidence-v1-merged.jsonl");
    let plan = sample("evidence-v1-merged.plan.yaml");
    let mut command = holdout();
    command
        .arg("explain")
        .arg(record)
        .arg("--manifest")
        .arg(&plan)
        .args(["--sha256", &sha256(std::fs::read(&plan).unwrap())]);
    Outcome::of(&mut command)
        .verified()
        .counts(2, 2, 2)
        .has("/judged/0/result", "pass");
}

#[test]
fn a_rerun_restores_from_the_records_base_and_not_from_the_candidate() {
    let fixture = crate::base::with_base();
    let case = "{name: a, command: [cat, ./setting], cases: [{expected: {stdout: edited}}]}";
    fixture.v1(
        "command",
        &format!("build: {{commands: [['true']], restore: [setting]}}\ngroups: [{case}]"),
    );
    fixture.run_with(&[RECORD, "--base=main"]).red();
    assert_eq!(
        fixture
            .with_plan(&["explain", "record", "--rerun=0:0"], "candidate")
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
}
