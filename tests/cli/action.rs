//! Tests that `holdout action` posts its check run on the right commit, with a summary and outputs.

use std::process::Stdio;

use serde_json::json;

use crate::support::engine::Proxy;
use crate::support::fixture::{Fixture, sum_case};
use crate::support::github::{GitHub, TOKEN, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;
use crate::support::{signal, wait_until};

#[test]
fn a_pass_is_posted_on_the_events_commit_with_a_summary_and_outputs() {
    let fixture = Fixture::honest();
    let head = fixture.head();
    for (name, event) in [
        (
            "pull_request",
            json!({ "pull_request": { "head": { "sha": head }, "base": { "ref": "main" } } }),
        ),
        (
            "merge_group",
            json!({ "merge_group": { "head_sha": head, "base_ref": "refs/heads/main" } }),
        ),
        ("push", json!({ "ref": "refs/heads/main" })),
    ] {
        let github = GitHub::plain();
        let proxy = Proxy::plain();
        let mut job = Job::new(&fixture, &github)
            .on(name, event)
            .input("engine", &proxy.url());
        if name == "push" {
            job = job.var("GITHUB_SHA", &head);
        }
        let step = job.run();
        step.outcome.verified().never_says("::warning");
        let run = github.concluded("success");
        assert_eq!(
            (&run["head_sha"], &run["name"]),
            (&json!(head), &json!("holdout"))
        );
        assert_eq!(
            run["output"]["title"],
            "VERIFIED: 2 planned, 2 completed, 2 passed"
        );
        for part in [
            "| 2 | 2 | 2 |",
            &head,
            &fixture.pinned().1,
            "does not rule out hard-coded answers",
            "unsigned",
        ] {
            assert!(
                step.summary.contains(part),
                "{part} is not in {}",
                step.summary
            );
        }
        assert!(!proxy.has_sent(TOKEN) && !proxy.has_sent("runtime-secret"));
    }
}

#[test]
fn only_verified_is_success() {
    let fixture = Fixture::honest();
    let github = GitHub::plain();
    Job::new(fixture.json_rpc(&[sum_case(1, 1, 3)]), &github)
        .run()
        .outcome
        .red()
        .says("::error title=holdout::ORACLE_RED");
    github.concluded("failure");
    for (name, value, cause) in [
        ("sha256", &*"0".repeat(64), "does not match its pin"),
        ("sha256", "", "The input sha256 is empty"),
        ("manifest", "", "The input manifest is empty"),
        ("candidate", "trusted", "not a git checkout"),
        ("pull", "yes", "neither true nor false"),
        ("mode", "other", "mode"),
        ("engine", "unix:///none", "cannot be reached"),
    ] {
        let github = GitHub::plain();
        let step = Job::new(&fixture, &github).input(name, value).run();
        step.outcome.cannot_verify("EXECUTION_FAILED").says(cause);
        assert!(step.summary.contains(cause));
        github.concluded("failure");
    }
}

#[test]
fn the_test_merge_is_accepted_only_as_github_makes_it() {
    let fixture = Fixture::honest();
    fixture.git(&["switch", "--create", "topic"]);
    let head = fixture.commit(&[("topic", "")]);
    fixture.git(&["switch", "main"]);
    let main = fixture.commit(&[("main", "")]);
    fixture.git(&["merge", "topic"]);
    let merge = fixture.head();
    let on_merge = |github| {
        Job::new(&fixture, github)
            .with("/pull_request/head/sha", &*head)
            .var("GITHUB_SHA", &merge)
    };

    let accepted = GitHub::plain();
    let refused = GitHub::plain();
    on_merge(&accepted)
        .run()
        .outcome
        .verified()
        .has("/binding/head", &merge);
    assert_eq!(accepted.concluded("success")["head_sha"], head);
    for (job, cause) in [
        (
            on_merge(&refused).var("GITHUB_SHA", &main),
            "but the event is about",
        ),
        (
            on_merge(&refused).with("/pull_request/head/sha", &*main),
            "but the event is about",
        ),
        (
            on_merge(&refused).var("GITHUB_EVENT_NAME", "pull_request_target"),
            "but the event is about",
        ),
        (
            on_merge(&refused).with("/pull_request/base/ref", "own"),
            "not the protected branch",
        ),
    ] {
        job.run()
            .outcome
            .cannot_verify("EXECUTION_FAILED")
            .says(cause);
    }
    assert!(
        refused
            .state()
            .check_runs
            .iter()
            .all(|run| run["conclusion"] == "failure")
    );
}

#[test]
fn changed_tracked_files_are_refused_and_untracked_ones_are_counted() {
    let fixture = Fixture::honest();
    let github = GitHub::plain();
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 5\n",
        crate::support::sha256("large")
    );
    fixture.commit(&[("text", "a\nb\n"), ("model", &pointer)]);
    for (path, content) in [
        ("text", "a\r\nb\r\n"),
        ("model", "large"),
        ("untracked", ""),
    ] {
        fixture.write(path, content);
    }
    let job = Job::new(&fixture, &github);
    let step = job.run();
    step.outcome.verified();
    assert!(step.summary.contains("1 untracked file"));

    fixture.write("text", "a\nc\n");
    fixture.git(&["add", "text"]);
    job.run()
        .outcome
        .cannot_verify("EXECUTION_FAILED")
        .says("The tracked file \"text\" differs");
    std::fs::remove_file(fixture.candidate("model")).unwrap();
    job.run()
        .outcome
        .cannot_verify("EXECUTION_FAILED")
        .says("The tracked file \"model\" differs");
}

