//! Tests the events `pull_request_target` and `workflow_run`, for which GitHub checks out the
//! default branch unless it is told otherwise.

use serde_json::{Value, json};

use crate::base::with_base;
use crate::support::github::{GitHub, Trouble};
use crate::support::http::Response;
use crate::support::runner::Job;

/// Gives the payload of a `workflow_run` event that follows a fork's workflow for `event`.
fn workflow_run_after(event: &str, branch: &str, commit: &str) -> Value {
    let origin = json!({ "owner": { "login": "fork" } });
    json!({ "workflow_run": { "event": event, "head_sha": commit, "head_branch": branch, "head_repository": origin } })
}

/// Starts a GitHub that lists the pull request of `commit` into `target` on its second page.
fn with_pull_request(commit: &str, target: &'static str) -> GitHub {
    let commit = commit.to_owned();
    GitHub::new(move |request| {
        let pull = |commit: &str, target| {
            Response::json(
                200,
                &json!([{ "head": { "sha": commit }, "base": { "ref": target } }]),
            )
        };
        if !request.is("GET", "/pulls?state=open&head=fork%3Aa%26b") {
            return None;
        }
        let page = if request.path.ends_with("&page=1") {
            pull("other", "main").with("link", "<https://github.invalid>; rel=\"next\"")
        } else {
            pull(&commit, target)
        };
        Some(Trouble::Reply(page))
    })
}

#[test]
fn the_events_own_commit_is_tested_and_the_default_branch_never_is() {
    let fixture = with_base();
    let head = fixture.head();
    let main = fixture.git(&["rev-parse", "main"]);
    for (name, event) in [
        (
            "pull_request_target",
            json!({ "pull_request": { "head": { "sha": head }, "base": { "ref": "main" } } }),
        ),
        (
            "workflow_run",
            workflow_run_after("pull_request", "a&b", &head),
        ),
        (
            "workflow_run",
            workflow_run_after(
                "merge_group",
                &format!("gh-readonly-queue/main/pr-1-{main}"),
                &head,
            ),
        ),
        ("workflow_run", workflow_run_after("push", "topic", &head)),
    ] {
        for (candidate, conclusion) in [("candidate", "success"), ("base", "failure")] {
            let github = with_pull_request(&head, "main");
            let job = Job::new(&fixture, &github)
                .on(name, event.clone())
                .var("GITHUB_SHA", &main);
            let step = job
                .input("base", "base")
                .input("candidate", candidate)
                .run();
            assert_eq!(github.concluded(conclusion)["head_sha"], head);
            assert_eq!(
                step.summary.contains("but the event is about"),
                conclusion == "failure"
            );
        }
    }
}

#[test]
fn a_workflow_run_for_another_target_or_for_the_default_branch_itself_is_refused() {
    let fixture = with_base();
    let head = fixture.head();
    let main = fixture.git(&["rev-parse", "main"]);
    for event in [
        workflow_run_after("pull_request", "a&b", &head),
        workflow_run_after("merge_group", "gh-readonly-queue/main/own/pr-1-0", &head),
    ] {
        let github = with_pull_request(&head, "own");
        Job::new(&fixture, &github)
            .on("workflow_run", event)
            .input("base", "base")
            .run()
            .outcome
            .cannot_verify("BASE_UNAVAILABLE");
        github.concluded("failure");
    }
    let github = GitHub::plain();
    let job = Job::new(&fixture, &github)
        .on(
            "workflow_run",
            workflow_run_after("pull_request_target", "main", &main),
        )
        .input("candidate", "base");
    job.run()
        .outcome
        .cannot_verify("LAUNCHER_INVALID")
        .says("names no commit");
    assert_eq!(github.traffic(), "");
}
