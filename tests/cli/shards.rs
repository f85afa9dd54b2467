//! Tests `holdout shard run` and `holdout shard merge`, and the action in both of those roles.

use std::process::Command;

use serde_json::Value;

use crate::support::fixture::{Fixture, sum_case};
use crate::support::github::GitHub;
use crate::support::judge::Judge;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{holdout, succeed, without_progress};

const KEY: &str = "0123456789abcdef0123456789abcdef";
const GOOD: &str = "def f(n): return 2 * n\ndef say(): return 'kind'";
const WRONG: &str = "def f(n): return 2 * n + (n > 2)\ndef say(): return 'kind'";
/// The argument of a hidden case in `WRITTEN`. A shorter number would turn up by chance in the
/// digests of a report.
const HIDDEN_ARGUMENT: &str = "7770777077";
const WRITTEN: &str = "{name: written, module: m, export: f, cases: [{args: [1], expected: 2, public: true},
    {args: [3], expected: 6, public: true}, {args: [2], expected: 4}, {args: [7770777077], expected: 15541554154}, {args: [0], expected: 0}]}";

fn with_written_cases(code: &str) -> Fixture {
    let fixture = Fixture::new(&[("m.py", code)]);
    fixture.v1("python", &format!("groups: [{WRITTEN}]"));
    fixture
}

fn shard(fixture: &Fixture, words: &[&str]) -> Command {
    let mut command = fixture.with_plan(&[&["shard"], words].concat(), "candidate");
    command
        .env("HOLDOUT_SHARD_KEY", KEY)
        .env("GITHUB_RUN_ID", "7");
    command
}

/// Runs all `count` shards, and gives the names of their files. Checks that a shard says only where
/// its record is, however its cases end.
fn run_all(fixture: &Fixture, count: usize, flags: &[&str]) -> Vec<String> {
    let run = |number| {
        let share = format!("{number}/{count}");
        let name = format!("{number}-of-{count}");
        let output = shard(fixture, &["run", &share, "--out", &name])
            .args(flags)
            .output()
            .unwrap();
        let said = format!(
            "The record of shard {share} is in \"{name}\". Only the merge has a verdict.\n"
        );
        assert_eq!(
            (
                output.status.code(),
                &*output.stdout,
                &*without_progress(&String::from_utf8_lossy(&output.stderr))
            ),
            (Some(0), &[][..], &*said)
        );
        name
    };
    (1..=count).rev().map(run).collect()
}

fn merge(fixture: &Fixture, files: &[impl AsRef<str>], flags: &[&str]) -> Outcome {
    Outcome::of(
        shard(fixture, &["merge"])
            .args(files.iter().map(AsRef::as_ref))
            .args(flags),
    )
}

#[test]
fn the_merged_report_equals_a_whole_runs() {
    let fixture = Fixture::new(&[("m.py", GOOD)]);
    let judge = Judge::start();
    let base = fixture.head();
    fixture.v1(
        "python",
        &format!(
            "groups: [{WRITTEN},
              {{name: fresh, module: m, export: f, public: true, reference: {{rev: base}},
                generate: {{count: 30, args: [{{type: integer, minimum: 0, maximum: 5}}]}}, cases: [{{args: [9]}}]}},
              {{name: later, module: m, export: g, pending: true, cases: [{{expected: 1}}]}},
              {{name: words, module: m, export: say, judge: {{model: m, rubric: r, dimensions: [tone], required: true}},
                cases: [{{good: fine, controls: [{{dimension: tone, output: bad}}]}}]}}]"
        ),
    );
    let flags = ["--base", &base, "--judge-url", &judge.url("sound")];
    for (code, count, verdict) in [
        (&*format!("{GOOD}\n"), 2, "VERIFIED"),
        (WRONG, 3, "ORACLE_RED"),
    ] {
        fixture.commit(&[("m.py", code)]);
        let files = run_all(&fixture, count, &flags);
        let merged = merge(
            &fixture,
            &files,
            &[&flags[..], &["--evidence", "record"]].concat(),
        );
        merged
            .has("/verdict", verdict)
            .has("", fixture.run_with(&flags).report)
            .says("test little")
            .never_says(HIDDEN_ARGUMENT);
        let mut explained =
            Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate")).report;
        assert_eq!(
            explained
                .as_object_mut()
                .unwrap()
                .remove("evidence")
                .unwrap()["status"],
            "complete"
        );
        merged.has("", explained);
        if code == WRONG {
            merged.has("/base/hidden_failing", 0).says("shrunk to");
            let alone = merge(
                &fixture,
                &files,
                &[&flags[..], &["--engine", "unix:///nonexistent"]].concat(),
            );
            alone
                .red()
                .has("/base", Value::Null)
                .says("not shrunk or run on the base");
        }
    }
}