#[test]
fn a_forks_403_costs_the_check_run_and_not_the_verdict() {
    let fixture = Fixture::honest();
    let github = GitHub::new(|_| {
        Some(Trouble::Reply(Response::error(
            403,
            "Resource not accessible by integration",
        )))
    });
    let step = Job::new(&fixture, &github)
        .with("/pull_request/head/repo/full_name", "other/widget")
        .run();
    step.outcome
        .verified()
        .says("::warning title=holdout::No check run was posted")
        .says("fork");
    assert_eq!(github.count("POST", ""), 1);
}

#[test]
fn an_empty_check_name_posts_nothing_and_an_unknown_event_is_refused() {
    let fixture = Fixture::honest();
    let github = GitHub::plain();
    Job::new(&fixture, &github)
        .input("check-name", "")
        .run()
        .outcome
        .verified();
    Job::new(&fixture, &github)
        .on("schedule", json!({}))
        .run()
        .outcome
        .cannot_verify("EXECUTION_FAILED")
        .says("\"schedule\"");
    assert_eq!(github.traffic(), "");
}

#[test]
fn a_pass_that_cannot_be_recorded_is_no_pass() {
    let fixture = Fixture::honest();
    let github = GitHub::plain();
    Job::new(&fixture, &github)
        .input("junit", "no/such/folder.xml")
        .run()
        .outcome
        .cannot_verify("EXECUTION_FAILED");
    github.concluded("failure");
}

#[test]
fn a_cancelled_run_ends_its_check_run_as_cancelled() {
    let fixture = crate::cleanup::hanging(1);
    let github = GitHub::plain();
    let proxy = Proxy::plain();
    let job = Job::new(&fixture, &github).input("engine", &proxy.url());
    let child = job
        .command()
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the case was asked", || proxy.has_sent("[\"hang\"]"));
    assert_eq!(github.state().check_runs[0]["status"], "in_progress");
    signal(&child, rustix::process::Signal::INT);
    job.finish(&child.wait_with_output().unwrap())
        .outcome
        .cannot_verify("EXECUTION_FAILED");
    github.concluded("cancelled");
    proxy.assert_nothing_is_left();
}