#[test]
fn a_merge_with_no_engine_does_not_tell_which_kind_of_hidden_case_failed() {
    let fixture = Fixture::new(&[("m.py", GOOD)]);
    let base = format!("--base={}", fixture.head());
    let generate = "generate: {count: 10, args: [{type: integer, minimum: 10}]}";
    let group = format!(
        "{{name: a, module: m, export: f, reference: {{rev: base}}, {generate}, cases: [{{args: [1], expected: 2}}]}}"
    );
    fixture.v1("python", &format!("show: verdict\ngroups: [{group}]"));
    let varying = regex::Regex::new(r"[0-9a-f]{40,}|in \d+\.\d s").unwrap();
    let shown = |condition: &str| {
        fixture.commit(&[("m.py", &format!("def f(n): return 2 * n + ({condition})"))]);
        let flags = [&base, "--evidence=record"];
        let files = run_all(&fixture, 2, &flags);
        let merged = merge(
            &fixture,
            &files,
            &[&flags[..], &["--engine", "unix:///nonexistent"]].concat(),
        );
        varying
            .replace_all(
                &format!(
                    "{}{}",
                    merged.red().report,
                    without_progress(&merged.stderr)
                ),
                "",
            )
            .into_owned()
    };
    assert_eq!(shown("n == 1"), shown("n >= 10"));
}

#[test]
fn jitter_in_shards_cannot_verify_even_in_a_merge_with_no_engine() {
    let fixture = Fixture::new(&[(
        "m.py",
        "import os\ndef f(n): return n + os.urandom(1)[0] % 2",
    )]);
    let generate = "generate: {count: 60, args: [{type: integer}]}";
    fixture.v1(
        "python",
        &format!(
            "groups: [{{name: a, module: m, export: f, reference: {{rev: base}}, {generate}}}]"
        ),
    );
    let files = run_all(&fixture, 2, &["--base=HEAD"]);
    let merged = merge(
        &fixture,
        &files,
        &["--base=HEAD", "--engine", "unix:///nonexistent"],
    );
    merged
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("not steady")
        .has("/completed", 60);
}

#[test]
fn a_json_rpc_plan_stops_where_a_whole_run_does_and_a_shard_may_be_empty() {
    let fixture = Fixture::honest();
    merge(&fixture, &run_all(&fixture, 3, &[]), &[])
        .verified()
        .counts(2, 2, 2);
    fixture.json_rpc(&[
        sum_case(1, 1, 2),
        sum_case(1, 1, 3),
        sum_case(1, 1, 2),
        sum_case(1, 1, 4),
    ]);
    merge(&fixture, &run_all(&fixture, 2, &[]), &[])
        .red()
        .counts(4, 2, 1)
        .has("", fixture.run().report);
}

#[test]
fn a_missing_repeated_stale_or_altered_shard_is_never_green() {
    let fixture = with_written_cases(GOOD);
    let files = run_all(&fixture, 2, &[]);
    let whole = run_all(&fixture, 1, &[]);
    // A merge needs no engine to give a green.
    merge(&fixture, &files, &["--engine", "unix:///nonexistent"])
        .verified()
        .counts(5, 5, 5);
    let bytes = std::fs::read(fixture.path("2-of-2")).unwrap();
    assert!(bytes.len() > 256 << 10 && memchr::memmem::find(&bytes, b"\"event\"").is_none());
    let refused = |files: &[&str], flags: &[&str], why| {
        merge(&fixture, files, flags)
            .cannot_verify("SHARDS_INVALID")
            .says(why);
    };
    refused(&[], &[], "no shard's file");
    refused(&["1-of-2"], &[], "2/2 is missing");
    refused(&["1-of-2", "2-of-2", "1-of-2"], &[], "1/2 is there twice");
    refused(&["1-of-2", &whole[0]], &[], "different splits");
    refused(&["1-of-2", "absent"], &[], "No such file");
    refused(&["1-of-2", "2-of-2"], &["--run-id=8"], "another run");
    refused(
        &["1-of-2", "2-of-2"],
        &["--runtime=runsc"],
        "another container runtime",
    );
    merge(&fixture, &files, &["--base=HEAD"])
        .verified()
        .has("/binding/base", fixture.head());
    succeed(&mut shard(
        &fixture,
        &["run", "1/1", "--out", "based", "--base=HEAD"],
    ));
    refused(&["based"], &[], "another base");
    let flipped = |at: usize| [&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat();
    let first = std::fs::read(fixture.path("1-of-2")).unwrap();
    for (altered, why) in [
        ([&bytes[..20], &first[20..]].concat(), "altered"),
        (flipped(1000), "altered"),
        (flipped(bytes.len() - 1), "altered"),
        (bytes[..bytes.len() - 1].to_vec(), "altered or cut"),
        ([&bytes[..], b"\n"].concat(), "altered"),
        (Vec::new(), "not a file that"),
    ] {
        std::fs::write(fixture.path("altered"), altered).unwrap();
        refused(&["1-of-2", "altered"], &[], why);
    }
    let with_key = |key: &str| {
        Outcome::of(shard(&fixture, &["merge", &whole[0]]).env("HOLDOUT_SHARD_KEY", key))
    };
    with_key(&KEY.replace('0', "1"))
        .cannot_verify("SHARDS_INVALID")
        .says("another key");
    with_key(&KEY[1..])
        .cannot_verify("LAUNCHER_INVALID")
        .says("32 characters");
    Outcome::of(shard(&fixture, &["merge", &whole[0]]).env_remove("GITHUB_RUN_ID"))
        .says("no run ID");
    merge(&fixture, &files, &["--help"]).has("/verdict", "CANNOT_VERIFY");
    assert!(
        succeed(holdout().args(["shard", "merge", "--help"]))
            .contains("holdout shard merge ../*.shard")
    );

    fixture.write("m.py", WRONG);
    refused(
        &["1-of-2", "2-of-2"],
        &[],
        "another tree than the merge has",
    );
    succeed(&mut shard(&fixture, &["run", "1/2", "--out", "changed"]));
    refused(&["changed", "2-of-2"], &[], "the same tree");
    fixture.commit(&[("m.py", GOOD)]);
    refused(&["1-of-2", "2-of-2"], &[], "another commit");
    fixture.v1("python", &format!("groups: [{WRITTEN}] # another"));
    refused(&["1-of-2", "2-of-2"], &[], "another plan");
}

#[test]
fn a_shards_fault_is_the_merges() {
    let fixture = with_written_cases(GOOD);
    let files = run_all(&fixture, 2, &[]);
    let failed = shard(
        &fixture,
        &[
            "run",
            "1/2",
            "--out",
            "1-of-2",
            "--engine",
            "unix:///nonexistent",
        ],
    )
    .output()
    .unwrap();
    assert_eq!((failed.status.code(), failed.stdout.len()), (Some(2), 0));
    merge(&fixture, &files, &[]).cannot_verify("BACKEND_UNAVAILABLE");
    for (share, out) in [
        ("3/2", "out"),
        ("1/2", "candidate/out"),
        ("1/2", "trusted/plan.yaml"),
    ] {
        assert_eq!(
            shard(&fixture, &["run", share, "--out", out])
                .output()
                .unwrap()
                .status
                .code(),
            Some(2)
        );
    }
}

#[test]
fn in_the_action_only_the_merge_posts() {
    for (code, verdict) in [(GOOD, "VERIFIED"), (WRONG, "ORACLE_RED")] {
        let fixture = with_written_cases(code);
        let github = GitHub::plain();
        let job = || {
            Job::new(&fixture, &github)
                .input("shard-folder", "shards")
                .input("shard-key", KEY)
        };
        for share in ["1/2", "2/2"] {
            let log = job().input("shard", share).command().output().unwrap();
            assert_eq!((log.status.code(), log.stdout.len()), (Some(0), 0));
            assert_eq!(
                std::fs::read(fixture.path("file_commands/output")).unwrap(),
                b""
            );
        }
        assert!(github.state().check_runs.is_empty());
        job()
            .run()
            .outcome
            .has("/verdict", verdict)
            .has("/completed", 5)
            .never_says(KEY);
        assert_eq!(github.state().check_runs.len(), 1);
        job()
            .var("GITHUB_RUN_ID", "8")
            .run()
            .outcome
            .cannot_verify("SHARDS_INVALID");
        job()
            .input("shard-folder", "none")
            .run()
            .outcome
            .cannot_verify("SHARDS_INVALID");
        job()
            .input("mode", "verify")
            .run()
            .outcome
            .says("cannot be sharded");
    }
}

#[test]
fn an_answer_that_spells_a_references_redaction_out_stays_wrong() {
    let fixture = Fixture::new(&[("m.py", "def f(token): return 'Bearer ' + token")]);
    let case = "{args: [{$holdout: secret, value: s3cr3t-token}]}";
    fixture.v1(
        "python",
        &format!(
            "groups: [{{name: a, module: m, export: f, reference: {{rev: base}}, cases: [{case}]}}]"
        ),
    );
    let flags = ["--base=HEAD"];
    merge(&fixture, &run_all(&fixture, 1, &flags), &flags).verified();
    fixture.write("m.py", "def f(token): return 'Bearer [redacted]'");
    merge(&fixture, &run_all(&fixture, 1, &flags), &flags).red();
}
